"""A grid of the regimes, whose report adds the counterparts of the paper's Figs. 16-32 and its claims."""

from pathlib import Path
from typing import Any

from setle_agents.experiments.grid.experiment import GridExperiment


class RegimesExperiment(GridExperiment):
    def __init__(self, name: str, grid: str) -> None:
        super().__init__(Path(__file__).with_name(grid))
        self.name = name

    def plan(self) -> dict[str, Any]:
        """Seed by seed, so that an experiment that is stopped has whole seeds to compare."""
        return dict(sorted(super().plan().items(), key=lambda item: item[1].settings.seed))
