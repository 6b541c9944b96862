"""One decision rule's results, arranged as the paper's figures."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from setle_agents.experiments.structure.jobs import Cell
from setle_agents.experiments.structure.significance import DOORS, EXITS, Comparison, compare, doors_won
from setle_agents.structure import Domain, Simulation, measures
from setle_agents.structure.measures import EVERY_CONTEXT, Sample
from setle_agents.structure.rules import PAPER
from setle_agents.structure.worlds.castles import CASTLES
from setle_encoder.compiling import Floats

Results = Mapping[Cell, list[Simulation]]

_H, _I, _J, _M, _F = "hierarchical", "independent", "joint", "meta", "flat"
_GUESSING_CASTLE = Domain("castle-independent", diabolical=True)

# Each claim is (the better agent, the worse one, the paper's t).
Claims = list[tuple[str, str, float | None]]

_ROOM_FIGURES: list[tuple[str, str, str, slice, Claims]] = [
    ("4", "independent", "", EVERY_CONTEXT, [(_I, _J, 13.7), (_H, _J, 9.4), (_M, _J, 7.8)]),
    ("5", "joint", "", EVERY_CONTEXT, [(_J, _I, 12.2), (_H, _I, 7.9), (_M, _I, 9.5)]),
    ("6b", "mixed", ", joint rooms", slice(6), [(_J, _I, 18.6), (_H, _I, 15.1), (_M, _I, 15.3)]),
    ("6c", "mixed", ", independent rooms", slice(6, None), [(_I, _J, 11.9), (_H, _J, 10.4)]),
    ("6d", "mixed", "", EVERY_CONTEXT, [(_H, _J, 6.0)]),
    ("7", "conditional", "", EVERY_CONTEXT, [(_H, _I, 8.2)]),
]
_TOTAL_STEPS_T = [(4.9, 10.3), (13.5, None), (12.9, 12.5)]
_GUESS_FIGURES = [
    ("12a", "doors", DOORS, 8.8),
    ("12b", "exits", EXITS, 1.6),
    ("12c", "door 1", slice(0, 1), -1.1),
    ("12d", "door 2", slice(2, 3), 7.6),
    ("12e", "door 3", slice(4, 5), 5.4),
    ("12f", "door 4", slice(6, 7), 6.1),
]
_IMPROVEMENT_T = (3.1, 8.5, 6.4)


class Panel(NamedTuple):
    """One measure of each agent. `sign` is -1 where less is better."""

    figure: str
    title: str
    samples: dict[str, Sample]
    claims: Claims
    sign: int = 1

    def comparisons(self) -> Iterator[Comparison]:
        for better, worse, published_t in self.claims:
            greater, lesser = (self.samples[agent] for agent in (better, worse)[:: self.sign])
            yield compare(self.figure, f"{self.title}: {better} beats {worse}", greater, lesser, published_t)


class Findings:
    def __init__(self, results: Results, rule: str) -> None:
        self.rule = rule
        self._results = results

    def runs(self, domain: Domain) -> dict[str, list[Simulation]]:
        """By agent."""
        return {
            cell.agent: runs
            for cell, runs in self._results.items()
            if (cell.domain, cell.rule) == (domain, self.rule)
        }

    def room_improvements(self) -> list[Panel]:
        return [
            Panel(figure, name + subset, self._improvements(Domain(name), contexts), claims)
            for figure, name, subset, contexts, claims in _ROOM_FIGURES
        ]

    def total_steps(self) -> list[Panel]:
        return [
            Panel(
                "11",
                name,
                self._each(Domain(name, True), measures.total_steps),
                [(_H, _I, first), (_I, _F, second)],
                -1,
            )
            for name, (first, second) in zip(CASTLES, _TOTAL_STEPS_T, strict=True)
        ]

    def first_guesses(self) -> list[Panel]:
        runs = self.runs(_GUESSING_CASTLE)
        return [
            Panel(
                figure,
                title,
                {agent: measures.first_guesses(runs[agent], stages) for agent in runs},
                [(_H, _I, t)],
            )
            for figure, title, stages, t in _GUESS_FIGURES
        ]

    def doors_won(self) -> tuple[Floats, Floats]:
        runs = self.runs(_GUESSING_CASTLE)
        return doors_won(_GUESSING_CASTLE, runs[_H], runs[_I], published=self.rule == PAPER)

    def castle_improvements(self) -> list[Panel]:
        return [
            Panel("14", name, self._improvements(Domain(name), EVERY_CONTEXT), [(_H, _I, t), (_I, _F, None)])
            for name, t in zip(CASTLES, _IMPROVEMENT_T, strict=True)
        ]

    def _each(self, domain: Domain, measure: Callable[[list[Simulation]], Sample]) -> dict[str, Sample]:
        return {agent: measure(runs) for agent, runs in self.runs(domain).items()}

    def _improvements(self, domain: Domain, contexts: slice) -> dict[str, Sample]:
        flat = self.runs(domain)[_F]
        return self._each(domain, lambda runs: measures.improvement(runs, flat, contexts))
