"""Train one agent for a number of steps, then evaluate it with the memory frozen."""

import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from setle import Memory, limits
from setle_agents.environments.catalogue import make_world
from setle_agents.environments.world import Goal, World
from setle_agents.registry import make_agent
from setle_agents.running.ablations import ablate
from setle_agents.running.curves import Curve
from setle_agents.running.loop import EpisodeLoop, Played
from setle_agents.running.video import RENDER_MODE, Recorder

Count = Annotated[int, msgspec.Meta(ge=0)]

# Training draws its seeds below this and evaluation from it up, so that they never share one.
_FIRST_EVALUATION_SEED = 2**31
_RECENT_EPISODES = 50
_VIDEO_TAKES = 5

logger = logging.getLogger(__name__)


class RunSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    env_id: str
    agent: str = "recall"
    steps: Count = 10_000
    seed: Count = 0
    eval_episodes: Count = 100
    until_solved: bool = False
    ablation: str | None = None
    perceiver: str | None = None
    env_options: dict[str, Any] = msgspec.field(default_factory=dict)
    perceiver_options: dict[str, Any] = msgspec.field(default_factory=dict)


class Progress(NamedTuple):
    """After one training episode. The means are over the last 50."""

    env_steps: int
    episodes: int
    total_reward: float
    success: bool
    mean_return: float
    mean_success: float
    solved_at: int | None


class RunResult(msgspec.Struct, frozen=True):
    """A figure is None where there was nothing to measure it on.

    `unseen_layouts` is the share of evaluation episodes whose layout this run's training never had, and
    `unseen_success` the success on those. `success_in_9_steps` is the SETLE paper's measure, for CREATE.
    """

    env_steps: int
    episodes: int
    solved_at: int | None
    eval_success: float | None
    eval_return: float | None
    unseen_layouts: float | None
    unseen_success: float | None
    steps_per_second: float | None
    recall_p50_ms: float | None
    recall_p99_ms: float | None
    curve: Curve
    success_in_9_steps: float | None = None


def run(
    settings: RunSettings,
    memory: Memory,
    on_episode: Callable[[Progress], None] | None = None,
    video: Path | None = None,
) -> RunResult:
    """`video` records one more episode, after the evaluation."""
    agent_rng, ablation_rng, training_rng, evaluation_rng = np.random.default_rng(settings.seed).spawn(4)
    with contextlib.ExitStack() as open_worlds:
        world = _open_world(settings, open_worlds)
        recorder = video and Recorder(video, _open_world(settings, open_worlds, render_mode=RENDER_MODE))
        memory.stats()  # a wrong address or key should fail now, not be waited out as an outage
        if settings.ablation:
            memory = ablate(memory, settings.ablation, ablation_rng)
        agent = make_agent(settings.agent, world, memory, agent_rng)
        loop = EpisodeLoop(world, agent, memory)
        record = Training(world.goal)
        started = time.perf_counter()
        while record.steps < settings.steps and not (settings.until_solved and record.solved_at):
            seed = int(training_rng.integers(_FIRST_EVALUATION_SEED))
            most_steps = min(settings.steps - record.steps, limits.MAX_STEPS)
            progress = record.add(loop.play(seed, learning=True, most_steps=most_steps))
            if on_episode and progress:
                on_episode(progress)
        seconds = time.perf_counter() - started
        seeds = _FIRST_EVALUATION_SEED + evaluation_rng.choice(2**31, settings.eval_episodes, replace=False)
        tests = _evaluate(loop, seeds.tolist())
        if recorder:
            takes = _FIRST_EVALUATION_SEED + evaluation_rng.integers(2**31, size=_VIDEO_TAKES)
            recorder.record(EpisodeLoop(recorder.world, agent, memory), takes.tolist())
    unseen = [test for test in tests if test.layout not in record.layouts]
    early = [test.won_at is not None and test.won_at <= 9 for test in tests]
    latency = np.percentile(loop.recall_seconds, (50, 99)) * 1000 if loop.recall_seconds else None
    return RunResult(
        env_steps=record.steps,
        episodes=len(record.curve),
        solved_at=record.solved_at,
        eval_success=_mean([test.success for test in tests]),
        eval_return=_mean([test.total_reward for test in tests]),
        unseen_layouts=len(unseen) / len(tests) if world.layout and tests else None,
        unseen_success=_mean([test.success for test in unseen]) if world.layout else None,
        steps_per_second=record.steps / seconds if record.steps else None,
        recall_p50_ms=None if latency is None else float(latency[0]),
        recall_p99_ms=None if latency is None else float(latency[1]),
        curve=record.curve,
        success_in_9_steps=_mean(early) if world.goal and world.goal.by_success else None,
    )


def _open_world(settings: RunSettings, stack: contextlib.ExitStack, **overrides: Any) -> World:
    options = settings.env_options | overrides
    world = make_world(settings.env_id, settings.perceiver, settings.perceiver_options, **options)
    stack.callback(world.env.close)
    return world


def _evaluate(loop: EpisodeLoop, seeds: list[int]) -> list[Played]:
    tests = []
    for seed in seeds:
        tests.append(loop.play(seed, learning=False, most_steps=limits.MAX_STEPS))
        if not tests[-1].finished:
            logger.warning(
                "Evaluation stopped after %d episodes: the last had not ended after %d steps. "
                "Give the environment the option max_episode_steps",
                len(tests),
                limits.MAX_STEPS,
            )
            break
    return tests


class Training:
    """A run's finished episodes, and the step at which they first met the goal."""

    def __init__(self, goal: Goal | None) -> None:
        self.steps = 0
        self.solved_at: int | None = None
        self.curve: Curve = []
        self.layouts: set[str | None] = set()
        self._goal = goal
        self._recent: deque[Played] = deque(maxlen=goal.episodes if goal else _RECENT_EPISODES)

    def add(self, played: Played) -> Progress | None:
        self.steps += played.steps
        self.layouts.add(played.layout)
        if not played.finished:
            return None
        self.curve.append((self.steps, played.total_reward, played.success))
        self._recent.append(played)
        mean_return = sum(item.total_reward for item in self._recent) / len(self._recent)
        mean_success = sum(item.success for item in self._recent) / len(self._recent)
        if self._goal and self.solved_at is None and len(self._recent) == self._goal.episodes:
            reached = mean_success if self._goal.by_success else mean_return
            self.solved_at = self.steps if reached >= self._goal.threshold else None
        return Progress(
            self.steps,
            len(self.curve),
            played.total_reward,
            played.success,
            mean_return,
            mean_success,
            self.solved_at,
        )


def _mean(values: list[float] | list[bool]) -> float | None:
    return sum(values) / len(values) if values else None
