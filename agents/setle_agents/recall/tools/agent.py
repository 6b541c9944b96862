"""The `recall` agent for a tool and a position."""

from typing import Any

import numpy as np

from setle import Episode, Memory
from setle.queries import RecallOptions
from setle_agents.agent import Situation
from setle_agents.create.tools import TOOL_VECTORS
from setle_agents.environments.world import World


class ToolAgent:
    """Repeats what followed the nearest successful moment, with the most similar tool at hand."""

    def __init__(self, world: World, memory: Memory, rng: np.random.Generator) -> None:
        self._task = world.task
        self._rng = rng

    def begin(self, observation: Any, *, learning: bool) -> None:
        self._tools = TOOL_VECTORS[observation["inventory"]]

    def request(self) -> RecallOptions:
        return {"task": self._task, "success": True, "k": 1, "next_steps": 1, "max_nodes": 0}

    def act(self, situation: Situation) -> Any:
        assert situation.recall is not None
        for match in situation.recall.matches:
            for step in match.next_steps:
                slot = np.linalg.norm(self._tools - TOOL_VECTORS[step.action], axis=1).argmin()
                return int(slot), step.params + self._rng.normal(0, 0.03, 2)
        return int(self._rng.integers(len(self._tools))), self._rng.uniform(-1, 1, 2)

    def finish(self, episode: Episode) -> None:
        pass
