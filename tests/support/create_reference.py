"""Compare CREATE with recordings of the original. The tests and the benchmark share this."""

import math
from typing import NamedTuple

import gymnasium as gym
import numpy as np


class Replay(NamedTuple):
    first_difference: str | None
    """Within the trace's stable steps."""
    success_agrees: bool


def replay(trace, env=None):
    env = env or gym.make(f"setle_agents:CreateLevel{trace['level']}_Det-v0", inventory="all")
    _, info = env.reset(seed=0)
    differences = [
        f"start: {name}"
        for name, at in trace["start"].items()
        if math.dist(at, info["positions"][name]) > 1e-3
    ]
    for step, (tool, x, y) in enumerate(trace["actions"]):
        _, reward, terminated, truncated, info = env.step((tool, [x, y]))
        agrees = {
            "placed": info["placed"] == trace["placed"][step],
            "reward": abs(reward - trace["reward"][step]) < 1e-3,
            "done": (terminated or truncated) == trace["done"][step],
            "success": info["success"] == trace["goal_hit"][step],
            **{
                name: math.dist(path[step], info["positions"][name]) <= 0.1
                for name, path in trace["pos"].items()
            },
        }
        if step < trace["stable_steps"]:
            differences += [f"step {step}: {name}" for name, same in agrees.items() if not same]
        if terminated or truncated:
            break
    return Replay(differences[0] if differences else None, info["success"] == trace["success"])


def random_play(level, inventory, episodes, seed):
    """Return, length and success of each episode, over its first 9 steps and over all of it."""
    env = gym.make(f"setle_agents:CreateLevel{level}-v0", inventory=inventory)
    rng = np.random.default_rng([seed, 1])
    env.reset(seed=seed)
    results = {"cap_9": [], "default_cap": []}
    for _ in range(episodes):
        env.reset()
        history, total, done = [], 0.0, False
        while not done:
            _, reward, terminated, truncated, info = env.step(
                (rng.integers(inventory), rng.uniform(-1, 1, 2))
            )
            total, done = total + reward, terminated or truncated
            history.append((total, len(history) + 1, info["success"]))
        results["cap_9"].append(history[:9][-1])
        results["default_cap"].append(history[-1])
    return {cap: np.array(rows, float) for cap, rows in results.items()}


def z_scores(ours, reference):
    """Differences of means, in standard errors of the difference, by (cap, measure)."""
    scores = {}
    for cap, theirs in reference.items():
        rows = ours[cap]
        for column, measure in enumerate(("return", "length")):
            values = rows[:, column]
            error = math.sqrt(values.var(ddof=1) / len(values) + theirs[f"sd_{measure}"] ** 2 / theirs["n"])
            scores[cap, measure] = (values.mean() - theirs[f"mean_{measure}"]) / max(error, 1e-9)
        pooled = (rows[:, 2].sum() + theirs["successes"]) / (len(rows) + theirs["n"])
        error = math.sqrt(pooled * (1 - pooled) * (1 / len(rows) + 1 / theirs["n"]))
        scores[cap, "success"] = (rows[:, 2].mean() - theirs["success_rate"]) / max(error, 1e-9)
    return scores
