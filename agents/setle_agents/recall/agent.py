"""The `recall` agent for discrete actions."""

from typing import Any

import numpy as np
from gymnasium import spaces

from setle import Episode, InvalidInput, Memory
from setle.queries import RecallOptions
from setle_agents.agent import Situation
from setle_agents.environments.world import World, text_fields
from setle_agents.recall.evidence_policy import EvidencePolicy
from setle_agents.recall.grid.navigator import Navigator

# Other tasks count so little that they decide only where this one has no experience.
_OTHER_TASKS = 1e-4


class RecallAgent:
    """Plans with remembered affordances where it can map what it sees, and follows the evidence elsewhere."""

    def __init__(self, world: World, memory: Memory, rng: np.random.Generator) -> None:
        space = world.env.action_space
        if not isinstance(space, spaces.Discrete):
            raise InvalidInput(
                f"The recall agent needs Discrete actions; {world.task} has {space}. Try `random`"
            )
        actions = range(int(space.start), int(space.start + space.n))
        self._task = world.task
        self._memory = memory
        self._evidence = EvidencePolicy(actions, rng)
        self._navigator = Navigator(actions, world, memory, rng)
        self._options: RecallOptions = {}

    def begin(self, observation: Any, *, learning: bool) -> None:
        weights = {info.task: _OTHER_TASKS for info in self._memory.tasks.list()} | {self._task: 1.0}
        # Affordances change only when an episode is stored, so they come with the first recall alone.
        self._options = {
            "max_nodes": 0,
            "dynamics_weights": weights,
            "reward_weights": weights,
            "affordances": True,
        }
        self._evidence.begin(exploring=learning)
        self._navigator.begin(text_fields(observation))

    def request(self) -> RecallOptions:
        return self._options

    def act(self, situation: Situation) -> int:
        _, window, recall = situation
        assert recall is not None
        self._options = {**self._options, "affordances": False}
        self._evidence.arrive(window.states[-1], recall.evidence)
        action = self._navigator.choose(window, recall.affordances, self._evidence.remembered_route())
        return self._evidence.take(self._evidence.choose() if action is None else action)

    def finish(self, episode: Episode) -> None:
        pass
