"""The one episode loop. Every agent runs in it, so comparisons are fair."""

import logging
import time
from array import array
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, ParamSpec, TypeVar

from setle import Memory, Recall, Unavailable, Window, WorkingMemory
from setle.outcome import succeeded
from setle_agents.agent import Agent, Situation
from setle_agents.environments.world import World, text_fields

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_OUTAGE_SECONDS = 120.0

logger = logging.getLogger(__name__)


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
    def __init__(self, world: World, agent: Agent, memory: Memory) -> None:
        self.recall_seconds = array("f")
        self._world = world
        self._agent = agent
        self._memory = memory
        self._working = WorkingMemory(world.perceiver, world.read_step)

    def play(self, seed: int, *, learning: bool, most_steps: int) -> Played:
        """One episode, with one recall a step. It is stored if it is for learning."""
        world, agent, working = self._world, self._agent, self._working
        first, info = world.env.reset(seed=seed)
        layout = world.layout() if world.layout else None
        observation, fields = first, _opening_fields(first)
        _patiently(working.begin, first)
        _patiently(agent.begin, first, learning=learning)
        terminated = truncated = False
        won_at = None
        for step in range(1, most_steps + 1):
            window = working.window
            action = agent.act(Situation(observation, window, self._recall(window)))
            observation, reward, terminated, truncated, info = world.env.step(action)
            _patiently(working.advance, action, float(reward), observation, info)
            won_at = won_at or (step if info.get("success") else None)
            if terminated or truncated:
                break
        finished = bool(terminated or truncated)
        episode = working.finish(
            task=world.task,
            success=succeeded(world.env, working.rewards, terminated, info),
            terminated=bool(terminated),
            truncated=bool(truncated) or not finished,
            **fields,
        )
        if learning:
            _patiently(self._memory.add, episode)
        agent.finish(episode)
        return Played(len(episode.steps), episode.total_reward, episode.success, finished, layout, won_at)

    def _recall(self, window: Window) -> Recall | None:
        if (options := self._agent.request()) is None:
            return None
        started = time.perf_counter()
        recall = _patiently(self._memory.recall, window, **options)
        self.recall_seconds.append(time.perf_counter() - started)
        return recall


def _opening_fields(observation: Any) -> dict[str, Any]:
    inventory = observation.get("inventory") if isinstance(observation, Mapping) else None
    return {
        "metadata": text_fields(observation),
        "inventory": None if inventory is None else tuple(inventory),
    }


def _patiently(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Outlast a restart of the service, its store or its worker, so that it does not cost a run."""
    deadline = None
    while True:
        try:
            return call(*args, **kwargs)
        except Unavailable as error:
            if deadline is None:
                deadline = time.monotonic() + _LONGEST_OUTAGE_SECONDS
                logger.warning("Waiting for the memory: %s", error)
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)
