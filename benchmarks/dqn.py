"""The DQN agents' speed, learning included; or with `--baseline`, `dqn` against Stable-Baselines3's DQN."""

import argparse
import time

import torch
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import DQN

from benchmarks.ppo import UntilSolved, goal_of, print_steps_to_solve, solved_at
from benchmarks.support import print_table
from setle_agents.dqn.settings import DqnSettings
from setle_agents.environments.catalogue import make_world
from setle_agents.experiments.memories import Memories
from setle_agents.running.run import RunResult, RunSettings, run

_TIMED_TASKS = ("MiniGrid-DoorKey-5x5-v0", "MiniGrid-DoorKey-8x8-v0", "CreateLevelPush-v0")
_TIMED_AGENTS = ("dqn", "setle-select", "setle")
_TIMED_STEPS = 1_500
# The slowest part of a run: exploration is at its least, and learning has begun.
_LATE = {"epsilon_start": 0.1, "learning_starts": 8}

_EMPTY = "MiniGrid-Empty-5x5-v0"
_BUDGET = 15_000


def _run(settings: RunSettings) -> RunResult:
    with Memories().fresh() as (memory, _):
        return run(settings, memory)


def steps_a_cpu_second(task: str, agent: str, steps: int = _TIMED_STEPS) -> float:
    started = time.process_time()
    _run(RunSettings(task, agent, steps, eval_episodes=0, agent_options=_LATE))
    return steps / (time.process_time() - started)


def dqn_solved_at(task: str, seed: int, budget: int) -> int | None:
    return _run(RunSettings(task, "dqn", budget, seed, eval_episodes=0, until_solved=True)).solved_at


def sb3_solved_at(task: str, seed: int, budget: int) -> int | None:
    """The same frames at full size, the same discount and target period, and eq. 16 for exploration.

    With its default period of 10,000 steps, a reward would hardly travel within the budget.
    """
    ours, watcher = DqnSettings(), UntilSolved(goal_of(task), budget)
    model = DQN(
        "CnnPolicy",
        ImgObsWrapper(make_world(task).env),
        buffer_size=budget,
        gamma=ours.discount,
        target_update_interval=ours.target_every,
        seed=seed,
        device="cpu",
    )
    model.exploration_schedule = lambda left: ours.epsilon(round((1 - left) * budget))
    model.learn(budget, watcher)
    return solved_at(watcher.curve, goal_of(task))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", action="store_true", help="compare steps to solve Empty-5x5")
    torch.set_num_threads(1)
    if parser.parse_args().baseline:
        print_steps_to_solve([_EMPTY], {"dqn": dqn_solved_at, "Stable-Baselines3": sb3_solved_at}, 3, _BUDGET)
        return
    steps_a_cpu_second(_TIMED_TASKS[-1], "setle", 20)  # imports and compiles
    rows = (
        [task, *(f"{steps_a_cpu_second(task, agent):,.0f}" for agent in _TIMED_AGENTS)]
        for task in _TIMED_TASKS
    )
    print_table(("Steps a CPU second", *_TIMED_AGENTS), rows)


if __name__ == "__main__":
    main()
