"""Successes and failures of one task, both from one policy.

The agent practises in a memory of its own, which is then frozen. From there on it slips now and then and has a
limit on its steps. Only chance and the layout decide an episode, so nothing else can give its outcome away.
"""

import contextlib
import copy
import math
import statistics
import tempfile
from collections import deque
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from gymnasium import Space

import setle
from setle import Episode, limits
from setle.queries import RecallOptions
from setle_agents.agent import Agent, Situation
from setle_agents.environments.catalogue import make_world
from setle_agents.registry import make_agent
from setle_agents.running.loop import EpisodeLoop
from setle_encoder.training.corpus import goal_step

_RECENT_EPISODES = 20
_COMPETENT = 0.8
_PILOT_EPISODES = 24
_SLIPS = (0.3, 0.1, 0.0)
_ENOUGH = 0.25  # of a pilot, for either outcome
_ATTEMPTS_AN_EPISODE = 15


class Collection(msgspec.Struct, frozen=True):
    """`episodes` is for each outcome."""

    env_id: str
    episodes: int = 150
    agent: str = "recall"
    seed: int = 0
    practice_steps: int = 30_000
    step_limit: int | None = None


class Recording(msgspec.Struct, frozen=True):
    """Enough to play an episode again: the seed of its layout, and its actions as JSON values."""

    seed: int
    actions: list[Any]
    success: bool


class Recordings(msgspec.Struct, frozen=True):
    """`slip` is the chance of a random action. `played` and `won` count episodes, kept or not."""

    env_id: str
    kept: list[Recording]
    practice_steps: int
    slip: float
    step_limit: int | None
    played: int
    won: int

    @property
    def successes(self) -> int:
        return sum(recording.success for recording in self.kept)

    @property
    def failures(self) -> int:
        return len(self.kept) - self.successes


class _Slipping:
    """Another agent, some of whose actions are replaced. It notes the ones that were taken."""

    def __init__(self, agent: Agent, space: Space[Any], rng: np.random.Generator) -> None:
        self.slip = 0.0
        self.taken: list[Any] = []
        self.steps_to_goal = 0
        self._agent = agent
        self._rng = rng
        self._space = copy.deepcopy(space)
        self._space.seed(int(rng.integers(2**31)))

    def begin(self, observation: Any, *, learning: bool) -> None:
        self.taken = []
        self._agent.begin(observation, learning=learning)

    def request(self) -> RecallOptions | None:
        return self._agent.request()

    def act(self, situation: Situation) -> Any:
        chosen = self._agent.act(situation)
        action = self._space.sample() if self._rng.random() < self.slip else chosen
        self.taken.append(msgspec.to_builtins(action, enc_hook=lambda value: value.tolist()))
        return action

    def finish(self, episode: Episode) -> None:
        self.steps_to_goal = goal_step([step.reward for step in episode.steps]) + 1
        self._agent.finish(episode)


def record(collection: Collection) -> Recordings:
    """Up to `episodes` of each outcome. There are fewer where the policy hardly ever ends that way."""
    world = make_world(collection.env_id)
    agent_rng, slip_rng, layout_rng = np.random.default_rng(collection.seed).spawn(3)
    seeds = iter(lambda: int(layout_rng.integers(2**53)), None)
    with (
        contextlib.closing(world.env),
        tempfile.TemporaryDirectory(prefix="setle-practice-") as folder,
        setle.connect(folder) as memory,
    ):
        agent = make_agent(collection.agent, world, memory, agent_rng)
        limit = collection.step_limit or limits.MAX_STEPS
        budget = 0 if collection.agent == "random" else collection.practice_steps
        practised = _practise(EpisodeLoop(world, agent, memory), seeds, budget, limit)
        slipping = _Slipping(agent, world.env.action_space, slip_rng)
        loop = EpisodeLoop(world, slipping, memory)
        limit = _calibrate(loop, slipping, seeds, limit)
        kept: list[Recording] = []
        counts = [0, 0]
        while min(counts) < collection.episodes and sum(counts) < _ATTEMPTS_AN_EPISODE * collection.episodes:
            success = loop.play(seed := next(seeds), learning=False, most_steps=limit).success
            counts[success] += 1
            if counts[success] <= collection.episodes:
                kept.append(Recording(seed, slipping.taken, success))
    step_limit = limit if limit < limits.MAX_STEPS else None
    return Recordings(
        collection.env_id, kept, practised, slipping.slip, step_limit, sum(counts), counts[True]
    )


def _practise(loop: EpisodeLoop, seeds: Iterator[int], budget: int, limit: int) -> int:
    """Learn until most episodes succeed, or the budget is spent. Gives the steps that it took."""
    recent: deque[bool] = deque(maxlen=_RECENT_EPISODES)
    steps = 0
    while steps < budget and sum(recent) < _COMPETENT * _RECENT_EPISODES:
        played = loop.play(next(seeds), learning=True, most_steps=min(limit, budget - steps))
        recent.append(played.success)
        steps += played.steps
    return steps


def _calibrate(loop: EpisodeLoop, slipping: _Slipping, seeds: Iterator[int], limit: int) -> int:
    """Set the largest slip that leaves enough successes, and give a step limit that leaves enough failures."""
    for slip in _SLIPS:
        slipping.slip, times = slip, []
        for _ in range(_PILOT_EPISODES):
            success = loop.play(next(seeds), learning=False, most_steps=limit).success
            times.append(slipping.steps_to_goal if success else math.inf)
        if (won := sum(map(math.isfinite, times)) / _PILOT_EPISODES) >= _ENOUGH:
            break
    return int(statistics.median_high(times)) if won > 1 - _ENOUGH else limit
