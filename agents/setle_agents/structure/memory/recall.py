"""The `recall` agent in rooms. The posterior only says which tasks count; what they taught comes from recall."""

from collections import Counter
from typing import Any

import numpy as np

from setle import Affordances, InvalidInput, Memory, Window
from setle.patience import patiently
from setle_agents.agent import Situation
from setle_agents.environments.world import World
from setle_agents.structure import likelihoods
from setle_agents.structure.inference.arrays import GOAL, MAPPING
from setle_agents.structure.memory.agent import StructureAgent
from setle_agents.structure.memory.world import FIRST_POSE, Event
from setle_agents.structure.policy import NO_CELLS, Plan, choose_key, greedy
from setle_agents.structure.worlds.env import surroundings
from setle_agents.structure.worlds.grid import CELLS, KEYS, OUTCOMES, SIDE
from setle_encoder.compiling import Floats

_POLICY = greedy(0.6, NO_CELLS)

# These are in remembered episodes, of which the weights add up to at most one.
_ANY_TASK = 0.1  # all tasks together, for what goals are like in general
_NEW_MAPPING, _NEW_GOAL = 0.3, 0.1
_ANY_CELL = 1e-3
_NEGLIGIBLE = 1e-3

_TO_WALL = np.minimum(np.arange(SIDE), np.arange(SIDE)[::-1])
_CELL_KINDS = (SIDE * np.minimum.outer(_TO_WALL, _TO_WALL) + np.maximum.outer(_TO_WALL, _TO_WALL)).ravel()
_ALIKE = (_CELL_KINDS[:, None] == _CELL_KINDS).astype(float)  # under the square's symmetries

Weights = dict[str, float]


class RoomRecallAgent(StructureAgent):
    """Takes what keys do from tasks with the same mapping, and where reward lies from tasks with the same goal.

    What it has seen in this episode overrules both.
    """

    def __init__(self, world: World, memory: Memory, rng: np.random.Generator) -> None:
        super().__init__(world, memory, rng)
        if self.beliefs.learner.domain.is_castle:
            raise InvalidInput(
                "Task weights cannot tell the levels of a castle's room apart, so the recall agent needs plain "
                "rooms. Try the agent `hierarchical`"
            )
        self._memory = memory
        self._plan = Plan.empty()

    def begin(self, observation: Any, *, learning: bool) -> None:
        super().begin(observation, learning=learning)
        stored = Counter(episode.task for episode in self.beliefs.episodes.values())
        self._episodes = np.array([stored[task] for task in self.beliefs.tasks], float)
        self._weights: tuple[Weights, Weights] | None = None
        self._seen = np.zeros((KEYS, OUTCOMES), np.int32), np.zeros((CELLS, 2), np.int32)

    def task_weights(self) -> tuple[Weights, Weights]:
        """Recall's `dynamics_weights` and `reward_weights`, after the latest step."""
        return self._weigh(MAPPING, 0.0), self._weigh(GOAL, _ANY_TASK)

    def _recall(self, window: Window) -> None:
        """Made here and not by the loop, whose request comes before the agent has seen the latest step."""
        if (weights := self.task_weights()) != self._weights:
            dynamics, reward = self._weights = weights
            recall = patiently(
                self._memory.recall,
                window,
                max_nodes=0,
                affordances=True,
                dynamics_weights=dynamics,
                reward_weights=reward,
            )
            self._remember(recall.affordances or Affordances([], {}))

    def _choose(self, situation: Situation) -> int:
        self._recall(situation.window)
        presses, arrivals = self._seen
        if situation.window.steps:
            key, outcome, cell, reward = Event.of(situation.window.steps[-1])
            presses[key, outcome] = arrivals[cell, reward] = 1
        mapping = _blend(self._presses, _NEW_MAPPING, likelihoods.one_to_one_mapping().estimate(presses))

        # A new goal is looked for in cells like those that have paid.
        goal = likelihoods.single_goal().estimate(arrivals)
        rewarded, alike = self._arrivals[:, 1], _ALIKE @ self._arrivals
        promise = goal[:, 1] * (alike[:, 1] + _ANY_CELL) / (alike.sum(axis=1) + CELLS * _ANY_CELL)
        goal[:, 1] = _blend(rewarded, _NEW_GOAL + max(0.0, 1 - rewarded.sum()), promise / promise.sum())
        labels, cell = surroundings(self.beliefs.learner.domain, situation.observation)
        return choose_key(_POLICY, self._plan, mapping, goal, labels, cell, self._rng.random(2))

    def _weigh(self, kind: int, least: float) -> Weights:
        """Two digits are enough, and spare most steps a recall."""
        shares = self.beliefs.learner.shares(kind, self._episodes)
        shares[shares * self._episodes < _NEGLIGIBLE] = 0
        weights = np.maximum(shares, least / max(1, self._episodes.sum())) * (self._episodes > 0)
        return {
            task: float(f"{weight:.2g}")
            for task, weight in zip(self.beliefs.tasks, weights, strict=True)
            if weight
        }

    def _remember(self, affordances: Affordances) -> None:
        kinds = {name: int(features.argmax()) for name, features in affordances.objects.items()}
        presses, arrivals = [[0.0] * OUTCOMES for _ in range(KEYS)], [[0.0, 0.0] for _ in range(CELLS)]
        for item in affordances.outcomes:
            cell, pose = kinds[item.next_context[0]], kinds[item.next_context[1]]
            if cell < FIRST_POSE <= pose < FIRST_POSE + OUTCOMES:  # an ablation may misname them
                presses[item.action or 0][pose - FIRST_POSE] += item.count
                arrivals[cell][item.ending == "success"] += item.judged
        self._presses, self._arrivals = np.array(presses), np.array(arrivals)


def _blend(remembered: Floats, novelty: float, possible: Floats) -> Floats:
    """Distributions along the last axis."""
    weights = np.where(possible > 0, remembered + novelty * possible, 0.0)
    blended: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return blended
