"""Which simulations run, and how their results reach the report."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from setle import SetleError
from setle_agents.experiments.experiment import Lab, Report
from setle_agents.experiments.structure.jobs import RECALL, UNWEIGHTED, WEIGHTED, Batch, Cell, run_batch
from setle_agents.experiments.structure.report import report_of
from setle_agents.structure import Domain, Simulation
from setle_agents.structure.models import models_of
from setle_agents.structure.rules import EXACT, PAPER
from setle_agents.structure.worlds.castles import CASTLES
from setle_agents.structure.worlds.rooms import ROOMS

_SEEDS_A_BATCH = 25


@dataclass(frozen=True)
class StructureExperiment:
    """Each number is of simulations, with seeds from 0."""

    name: str = "structure"
    rooms: int = 150
    castles: int = 50
    recall: int = 100

    def plan(self) -> dict[str, Any]:
        batches = (
            Batch(cell, list(range(count)[first : first + _SEEDS_A_BATCH]))
            for cell, count in self._cells()
            for first in range(0, count, _SEEDS_A_BATCH)
        )
        return {f"{batch.cell}, seeds {batch.seeds[0]}-{batch.seeds[-1]}": batch for batch in batches}

    def _cells(self) -> Iterator[tuple[Cell, int]]:
        for weighting in (WEIGHTED, UNWEIGHTED):
            yield Cell(Domain("mixed"), weighting, RECALL), self.recall
        castles = [Domain(name, diabolical) for diabolical in (True, False) for name in CASTLES]
        for domains, count in ((list(map(Domain, ROOMS)), self.rooms), (castles, self.castles)):
            for rule, domain in itertools.product((PAPER, EXACT), domains):
                for agent in models_of(domain):
                    yield Cell(domain, agent, rule), count

    def run(self, lab: Lab) -> Report:
        plan = self.plan()
        finished = lab.executor.run(functools.partial(run_batch, lab.memories), plan, list[Simulation])
        batches = {item.name: item.result for item in finished}
        if lab.executor.failures:
            failure = lab.executor.failures[0]
            raise SetleError(f"{failure.run} failed; see {failure.log}. The same command retries it")
        results: dict[Cell, list[Simulation]] = {}
        for name, batch in plan.items():
            results.setdefault(batch.cell, []).extend(batches[name])
        return report_of(results, lab.folder)
