"""How each part looks. Pictures are drawn at angle 0, in world units, and read well at one pixel a unit."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import lru_cache

from setle_agents.create import parts
from setle_agents.create.coordinates import Point, polar, rectangle, regular_polygon, turned
from setle_agents.create.drawing.raster import Face, Mesh, mesh
from setle_agents.create.parts import Colour, Part
from setle_agents.create.physics.things import LADDER_ANGLE

_CHARCOAL = (0x30, 0x34, 0x3B)
_SILVER = (0xA9, 0xAF, 0xB8)
_YELLOW = (0xFF, 0xD1, 0x2E)
_MAT_BLUE, _RIM_TEAL = (0x1E, 0x4F, 0xD0), (0x14, 0xB8, 0xA6)
_BARREL_RED = (0xC8, 0x28, 0x10)
_BLADE_BLUE, _MOTOR_BLUE, _PUFF = (0x6B, 0x7F, 0xA8), (0x43, 0x50, 0x70), (0x9F, 0xE0, 0xE8)
_TAN = (0xD2, 0xAE, 0x6D)
_GREY = (0x85, 0x85, 0x8F)
_PAIL_ORANGE = (0xF2, 0xA0, 0x07)
_HOOP_GREEN = (0x4C, 0xC4, 0x14)
LEATHER, _SEAM = (0xEE, 0x67, 0x0F), (0x2A, 0x16, 0x08)
_WOOD, _DARK_WOOD = (0xC4, 0x98, 0x58), (0x86, 0x5D, 0x2B)

_Faces = Iterator[Face]


@lru_cache(maxsize=4096)
def look(part: Part) -> Mesh:
    angle = LADDER_ANGLE if part.form == "ladder" else part.angle + part.tilt
    if part.form == "trampoline" and math.cos(angle) < -1e-9:
        angle += math.pi  # legs down
    faces = _LOOKS[part.form](part)
    return mesh(face if face.upright else face._replace(points=turned(face.points, angle)) for face in faces)


def disc(x: float, y: float, radius: float, colour: Colour) -> Face:
    outline = regular_polygon(32 if radius < 5 else 64, radius * 1.003)  # a polygon falls just short
    return Face([(x + dx, y + dy) for dx, dy in outline], colour)


def _block(left: float, bottom: float, right: float, top: float, colour: Colour) -> Face:
    return Face([(left, bottom), (right, bottom), (right, top), (left, top)], colour)


def _line(points: list[Point], width: float, colour: Colour) -> _Faces:
    for (x0, y0), (x1, y1) in itertools.pairwise(points):
        dx, dy = polar(width / 2, math.atan2(y1 - y0, x1 - x0) + math.pi / 2)
        yield Face([(x0 + dx, y0 + dy), (x0 - dx, y0 - dy), (x1 - dx, y1 - dy), (x1 + dx, y1 + dy)], colour)
    for x, y in points[1:-1]:
        yield Face([(x + dx, y + dy) for dx, dy in regular_polygon(8, width / 2)], colour)


def _arc(x: float, y: float, width: float, height: float, first: float, last: float) -> list[Point]:
    """Part of an ellipse with these half-axes, between two angles in degrees."""
    angles = (math.radians(first + (last - first) * index / 12) for index in range(13))
    return [(x + width * math.cos(angle), y + height * math.sin(angle)) for angle in angles]


def _plain(outline: Callable[[Part], list[Point]]) -> Callable[[Part], _Faces]:
    return lambda part: iter([Face(outline(part), part.colour or parts.BLACK)])


def _round(part: Part) -> _Faces:
    yield disc(0, 0, part.radius, part.colour or parts.BLACK)


def _star(part: Part) -> _Faces:
    tips = regular_polygon(5, part.radius, math.pi / 2)
    notches = regular_polygon(5, part.radius / 2, math.pi / 2 + math.pi / 5)
    yield Face(notches, parts.GOAL_GREEN)
    for index, tip in enumerate(tips):
        yield Face([(0, 0), notches[index - 1], tip, notches[index]], parts.GOAL_GREEN)


def _plank(part: Part) -> _Faces:
    colour = part.colour or parts.PLANK_ORANGE
    yield Face([(0, 0), (-2, -2), (2, -2)], colour, upright=True)
    yield Face(rectangle(part.length, 1), colour)
    if part.form == "see_saw":
        yield disc(part.weight_arm, 0, 1.5, colour)


def _trampoline(part: Part) -> _Faces:
    half = part.length / 2
    for side in (-1, 1):
        yield from _line([(side * half * 0.6, 0), (side * half * 0.7, -2.2)], 1, _CHARCOAL)
    yield _block(-half, -1, half, 1, _RIM_TEAL)
    mat = max(half - 1.2, half / 2)
    yield _block(-mat, -0.5, mat, 1, _MAT_BLUE)


def _belt(part: Part) -> _Faces:
    half, way = part.length / 2, math.copysign(1, part.speed)
    yield _block(-half, -1.3, half, 1.3, _CHARCOAL)
    for side in (-1, 1):
        yield disc(side * half, 0, 1.3, _CHARCOAL)
        yield disc(side * half, 0, 0.7, _SILVER)
    arrows = max(1, int(part.length // 6))
    for index in range(arrows):
        x = round((index - (arrows - 1) / 2) * 5)
        yield Face([(x - 1.1 * way, 1.2), (x - 1.1 * way, -1.2), (x + 2.2 * way, 0)], _YELLOW)


def _ladder(part: Part) -> _Faces:
    half = part.length / 2
    for side in (-1.5, 1.5):
        yield _block(-half, side - 0.5, half, side + 0.5, _TAN)
    rungs = max(1, int(part.length // 3))
    for index in range(rungs):
        x = (index - (rungs - 1) / 2) * 3
        yield _block(x - 0.5, -1.5, x + 0.5, 1.5, _TAN)


def _fan(_: Part) -> _Faces:
    for y, reach in ((-2.8, 3.0), (0, 3.4), (2.8, 3.0)):
        yield from _line([(0, y * 0.9), (reach, y * 1.15)], 1, _PUFF)
    for side in (-1, 1):
        yield Face(_arc(-0.6, side * 2.6, 1.25, 2.4, 0, 332), _BLADE_BLUE)
    yield _block(-3.35, -1.4, -0.8, 1.4, _MOTOR_BLUE)
    yield disc(-0.7, 0, 1.4, _MOTOR_BLUE)


def _cannon(_: Part) -> _Faces:
    yield disc(-4.3, 0, 0.9, _BARREL_RED)
    yield disc(-1.2, 0, 3.1, _BARREL_RED)
    yield Face([(-1, -3.1), (4.4, -1.9), (4.4, 1.9), (-1, 3.1)], _BARREL_RED)
    yield _block(-0.5, -3.1, 0.6, 3.1, _YELLOW)
    yield _block(3.7, -2.5, 5, 2.5, _YELLOW)


def _funnel(part: Part) -> _Faces:
    radius = part.radius
    half, mouth, neck = radius * math.cos(math.pi / 6), radius / 2, max(radius * 0.1, 0.5)
    for side in (-1, 1):
        yield from _line(
            [(side * half, mouth), (side * neck, -radius * 0.6), (side * neck, -radius)], 1, _GREY
        )
    yield from _line(_arc(0, mouth, half, radius * 0.14, 0, 180), 1, _GREY)


def _bucket(part: Part) -> _Faces:
    """Cut open, so that a caught ball stays in view."""
    wall = max(1.1, part.radius * 0.18)
    half = max(part.radius / math.sqrt(2) - wall / 4, 0.1)
    rim = half * 0.6
    yield from _line(_arc(0, rim, half, half * 0.6, 0, 180), 1, _CHARCOAL)
    outline = [(-half, rim + 0.4), (-half * 0.78, -half), (half * 0.78, -half), (half, rim + 0.4)]
    yield from _line(outline, wall, _PAIL_ORANGE)


def _basket(part: Part) -> _Faces:
    half = part.length / 2
    for top, bottom in ((-0.85, -0.5), (0.85, 0.5), (-0.5, 0.5), (0.5, -0.5)):
        yield from _line([(top * half, half * 0.6), (bottom * half, -half * 0.9)], 0.9, parts.GOAL_GREEN)
    yield _block(-half * 0.58, -half * 0.95, half * 0.58, -half * 0.75, parts.GOAL_GREEN)
    yield from _line(_arc(0, half * 0.7, half * 0.9, half * 0.2, 0, 360), 1.1, _HOOP_GREEN)


def _basketball(part: Part) -> _Faces:
    radius, seam = part.radius, part.radius / 14
    yield disc(0, 0, radius, LEATHER)
    yield from _line([(-radius, 0), (radius, 0)], seam, _SEAM)
    yield from _line([(0, -radius), (0, radius)], seam, _SEAM)
    for side in (-1, 1):
        yield from _line(
            _arc(side * radius * 1.3, 0, -side * radius * 0.8, radius * 0.95, -46, 46), seam, _SEAM
        )


def _crate(part: Part) -> _Faces:
    yield Face(rectangle(part.length, part.length), part.colour or _DARK_WOOD)
    if part.colour is None:
        inner = part.length * 0.34
        yield _block(-inner, -inner, inner, inner, _WOOD)
        yield from _line([(-inner, -inner), (inner, inner)], part.length * 0.14, _DARK_WOOD)


_LOOKS: dict[str, Callable[[Part], _Faces]] = {
    "bar": _plain(lambda part: rectangle(part.length, max(1, math.floor(part.thickness)))),
    "square": _plain(lambda part: rectangle(part.length, part.length)),
    "polygon": _plain(lambda part: regular_polygon(part.corners, part.radius)),
    **dict.fromkeys(("ball", "disc", "subgoal"), _round),
    **dict.fromkeys(parts.PLANKS, _plank),
    "star": _star,
    "trampoline": _trampoline,
    "belt": _belt,
    "ladder": _ladder,
    "fan": _fan,
    "cannon": _cannon,
    "funnel": _funnel,
    "bucket": _bucket,
    "basket": _basket,
    "basketball": _basketball,
    "crate": _crate,
}
