"""A world of things that runs tick by tick. It knows nothing of rewards or pictures."""

from functools import partial
from typing import Any, NamedTuple

import pymunk

from setle_agents.create.coordinates import Point
from setle_agents.create.parts import MOVERS, Part
from setle_agents.create.physics.effects import Effect, effect_of
from setle_agents.create.physics.things import Role, Thing

GRAVITY = (0.0, -2.0)
TICK = 1 / 30
TICKS_PER_STEP = 40
_SLEEP_AFTER = 0.3

# Collision types. Only contacts that matter get a callback, so that most ticks never enter Python.
_MOVER, _GOAL, _FIRST_EFFECT = 1, 2, 3


class Contact(NamedTuple):
    """`mover` began to touch `other` during tick number `tick`, counted from 1."""

    tick: int
    mover: Thing
    other: Thing


class Scene:
    """Positions are in world units. `things` is in the order of arrival."""

    def __init__(self) -> None:
        self.things: list[Thing] = []
        self.moving: list[Thing] = []
        self.tick = 0
        self.removals = 0
        self._space = pymunk.Space()
        self._space.gravity = GRAVITY
        self._space.sleep_time_threshold = _SLEEP_AFTER
        self._ground = self._space.static_body
        self._owners: dict[pymunk.Shape, Thing] = {}
        self._effect_types: dict[Effect, int] = {}
        self._met: set[tuple[Thing, Thing]] = set()
        self._contacts: list[Contact] | None = None
        self._space.on_collision(_MOVER, _MOVER, begin=self._meet)
        self._space.on_collision(_MOVER, _GOAL, begin=self._meet)

    def add(self, part: Part, position: Point, role: Role = Role.OBJECT, tool: int | None = None) -> Thing:
        return self._enter(Thing(part, position, role, self._ground, tool))

    def add_if_clear(self, part: Part, position: Point, tool: int) -> Thing | None:
        """Add a tool, unless its shape overlaps anything in the scene, sensors included."""
        thing = Thing(part, position, Role.TOOL, self._ground, tool)
        if self._space.shape_query(thing.shape):
            thing.shape.body = None
            return None
        return self._enter(thing)

    def remove(self, thing: Thing) -> None:
        """Take a static thing away."""
        self._space.remove(thing.shape)
        self.things.remove(thing)
        self.removals += 1

    def advance(self, ticks: int = TICKS_PER_STEP) -> None:
        step = self._space.step
        for _ in range(ticks):
            self.tick += 1
            step(TICK)

    def have_met(self, mover: Thing, other: Thing) -> bool:
        """Whether a mover has touched another mover, or the goal, at any tick."""
        return (mover, other) in self._met or (other, mover) in self._met

    def track_contacts(self) -> list[Contact]:
        """A list that grows, from now on, whenever a mover begins to touch anything."""
        if self._contacts is None:
            self._contacts = []
            self._space.on_collision(_MOVER, None, begin=self._record, data=self._contacts)
        return self._contacts

    def _enter(self, thing: Thing) -> Thing:
        if collision_type := self._collision_type(thing):
            thing.shape.collision_type = collision_type
        if thing.moves:
            self._space.add(thing.body, thing.shape, *thing.fittings(self._ground))
            self.moving.append(thing)
        else:
            self._space.add(thing.shape)
        self._owners[thing.shape] = thing
        self.things.append(thing)
        return thing

    def _collision_type(self, thing: Thing) -> int:
        if thing.part.form in MOVERS:
            return _MOVER
        if thing.role is Role.GOAL:
            return _GOAL
        if (found := effect_of(thing.part)) is None:
            return 0
        phase, effect = found
        if effect not in self._effect_types:
            self._effect_types[effect] = new_type = _FIRST_EFFECT + len(self._effect_types)
            self._space.on_collision(_MOVER, new_type, **{phase: partial(self._apply, effect)})
        return self._effect_types[effect]

    def _pair(self, contact: pymunk.Arbiter) -> tuple[Thing, Thing]:
        first, second = contact.shapes
        return self._owners[first], self._owners[second]

    def _apply(self, effect: Effect, contact: pymunk.Arbiter, _: pymunk.Space, __: Any) -> None:
        effect(contact, *self._pair(contact))

    def _meet(self, contact: pymunk.Arbiter, _: pymunk.Space, __: Any) -> None:
        self._met.add(self._pair(contact))

    def _record(self, contact: pymunk.Arbiter, _: pymunk.Space, contacts: list[Contact]) -> None:
        contacts.append(Contact(self.tick, *self._pair(contact)))
