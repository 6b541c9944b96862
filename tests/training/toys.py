"""Episodes whose task, outcome and right action are faint signals beside a loud, useless one."""

import numpy as np

from setle import Episode, Objects, State, Step
from setle_encoder.training.settings import Settings

TASKS = 3
QUICK = Settings(epochs=2, updates_an_epoch=2, batch_episodes=12, batch_unfinished=12, batch_moments=16)
THOROUGH = Settings(epochs=12, learning_rate=0.003, batch_episodes=18, batch_unfinished=12, batch_moments=48)

POOL = np.random.default_rng(0).normal(size=(6, 16))


def toy_episode(seed, pool=POOL, signal=0.5):
    """Without a signal, only the last reward and the length tell a success, which is shorter, from a failure."""
    rng = np.random.default_rng([1, seed])
    task, success = seed % TASKS, seed // TASKS % 2 == 0
    length = rng.integers(4, 7) + (0 if success else 4)
    backdrop, cues = rng.normal(size=8), rng.integers(2, size=length + 1)
    states = [
        State(
            [*signal * np.eye(TASKS)[task], signal * success, signal * cue, *backdrop],
            Objects(pool[rng.choice(len(pool), 2, replace=False)], np.eye(2)),
        )
        for cue in cues
    ]
    steps = [Step(action=cues[time], reward=float(success and time == length - 1)) for time in range(length)]
    return Episode(
        states,
        steps,
        id=f"toy-{seed}",
        task=f"task-{task}",
        success=success,
        terminated=True,
        truncated=False,
    )


def toy_episodes(count, first=0, **options):
    return [toy_episode(seed, **options) for seed in range(first, first + count)]
