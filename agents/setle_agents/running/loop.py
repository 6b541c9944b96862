"""The one episode loop. Every agent runs in it, so comparisons are fair."""

import time
from array import array
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from setle import Memory, Recall, Window, WorkingMemory
from setle.outcome import succeeded
from setle.patience import patiently
from setle_agents.agent import Agent, Learner, Situation
from setle_agents.environments.world import World, text_fields


class Played(NamedTuple):
    """`finished` is false where the step budget, not the environment, ended the episode.

    `won_at` is the step at which the environment first reported `success`, if it did.
    """

    steps: int
    total_reward: float
    success: bool
    finished: bool
    layout: str | None
    won_at: int | None = None


class EpisodeLoop:
    """An agent that neither recalls nor learns needs no memory."""

    def __init__(self, world: World, agent: Agent, memory: Memory | None) -> None:
        self.recall_seconds = array("f")
        self._world = world
        self._agent = agent
        self.learner = agent if isinstance(agent, Learner) else None
        self._memory = memory
        self._working = WorkingMemory(world.perceiver, world.read_step)

    def play(self, seed: int, *, learning: bool, most_steps: int) -> Played:
        """One episode, with one recall a step. It is stored if it is for learning."""
        world, agent, working = self._world, self._agent, self._working
        first, info = world.env.reset(seed=seed)
        layout = world.layout() if world.layout else None
        observation, fields = first, _opening_fields(first)
        patiently(working.begin, first)
        patiently(agent.begin, first, learning=learning)
        terminated = truncated = False
        won_at = None
        for step in range(1, most_steps + 1):
            window = working.window
            action = agent.act(Situation(observation, window, self._recall(window)))
            observation, reward, terminated, truncated, info = world.env.step(action)
            patiently(working.advance, action, reward, observation, info)
            won_at = won_at or (step if info.get("success") else None)
            if terminated or truncated:
                break
        if learning and self.learner:
            window = working.window
            last = Situation(observation, window, None if terminated else self._recall(window))
            self.learner.arrive(last, terminated=bool(terminated))
        finished = bool(terminated or truncated)
        episode = working.finish(
            task=world.task_of(first),
            success=succeeded(world.env, working.rewards, terminated, info),
            terminated=bool(terminated),
            truncated=bool(truncated) or not finished,
            **fields,
        )
        if learning and self._memory is not None:
            patiently(self._memory.add, episode)
        agent.finish(episode)
        return Played(len(episode.steps), episode.total_reward, episode.success, finished, layout, won_at)

    def _recall(self, window: Window) -> Recall | None:
        if self._memory is None or (options := self._agent.request()) is None:
            return None
        started = time.perf_counter()
        recall = patiently(self._memory.recall, window, **options)
        self.recall_seconds.append(time.perf_counter() - started)
        return recall


def _opening_fields(observation: Any) -> dict[str, Any]:
    """Another environment's `inventory` may be anything; only a list of ids is kept as one."""
    inventory = observation.get("inventory") if isinstance(observation, Mapping) else None
    has_ids = isinstance(inventory, np.ndarray) and inventory.ndim == 1 and inventory.dtype.kind in "iu"
    return {"metadata": text_fields(observation), "inventory": inventory if has_ids else None}
