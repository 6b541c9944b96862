"""The baseline: uniform actions."""

import copy
from typing import Any

import numpy as np

from setle import Episode, Memory
from setle.queries import RecallOptions
from setle_agents.agent import Situation
from setle_agents.environments.world import World


class RandomAgent:
    """While it learns it recalls like any agent, so it also serves to load a service."""

    def __init__(self, world: World, memory: Memory, rng: np.random.Generator) -> None:
        self._actions = copy.deepcopy(world.env.action_space)
        self._actions.seed(int(rng.integers(2**31)))
        self._learning = True

    def begin(self, observation: Any, *, learning: bool) -> None:
        self._learning = learning

    def request(self) -> RecallOptions | None:
        return {} if self._learning else None

    def act(self, situation: Situation) -> Any:
        return self._actions.sample()

    def finish(self, episode: Episode) -> None:
        pass
