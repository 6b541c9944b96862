"""The objects that a level file may name, with their parameters and defaults."""

import math
from collections.abc import Callable
from functools import partial

from setle_agents.create import parts
from setle_agents.create.levels.fields import Fields
from setle_agents.create.parts import Colour, Form, Part

_SALMON = (0xFA, 0x80, 0x72)

# Far beyond any playable level, and well within what the solver takes.
SIZE = (0.01, 1_000.0)
_MASS = (0.001, 1e6)
_ANGLE = (-1_000.0, 1_000.0)
_ELASTICITY = (0.0, 10.0)
_GRIP = (0.0, 100.0)
_DRAG = (1.0, 2.0)
_SPEED = (-1_000.0, 1_000.0)
_FORCE = (-1e6, 1e6)


def _bar(kind: str, length: float | None, angle: float | None, colour: Colour, fields: Fields) -> Part:
    return Part(
        "bar",
        kind,
        fields.colour(colour) or colour,
        angle=fields.number("angle", angle, *_ANGLE),
        length=fields.number("length", length, *SIZE),
        thickness=fields.number("thickness", 2, *SIZE),
        elasticity=fields.number("elasticity", 0.5, *_ELASTICITY),
        friction=fields.number("friction", 1, *_DRAG),
        sensor=fields.flag("sensor"),
    )


def _floor(length: float, fields: Fields) -> Part:
    return _bar("floor", length, 0, parts.BAR_BLUE, fields)


def _trampoline(fields: Fields) -> Part:
    return Part(
        "trampoline",
        "trampoline",
        angle=fields.number("angle", 0, *_ANGLE),
        length=fields.number("length", 16, *SIZE),
        elasticity=fields.number("elasticity", 1.2, *_ELASTICITY),
    )


def _mover(part: Part, mass: float | None, fields: Fields) -> Part:
    return part._replace(
        mass=fields.number("mass", mass, *_MASS),
        elasticity=fields.number("elasticity", 1, *_ELASTICITY),
        friction=fields.number("friction", 1, *_GRIP),
    )


def _ball(kind: str, radius: float | None, mass: float | None, colour: Colour, fields: Fields) -> Part:
    part = parts.ball(kind, fields.colour(colour) or colour, fields.number("radius", radius, *SIZE))
    return _mover(part, mass, fields)


def _box(fields: Fields) -> Part:
    return _mover(
        Part("crate", "box", fields.colour(None), length=fields.number("size", 5, *SIZE)), 10, fields
    )


def _carrier(form: Form, length: float, speed: float, fields: Fields) -> Part:
    return Part(
        form, form, length=fields.number("length", length, *SIZE), speed=fields.number("vel", speed, *_SPEED)
    )


def _thrower(form: Form, fields: Fields) -> Part:
    angle = fields.number("angle", math.pi / 3, *_ANGLE)
    return Part(form, form, angle=angle, force=fields.number("force", 120, *_FORCE))


def _catcher(form: Form, fields: Fields) -> Part:
    angle = fields.number("angle", math.pi / 4, *_ANGLE)
    return Part(form, form, angle=angle, radius=fields.number("size", 10, *SIZE))


def _see_saw(fields: Fields) -> Part:
    return Part(
        "see_saw",
        "see_saw",
        fields.colour(None) or parts.PLANK_ORANGE,
        length=fields.number("length", 24, *SIZE),
        max_angle=fields.number("max_angle", math.pi / 6, 0, math.pi),
        on_left=fields.flag("on_left"),
        mass=fields.number("ball_mass", 0.1, *_MASS),
        friction=fields.number("friction", 1, *_DRAG),
    )


OBJECTS: dict[str, Callable[[Fields], Part]] = {
    "floor": partial(_floor, 16),
    "very_short_floor": partial(_floor, 4),
    "short_floor": partial(_floor, 8),
    "medium_floor": partial(_floor, 16),
    "long_floor": partial(_floor, 24),
    "wall": partial(_bar, "wall", 16, math.pi / 2, _SALMON),
    "ramp": partial(_bar, "ramp", None, None, parts.BAR_BLUE),
    "trampoline": _trampoline,
    "marker_ball": partial(_ball, "marker", 4, 10, parts.MARKER_BLUE),
    "ball": partial(_ball, "ball", None, None, parts.BLACK),
    "box": _box,
    "belt": partial(_carrier, "belt", 20, 5),
    "right_belt": partial(_carrier, "belt", 20, -4),
    "ladder": partial(_carrier, "ladder", 20, 4),
    "fast_ladder": partial(_carrier, "ladder", 15, 4),
    "down_ladder": partial(_carrier, "ladder", 20, -4),
    "cannon": partial(_thrower, "cannon"),
    "fan": partial(_thrower, "fan"),
    "funnel": partial(_catcher, "funnel"),
    "bucket": partial(_catcher, "bucket"),
    "see_saw": _see_saw,
}
