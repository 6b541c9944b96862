"""What the paper plots and compares, taken from finished runs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from setle_agents.experiments.statistics import Floats, Mean
from setle_agents.running.curves import mean_or_none
from setle_agents.running.run import RunResult

CREATE_TASKS = ("Push", "Buckets", "Basket", "Belt", "Obstacle")


class Runs(NamedTuple):
    """Each seed's result, by the labels of its task and its agent. `capped` tasks end after the paper's 9 steps."""

    cells: Mapping[tuple[str, str], list[RunResult]]
    capped: Collection[str] = ()

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(task for task, _ in self.cells))

    @property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(agent for _, agent in self.cells))

    def nearest(self, task: str) -> str:
        """The task that the paper used or, in a grid without it, the first of its domain."""
        same_domain = [other for other in self.tasks if (other in CREATE_TASKS) == (task in CREATE_TASKS)]
        return task if task in same_domain else same_domain[0]

    def of(self, task: str, agent: str) -> list[RunResult]:
        return self.cells.get((task, agent), [])

    def values(self, task: str, agent: str, measure: str) -> list[float]:
        """Of the seeds that have it."""
        return [value for run in self.of(task, agent) if (value := MEASURES[measure](run)) is not None]

    def mean(self, task: str, agent: str, measure: str) -> Mean | None:
        return t_mean(self.values(task, agent, measure))


def t_mean(values: Sequence[float]) -> Mean | None:
    """With Student's 95% interval. Over 3 seeds, a bootstrap's would be no more than their range."""
    return welch_difference(values, 0.0)


def welch_difference(one: Sequence[float] | float, other: Sequence[float] | float) -> Mean | None:
    """Between the means of two samples, with Welch's 95% interval. A plain number is known exactly."""
    samples = [side for side in (one, other) if isinstance(side, Sequence)]
    if not (runs := min(map(len, samples))):
        return None
    difference = float(np.mean(one) - np.mean(other))
    if runs == 1:
        return Mean(difference, None, runs)
    variances, half = np.array([stats.sem(sample) ** 2 for sample in samples]), 0.0
    if total := variances.sum():
        freedom = 1 / ((variances / total) ** 2 / [len(sample) - 1 for sample in samples]).sum()
        half = float(stats.t.ppf(0.975, freedom) * total**0.5)
    return Mean(difference, (difference - half, difference + half), runs)


def series(run: RunResult, name: str) -> Floats:
    """One of the learner's metrics, `return` or `total_reward`, for each stretch. NaN where it has none."""
    if name not in ("return", "total_reward"):
        return np.array([row.get(name, np.nan) for row in run.metrics])
    steps = series(run, "env_steps")
    if name == "total_reward":
        return np.cumsum(series(run, "reward_per_step") * np.diff(steps, prepend=0))
    stretches = steps.searchsorted([end for end, _, _ in run.curve])
    sums, counts = (np.bincount(stretches, weights, len(steps)) for weights in (_returns(run), None))
    return sums / np.where(counts, counts, np.nan)


def _returns(run: RunResult) -> list[float]:
    return [total for _, total, _ in run.curve]


def _over_time(
    name: str, summary: Callable[[Floats], float] = np.mean
) -> Callable[[RunResult], float | None]:
    def measure(run: RunResult) -> float | None:
        values = series(run, name)
        known = values[~np.isnan(values)]
        return float(summary(known)) if known.size else None

    return measure


def _jitter(values: Floats) -> float:
    """The root mean square of successive differences. A variance would count steady learning as unsteady."""
    return float(np.sqrt(np.square(np.diff(values)).sum() / max(1, len(values) - 1)))


MEASURES: dict[str, Callable[[RunResult], float | None]] = {
    "Mean return": lambda run: mean_or_none(_returns(run)),
    "Early return": lambda run: mean_or_none(
        [total for end, total, _ in run.curve if end <= run.env_steps / 4]
    ),
    "Best return": lambda run: max(_returns(run), default=None),
    "Successes": lambda run: sum(won for _, _, won in run.curve),
    "Failures": lambda run: sum(not won for _, _, won in run.curve),
    "Success rate": lambda run: mean_or_none([won for _, _, won in run.curve]),
    "Reward a step": _over_time("reward_per_step"),
    "Reward frequency": _over_time("reward_frequency"),
    "Mean Q": _over_time("q_mean"),
    "Variance of Q over time": _over_time("q_mean", np.var),
    "Jitter of Q": _over_time("q_mean", _jitter),
    "Discrete loss": _over_time("discrete_loss"),
    "Position loss": _over_time("position_loss"),
    "Peak loss": _over_time("peak_loss"),
    "Enrichment frequency": _over_time("enrichment_frequency"),
    "Match diversity": _over_time("match_diversity"),
}
