"""Train one agent for a number of steps, then evaluate it with the memory frozen."""

import contextlib
import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from setle import Memory, limits
from setle_agents.environments.catalogue import make_world
from setle_agents.environments.world import World
from setle_agents.registry import make_agent
from setle_agents.running.ablations import ablate
from setle_agents.running.curves import Curve, mean_or_none
from setle_agents.running.loop import EpisodeLoop, Played
from setle_agents.running.resuming import STEPS_BETWEEN_CHECKPOINTS, Keeper
from setle_agents.running.settings import RunSettings as RunSettings
from setle_agents.running.training import Progress as Progress
from setle_agents.running.training import Training as Training
from setle_agents.running.video import RENDER_MODE, Recorder

PAPERS_STEP_LIMIT = 9  # of a CREATE episode in SETLE

# Training draws its seeds below this and evaluation from it up, so that they never share one.
_FIRST_EVALUATION_SEED = 2**31
_VIDEO_TAKES = 5

logger = logging.getLogger(__name__)


class RunResult(msgspec.Struct, frozen=True):
    """A figure is None where there was nothing to measure it on.

    `unseen_layouts` is the share of evaluation episodes whose layout this run's training never had, and
    `unseen_success` the success on those. `success_in_9_steps` is the SETLE paper's measure, for CREATE.
    `metrics` has a learner's own figures, for each stretch of training.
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
    metrics: list[dict[str, float]] = msgspec.field(default_factory=list)

    def figures(self) -> dict[str, Any]:
        """Those that are one number."""
        return {
            name: getattr(self, name) for name in self.__struct_fields__ if name not in ("curve", "metrics")
        }


def run(
    settings: RunSettings,
    memory: Memory,
    on_episode: Callable[[Progress], None] | None = None,
    video: Path | None = None,
    checkpoint: Path | None = None,
) -> RunResult:
    """`video` records one more episode, after the evaluation. Training resumes from `checkpoint`."""
    agent_rng, ablation_rng, training_rng, evaluation_rng = np.random.default_rng(settings.seed).spawn(4)
    with contextlib.ExitStack() as open_worlds:
        world = _open_world(settings, open_worlds)
        recorder = video and Recorder(video, _open_world(settings, open_worlds, render_mode=RENDER_MODE))
        stats = memory.stats()  # a wrong address or key should fail now, not be waited out as an outage
        if settings.ablation:
            memory = ablate(memory, settings.ablation, ablation_rng)
        agent = make_agent(settings.agent, world, memory, agent_rng, settings.agent_options)
        loop = EpisodeLoop(world, agent, memory)
        record = Training(world.goal)
        keeper = Keeper(checkpoint, settings, record, loop, [agent_rng, ablation_rng, training_rng])
        earlier_steps, started = keeper.resume(stats), time.perf_counter()
        while record.steps < settings.steps and not (settings.until_solved and record.solved_at):
            seed = int(training_rng.integers(_FIRST_EVALUATION_SEED))
            most_steps = min(settings.steps - record.steps, limits.MAX_STEPS)
            progress = record.add(loop.play(seed, learning=True, most_steps=most_steps))
            if on_episode and progress:
                on_episode(progress)
            keeper.save(after=STEPS_BETWEEN_CHECKPOINTS)
        seconds = time.perf_counter() - started
        keeper.save(after=1)
        seeds = _FIRST_EVALUATION_SEED + evaluation_rng.choice(2**31, settings.eval_episodes, replace=False)
        tests = _evaluate(loop, seeds.tolist())
        if recorder:
            takes = _FIRST_EVALUATION_SEED + evaluation_rng.integers(2**31, size=_VIDEO_TAKES)
            recorder.record(EpisodeLoop(recorder.world, agent, memory), takes.tolist())
    unseen = [test for test in tests if test.layout not in record.layouts]
    early = [test.won_at is not None and test.won_at <= PAPERS_STEP_LIMIT for test in tests]
    latency = np.percentile(loop.recall_seconds, (50, 99)) * 1000 if loop.recall_seconds else None
    return RunResult(
        env_steps=record.steps,
        episodes=len(record.curve),
        solved_at=record.solved_at,
        eval_success=mean_or_none([test.success for test in tests]),
        eval_return=mean_or_none([test.total_reward for test in tests]),
        unseen_layouts=len(unseen) / len(tests) if world.layout and tests else None,
        unseen_success=mean_or_none([test.success for test in unseen]) if world.layout else None,
        steps_per_second=(record.steps - earlier_steps) / seconds if record.steps > earlier_steps else None,
        recall_p50_ms=None if latency is None else float(latency[0]),
        recall_p99_ms=None if latency is None else float(latency[1]),
        curve=record.curve,
        success_in_9_steps=mean_or_none(early) if world.goal and world.goal.by_success else None,
        metrics=loop.learner.metrics() if loop.learner else [],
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
