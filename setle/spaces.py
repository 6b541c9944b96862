"""Default perception for any Gymnasium space: observations as flat vectors, actions as ids or params."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import xxhash
from gymnasium import spaces

from setle import checks
from setle.errors import InvalidInput
from setle.perception import Transition
from setle.records import PerceiverSpec, State, Step

_TEXT_SIZE = 32
_LONGEST_ONE_HOT = 1024
_MOST_PIXELS = 32 * 32
_MOST_UNPOOLED = 8192
_MOST_JOINT_ACTIONS = 256
_FARTHEST = 1e38

Flatten = Callable[[Any], Any]


class SpacePerceiver:
    """A state is the observation as one vector, without objects.

    Choices become one-hot, text becomes hashed words, and a large image is averaged down to 32 x 32 or less.
    """

    spec = PerceiverSpec("space-1")

    def __init__(self, space: spaces.Space[Any]) -> None:
        self._flatten = _flattener(space)

    def reset(self) -> None:
        pass

    def perceive(self, observation: Any) -> State:
        return State(self._flatten(observation))


def _flattener(space: spaces.Space[Any]) -> Flatten:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        items = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        parts = [(key, _flattener(part)) for key, part in items]
        return lambda value: np.concatenate([flatten(value[key]) for key, flatten in parts] or [[]])
    if isinstance(space, spaces.Box):
        return _box_flattener(space)
    if isinstance(space, spaces.Text) or (space.dtype is not None and space.dtype.kind == "U"):
        return _words
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        choices = int(space.n if isinstance(space, spaces.Discrete) else space.nvec.sum())
        if choices > _LONGEST_ONE_HOT:
            return _bits
    _fixed_size(space, "a `perceiver` that makes states")
    return lambda value: spaces.flatten(space, value)


def _fixed_size(space: spaces.Space[Any], remedy: str) -> int:
    try:
        return spaces.flatdim(space)
    except (ValueError, NotImplementedError):
        raise InvalidInput(f"{space} has no vector of fixed size. Pass {remedy} from it") from None


def _box_flattener(space: spaces.Box) -> Flatten:
    shape = space.shape
    if len(shape) > 1 and math.prod(sorted(shape)[-2:]) > _MOST_PIXELS:
        if space.dtype == np.uint8:
            return lambda frame: _pooled(np.asarray(frame, np.float32) / 255)
        if math.prod(shape) > _MOST_UNPOOLED:
            return lambda frame: _pooled(_finite(frame))
    return np.ravel if space.is_bounded() else lambda value: _finite(value).ravel()


def _finite(value: Any) -> Any:
    """An unbounded Box may hold infinity, as a range finder that sees nothing does."""
    return np.clip(np.asarray(value, np.float64), -_FARTHEST, _FARTHEST)


def _pooled(frame: Any) -> Any:
    for axis, length in enumerate(frame.shape):
        if (width := math.ceil(length / 32)) > 1:
            frame = np.add.reduceat(frame, np.arange(0, length, width), axis) / width
    return frame.ravel()


def _bits(choices: Any) -> Any:
    return np.unpackbits(np.asarray(choices, "<i8").reshape(-1).view(np.uint8))


def _words(text: str) -> Any:
    """Words count most, so that similar texts are near. The whole text counts too, so that order matters."""
    words = text.split()
    codes = [xxhash.xxh3_64_intdigest(item.encode(errors="replace")) for item in (*words, f" {text}")]
    signs = _bits(np.array(codes, np.uint64).view(np.int64)).reshape(len(codes), -1)[:, :_TEXT_SIZE] * 2.0 - 1
    return signs.sum(axis=0) / math.sqrt(_TEXT_SIZE * len(codes))


class SpaceActions:
    """Reads steps from any action space.

    Its discrete parts together make the action id, if they have at most 256 combinations (a lone
    `Discrete` may have any number). Everything else becomes params.
    """

    def __init__(self, space: spaces.Space[Any]) -> None:
        self._space = space
        leaves = _leaves(space, None)
        self._choices = [choice for leaf, _ in leaves for choice in _choices(leaf)]
        if (
            len(self._choices) > 1
            and math.prod(len(choice) for choice in self._choices) > _MOST_JOINT_ACTIONS
        ):
            self._choices = []
        self._in_id = [bool(self._choices and _choices(leaf)) for leaf, _ in leaves]
        self.params_size = sum(
            _fixed_size(leaf, "a `read_step` that makes steps")
            for (leaf, _), in_id in zip(leaves, self._in_id, strict=True)
            if not in_id
        )

    @property
    def ids(self) -> range:
        """Every action id; empty for a purely continuous space."""
        if len(self._choices) == 1:
            return self._choices[0]
        return range(math.prod(len(choice) for choice in self._choices) if self._choices else 0)

    def __call__(self, transition: Transition) -> Step:
        leaves = _leaves(self._space, transition.action)
        chosen = [np.ravel(value) for _, value in itertools.compress(leaves, self._in_id)]
        params: list[Any] = [
            spaces.flatten(*leaf) for leaf, in_id in zip(leaves, self._in_id, strict=True) if not in_id
        ]
        return Step(
            action=self._id(np.concatenate(chosen).tolist()) if chosen else None,
            params=np.concatenate(params) if params else None,
            reward=transition.reward,
            participants=transition.state.local,
        )

    def _id(self, chosen: list[Any]) -> int:
        if len(chosen) != len(self._choices) or any(
            value not in choice for value, choice in zip(chosen, self._choices, strict=True)
        ):
            raise checks.refuse("action", f"in {self._space}", chosen)
        joint = 0
        for value, choice in zip(chosen, self._choices, strict=True):
            joint = joint * len(choice) + choice.index(value)
        return self.ids[joint]


def _leaves(space: spaces.Space[Any], value: Any) -> list[tuple[spaces.Space[Any], Any]]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return [(space, value)]
    items = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
    return [leaf for key, part in items for leaf in _leaves(part, None if value is None else value[key])]


def _choices(space: spaces.Space[Any]) -> list[range]:
    if isinstance(space, spaces.Discrete):
        return [range(int(space.start), int(space.start + space.n))]
    if isinstance(space, spaces.MultiDiscrete):
        return [range(low, low + n) for low, n in zip(space.start.flat, space.nvec.flat, strict=True)]
    return [range(2)] * math.prod(space.shape) if isinstance(space, spaces.MultiBinary) else []
