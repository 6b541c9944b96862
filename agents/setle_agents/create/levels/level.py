"""A level, as data. Positions are normalised."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from setle_agents.create.coordinates import Point
from setle_agents.create.levels.expressions import Expression
from setle_agents.create.parts import GOAL_STAR, TARGET, Part


class Placed(NamedTuple):
    part: Part
    position: Point


class Noise(NamedTuple):
    """One draw of an [x, y] offset, shared by `moves`: "target", "goal" or indices into the objects."""

    moves: tuple[str | int, ...]
    offset: Expression


@dataclass(frozen=True)
class Level:
    """With `has_marker`, the first object is a ball that must knock the target off its perch."""

    name: str
    target: Point
    goal: Point
    objects: tuple[Placed, ...] = ()
    noise: tuple[Noise, ...] = ()
    target_part: Part = TARGET
    goal_part: Part = GOAL_STAR
    target_subgoals: tuple[Point, ...] = ()
    marker_subgoals: tuple[Point, ...] = ()
    has_marker: bool = False
    marker_must_hit: bool = False
    has_boundary: bool = False
    max_steps: int = 31
    tool_spacing: float = 0.3
    arming_reward: float = 1.0
    subgoal_reward: float = 2.0

    def __post_init__(self) -> None:
        # A fixed order of draws, so that reordering a file's keys never changes what a seed gives.
        object.__setattr__(self, "noise", tuple(sorted(self.noise, key=lambda noise: str(noise.moves))))

    def layout(self, rng: np.random.Generator) -> "Level":
        """This level with its noise drawn and applied."""
        places: dict[str | int, Point] = {index: item.position for index, item in enumerate(self.objects)}
        places.update(target=self.target, goal=self.goal)
        for moves, offset in self.noise:
            dx, dy = offset.value(rng)
            for key in moves:
                places[key] = (places[key][0] + dx, places[key][1] + dy)
        objects = tuple(Placed(item.part, places[index]) for index, item in enumerate(self.objects))
        return replace(self, target=places["target"], goal=places["goal"], objects=objects, noise=())
