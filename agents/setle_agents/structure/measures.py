"""Figures over simulations. A censored simulation counts with the steps that it took, and is never dropped."""

import math
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from setle_agents.structure.simulation import Simulation
from setle_agents.structure.worlds.domain import VISITS
from setle_encoder.compiling import Floats

EVERY_CONTEXT = slice(None)


class Sample:
    """Values grouped by simulation. Those of one simulation are not independent, although the paper treats them so."""

    def __init__(self, groups: Sequence[Sequence[float] | Floats]) -> None:
        self.groups = [np.array(group, float) for group in groups if len(group)]
        self.pooled = np.concatenate([[], *self.groups])
        self.by_simulation = np.array([group.mean() for group in self.groups])

    @property
    def mean(self) -> float:
        return float(self.pooled.mean()) if self.groups else math.nan

    @property
    def sem(self) -> float:
        """Across simulations."""
        return _standard_error(self.by_simulation)

    @property
    def pooled_sem(self) -> float:
        return _standard_error(self.pooled)

    def map(self, function: Callable[[Floats], Floats]) -> "Sample":
        return Sample([function(group) for group in self.groups])


def _standard_error(values: Floats) -> float:
    return float(values.std(ddof=1) / math.sqrt(len(values))) if len(values) > 1 else math.nan


def visit_steps(runs: Sequence[Simulation], visit: int = 0, contexts: slice = EVERY_CONTEXT) -> Sample:
    return Sample([[steps[visit] for steps in run.visits[contexts] if len(steps) > visit] for run in runs])


def total_steps(runs: Sequence[Simulation]) -> Sample:
    return Sample([[run.steps] for run in runs])


def improvement(
    runs: Sequence[Simulation], baseline: Sequence[Simulation], contexts: slice = EVERY_CONTEXT
) -> Sample:
    """The share of the baseline's mean that each first visit saved."""
    usual = visit_steps(baseline, 0, contexts).mean
    return visit_steps(runs, 0, contexts).map(lambda steps: 1 - steps / usual)


def first_guesses(runs: Sequence[Simulation], stages: slice) -> Sample:
    return Sample([[right for room in run.first_guesses for right in room[stages]] for run in runs])


class Summary(msgspec.Struct, frozen=True):
    """A `_sem` is across simulations, and None for one. `total_steps` is a lower bound if any is `censored`."""

    simulations: int
    censored: int
    first_visit_steps: float
    first_visit_sem: float | None
    first_visit_sem_over_visits: float | None
    steps_by_visit: list[float]
    total_steps: float
    total_steps_sem: float | None
    median_total_steps: float


def summarise(runs: Sequence[Simulation]) -> Summary:
    visits, totals = [visit_steps(runs, visit) for visit in range(VISITS)], total_steps(runs)
    errors = (visits[0].sem, visits[0].pooled_sem, totals.sem)
    across, over_visits, of_totals = (None if math.isnan(error) else error for error in errors)
    return Summary(
        simulations=len(runs),
        censored=sum(run.censored for run in runs),
        first_visit_steps=visits[0].mean,
        first_visit_sem=across,
        first_visit_sem_over_visits=over_visits,
        steps_by_visit=[round(sample.mean, 2) for sample in visits if sample.groups],
        total_steps=totals.mean,
        total_steps_sem=of_totals,
        median_total_steps=float(np.median(totals.pooled)),
    )
