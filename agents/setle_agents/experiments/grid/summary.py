"""The figures of one agent on one task, over its seeds."""

from collections.abc import Mapping
from typing import Any

import msgspec

from setle_agents.environments.world import Goal
from setle_agents.experiments.grid.cells import Cell
from setle_agents.experiments.grid.trial import TrialResult
from setle_agents.experiments.statistics import CensoredMedian, Mean, censored_median, mean_of

FINAL_EPISODES = 50


class CellSummary(msgspec.Struct, frozen=True):
    """`runs` has the figures of each seed that finished. A task without a `goal` has no steps to solve."""

    task: str
    agent: str
    goal: Goal | None
    budget: int
    solved: int
    failed: int
    steps_to_solve: CensoredMedian | None
    final_return: Mean | None
    pretrain_steps: Mean | None
    eval_success: Mean | None
    success_in_9_steps: Mean | None
    eval_return: Mean | None
    unseen_layouts: Mean | None
    unseen_success: Mean | None
    steps_per_second: Mean | None
    runs: list[dict[str, Any]]


def figures_of(result: TrialResult) -> dict[str, Any]:
    last = [total for _, total, _ in result.run.curve[-FINAL_EPISODES:]]
    return {
        **result.run.figures(),
        "final_return": sum(last) / len(last) if last else None,
        "pretrain_steps": result.pretrain_steps,
    }


def summarise(cell: Cell, results: Mapping[str, TrialResult]) -> CellSummary:
    finished = [
        (trial.settings.seed, results[name]) for name, trial in cell.trials.items() if name in results
    ]
    runs = [result.run for _, result in finished]
    solved_at = [run.solved_at for run in runs]
    return CellSummary(
        task=cell.task,
        agent=cell.agent,
        goal=cell.goal,
        budget=next(iter(cell.trials.values())).settings.steps,
        solved=sum(steps is not None for steps in solved_at),
        failed=len(cell.trials) - len(runs),
        steps_to_solve=censored_median(solved_at, [run.env_steps for run in runs])
        if cell.goal and runs
        else None,
        final_return=mean_of([figures_of(result)["final_return"] for _, result in finished]),
        pretrain_steps=mean_of([result.pretrain_steps or None for _, result in finished]),
        eval_success=mean_of([run.eval_success for run in runs]),
        success_in_9_steps=mean_of([run.success_in_9_steps for run in runs]),
        eval_return=mean_of([run.eval_return for run in runs]),
        unseen_layouts=mean_of([run.unseen_layouts for run in runs]),
        unseen_success=mean_of([run.unseen_success for run in runs]),
        steps_per_second=mean_of([run.steps_per_second for run in runs]),
        runs=[
            {"seed": seed, **figures_of(result), "namespace": result.namespace} for seed, result in finished
        ],
    )
