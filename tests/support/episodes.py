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


def place(number):
    """A state that stands for one place in a small world."""
    return State(np.random.default_rng(number).normal(size=8))


def walk(places, actions, reward=1.0, **fields):
    """An episode through numbered places that pays `reward` on its last step, and succeeds if that is positive."""
    steps = [Step(action=action, reward=0.0) for action in actions[:-1]] + [
        Step(action=actions[-1], reward=reward)
    ]
    defaults = {"task": "task", "success": reward > 0, "terminated": True, "truncated": False}
    return Episode([place(number) for number in places], steps, **defaults | fields)


def json_episode():
    return {
        "id": "ep-1",
        "task": "DoorKey",
        "success": True,
        "terminated": True,
        "truncated": False,
        "states": [
            {"features": [0.25, 0.75], "objects": [{"features": [1, 0, 0], "position": [0.25, 0.5]}]},
            {"features": [0.5, 0.5], "objects": []},
        ],
        "steps": [{"action": 2, "reward": 1.0}],
    }
