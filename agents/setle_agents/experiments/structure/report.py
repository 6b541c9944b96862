"""The report's text and figures."""

from collections.abc import Sequence
from typing import Any

import msgspec

from setle_agents.experiments.execution.folder import Folder
from setle_agents.experiments.experiment import Report
from setle_agents.experiments.saving import save
from setle_agents.experiments.statistics import censored_median
from setle_agents.experiments.structure.findings import Findings, Panel, Results
from setle_agents.experiments.structure.jobs import RECALL, UNWEIGHTED, WEIGHTED
from setle_agents.experiments.structure.pictures import draw_castles, draw_rooms
from setle_agents.experiments.structure.significance import logistic_fit, welch
from setle_agents.experiments.text import table
from setle_agents.structure import Domain, Simulation, StructureLearner
from setle_agents.structure.measures import Sample, summarise, total_steps, visit_steps
from setle_agents.structure.picture import draw_clusters
from setle_agents.structure.rules import RULES
from setle_agents.structure.simulation import live
from setle_agents.structure.worlds.castles import CASTLES
from setle_agents.structure.worlds.rooms import ROOMS

_INTRODUCTION = """# Task structure

Seeds start at 0, and a seed gives every agent the same castle, order and starts. Each ± is a standard error across
simulations. A simulation that was cut off is counted with the steps that it took, and its cell says how many were
censored; a total is then a lower bound. Tests are one-sided: Welch's, and Mann-Whitney's by ranks."""
_MIXED = Domain("mixed")


def report_of(results: Results, folder: Folder) -> Report:
    sections, summary = [_INTRODUCTION], {}
    for rule in RULES:
        text, summary[rule] = _rule_section(Findings(results, rule), folder)
        sections.append(text)
    text, summary[RECALL] = _recall_section(Findings(results, RECALL).runs(_MIXED))
    sections += [text, f"## Inferred clusters\n\n![Clusters in mixed]({_clusters_picture(folder)})"]
    cells = [
        {
            "environment": cell.domain.name,
            "diabolical": cell.domain.diabolical,
            "agent": cell.agent,
            "rule": cell.rule,
        }
        | msgspec.structs.asdict(summarise(runs))
        for cell, runs in results.items()
    ]
    return Report("\n\n".join(sections) + "\n", {"cells": cells, **summary})


def _rule_section(found: Findings, folder: Folder) -> tuple[str, dict[str, Any]]:
    rooms, castles = found.room_improvements(), found.castle_improvements()
    guesses = found.first_guesses()
    tests = [
        test for panel in (*rooms, *found.total_steps(), *guesses, *castles) for test in panel.comparisons()
    ]
    rows = [
        (
            test.figure,
            test.claim,
            str(test.pooled),
            str(test.by_simulation),
            f"{test.rank_p:.2g}",
            f"{test.published_t or ''}",
        )
        for test in tests
    ]
    contents, wins = found.doors_won()
    higher, fit = welch(contents[wins == 1], contents[wins == 0]), logistic_fit(contents, wins)
    fitted = f"has a slope of {fit.slope:.2f}, p = {fit.p:.2g}" if fit else "has too few values"
    parts = [
        f"## The {found.rule} rule",
        f"![Figures 4 to 7]({save(folder, f'rooms {found.rule}', draw_rooms(found))})",
        _steps_table(found, "First-visit steps", [Domain(name) for name in ROOMS]),
        _panels_table("Fractional improvement", rooms),
        f"![Figures 11 to 14]({save(folder, f'castles {found.rule}', draw_castles(found))})",
        _steps_table(found, "Total steps", [Domain(name, diabolical=True) for name in CASTLES]),
        _medians_table(found),
        _panels_table("Right at the first guess", guesses),
        _steps_table(found, "First-visit steps", [Domain(name) for name in CASTLES]),
        _panels_table("Fractional improvement", castles),
        table(("Figure", "Claim", "Over visits", "Over simulations", "p by ranks", "The paper's t"), rows),
        f"Fig. 13. Is information content higher at doors that only the hierarchical agent guessed? {higher} "
        f"(the paper: t = 9.8). The logistic fit {fitted}.",
    ]
    return "\n\n".join(parts), {"tests": tests, "information": {"welch": higher, "logistic": fit}}


def _steps_table(found: Findings, title: str, domains: Sequence[Domain]) -> str:
    rows = [
        (
            str(domain),
            str(len(runs["flat"])),
            *(steps_cell(each, total=domain.diabolical) for each in runs.values()),
        )
        for domain in domains
        for runs in [found.runs(domain)]
    ]
    return table((title, "Simulations", *found.runs(domains[0])), rows)


def _medians_table(found: Findings) -> str:
    runs = {f"diabolical {name}": found.runs(Domain(name, diabolical=True)) for name in CASTLES}
    rows = [(name, *map(_median, by_agent.values())) for name, by_agent in runs.items()]
    return table(("Median total steps", *next(iter(runs.values()))), rows)


def _median(runs: Sequence[Simulation]) -> str:
    times = [None if run.censored else run.steps for run in runs]
    return str(censored_median(times, [run.steps for run in runs]).median)


def steps_cell(runs: Sequence[Simulation], *, total: bool = False) -> str:
    text = _spread(total_steps(runs), 0) if total else _spread(visit_steps(runs), 1)
    censored = sum(run.censored for run in runs)
    return f"{'> ' if total else ''}{text} ({censored} censored)" if censored else text


def _spread(sample: Sample, digits: int) -> str:
    return f"{sample.mean:z,.{digits}f} ± {sample.sem:,.{digits}f}"


def _panels_table(title: str, panels: Sequence[Panel]) -> str:
    rows = [(panel.title, *(_spread(sample, 2) for sample in panel.samples.values())) for panel in panels]
    return table((title, *panels[0].samples), rows)


def _recall_section(runs: dict[str, list[Simulation]]) -> tuple[str, dict[str, Any]]:
    weighted, unweighted = (visit_steps(runs[name]) for name in (WEIGHTED, UNWEIGHTED))
    pairs = zip(unweighted.by_simulation, weighted.by_simulation, strict=True)
    saving = Sample([[(without - with_weights) / unweighted.mean] for without, with_weights in pairs])
    rows = [(name, steps_cell(each), _spread(visit_steps(each, 1), 1)) for name, each in runs.items()]
    text = (
        f"## Recall in mixed\n\nOne agent on the same {len(saving.groups)} seeds. Only the task weights differ.\n\n"
        f"{table(('Recall', 'First-visit steps', 'Second-visit steps'), rows)}\n\n"
        f"The weights save {saving.mean:.1%} ± {saving.sem:.1%} of first-visit steps, paired by seed."
    )
    return text, {"saving": saving.mean, "saving_sem": saving.sem}


def _clusters_picture(folder: Folder) -> str:
    learner = StructureLearner(_MIXED)
    live(learner, 0, published=False)
    title = "The hierarchical agent in mixed, seed 0"
    return save(folder, "clusters", draw_clusters(learner, _MIXED.layout(0, published=False), title))
