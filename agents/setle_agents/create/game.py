"""The rules of one episode: placement, rewards and endings."""

import math

from setle_agents.create import parts
from setle_agents.create.coordinates import WORLD, Point, to_units
from setle_agents.create.levels.level import Level
from setle_agents.create.parts import Part
from setle_agents.create.physics.scene import Scene
from setle_agents.create.physics.things import Role, Thing
from setle_agents.create.tools import Tool

STEP_REWARD = 0.01
BLOCKED_PENALTY = 0.01
GOAL_REWARD = 10.0
COST_PER_TOOL = 0.1
_STILL_SPEED = 0.05
_STILL_STEPS = 2
_ARMING_DISTANCE = 0.03 * math.hypot(WORLD, WORLD)

_CEILING = Part("bar", "boundary", parts.BOUNDARY_BLUE, length=90)
_SIDE = _CEILING._replace(angle=math.pi / 2)
_BOUNDARY = ((_SIDE, (1, 0)), (_SIDE, (-1, 0)), (_CEILING, (0, 1)))


class Game:
    """A step is `place`, then `scene.advance`, then `judge`. `level` is taken as laid out: without noise."""

    def __init__(self, level: Level) -> None:
        self.level = level
        self.scene = scene = Scene()
        # Objects first, as in the original: order of arrival decides how simultaneous contacts are solved.
        objects = [scene.add(part, to_units(position)) for part, position in level.objects]
        self.target = scene.add(level.target_part, to_units(level.target), Role.TARGET)
        self.goal = scene.add(level.goal_part, to_units(level.goal), Role.GOAL)
        self.marker = objects[0] if level.has_marker else None
        self._subgoals = [
            (owner, scene.add(parts.SUBGOAL, to_units(position), Role.SUBGOAL))
            for owner, positions in (
                (self.target, level.target_subgoals),
                (self.marker, level.marker_subgoals),
            )
            if owner is not None
            for position in positions
        ]
        for part, position in _BOUNDARY if level.has_boundary else ():
            scene.add(part, to_units(position), Role.BOUNDARY)

        self.balls = {"target": self.target}
        if self.marker is not None:
            self.balls["marker"] = self.marker
        if self.goal.moves:
            self.balls["goal"] = self.goal
        self.armed = self.marker is None
        self.success = False
        self._tool_positions: list[Point] = []
        self._collected: list[Thing] = []
        self._blocked = False
        self._still_steps = 0

    def place(self, tool: Tool, position: Point) -> bool:
        """Begin a step. False for the no-op, and for a tool that is blocked."""
        while self._collected:  # only now, since a sub-goal shows in the frame of the step that collects it
            self.scene.remove(self._collected.pop())
        self._blocked = False
        if tool.part is None:
            return False
        spacing = self.level.tool_spacing
        self._blocked = (
            any(math.dist(position, earlier) <= spacing for earlier in self._tool_positions)
            or self.scene.add_if_clear(tool.part, to_units(position), tool.id) is None
        )
        if not self._blocked:
            self._tool_positions.append(position)
        return not self._blocked

    def judge(self) -> tuple[float, bool]:
        """End a step: its reward, and whether the episode is over."""
        cost = COST_PER_TOOL * len(self._tool_positions)
        reward = STEP_REWARD - BLOCKED_PENALTY * self._blocked
        if self.armed and not self.success and self.scene.have_met(self.target, self.goal):
            self.success = True
            reward += GOAL_REWARD - cost
        reward += self._collect_subgoals() * max(0.0, self.level.subgoal_reward - cost)
        if not self.armed and self._is_knocked():
            self.armed = True
            reward += self.level.arming_reward

        self._still_steps += all(thing.body.velocity.length < _STILL_SPEED for thing in self.scene.moving)
        marker_lost = not self.armed and self.marker is not None and not _is_inside(self.marker)
        return reward, marker_lost or self._still_steps >= _STILL_STEPS or not _is_inside(self.target)

    def _collect_subgoals(self) -> int:
        for owner, subgoal in tuple(self._subgoals):
            if owner.shape.point_query(subgoal.origin).distance < subgoal.part.radius:
                self._subgoals.remove((owner, subgoal))
                self._collected.append(subgoal)
        return len(self._collected)

    def _is_knocked(self) -> bool:
        if self.level.marker_must_hit and self.marker and not self.scene.have_met(self.marker, self.target):
            return False
        return math.dist(_clipped(self.target.position), _clipped(self.target.origin)) > _ARMING_DISTANCE


def _is_inside(thing: Thing) -> bool:
    x, y = thing.position
    return 0 < x < WORLD and 0 < y < WORLD


def _clipped(point: Point) -> Point:
    return min(max(point[0], 0), WORLD), min(max(point[1], 0), WORLD)
