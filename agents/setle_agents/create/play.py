"""Small scenes without a level: one ball thrown at one tool."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from setle import checks, limits
from setle_agents.create import parts
from setle_agents.create.coordinates import WORLD, Point, polar, to_units
from setle_agents.create.drawing.camera import Camera, Frame
from setle_agents.create.parts import Part
from setle_agents.create.physics.scene import GRAVITY, TICK, Scene
from setle_agents.create.physics.things import Role, Thing
from setle_agents.create.tools import NO_OP, TOOLS


class Stage(NamedTuple):
    scene: Scene
    ball: Thing
    tool: Thing


@dataclass(frozen=True)
class Throw:
    """A ball starts `distance` units from the tool, in direction `bearing` (radians; above by default).

    Its arc passes through the tool's centre plus `aim` (units), after `distance / speed` seconds.
    `position` is the tool's, normalised. The same throw always plays out in the same way.
    """

    tool: int
    bearing: float = math.pi / 2
    speed: float = 10.0
    aim: Point = (0.0, 0.0)
    distance: float = 22.0
    position: Point = (0.0, 0.0)
    ball: Part = parts.TARGET

    def __post_init__(self) -> None:
        checks.integer("tool", self.tool, 0, NO_OP - 1)
        checks.number("speed", self.speed, 0.1, 1_000)
        checks.number("distance", self.distance, 0.1, 1_000)
        for name in ("bearing", "aim", "position"):
            checks.vector(name, np.ravel(getattr(self, name)))

    @classmethod
    def random(cls, tool: int, rng: np.random.Generator) -> "Throw":
        """From somewhere above, at a speed that is usual in the levels, and near enough to hit any tool."""
        bearing, speed, x, y = rng.uniform((math.pi / 6, 6, -2, -2), (5 * math.pi / 6, 14, 2, 2)).tolist()
        return cls(tool, bearing, speed, (x, y))

    def stage(self) -> Stage:
        """A new scene at tick 0."""
        part = TOOLS[self.tool].part
        assert part is not None
        scene = Scene()
        (x, y), (dx, dy) = to_units(self.position), polar(self.distance, self.bearing)
        ball = scene.add(self.ball, (x + dx, y + dy), Role.TARGET)
        flight = self.distance / self.speed
        ball.body.velocity = (
            (self.aim[0] - dx) / flight,
            (self.aim[1] - dy) / flight - GRAVITY[1] * flight / 2,
        )
        return Stage(scene, ball, scene.add(part, (x, y), Role.TOOL, self.tool))

    def first_contact(self) -> int | None:
        """The tick that ends with the ball first touching the tool, or None if it misses."""
        scene = self.stage().scene
        contacts = scene.track_contacts()
        for _ in range(math.ceil(2 * self.distance / self.speed / TICK)):
            scene.advance(1)
            if contacts:
                return contacts[0].tick
        return None

    def frames(self, ticks: Sequence[int], *, hide_tool: bool = False) -> Frame:
        """(len(ticks), 84, 84, 3): the view after each of these numbers of ticks. A hidden tool still acts."""
        wanted = checks.integers("ticks", ticks, 0, limits.MAX_STEPS)
        scene, _, tool = self.stage()
        camera = Camera(scene, hide=[tool] if hide_tool else [])
        frames = np.empty((len(wanted), WORLD, WORLD, 3), np.uint8)
        for index in sorted(range(len(wanted)), key=wanted.__getitem__):
            scene.advance(wanted[index] - scene.tick)
            frames[index] = camera.frame()
        return frames
