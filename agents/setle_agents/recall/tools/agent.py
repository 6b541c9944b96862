"""The `recall` agent for a tool and a position."""

from typing import Any, cast

import numpy as np
from gymnasium import spaces

from setle import Episode, Memory, Window
from setle.queries import RecallOptions
from setle_agents.agent import Situation
from setle_agents.create.coordinates import HALF
from setle_agents.create.tools import NO_OP
from setle_agents.environments.scenes import SceneField
from setle_agents.environments.world import World
from setle_agents.recall.tools.affordances import follow
from setle_agents.recall.tools.knowledge import Knowledge
from setle_agents.recall.tools.recalled import recalled_plans
from setle_agents.recall.tools.rollouts import HORIZON, WAIT, Costs, Problem
from setle_agents.recall.tools.search import Placement, Search
from setle_agents.recall.tools.things import THING
from setle_agents.recall.tools.track import Track

_EFFORT = 1500
_EFFORT_WITH_A_WIN = 600
_STEPS_OF_PLAY = 1500
_RECALL_STEPS = (0, 2, 4, 7, 10)
_BOLD_SHARE = 0.2
COSTS = Costs()


class ToolAgent:
    """Plans with an affordance model that it learns from the memory, starting from recalled placements."""

    def __init__(self, world: World, memory: Memory, rng: np.random.Generator) -> None:
        self._task = world.task
        self._rng = rng
        self._interactions = cast(SceneField, world.perceiver).interactions.embeddings
        self._skip_flag = len(cast(spaces.Tuple, world.env.action_space)) == 3
        self._knowledge = Knowledge(memory, world.task, rng)

    def begin(self, observation: Any, *, learning: bool) -> None:
        self._knowledge.catch_up()
        self._inventory = inventory = observation["inventory"]
        self._slots = np.flatnonzero(inventory != NO_OP)
        self._learning = learning
        self._step = 0
        self._won = False
        bold = learning and self._rng.random() < _BOLD_SHARE
        self._spacing = self._knowledge.affordances.spacing * (0.9 if bold else 1)
        self._costs = COSTS._replace(doubt=0.0) if bold else COSTS

    def request(self) -> RecallOptions | None:
        if self._step not in _RECALL_STEPS or self._won or (self._step and self._search.expects_win):
            return None
        return {"task": self._task, "success": True, "k": 4, "next_steps": HORIZON, "max_nodes": 0}

    def act(self, situation: Situation) -> Any:
        if self._step:
            self._observe(situation.window)
        else:
            self._look(situation.window)
        self._step += 1
        slot, place = self._choose(situation)
        position = np.array([place.real, place.imag], np.float32) / HALF
        if slot != WAIT:
            return (int(self._slots[slot]), position, 0)[: 2 + self._skip_flag]
        if self._skip_flag:
            return 0, position, 1
        # An inventory may lack the no-op. A tool in a bottom corner is then the nearest thing to waiting.
        return int(np.argmax(self._inventory == NO_OP)), np.array([1, -1], np.float32)

    def finish(self, episode: Episode) -> None:
        """Nothing: the agent learns only what it reads back from the memory."""

    def _look(self, window: Window) -> None:
        self._track = Track(window.states[-1])
        self._balls = self._track.opening()
        self._aim = self._knowledge.goals.choose(self._track, self._rng)
        self._search = Search(len(self._balls), self._rng)
        self._tools = self._knowledge.affordances.describe(self._inventory[self._slots])
        self._things = np.zeros(0, THING)

    def _observe(self, window: Window) -> None:
        track = self._track
        track.add(window.steps[-1], window.states[-1])
        if len(self._things) != len(track.things) + HORIZON:
            self._lay_out()
        physics = self._knowledge.affordances.physics
        follow(physics, self._things[: len(track.things)], self._balls, *track.seen[-2:])
        self._things["centre"][: len(track.colours)] = track.places[-1]
        self._won = self._won or self._knowledge.goals.is_prize(window.steps[-1].reward)
        self._search.move_on()

    def _lay_out(self) -> None:
        track = self._track
        self._things = np.zeros(len(track.things) + HORIZON, THING)
        self._things[: len(track.things)] = track.things
        if track.placed:
            tools = self._knowledge.affordances.describe(track.placed)
            tools["centre"] = track.things["centre"][-len(tools) :]
            self._things[len(track.colours) : len(track.things)] = tools

    def _choose(self, situation: Situation) -> Placement:
        knowledge, search = self._knowledge, self._search
        if not len(self._slots) or (self._won and not self._learning):
            return WAIT, 0j
        if self._aim is None:
            return int(self._rng.integers(len(self._slots))), complex(*self._rng.uniform(-HALF, HALF, 2))
        if not len(self._things):
            self._lay_out()
        model = knowledge.affordances
        problem = Problem(
            self._things, len(self._track.things), self._tools, *self._aim, self._spacing, knowledge.routes.detours, self._costs
        )
        search.review(model.physics, problem, self._balls)
        curiosity = max(0.005, 0.7 * 0.5 ** (knowledge.steps / _STEPS_OF_PLAY))
        if self._won or (self._learning and self._rng.random() < curiosity):
            return search.experiment(problem)
        for placements in recalled_plans(situation, self._inventory[self._slots], self._interactions):
            search.offer(model.physics, problem, placements)
        return search.improve(model.physics, problem, self._effort())

    def _effort(self) -> int:
        return int((_EFFORT_WITH_A_WIN if self._search.expects_win else _EFFORT) / (1 + (self._step / 10) ** 2))
