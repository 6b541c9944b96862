"""Steps to solve MiniGrid: Stable-Baselines3's PPO on the symbolic view, and the recall agent on pixels."""

import argparse
import contextlib
import functools
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from gymnasium.wrappers import DtypeObservation, FlattenObservation
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.support import print_table
from setle_agents.environments.catalogue import make_world
from setle_agents.environments.world import Goal
from setle_agents.experiments.memories import Memories
from setle_agents.experiments.statistics import censored_median
from setle_agents.running.curves import Curve
from setle_agents.running.loop import Played
from setle_agents.running.run import RunSettings, Training, run

TASKS = ("MiniGrid-Empty-5x5-v0", "MiniGrid-DoorKey-5x5-v0")

Solve = Callable[[str, int, int], int | None]
Wrap = Callable[[gym.Env[Any, Any]], gym.Env[Any, Any]]


class Recipe(NamedTuple):
    """`options` are PPO's own. `normalise` covers observations and rewards."""

    environments: int
    normalise: bool
    options: dict[str, Any]


# RL Baselines3 Zoo's settings (hyperparams/ppo.yml), where they differ from PPO's defaults.
_SCHEDULE_STEPS = 100_000
_MINIGRID = Recipe(8, True, {"n_steps": 128, "learning_rate": 2.5e-4})
CONTROL = {
    "CartPole-v1": Recipe(
        8,
        False,
        {
            "n_steps": 32,
            "batch_size": 256,
            "n_epochs": 20,
            "gamma": 0.98,
            "gae_lambda": 0.8,
            "learning_rate": LinearSchedule(1e-3, 0, 1),
            "clip_range": LinearSchedule(0.2, 0, 1),
        },
    ),
    "Pendulum-v1": Recipe(
        4,
        False,
        {"n_steps": 1024, "gamma": 0.9, "learning_rate": 1e-3, "use_sde": True, "sde_sample_freq": 4},
    ),
}


def goal_of(task: str) -> Goal | None:
    world = make_world(task)
    world.env.close()
    return world.goal


def solved_at(curve: Curve, goal: Goal | None) -> int | None:
    training = Training(goal)
    return next((point[0] for point in curve if _solves(training, point)), None)


def _solves(training: Training, point: tuple[int, float, bool]) -> bool:
    training.add(Played(1, point[1], point[2], True, None))
    return training.solved_at is not None


class UntilSolved(BaseCallback):
    """Steps are counted over all the environments, unfinished episodes included."""

    def __init__(self, goal: Goal | None, budget: int) -> None:
        super().__init__()
        self.curve: Curve = []
        self._training = Training(goal)
        self._budget = budget

    def _on_step(self) -> bool:
        if self.num_timesteps > self._budget:
            return False
        for info in self.locals["infos"]:
            if episode := info.get("episode"):  # from Monitor, so the return is not normalised
                self.curve.append((self.num_timesteps, episode["r"], episode["r"] > 0))
                if _solves(self._training, self.curve[-1]):
                    return False
        return True


def _environment(task: str) -> gym.Env[Any, Any]:
    env = gym.make(task)
    if task in CONTROL:
        return env
    # VecNormalize casts what it has normalised to the space's type, and uint8 would keep next to nothing.
    return DtypeObservation(FlattenObservation(ImgObsWrapper(env)), np.float32)


def ppo_curve(task: str, seed: int, budget: int, wrap: Wrap | None = None) -> Curve:
    """Train until the task is solved or the budget is spent. Returns are read from inside `wrap`."""
    recipe, watcher = CONTROL.get(task, _MINIGRID), UntilSolved(goal_of(task), budget)
    envs = make_vec_env(functools.partial(_environment, task), recipe.environments, wrapper_class=wrap)
    with contextlib.closing(VecNormalize(envs) if recipe.normalise else envs) as envs:
        policy = "MlpPolicy" if wrap is None else "MultiInputPolicy"
        # Environment i gets PPO's seed + i, so neighbouring seeds would share layouts.
        model = PPO(policy, envs, seed=seed * recipe.environments, device="cpu", **recipe.options)
        model.learn(max(budget, _SCHEDULE_STEPS), watcher)
    return watcher.curve


def ppo_solved_at(task: str, seed: int, budget: int) -> int | None:
    return solved_at(ppo_curve(task, seed, budget), goal_of(task))


def recall_solved_at(task: str, seed: int, budget: int) -> int | None:
    settings = RunSettings(task, steps=budget, seed=seed, eval_episodes=0, until_solved=True)
    with Memories().fresh() as (memory, _):
        return run(settings, memory).solved_at


def _row(task: str, name: str, solve: Solve, seeds: int, budget: int) -> list[str]:
    started = time.process_time()
    with contextlib.redirect_stdout(sys.stderr):
        steps = [solve(task, seed, budget) for seed in range(seeds)]
    each = "; ".join(f"> {budget:,}" if count is None else f"{count:,}" for count in steps)
    median = censored_median(steps, [budget] * seeds).median
    return [task, name, str(median), each, f"{(time.process_time() - started) / seeds:.1f}"]


def print_steps_to_solve(tasks: Sequence[str], agents: Mapping[str, Solve], seeds: int, budget: int) -> None:
    print_table(
        ("Task", "Agent", "Median steps to solve", "Each seed", "CPU seconds a run"),
        (_row(task, *agent, seeds, budget) for task in tasks for agent in agents.items()),
    )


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
    print_steps_to_solve(options.tasks, agents, options.seeds, options.steps)


if __name__ == "__main__":
    main()
