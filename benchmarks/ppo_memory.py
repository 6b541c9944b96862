"""The same PPO with and without MemoryWrapper."""

import argparse
import contextlib
import functools
import statistics
import tempfile
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.ppo import CONTROL, goal_of, ppo_curve, solved_at
from benchmarks.support import print_table
from setle import MemoryWrapper
from setle_agents.experiments.memories import Memories
from setle_agents.experiments.statistics import censored_median
from setle_agents.running.curves import Curve, read_curve, trailing_mean, write_curve

RECENT = 50
TOO_FEW = 8  # the first episodes to end are the lucky ones
GUIDANCE = 0.03
ARMS: dict[str, tuple[str, dict[str, Any] | None]] = {
    "plain": ("PPO", None),
    "memory": ("PPO with MemoryWrapper", {}),
    "guided": (f"PPO with MemoryWrapper, guidance={GUIDANCE}", {"guidance": GUIDANCE}),
}
COLOURS = {"plain": "tab:gray", "memory": "tab:orange", "guided": "tab:blue"}


def curve_of(task: str, arm: str, seed: int, budget: int, folder: Path) -> Curve:
    path = folder / f"{task}-{budget}-{arm}-{seed}.csv"
    if not path.exists():
        if (options := ARMS[arm][1]) is None:
            curve = ppo_curve(task, seed, budget)
        else:
            with Memories().fresh() as (memory, _):
                curve = ppo_curve(
                    task, seed, budget, functools.partial(MemoryWrapper, memory=memory, **options)
                )
        write_curve(path, curve)
    return read_curve(path)


def _row(arm: str, curves: list[Curve], task: str, budget: int) -> list[str]:
    goal = goal_of(task)
    steps = [solved_at(curve, goal) for curve in curves]
    median = str(censored_median(steps, [budget] * len(curves)).median)
    each = "; ".join(f"> {budget:,}" if count is None else f"{count:,}" for count in steps)
    recent = [[total for _, total, _ in curve[-RECENT:]] for curve in curves]
    last = "; ".join(f"{statistics.mean(totals):.4g}" if totals else "no episode" for totals in recent)
    return [ARMS[arm][0], *((median, each) if goal else ("", "")), last]


def draw(path: Path, task: str, curves: dict[str, list[Curve]]) -> None:
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.add_subplot(
        title=f"{task}, a line for each seed",
        xlabel="Environment steps",
        ylabel=f"Return (last {RECENT} episodes)",
    )
    for arm, seeds in curves.items():
        for seed, curve in enumerate(seeds):
            steps = [point[0] for point in curve][TOO_FEW:]
            means = trailing_mean([total for _, total, _ in curve], RECENT)[TOO_FEW:]
            axes.plot(steps, means, color=COLOURS[arm], linewidth=1.2, label=None if seed else ARMS[arm][0])
    if goal := goal_of(task):
        axes.axhline(goal.threshold, color="black", linestyle=":", linewidth=1, label="Solved")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right", fontsize="small")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "task", nargs="?", default="CartPole-v1", help=f"a MiniGrid id, {' or '.join(CONTROL)}"
    )
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=["plain", "memory"])
    parser.add_argument("--seeds", type=int, default=3, help="how many, from 0")
    parser.add_argument("--steps", type=int, default=40_000, help="the budget of each run")
    parser.add_argument(
        "--out", type=Path, help="keep curves and a picture here; finished runs are not repeated"
    )
    options = parser.parse_args()
    if min(options.seeds, options.steps) < 1:
        parser.error("--seeds and --steps must be at least 1")
    torch.set_num_threads(1)
    task, budget = options.task, options.steps
    with contextlib.ExitStack() as stack:
        folder = options.out or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        curves = {
            arm: [curve_of(task, arm, seed, budget, folder) for seed in range(options.seeds)]
            for arm in options.arms
        }
        draw(folder / f"{task}.png", task, curves)
    print_table(
        (task, "Median steps to solve", "Each seed", f"Return of the last {RECENT} episodes"),
        (_row(arm, seeds, task, budget) for arm, seeds in curves.items()),
    )


if __name__ == "__main__":
    main()
