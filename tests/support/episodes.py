"""Seeded episodes for tests."""

import numpy as np

from setle import Episode, Objects, State, Step


def random_episode(seed, steps=6, objects=3, rich=False, **fields):
    """Distinct states over a pool of 12 objects. A rich one also has params and interactions."""
    rng = np.random.default_rng(seed)
    pool = np.random.default_rng(0).normal(size=(12, 16))
    states = [
        State(
            rng.normal(size=8),
            Objects(pool[rng.choice(12, objects, replace=False)], rng.random((objects, 2))),
            local=(0,) if objects else (),
        )
        for _ in range(steps + 1)
    ]
    taken = [
        Step(
            action=rng.integers(4),
            reward=float(index == steps - 1),
            params=rng.random(2) if rich else None,
            interaction=pool[rng.integers(3), :6] if rich and index % 2 else None,
            participants=(0,) if objects else (),
        )
        for index in range(steps)
    ]
    defaults = {"id": f"ep-{seed}", "task": "task", "success": True, "terminated": True, "truncated": False}
    return Episode(states, taken, **defaults | fields)
