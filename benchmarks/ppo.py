"""Steps to solve MiniGrid: Stable-Baselines3's PPO on the symbolic view, and the recall agent on pixels."""

import argparse
import contextlib
import functools
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.wrappers import DtypeObservation, FlattenObservation
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.support import print_table
from setle_agents.environments.catalogue import make_world
from setle_agents.experiments.memories import Memories
from setle_agents.experiments.statistics import censored_median
from setle_agents.running.loop import Played
from setle_agents.running.run import RunSettings, Training, run

TASKS = ("MiniGrid-Empty-5x5-v0", "MiniGrid-DoorKey-5x5-v0")

# RL Baselines3 Zoo's MiniGrid settings (hyperparams/ppo.yml), which also normalise observations and rewards.
ENVIRONMENTS = 8
ZOO: dict[str, Any] = {
    "n_steps": 128,
    "batch_size": 64,
    "n_epochs": 10,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "ent_coef": 0.0,
    "learning_rate": 2.5e-4,
    "clip_range": 0.2,
}


class _UntilSolved(BaseCallback):
    """Steps are counted over all the environments, unfinished episodes included."""

    def __init__(self, training: Training, budget: int) -> None:
        super().__init__()
        self.solved_at: int | None = None
        self._training = training
        self._budget = budget

    def _on_step(self) -> bool:
        for info in self.locals["infos"]:
            if episode := info.get("episode"):  # from Monitor, so the return is not normalised
                self._training.add(Played(episode["l"], episode["r"], episode["r"] > 0, True, None))
        if self._training.solved_at and self.num_timesteps <= self._budget:
            self.solved_at = self.num_timesteps
        return self.solved_at is None and self.num_timesteps < self._budget


def _symbolic(task: str) -> gym.Env[Any, Any]:
    # VecNormalize casts what it has normalised to the space's type, and uint8 would keep next to nothing.
    return DtypeObservation(FlattenObservation(ImgObsWrapper(gym.make(task))), np.float32)


def ppo_solved_at(task: str, seed: int, budget: int) -> int | None:
    world = make_world(task)
    world.env.close()
    watcher = _UntilSolved(Training(world.goal), budget)
    envs = VecNormalize(make_vec_env(functools.partial(_symbolic, task), ENVIRONMENTS), gamma=ZOO["gamma"])
    with contextlib.closing(envs):
        # Environment i gets PPO's seed + i, so neighbouring seeds would share layouts.
        PPO("MlpPolicy", envs, seed=seed * ENVIRONMENTS, device="cpu", **ZOO).learn(budget, watcher)
    return watcher.solved_at


def recall_solved_at(task: str, seed: int, budget: int) -> int | None:
    settings = RunSettings(task, steps=budget, seed=seed, eval_episodes=0, until_solved=True)
    with Memories().fresh() as (memory, _):
        return run(settings, memory).solved_at


def _row(
    task: str, name: str, solve: Callable[[str, int, int], int | None], seeds: int, budget: int
) -> list[str]:
    started = time.process_time()
    with contextlib.redirect_stdout(sys.stderr):
        steps = [solve(task, seed, budget) for seed in range(seeds)]
    each = "; ".join(f"> {budget:,}" if count is None else f"{count:,}" for count in steps)
    median = censored_median(steps, [budget] * seeds).median
    return [task, name, str(median), each, f"{(time.process_time() - started) / seeds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS, help="MiniGrid ids")
    parser.add_argument("--seeds", type=int, default=3, help="how many, from 0")
    parser.add_argument("--steps", type=int, default=40_000, help="the budget of each run")
    options = parser.parse_args()
    if min(options.seeds, options.steps) < 1:
        parser.error("--seeds and --steps must be at least 1")
    torch.set_num_threads(1)
    agents = {"recall (pixels)": recall_solved_at, "PPO (symbolic)": ppo_solved_at}
    print_table(
        ("Task", "Agent", "Median steps to solve", "Each seed", "CPU seconds a run"),
        (
            _row(task, *agent, options.seeds, options.steps)
            for task in options.tasks
            for agent in agents.items()
        ),
    )


if __name__ == "__main__":
    main()
