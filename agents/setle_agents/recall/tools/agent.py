"""The `recall` agent for a tool and a position."""

from collections.abc import Sized
from typing import Any, cast

import numpy as np

from setle import Episode, InvalidInput, Memory, limits
from setle.queries import RecallOptions
from setle_agents.agent import Situation
from setle_agents.create.coordinates import HALF
from setle_agents.create.tools import NO_OP
from setle_agents.environments.create import Unmirrored
from setle_agents.environments.world import World
from setle_agents.recall.tools.attempt import Attempt
from setle_agents.recall.tools.knowledge import Knowledge
from setle_agents.recall.tools.recalled import recalled_plans
from setle_agents.recall.tools.rollouts import HORIZON, WAIT
from setle_agents.recall.tools.search import Placement

_RECALL_STEPS = (0, 2, 4, 7, 10)
_BOLD_SHARE = 0.2
_CURIOSITY_HALF_LIFE = 1500  # stored steps


class ToolAgent:
    """Plans with an affordance model that it learns from the memory, starting from recalled placements."""

    def __init__(self, world: World, memory: Memory, rng: np.random.Generator) -> None:
        if not isinstance(world.perceiver, Unmirrored):
            raise InvalidInput(
                f"The recall agent needs Discrete actions or CREATE's; {world.task} has "
                f"{world.env.action_space}. Try `random`"
            )
        spec = world.env.spec
        self._task = world.task
        self._rng = rng
        self._interactions = world.perceiver.interactions.embeddings
        self._has_skip_flag = len(cast(Sized, world.env.action_space)) == 3
        self._step_limit = (spec and spec.max_episode_steps) or limits.MAX_STEPS
        self._knowledge = Knowledge(memory, world.task, rng)

    def begin(self, observation: Any, *, learning: bool) -> None:
        self._knowledge.catch_up()
        self._inventory = observation["inventory"]
        self._slots = np.flatnonzero(self._inventory != NO_OP)
        self._learning = learning
        self._attempt: Attempt | None = None
        self._step = 0

    def request(self) -> RecallOptions:
        next_steps = HORIZON if self._step in _RECALL_STEPS else 0
        return {"task": self._task, "success": True, "k": 4, "next_steps": next_steps, "max_nodes": 0}

    def act(self, situation: Situation) -> Any:
        window = situation.window
        if self._attempt is None:
            bold = self._learning and self._rng.random() < _BOLD_SHARE
            tools = self._inventory[self._slots]
            self._attempt = Attempt(self._knowledge, window.states[-1], tools, self._rng, bold=bold)
        else:
            self._attempt.observe(window.steps[-1], window.states[-1])
        placement = self._choose(self._attempt, situation)
        self._step += 1
        return self._as_action(*placement)

    def finish(self, episode: Episode) -> None:
        """Nothing: the agent learns only what it reads back from the memory."""

    def _choose(self, attempt: Attempt, situation: Situation) -> Placement:
        if not len(self._slots) or (attempt.won and not self._learning):
            return WAIT, 0j
        curiosity = max(0.005, 0.7 * 0.5 ** (self._knowledge.steps / _CURIOSITY_HALF_LIFE))
        if attempt.won or (self._learning and self._rng.random() < curiosity):
            return attempt.experiment()
        # Trying a recalled plan costs rollouts, which pay early on and while no plan is expected to win.
        wanted = self._step in _RECALL_STEPS and not attempt.expects_win
        recalled = (
            recalled_plans(situation, self._inventory[self._slots], self._interactions) if wanted else []
        )
        return attempt.plan(recalled, self._step_limit - self._step)

    def _as_action(self, tool: int, place: complex) -> tuple[Any, ...]:
        waits = tool == WAIT
        slot = np.argmax(self._inventory == NO_OP) if waits else self._slots[tool]
        # An inventory may lack the no-op. A tool in a bottom corner is then the nearest thing to waiting.
        position = np.array([1, -1] if waits else [place.real / HALF, place.imag / HALF], np.float32)
        return (int(slot), position, int(waits)) if self._has_skip_flag else (int(slot), position)
