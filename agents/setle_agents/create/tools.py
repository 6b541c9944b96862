"""The catalogue of 2,366 tools, generated from each type's grid of parameters, and its splits."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray

from setle_agents.create.parts import BOUNCY_BLUE, FIXED_ORANGE, PLANK_ORANGE, Colour, Form, Part

# Bit n is set if the nth held-out tool, in id order, is in the test split. The others are for validation.
_TEST_BITS = int(
    "1244ff5d9fc051bb53f3e23e843913cb53163de960038d015a2215ee79e23fa677e31e2f49746ea5437846655fcc01a56a19"
    "2c1f9d6335ec89fb7fc30730ed1b4d3c5e8d17d1d45bd3419b6871723288ca7952a9366699a7e00f3162672c2b3318d57cc",
    16,
)


@dataclass(frozen=True, slots=True)
class Tool:
    """`params` are in world units and degrees. `part` is None for the no-op."""

    id: int
    type: str
    params: Mapping[str, float]
    split: str
    part: Part | None

    def __reduce__(self) -> tuple[object, tuple[int]]:
        return _by_id, (self.id,)


def _by_id(tool_id: int) -> Tool:
    return TOOLS[tool_id]


_Grid = dict[str, Sequence[float]]


def _span(first: float, last: float, step: float) -> list[float]:
    return [round(first + index * step, 6) for index in range(round((last - first) / step) + 1)]


def _families() -> Iterator[tuple[Part, str, _Grid]]:
    """Each type in id order: its part before parameters, its split, and its grid (last key fastest)."""

    def family(
        form: Form, name: str, split: str, colour: Colour | None = None, /, **grid: Sequence[float]
    ) -> tuple[Part, str, _Grid]:
        return Part(form, name, colour), split, grid

    soft, bouncy = (0.1, 0.3, 0.5), (0.8, 1.0, 1.2)
    slope: _Grid = {"angle_deg": _span(0, 165, 15), "length": _span(6, 22, 4)}
    yield family("bar", "Ramp", "train", FIXED_ORANGE, elasticity=soft, **slope, friction=[1])
    yield family("trampoline", "Trampoline", "train", elasticity=bouncy, **slope)

    fine = (("Fixed", FIXED_ORANGE, _span(0.1, 0.5, 0.1)), ("Bouncy", BOUNCY_BLUE, _span(0.8, 1.2, 0.1)))
    for prefix, colour, elasticity in fine:
        disc = Part("disc", f"{prefix}_Ball", colour, friction=0.0)
        yield disc, "train", {"elasticity": elasticity, "radius": _span(3, 9, 2)}
    for prefix, colour, elasticity in fine:
        yield family("square", f"{prefix}_Box", "none", colour, elasticity=elasticity, side=_span(5, 14, 3))

    polygons: list[tuple[str, int, str, Sequence[float]]] = [
        ("Triangle", 3, "held_out", _span(0, 105, 15)),
        ("Square", 4, "none", (0, 15, 30, 60, 75)),
        ("Pentagon", 5, "none", _span(0, 60, 15)),
        ("Hexagon", 6, "none", _span(0, 45, 15)),
    ]
    for shape, corners, split, angles in polygons:
        for prefix, colour, coarse in (("Fixed", FIXED_ORANGE, soft), ("Bouncy", BOUNCY_BLUE, bouncy)):
            polygon = Part("polygon", f"{prefix}_{shape}", colour, corners=corners)
            yield polygon, split, {"angle_deg": angles, "elasticity": coarse, "radius": _span(3, 9, 1)}

    lengths = _span(12, 20, 2)
    yield family(
        "hinge", "Hinge", "held_out", PLANK_ORANGE, length=_span(6, 30, 6), friction=_span(1, 1.1, 0.01)
    )
    yield family(
        "limited_hinge",
        "Hinge_Constrained",
        "train",
        PLANK_ORANGE,
        length=lengths,
        max_angle_deg=_span(5, 80, 15),
        friction=(1, 1.05, 1.1),
    )
    yield family(
        "see_saw",
        "See_Saw",
        "train",
        PLANK_ORANGE,
        length=lengths,
        max_angle_deg=_span(5, 50, 15),
        on_left=(True, False),
        ball_mass=_span(2, 14, 4),
        friction=[1],
    )

    compass = _span(0, 345, 15)
    yield family("cannon", "Cannon", "train", angle_deg=compass, force=_span(60, 120, 10))
    yield family("fan", "Fan", "held_out", angle_deg=compass, force=_span(30, 120, 15))
    yield family("belt", "Belt", "held_out", length=_span(6, 24, 2), vel=_span(1, 6, 1) + _span(-1, -6, -1))
    yield family("funnel", "Funnel", "held_out", angle_deg=compass, radius=_span(3, 11, 2))
    yield family("bucket", "Bucket", "train", angle_deg=compass, radius=_span(3, 11, 2))


def _with_params(part: Part, params: Mapping[str, float]) -> Part:
    return part._replace(
        angle=math.radians(params.get("angle_deg", 0)),
        max_angle=math.radians(params.get("max_angle_deg", 0)),
        length=params.get("length", params.get("side", 0.0)),
        radius=params.get("radius", 0.0),
        elasticity=params.get("elasticity", part.elasticity),
        friction=params.get("friction", part.friction),
        mass=params.get("ball_mass", part.mass),
        force=params.get("force", 0.0),
        speed=params.get("vel", 0.0),
        on_left=bool(params.get("on_left")),
    )


def _catalogue() -> Iterator[Tool]:
    ids, held_out = itertools.count(), itertools.count()
    for part, family_split, grid in _families():
        for values in itertools.product(*grid.values()):
            split = family_split
            if split == "held_out":
                split = "test" if _TEST_BITS >> next(held_out) & 1 else "validation"
            params = MappingProxyType(dict(zip(grid, values, strict=True)))
            yield Tool(next(ids), part.kind, params, split, _with_params(part, params))
    yield Tool(next(ids), "no_op", MappingProxyType({}), "all", None)


TOOLS: tuple[Tool, ...] = tuple(_catalogue())
NO_OP = TOOLS[-1].id
TOOL_TYPES: tuple[str, ...] = tuple(dict.fromkeys(tool.type for tool in TOOLS))

SPLITS: Mapping[str, tuple[int, ...]] = {
    split: tuple(tool.id for tool in TOOLS[:NO_OP] if split in (tool.split, "all"))
    for split in ("train", "validation", "test", "all")
}
"""The ids of each split, without the no-op."""

_SCALES = {
    "length": 30,
    "radius": 11,
    "side": 14,
    "elasticity": 1.2,
    "max_angle_deg": 80,
    "ball_mass": 14,
    "force": 120,
    "vel": 6,
}
TOOL_FEATURES: tuple[str, ...] = (*TOOL_TYPES, "cos_angle", "sin_angle", "drag", "on_left", *_SCALES)


def _vectors() -> NDArray[np.float32]:
    rows = []
    for tool in TOOLS:
        params = tool.params
        angle = math.radians(params["angle_deg"]) if "angle_deg" in params else None
        rows.append(
            [
                *(tool.type == name for name in TOOL_TYPES),
                *((0, 0) if angle is None else (math.cos(angle), math.sin(angle))),
                (params.get("friction", 1) - 1) * 10,
                params.get("on_left", 0.5) * 2 - 1,
                *(params.get(name, 0) / scale for name, scale in _SCALES.items()),
            ]
        )
    vectors = np.array(rows, np.float32)
    vectors.flags.writeable = False
    return vectors


TOOL_VECTORS = _vectors()
"""One row per id, with columns `TOOL_FEATURES`, in [-1, 1]. A parameter that a type lacks is 0."""
