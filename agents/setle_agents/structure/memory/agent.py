"""The paper's agents in the one episode loop, with the memory as their only record."""

from typing import Any

import numpy as np

from setle import Episode, Memory
from setle.patience import patiently
from setle_agents.agent import Situation
from setle_agents.environments.world import World
from setle_agents.structure.inference.model import Model
from setle_agents.structure.memory.beliefs import StoredBeliefs
from setle_agents.structure.memory.world import Event
from setle_agents.structure.rules import EXACT


class StructureAgent:
    """Acts on its beliefs, and so needs no recall."""

    def __init__(
        self,
        world: World,
        memory: Memory,
        rng: np.random.Generator,
        agent: str | Model = "hierarchical",
        rule: str = EXACT,
    ) -> None:
        self.beliefs = StoredBeliefs(world, memory, agent, rule)
        self._rng = rng
        self._learning = False

    def begin(self, observation: Any, *, learning: bool) -> None:
        self._learning = learning
        self.beliefs.begin(observation["context"])

    def request(self) -> None:
        return None

    def act(self, situation: Situation) -> int:
        if situation.window.steps:
            self.beliefs.follow(Event.of(situation.window.steps[-1]))
        return self._choose(situation)

    def _choose(self, situation: Situation) -> int:
        return self.beliefs.learner.choose(situation.observation, self._rng)

    def finish(self, episode: Episode) -> None:
        if self._learning:
            patiently(self.beliefs.catch_up)
            patiently(self.beliefs.annotate)
