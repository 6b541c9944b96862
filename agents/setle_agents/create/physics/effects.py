"""What belts, ladders, fans, cannons, funnels, buckets and rough surfaces do to a mover that touches them."""

import math
from collections.abc import Callable
from typing import Literal

from pymunk import Arbiter, Body

from setle_agents.create.coordinates import Point, polar
from setle_agents.create.parts import BALLS, PLANKS, Part
from setle_agents.create.physics.things import CANNON_SIZE, LADDER_ANGLE, Thing, corners

Effect = Callable[[Arbiter, Thing, Thing], None]
"""Takes the contact, the mover and the thing that it touches."""
Phase = Literal["begin", "pre_solve", "post_solve"]


def effect_of(part: Part) -> tuple[Phase, Effect] | None:
    if part.friction > 1 and part.form in PLANKS:
        return "post_solve", _drag
    if part.friction > 1 and part.form == "bar":
        return "post_solve", _drag_spin
    return _EFFECTS.get(part.form)


def _halt(body: Body, place: Point) -> None:
    body.position = place
    body.velocity = body.force = (0, 0)


def _park(body: Body, place: Point) -> None:
    _halt(body, place)
    body.angle = body.angular_velocity = body.torque = 0


def _belt(_: Arbiter, mover: Thing, belt: Thing) -> None:
    mover.body.velocity = (belt.part.speed, 0)


def _ladder(_: Arbiter, mover: Thing, ladder: Thing) -> None:
    across, up = polar(ladder.part.speed, LADDER_ANGLE)
    mover.body.velocity = (4 * across, up)


def _fan(_: Arbiter, mover: Thing, fan: Thing) -> None:
    mover.body.force += polar(fan.part.force, fan.part.angle)


def _cannon(_: Arbiter, mover: Thing, cannon: Thing) -> None:
    (x, y), (cos, sin) = cannon.origin, polar(1, cannon.part.angle)
    _park(mover.body, (x + CANNON_SIZE[1] / 2 * cos, y + CANNON_SIZE[0] / 2 * sin))
    mover.body.apply_impulse_at_local_point(polar(cannon.part.force, cannon.part.angle))


def _corners_of(thing: Thing) -> list[Point]:
    x, y = thing.origin
    return [(x + dx, y + dy) for dx, dy in corners(thing.part)]


def _funnel(contact: Arbiter, mover: Thing, funnel: Thing) -> None:
    centre = mover.body.position
    *mouth, spout = _corners_of(funnel)
    swallowed = math.dist(centre, spout) > max(math.dist(centre, corner) for corner in mouth)
    # Set at every tick, since pymunk keeps a refusal for as long as the shapes touch.
    contact.process_collision = not swallowed
    if swallowed:
        _park(mover.body, spout)


def _bucket(contact: Arbiter, mover: Thing, bucket: Thing) -> None:
    if mover.caught:
        _halt(mover.body, bucket.origin)
    else:
        centre = mover.body.position
        distances = [math.dist(centre, corner) for corner in _corners_of(bucket)]
        if max(distances[:2]) >= min(distances[2:]):
            return
        _park(mover.body, bucket.origin)
        mover.caught = True
    contact.process_collision = False


def _drag_spin(_: Arbiter, mover: Thing, surface: Thing) -> None:
    if mover.part.form in BALLS:
        mover.body.angular_velocity *= 2 - surface.part.friction


def _drag(contact: Arbiter, mover: Thing, plank: Thing) -> None:
    if mover.part.form in BALLS:
        mover.body.velocity *= 2 - plank.part.friction
        _drag_spin(contact, mover, plank)


_EFFECTS: dict[str, tuple[Phase, Effect]] = {
    "belt": ("pre_solve", _belt),
    "ladder": ("pre_solve", _ladder),
    "fan": ("pre_solve", _fan),
    "cannon": ("begin", _cannon),
    "funnel": ("pre_solve", _funnel),
    "bucket": ("pre_solve", _bucket),
}
