"""The `recall` agent in rooms. The posterior only says which tasks count; what they taught comes from recall."""

from typing import Any

import numpy as np

from setle import Affordances, Memory
from setle.queries import RecallOptions
from setle_agents.agent import Situation
from setle_agents.environments.world import World
from setle_agents.structure import likelihoods
from setle_agents.structure.inference.arrays import GOAL, MAPPING
from setle_agents.structure.memory.agent import StructureAgent
from setle_agents.structure.memory.world import FIRST_POSE, senses_of
from setle_agents.structure.policy import Plan, choose_key
from setle_agents.structure.worlds.env import surroundings
from setle_agents.structure.worlds.grid import CELLS, KEYS, OUTCOMES
from setle_encoder.perception.compiled import Floats

_WEIGHT_DIGITS = 3
# What the possibility of something new counts for, in remembered steps.
_NOVELTY = 1.0


class RoomRecallAgent(StructureAgent):
    """Takes what keys do from tasks with the same mapping, and where reward lies from tasks with the same goal.

    What it has seen in this episode overrules both.
    """

    def __init__(self, world: World, memory: Memory, rng: np.random.Generator) -> None:
        super().__init__(world, memory, rng)
        self._senses = senses_of(world)
        self._plan = Plan.empty()

    def begin(self, observation: Any, *, learning: bool) -> None:
        super().begin(observation, learning=learning)
        self._weights: tuple[dict[str, float], dict[str, float]] | None = None
        self._remember(Affordances([], {}))

    def request(self) -> RecallOptions:
        self.beliefs.follow()
        before, self._weights = self._weights, (self._task_weights(MAPPING), self._task_weights(GOAL))
        return {
            "max_nodes": 0,
            "dynamics_weights": self._weights[MAPPING],
            "reward_weights": self._weights[GOAL],
            "affordances": self._weights != before,
        }

    def act(self, situation: Situation) -> int:
        assert situation.recall is not None
        if situation.recall.affordances is not None:
            self._remember(situation.recall.affordances)
        presses, arrivals = np.zeros((KEYS, OUTCOMES), np.int32), np.zeros((CELLS, 2), np.int32)
        for key, outcome, cell, reward in self._senses.events:
            presses[key, outcome] = arrivals[cell, reward] = 1
        mapping = _blend(self._presses, likelihoods.one_to_one_mapping().estimate(presses))
        missed, rewarded = self._arrivals.T
        goal = likelihoods.single_goal().estimate(arrivals)
        goal[:, 1] = _blend(rewarded, goal[:, 1] / (1 + missed))
        labels, cell = surroundings(self._senses.domain, situation.observation)
        policy = self.beliefs.learner.actor.policy
        return choose_key(policy, self._plan, mapping, goal, labels, cell, self._rng.random(2))

    def _task_weights(self, kind: int) -> dict[str, float]:
        """The probability that each task shares the present one's cluster."""
        weights = self.beliefs.learner.sharing(kind).round(_WEIGHT_DIGITS).tolist()
        return {task: weight for task, weight in zip(self.beliefs.tasks, weights, strict=True) if weight}

    def _remember(self, affordances: Affordances) -> None:
        kinds = {name: int(features.argmax()) for name, features in affordances.objects.items()}
        self._presses, self._arrivals = np.zeros((KEYS, OUTCOMES)), np.zeros((CELLS, 2))
        for item in affordances.outcomes:
            cell, pose = (kinds[name] for name in item.next_context)
            if cell < FIRST_POSE <= pose < FIRST_POSE + OUTCOMES:  # an ablation may misname them
                self._presses[item.action, pose - FIRST_POSE] += item.count
                self._arrivals[cell, int(item.ending == "success")] += item.judged


def _blend(remembered: Floats, possible: Floats) -> Floats:
    """Distributions along the last axis."""
    weights = np.where(possible > 0, remembered + _NOVELTY * possible, 0.0)
    blended: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return blended
