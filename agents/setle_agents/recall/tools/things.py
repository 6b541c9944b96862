"""What a ball can meet: an outline, and traits from which the contact model tells what it does."""

import cmath
import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setle_agents.create.coordinates import regular_polygon
from setle_agents.create.tools import TOOL_FEATURES, TOOL_TYPES, TOOL_VECTORS, TOOLS, Tool
from setle_agents.recall.tools.kernels import dot, norm
from setle_encoder.compiling import kernel
from setle_encoder.perception.segments import Look

_LOOK_TRAITS = 10
TRAITS = len(TOOL_FEATURES) + _LOOK_TRAITS
RED = len(TOOL_FEATURES) + 1  # the trait at which a perceived colour starts
_CORNERS = {"Triangle": 3, "Square": 4, "Pentagon": 5, "Hexagon": 6}
_MOST_CORNERS = max(_CORNERS.values())
_UNSTATED_RADIUS = 4.5
_ROUND_SPREAD = math.sqrt(3)  # a disc's perceived width, in radii

# The outline is the convex polygon of `corners` around `centre`, grown by `pad`. It lies within `reach`.
THING = np.dtype(
    [
        ("centre", "c16"),
        ("heading", "c16"),
        ("corners", "c16", _MOST_CORNERS),
        ("sides", "i8"),
        ("pad", "f8"),
        ("reach", "f8"),
        ("tool", "?"),
        ("traits", "f4", TRAITS),
    ],
    align=True,
)
Things = NDArray[np.void]

TYPE_OF: NDArray[np.intp] = TOOL_VECTORS[:, : len(TOOL_TYPES)].argmax(axis=1)

PARTICULARS = np.array(
    [
        TOOL_FEATURES.index(name)
        for name in (*TOOL_TYPES, "cos_angle", "sin_angle", "length", "radius", "side")
    ]
)
"""The traits that mean nothing for a tool of an unknown type. Its outline and its material remain."""


def is_ball(look: Look) -> bool:
    """A solid disc of one colour, which the frame's edge may cut."""
    return look.mottle < 1 and look.fill > 0.95 and look.width > max(3, 0.65 * look.length)


def seen_thing(look: Look, centre: complex) -> tuple[Any, ...]:
    """A perceived object, as a row of `THING`. Where it stands is a trait, since look-alikes can differ."""
    if is_ball(look):
        pad, half, where = look.length / _ROUND_SPREAD, 0j, 0j
    else:
        pad, half, where = look.width / 2, cmath.rect((look.length - look.width) / 2, look.angle), centre / 40
    colour = [level / 128 - 1 for level in look.colour]
    shape = [look.length / 40, look.width / 5, look.fill, look.mottle / 100]
    traits = [0.0] * len(TOOL_FEATURES) + [1, *colour, *shape, where.real, where.imag]
    return _row(centre, 0j, [half, -half] if half else [0j], pad, False, traits)


@cache
def described_tools() -> Things:
    """Every tool of the catalogue, at the origin."""
    return np.array([_described(tool) for tool in TOOLS], THING)


def _described(tool: Tool) -> tuple[Any, ...]:
    sizes = tool.params
    turn = cmath.rect(1, math.radians(sizes.get("angle_deg", 0)))
    if "length" in sizes:
        corners, pad = [sizes["length"] / 2 + 0j, -sizes["length"] / 2], 1.0
    elif "side" in sizes:
        corners, pad = [sizes["side"] / 2 * corner for corner in (1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j)], 0.0
    elif count := _CORNERS.get(tool.type.rpartition("_")[2]):
        corners, pad = [complex(*xy) for xy in regular_polygon(count, sizes["radius"])], 0.0
    else:
        corners, pad = [0j], sizes.get("radius", _UNSTATED_RADIUS)
    traits = [*TOOL_VECTORS[tool.id], *[0.0] * _LOOK_TRAITS]
    heading = turn if "angle_deg" in sizes else 0j
    return _row(0j, heading, [corner * turn for corner in corners], pad, True, traits)


def _row(
    centre: complex, heading: complex, corners: list[complex], pad: float, tool: bool, traits: list[float]
) -> tuple[Any, ...]:
    padded = corners + [0j] * (_MOST_CORNERS - len(corners))
    return centre, heading, padded, len(corners), pad, pad + max(map(abs, corners)), tool, traits


@kernel
def surface(thing: Any, offset: complex) -> tuple[float, complex, complex, complex]:
    """For a point at `offset` from the centre: its distance, the outward normal and the nearest edge's ends."""
    least, away, first, last = 1e18, offset, 0j, 0j
    inside = thing.sides > 2
    for side in range(thing.sides if inside else thing.sides - 1):
        start, end = thing.corners[side], thing.corners[side + 1 if side + 1 < thing.sides else 0]
        edge, reach = end - start, offset - start
        inside = inside and dot(edge * 1j, reach) > 0
        across = reach - edge * min(max(dot(reach, edge) / dot(edge, edge), 0.0), 1.0)
        if dot(across, across) < least:
            least, away, first, last = dot(across, across), across, start, end
    distance = (norm(away) + 1e-9) * (-1.0 if inside else 1.0)
    return distance - thing.pad, away * (1 / distance), first, last


@kernel
def clearance(tool: Any, other: Any, offset: complex) -> float:
    """Roughly the gap between a tool at `offset` from another thing's centre, and that thing."""
    least = norm(offset) - tool.reach - other.reach
    if least > 3 or tool.sides + other.sides == 2:
        return float(least)
    least = surface(tool, -offset)[0] - other.pad
    for side in range(tool.sides if tool.sides > 2 else 1):
        start, end = tool.corners[side], tool.corners[(side + 1) % tool.sides]
        pieces = int(norm(end - start) / 2.5) + 1
        for piece in range(pieces + 1):
            least = min(
                least, surface(other, offset + start + (end - start) * (piece / pieces))[0] - tool.pad
            )
    return float(least)
