"""Predicts one step of the balls from what was learned: an acceleration, and a network for contacts.

A ball follows a parabola until that comes to an outline. There the network says how the ball is moved and how
its velocity changes, and how wrong both are likely to be. Nothing here knows what any thing does.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from setle.checks import Array
from setle_agents.create.coordinates import HALF
from setle_agents.recall.tools.kernels import capped, dot, norm
from setle_agents.recall.tools.network import answer
from setle_agents.recall.tools.things import RED, TRAITS, Things, surface
from setle_encoder.compiling import kernel

SAMPLES = 4  # points of a ball's path in each step
NEAR = 0.8  # a miss by less is put to the network too
CIRCUMSTANCES = 31
INPUTS = CIRCUMSTANCES + TRAITS
HEADING_INPUTS = (0, 1)

# The network's outputs weigh these many directions for the jump, then again for the kick.
DIRECTIONS = 8
HEADING_DIRECTION = 0
PLACE_ERROR, VELOCITY_ERROR, GAIN = range(2 * DIRECTIONS, 2 * DIRECTIONS + 3)
OUTPUTS = 32

_MOST_CONTACTS = 3
_NOTHING = -1
_FASTEST = 40.0  # the network's answers are its next inputs, so a wrong one must not run away

BALL = np.dtype(
    [
        ("place", "c16"),
        ("velocity", "c16"),
        ("doubt", "f8"),  # the likely error of all its contacts so far, in pixels
        ("gain", "f8"),  # how much of a surprise in its place carries over to its velocity
        ("touched", "i8"),  # the last thing that it met in the latest step
        ("resting", "?"),
        ("gone", "?"),
        ("fresh", "?"),  # seen only once so far
        ("path", "c16", SAMPLES),
    ],
    align=True,
)

# A ball's course within a step, from time `since` on, and its latest contact.
COURSE = np.dtype(
    [
        ("since", "f8"),
        ("origin", "c16"),
        ("launch", "c16"),
        ("pull", "c16"),
        ("support", "c16"),  # the normal of that contact
        ("met", "i8", _MOST_CONTACTS),
        ("contacts", "i8"),
        ("free_place", "c16"),  # where the step would have ended without that contact
        ("free_velocity", "c16"),
        ("directions", "c16", DIRECTIONS),
        ("inputs", "f4", INPUTS),
    ],
    align=True,
)
Balls = NDArray[np.void]


class Physics(NamedTuple):
    """What was learned, and room to work in."""

    gravity: complex
    layers: tuple[Array, ...]
    courses: NDArray[np.void]
    work: Array


@kernel
def advance(physics: Physics, things: Things, balls: Balls) -> None:
    """Move the balls on by one step. They are the first of `things`."""
    courses = physics.courses
    for index in range(len(balls)):
        ball, course = balls[index], courses[index]
        course.contacts, course.support, ball.gain = 0, 1j if ball.resting else 0j, 1.0
        _set_course(ball, course, 0.0, ball.place, ball.velocity, 0j if ball.resting else physics.gravity)
    while True:
        when, first, second = _next_contact(courses, things, balls)
        if first == _NOTHING:
            break
        _describe(physics, things, balls, first, second, when)
        if second < len(balls):
            _describe(physics, things, balls, second, first, when)
            balls[first].doubt = balls[second].doubt = balls[first].doubt + balls[second].doubt
            _deflect(physics, balls[second], courses[second], when)
        _deflect(physics, balls[first], courses[first], when)
    for index in range(len(balls)):
        _arrive(balls[index], courses[index])


@kernel
def _arrive(ball: Any, course: Any) -> None:
    place, velocity = _place(course, 1.0), _velocity(course, 1.0)
    ball.touched = course.met[course.contacts - 1] if course.contacts else _NOTHING
    if course.contacts:
        ball.resting = norm(place - ball.place) < 0.4 and norm(velocity) < 0.5
    ball.gone = ball.gone or max(abs(place.real), abs(place.imag)) > HALF + 2
    ball.place, ball.velocity = place, 0j if ball.resting else capped(velocity, _FASTEST)


@kernel
def correct(ball: Any, before: complex, seen: complex) -> None:
    """After `advance` from `before`, take in where the ball really is."""
    held = ball.touched != _NOTHING or ball.resting or ball.fresh
    ball.resting = norm(seen - before) < 0.2 and held
    ball.velocity = 0j if ball.resting else capped(ball.velocity + ball.gain * (seen - ball.place), _FASTEST)
    ball.place, ball.gone, ball.fresh = seen, False, False


@kernel
def _place(course: Any, time: float) -> complex:
    spent = time - course.since
    return complex(course.origin + (course.launch + course.pull * (spent / 2)) * spent)


@kernel
def _velocity(course: Any, time: float) -> complex:
    return complex(course.launch + course.pull * (time - course.since))


@kernel
def _set_course(
    ball: Any, course: Any, since: float, origin: complex, launch: complex, pull: complex
) -> None:
    course.since, course.origin, course.launch, course.pull = since, origin, launch, pull
    for sample in range(int(since * SAMPLES), SAMPLES):
        ball.path[sample] = _place(course, (sample + 1) / SAMPLES)


@kernel
def _may_meet(course: Any, other: int) -> bool:
    """One contact stands for all that a thing does to a ball in the rest of the step."""
    for contact in range(course.contacts):
        if course.met[contact] == other:
            return False
    return bool(course.contacts < _MOST_CONTACTS)


@kernel
def _next_contact(courses: Any, things: Things, balls: Balls) -> tuple[float, int, int]:
    soonest, first, second = 1.0, _NOTHING, _NOTHING
    for index in range(len(balls)):
        course = courses[index]
        if balls[index].gone or (balls[index].resting and not course.contacts):
            continue
        radius = things[index].pad
        for other in range(len(balls)):
            its = courses[other]
            if (
                other != index
                and not balls[other].gone
                and _may_meet(its, index)
                and _may_meet(course, other)
            ):
                since = max(course.since, its.since)
                offset = _place(course, since) - _place(its, since)
                velocity = _velocity(course, since) - _velocity(its, since)
                when = since + _approach(
                    things[other], radius, offset, velocity, course.pull - its.pull, 1 - since
                )
                if when < soonest:
                    soonest, first, second = when, index, other
        span = 1 - course.since
        middle = _place(course, 1 - span / 2)
        swept = radius + NEAR + (norm(course.launch) + norm(course.pull) * span) * span / 2
        for other in range(len(balls), len(things)):
            thing = things[other]
            apart = middle - thing.centre
            if dot(apart, apart) < (swept + thing.reach) ** 2 and _may_meet(course, other):
                offset = course.origin - thing.centre
                when = course.since + _approach(thing, radius, offset, course.launch, course.pull, span)
                if when < soonest:
                    soonest, first, second = when, index, other
    return soonest, first, second


@kernel
def _approach(
    thing: Any, radius: float, offset: complex, velocity: complex, pull: complex, span: float
) -> float:
    """When a parabola first touches an outline, or else passes closest if that is near. 2 means neither."""
    speed = norm(velocity) + norm(pull) * span + 1e-6
    time, earlier, earlier_gap, closest, least = 0.0, 0.0, 0.0, 2.0, NEAR
    while True:
        gap = surface(thing, offset + (velocity + pull * (time / 2)) * time)[0] - radius
        if gap <= 0:
            return earlier + (time - earlier) * earlier_gap / (earlier_gap - gap + 1e-9)
        if gap < least:
            closest, least = time, gap
        if time >= span or gap - NEAR > speed * (span - time):
            return closest
        earlier, earlier_gap = time, gap
        time = min(span, time + max(gap, 0.8) / speed)


@kernel
def _describe(physics: Physics, things: Things, balls: Balls, index: int, other: int, when: float) -> None:
    """Write down a contact for the network, mostly along the surface's normal and the ball's way along it."""
    course, thing, own = physics.courses[index], things[other], things[index]
    place, velocity, left = _place(course, when), _velocity(course, when), 1 - when
    offset, closing, its_support = place - thing.centre, velocity, 0j
    if other < len(balls):
        its = physics.courses[other]
        offset, closing, its_support = place - _place(its, when), velocity - _velocity(its, when), its.support
    distance, normal, first, last = surface(thing, offset)
    hand = 1.0 if dot(closing, normal * 1j) >= 0 else -1.0
    along = normal * 1j * hand
    ends = dot(first - offset, along), dot(last - offset, along)
    into, past = dot(closing, normal), dot(closing, along)
    touched = balls[index].touched
    # fmt: off
    approach = (
        dot(thing.heading, normal), dot(thing.heading, along),
        2 * left - 1, 1.0 if when == 0 else 0.0, max(distance - own.pad, -6.0) / 2,
        into / 5, min(max(into, -1.0), 1.0), past / 5, velocity.real / 8, velocity.imag / 8,
    )
    outline = (
        normal.real, normal.imag, along.imag, hand / 2, dot(offset, along) / 8, min(thing.pad, 9.0) / 4,
        min(max(ends), 20.0) / 8, max(min(ends), -8.0) / 8, min(max(ends) / (past * left + 1), 2.0),
    )
    history = (
        dot(course.support, normal), dot(course.support, along), dot(its_support, normal), dot(its_support, along),
        1.0 if touched == other else 0.0, 1.0 if touched != _NOTHING else 0.0, 1.0 * course.contacts,
    )
    # fmt: on
    red, green, blue = own.traits[RED] * 1.0, own.traits[RED + 1] * 1.0, own.traits[RED + 2] * 1.0
    parties = own.pad - 3.5, 1.0 if other < len(balls) else 0.0, red, green, blue
    circumstances = approach + outline + history + parties
    directions = (
        thing.heading * 6,
        normal * 2,
        along * 2,
        2 + 0j,
        2j,
        normal * into,
        along * past,
        offset * 0.7,
    )
    for column in range(CIRCUMSTANCES):
        course.inputs[column] = circumstances[column]
    for column in range(TRAITS):
        course.inputs[CIRCUMSTANCES + column] = thing.traits[column]
    for column in range(DIRECTIONS):
        course.directions[column] = directions[column]
    course.free_place = place + (velocity + physics.gravity * (left / 2)) * left
    course.free_velocity = velocity + physics.gravity * left
    course.met[course.contacts] = other
    course.contacts += 1


@kernel
def jump_and_kick(outputs: Array, directions: Any) -> tuple[complex, complex]:
    jump = kick = 0j
    for column in range(DIRECTIONS):
        jump += outputs[column] * directions[column]
        kick += outputs[DIRECTIONS + column] * directions[column]
    return jump, kick


@kernel
def _deflect(physics: Physics, ball: Any, course: Any, when: float) -> None:
    answer(physics.layers, course.inputs, physics.work)
    outputs = physics.work[-1]
    jump, kick = jump_and_kick(outputs, course.directions)
    ball.doubt += math.exp(min(outputs[PLACE_ERROR], 3)) + 2 * math.exp(min(outputs[VELOCITY_ERROR], 3))
    ball.gain = min(max(1.0 + outputs[GAIN], 0.0), 2.0)
    course.support = course.directions[1] * 0.5
    jump = capped(jump, _FASTEST)
    place, launch = _place(course, when), capped(_velocity(course, when) + kick, _FASTEST)
    if when == 0:  # a lasting contact bends the path, to the same end
        _set_course(ball, course, when, place, launch + 2 * jump, physics.gravity - 2 * jump)
    else:
        _set_course(ball, course, when, place + jump, launch, physics.gravity)
