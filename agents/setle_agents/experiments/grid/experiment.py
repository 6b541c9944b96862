"""Run a grid, log its runs and write its report."""

import functools
from pathlib import Path
from typing import Any

import msgspec

from setle import InvalidInput
from setle_agents.experiments.experiment import Lab, Report
from setle_agents.experiments.grid.cells import Cell, checked_cells
from setle_agents.experiments.grid.file import read_grid
from setle_agents.experiments.grid.pictures import draw_curves
from setle_agents.experiments.grid.report import markdown
from setle_agents.experiments.grid.summary import figures_of, summarise
from setle_agents.experiments.grid.trial import Trial, TrialResult, run_trial
from setle_agents.experiments.text import slug
from setle_agents.experiments.tracking import Scalars


class GridExperiment:
    def __init__(self, path: Path) -> None:
        self.name = slug(path.stem) or "experiment"
        try:
            self._grid = read_grid(path)
            self._cells = checked_cells(self._grid)
        except InvalidInput as error:
            raise InvalidInput(f"{path}: {error}") from None

    def plan(self) -> dict[str, Any]:
        return {name: trial for cell in self._cells for name, trial in cell.trials.items()}

    def run(self, lab: Lab) -> Report:
        return self._report(lab, self._results(lab))

    def _results(self, lab: Lab) -> dict[str, TrialResult]:
        served = lab.memories.url is not None
        trials = {name: msgspec.structs.replace(trial, served=served) for name, trial in self.plan().items()}
        cell_of = {name: cell for cell in self._cells for name in cell.trials}
        results = {}
        for finished in lab.executor.run(functools.partial(run_trial, lab.memories), trials, TrialResult):
            name = finished.name
            results[name] = finished.result
            lab.tracker.log(finished, _scalars(cell_of[name], trials[name], finished.result))
        return results

    def _report(self, lab: Lab, results: dict[str, TrialResult]) -> Report:
        pictures = [
            lab.folder.write(f"learning-curves-{number}.png", png).name
            for number, png in enumerate(draw_curves(self._cells, results), 1)
        ]
        cells = [summarise(cell, results) for cell in self._cells]
        title, seeds = self._grid.title, self._grid.seeds
        return Report(
            markdown(title, seeds, cells, pictures),
            {"title": title, "seeds": seeds, "pictures": pictures, "cells": cells},
        )


def _scalars(cell: Cell, trial: Trial, result: TrialResult) -> Scalars:
    settings = msgspec.to_builtins(trial.settings)
    episodes = [
        (step, {"train/return": total, "train/success": float(won)}) for step, total, won in result.run.curve
    ]
    stretches = [
        (
            int(row["env_steps"]),
            {f"learner/{name}": value for name, value in row.items() if name != "env_steps"},
        )
        for row in result.run.metrics
    ]
    return Scalars(
        {"task": cell.task, "label": cell.agent, **settings, "pretrain": msgspec.to_builtins(trial.pretrain)},
        sorted(episodes + stretches, key=lambda entry: entry[0]),
        {
            f"final/{name}": value
            for name, value in figures_of(result).items()
            if isinstance(value, int | float)
        },
        result.run.env_steps,
    )
