"""A part at a place, with its pymunk body, shape and joints."""

import math
from enum import IntEnum

import pymunk

from setle_agents.create.coordinates import Point, polar, rectangle, regular_polygon
from setle_agents.create.parts import MOVERS, PLANKS, Part

LADDER_ANGLE = math.radians(95)
FAN_SIZE = (6.7, 10.0)
CANNON_SIZE = (7.3, 10.0)
_CANNON_TURN = 10.0  # radians, whatever the cannon's aim: recorded episodes depend on it
_PLANK_MASS, _PLANK_MOMENT = 10.0, 10_000.0
_SENSORS = frozenset({"belt", "ladder", "fan", "cannon", "star", "basket", "subgoal"})


class Role(IntEnum):
    """What a thing is there for, in drawing order: later roles cover earlier ones."""

    TARGET = 0
    GOAL = 1
    TOOL = 2
    OBJECT = 3
    SUBGOAL = 4
    BOUNDARY = 5


class Thing:
    """`origin` is where it started, in world units. `tool` is its catalogue id, if it is a tool."""

    __slots__ = ("body", "caught", "moves", "origin", "part", "role", "shape", "tool")

    def __init__(self, part: Part, origin: Point, role: Role, ground: pymunk.Body, tool: int | None) -> None:
        self.part, self.origin, self.role, self.tool = part, origin, role, tool
        self.caught = False
        self.moves = part.form in MOVERS or part.form in PLANKS
        if self.moves:
            self.body, self.shape = _dynamic(part)
            self.body.position = origin
        else:
            self.body, self.shape = ground, _static(part, origin, ground)
        if part.form not in PLANKS:  # a plank's surface has neither, and its `friction` is drag
            self.shape.elasticity, self.shape.friction = part.elasticity, part.friction
        if part.sensor or part.form in _SENSORS:
            self.shape.sensor = True

    @property
    def kind(self) -> str:
        return self.part.kind

    @property
    def position(self) -> Point:
        """Where its centre is now, in world units."""
        return self.body.position if self.moves else self.origin

    def __repr__(self) -> str:
        x, y = self.position
        return f"Thing({self.kind!r}, {self.role.name}, at ({x:.2f}, {y:.2f}))"

    def fittings(self, ground: pymunk.Body) -> list[pymunk.Body | pymunk.Constraint]:
        """A plank's joints and weight, in the order that the solver must meet them."""
        part, plank, (x, y) = self.part, self.body, self.origin
        if part.form not in PLANKS:
            return []
        # A pin of zero length, not a pivot: a pivot is stiffer, and balls leave it differently.
        fittings: list[pymunk.Body | pymunk.Constraint] = [pymunk.PinJoint(plank, ground, (0, 0), (x, y))]
        if part.form != "hinge":
            reach = 2 * math.sin(part.max_angle / 2)
            fittings.append(pymunk.SlideJoint(plank, ground, polar(-1, part.tilt), (x - 1, y), 0, reach))
        if part.form == "see_saw":
            weight = pymunk.Body(part.mass, part.mass)
            dx, dy = polar(part.weight_arm, part.tilt)
            weight.position = seat = (x + dx, y + dy)
            fittings += [
                weight,
                pymunk.PivotJoint(plank, weight, seat),
                pymunk.GearJoint(plank, weight, 0, 1),
            ]
        return fittings


def corners(part: Part) -> list[Point]:
    """The outline of a static polygon, around its centre."""
    match part.form:
        case "square" | "basket":
            return rectangle(part.length, part.length)
        case "fan":
            return rectangle(*FAN_SIZE, part.angle)
        case "cannon":
            return rectangle(*CANNON_SIZE, _CANNON_TURN)
        case "star":
            return regular_polygon(5, part.radius, math.pi / 2)
        case "funnel":  # mouth, mouth, spout
            return regular_polygon(3, part.radius, part.angle + math.pi / 6)
        case "bucket":  # mouth, mouth, base, base
            return regular_polygon(4, part.radius, part.angle + math.pi / 4)
        case _:
            return regular_polygon(part.corners, part.radius, part.angle)


def _static(part: Part, origin: Point, ground: pymunk.Body) -> pymunk.Shape:
    x, y = origin
    if part.form in ("bar", "trampoline", "belt", "ladder"):
        dx, dy = polar(part.length / 2, LADDER_ANGLE if part.form == "ladder" else part.angle)
        return pymunk.Segment(ground, (x - dx, y - dy), (x + dx, y + dy), part.thickness // 2)
    if part.form in ("disc", "subgoal"):
        return pymunk.Circle(ground, part.radius, origin)
    return pymunk.Poly(ground, [(x + dx, y + dy) for dx, dy in corners(part)])


def _dynamic(part: Part) -> tuple[pymunk.Body, pymunk.Shape]:
    if part.form in PLANKS:
        body = pymunk.Body(_PLANK_MASS, _PLANK_MOMENT)
        dx, dy = polar(part.length / 2, part.tilt)
        return body, pymunk.Segment(body, (-dx, -dy), (dx, dy), 0)
    if part.form == "crate":
        size = (part.length, part.length)
        body = pymunk.Body(part.mass, pymunk.moment_for_box(part.mass, size))
        return body, pymunk.Poly.create_box(body, size)
    body = pymunk.Body(part.mass, pymunk.moment_for_circle(part.mass, 0, part.radius))
    return body, pymunk.Circle(body, part.radius)
