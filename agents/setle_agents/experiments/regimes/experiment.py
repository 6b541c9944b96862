"""A grid of the regimes, whose report adds the paper's metrics, its claims and its Figs. 16-32."""

from pathlib import Path
from typing import Any

from setle_agents.dqn.metrics import STRETCH
from setle_agents.experiments.experiment import Lab, Report
from setle_agents.experiments.grid.experiment import GridExperiment
from setle_agents.experiments.grid.trial import TrialResult
from setle_agents.experiments.regimes.claims import CAVEATS, RULE, Judged, is_compared, judge_all
from setle_agents.experiments.regimes.measures import MEASURES, Runs
from setle_agents.experiments.regimes.pictures import SMOOTHING, pictures
from setle_agents.experiments.statistics import Mean
from setle_agents.experiments.text import table
from setle_agents.running.run import PAPERS_STEP_LIMIT

_TABLES = (
    ("Mean return", "Success rate", "Reward frequency", "Enrichment frequency", "Match diversity"),
    ("Mean Q", "Variance of Q over time", "Jitter of Q", "Discrete loss", "Position loss"),
)


class RegimesExperiment(GridExperiment):
    def __init__(self, name: str, grid: Path, *, only_compared: bool = False) -> None:
        """`only_compared` leaves out each pair of a task and an agent that no claim speaks of."""
        super().__init__(grid)
        self.name = name
        if only_compared:
            self._cells = [cell for cell in self._cells if is_compared(cell.task, cell.agent)]

    def plan(self) -> dict[str, Any]:
        """Seed by seed, so that an experiment that is stopped has whole seeds to compare."""
        return dict(sorted(super().plan().items(), key=lambda item: item[1].settings.seed))

    def _report(self, lab: Lab, results: dict[str, TrialResult]) -> Report:
        markdown, summary = super()._report(lab, results)
        seeds = {
            (cell.task, cell.agent): [results[name].run for name in cell.trials if name in results]
            for cell in self._cells
        }
        capped = {
            cell.task
            for cell in self._cells
            for trial in cell.trials.values()
            if trial.settings.env_options.get("max_episode_steps") == PAPERS_STEP_LIMIT
        }
        runs = Runs(seeds, capped)
        claims = judge_all(runs)
        parts = [
            "## The paper's metrics",
            "Over the whole of training, exploration included. From here on, tables and bars have 95% t intervals.",
            *(_metrics(runs, measures) for measures in _TABLES),
            "## The paper's claims",
            RULE,
            CAVEATS,
            table(
                ("Fig.", "Claim", "On", "Measure", "Said to be higher", "Than", "Difference", "Verdict"),
                map(_claim, claims),
            ),
            "## The paper's figures",
            f"A point is the mean of the last {SMOOTHING * STRETCH:,} steps.",
        ]
        for name, caption, png in pictures(runs):
            parts += [f"### {caption}", f"![{caption}]({lab.folder.write(f'{name}.png', png).name})"]
        metrics = [
            {"task": task, "agent": agent, **{name: runs.mean(task, agent, name) for name in MEASURES}}
            for task, agent in runs.cells
        ]
        return Report(
            "\n\n".join([markdown.rstrip(), *parts]) + "\n", {**summary, "metrics": metrics, "claims": claims}
        )


def _metrics(runs: Runs, measures: tuple[str, ...]) -> str:
    rows = [[*cell, *(_shown(runs.mean(*cell, measure)) for measure in measures)] for cell in runs.cells]
    return table(("Task", "Agent", *measures), rows)


def _claim(judged: Judged) -> list[str]:
    claim = judged.claim
    sides = [
        f"{name}: {_shown(value)}" if isinstance(name, str) else f"{name:g}"
        for name, value in zip(claim.sides, (judged.higher, judged.lower), strict=True)
    ]
    task = judged.task if judged.task == claim.task else f"{judged.task}, for {claim.task}"
    return [claim.figures, claim.text, task, claim.measure, *sides, _shown(judged.difference), judged.verdict]


def _shown(mean: Mean | float | None) -> str:
    if not isinstance(mean, Mean):
        return "-"
    low, high = (_number(end) for end in mean.interval or (mean.mean, mean.mean))
    return _number(mean.mean) + (f" ({low} to {high})" if low != high else "")


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
