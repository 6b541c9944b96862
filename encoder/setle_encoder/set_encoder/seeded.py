"""The encoder's tensors by name, with the seeded values that serve before training and that it starts from.

They are chosen to keep similar windows similar: projections are orthogonal, read-outs start as the
identity, and everything that would be common to all windows starts small.
"""

import math
import zlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from setle.checks import Array
from setle.sizes import Sizes
from setle_encoder.hosting import EMBEDDING_SIZE
from setle_encoder.set_encoder.features import STEP_SIZE, AnyArray, width
from setle_encoder.set_encoder.layout import META_PATHS, PLACE_SIZE

HIDDEN = EMBEDDING_SIZE
LAYERS = 3
HEADS = 8
SHARED_KINDS = ("object", "interaction")

Weights = dict[str, Array]
Shape = tuple[int, ...]
# Unlike Generator, RandomState promises the same stream in every release of numpy (NEP 19).
Draw = Callable[[np.random.RandomState, Shape], AnyArray]


class Tensor(NamedTuple):
    """`kind` is the field of `Sizes` that a projection belongs to."""

    shape: Shape
    draw: Draw
    kind: str | None = None


def tensors(sizes: Sizes, table_rows: Mapping[str, int] | None = None) -> dict[str, Tensor]:
    """Every tensor of `SetEncoder`. Before training, a table of shared nodes has one row, which adds nothing."""
    table: dict[str, Tensor] = {}

    def linear(name: str, shape: Shape, weight: Draw, bias: Draw | None, kind: str | None = None) -> None:
        table[f"{name}.weight"] = Tensor(shape, weight, kind)
        if bias:
            table[f"{name}.bias"] = Tensor(shape[:1], bias, kind)

    zero, square = _constant(0), (HIDDEN, HIDDEN)
    # A projection is normalised, so its bias is what keeps a vector's length from being lost.
    for kind, weight, bias in (
        ("state", _contrast, 0.3),
        ("object", _contrast, 0.1),
        ("params", _orthogonal(1), 0.3),
        ("interaction", _contrast, 0.1),
    ):
        shape = HIDDEN, width(getattr(sizes, kind))
        linear(f"project.{kind}", shape, weight, _normal(bias / math.sqrt(HIDDEN)), kind)
    linear("project.position", (HIDDEN, width(sizes.position)), _frequencies, _phases, "position")
    linear("project.step", (HIDDEN, STEP_SIZE), _orthogonal(1), None)
    linear("project.place", (HIDDEN, PLACE_SIZE), _normal(0.03), None)
    for kind in SHARED_KINDS:
        name, rows = f"project.{kind}_table", table_rows[kind] if table_rows else 1
        table[f"{name}.keys"] = Tensor((rows, width(getattr(sizes, kind))), zero, kind)
        table[f"{name}.sharpness"] = Tensor((1,), _constant(2), kind)
        table[f"{name}.entries"] = Tensor((rows, HIDDEN), zero, kind)
    for layer in range(LAYERS):
        linear(f"layers.{layer}.lin_l", square, _orthogonal(0.2), zero)
        linear(f"layers.{layer}.lin_r", square, _orthogonal(0.1), None)
    linear("schema.scores", (HEADS, HIDDEN), _normal(0.002), None)
    linear("schema.values", square, _identity, zero)
    linear("schema.output", square, _identity, zero)
    table["meta_paths.weight"] = Tensor((len(META_PATHS), *square), _path_identities)
    table["meta_paths.bias"] = Tensor((len(META_PATHS), 1, HIDDEN), zero)
    table["meta_paths.slope"] = Tensor((HIDDEN,), _constant(1))
    linear("meta_paths.keys", square, _orthogonal(1), zero)
    linear("meta_paths.query", (1, HIDDEN), _normal(0.02), None)
    return table


def seeded_weights(sizes: Sizes, seed: int = 0) -> Weights:
    """Each tensor has a stream of its own, so that no size changes another kind's weights."""
    return {
        name: np.ascontiguousarray(
            tensor.draw(np.random.RandomState([seed, zlib.crc32(name.encode())]), tensor.shape), np.float32
        )
        for name, tensor in tensors(sizes).items()
    }


def _constant(value: float) -> Draw:
    return lambda _, shape: np.full(shape, value)


def _normal(deviation: float) -> Draw:
    return lambda random, shape: random.normal(0, deviation, shape)


def _identity(_: np.random.RandomState, shape: Shape) -> AnyArray:
    return np.eye(shape[-1])


def _path_identities(_: np.random.RandomState, shape: Shape) -> AnyArray:
    """States reach both views and objects one path, so that path is scaled up to let them count alike."""
    return np.stack([3 * np.eye(shape[-1]), np.eye(shape[-1])])


def _orthogonal(gain: float) -> Draw:
    """Keeps the length of a vector, times `gain`: exactly if it fits, and on average if it does not."""

    def draw(random: np.random.RandomState, shape: Shape) -> AnyArray:
        rows, columns = shape
        basis, triangle = np.linalg.qr(random.normal(size=(max(shape), min(shape))))
        basis *= gain * np.sign(np.diag(triangle))  # LAPACK builds may differ in these signs
        return basis if rows >= columns else basis.T * math.sqrt(columns / rows)

    return draw


def _contrast(random: np.random.RandomState, shape: Shape) -> AnyArray:
    """Orthogonal, but with a long vector's mean turned down: all positive features share it."""
    basis = _orthogonal(1)(random, shape)
    damped: AnyArray = basis - (0.75 if shape[1] >= 16 else 0.0) * basis.mean(axis=1, keepdims=True)
    return damped


def _frequencies(random: np.random.RandomState, shape: Shape) -> AnyArray:
    """From waves that change slowly across a unit square to ones that tell a tenth of it apart."""
    directions = random.normal(size=shape)
    unit: AnyArray = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return unit * np.geomspace(2, 24, shape[0])[:, None]


def _phases(random: np.random.RandomState, shape: Shape) -> AnyArray:
    return random.uniform(0, 2 * math.pi, shape)
