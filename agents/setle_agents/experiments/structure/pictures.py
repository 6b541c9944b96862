"""Figures 4 to 7 and 11 to 14. Error bars are standard errors across simulations."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy import special, stats

from setle_agents.experiments.structure.findings import Findings, Panel
from setle_agents.experiments.structure.significance import logistic_fit
from setle_agents.structure import Domain
from setle_agents.structure.measures import summarise, visit_steps
from setle_agents.structure.worlds.castles import CASTLES
from setle_agents.structure.worlds.domain import VISITS
from setle_agents.structure.worlds.rooms import ROOMS
from setle_encoder.compiling import Floats

_COLOURS = {"flat": "0.35", "independent": "C0", "joint": "C1", "meta": "C4", "hierarchical": "C2"}
_IMPROVEMENT = "Fractional improvement"
_BINS = 8


def draw_rooms(found: Findings) -> Figure:
    figure = Figure((11, 6), layout="constrained")
    panels = figure.subplot_mosaic([list(ROOMS), ["bars"] * len(ROOMS)])
    for number, name in enumerate(ROOMS, 4):
        for agent, runs in found.runs(Domain(name)).items():
            samples = [visit_steps(runs, visit) for visit in range(VISITS)]
            means, errors = [sample.mean for sample in samples], [sample.sem for sample in samples]
            panels[name].errorbar(range(1, VISITS + 1), means, errors, color=_COLOURS[agent], marker=".")
        panels[name].set(
            title=f"Fig. {number}: {name}", xlabel="Visit", xticks=range(1, VISITS + 1), ylim=(0, 40)
        )
    panels["independent"].set_ylabel("Steps")
    _bars(
        panels["bars"],
        found.room_improvements(),
        "First visits, against the flat agent",
        _IMPROVEMENT,
        flat=False,
    )
    return _finished(figure, list(_COLOURS), f"Rooms, {found.rule} rule")


def draw_castles(found: Findings) -> Figure:
    figure = Figure((11, 6.5), layout="constrained")
    totals, guesses, information, improvements = figure.subplots(2, 2).flat
    places = _bars(
        totals, found.total_steps(), "Fig. 11: diabolical castles. Diamonds are medians", "Total steps"
    )
    cells = (runs for name in CASTLES for runs in found.runs(Domain(name, diabolical=True)).values())
    for place, summary in zip(places, map(summarise, cells), strict=True):
        totals.plot(
            place, summary.median_total_steps, "D", color="white", markeredgecolor="black", markersize=5
        )
        if summary.censored:
            top = summary.total_steps + (summary.total_steps_sem or 0)
            totals.text(
                place, top, f"at least:\n{summary.censored} cut off", ha="center", va="bottom", fontsize=8
            )
    _bars(
        guesses, found.first_guesses(), "Fig. 12: diabolical independent castle", "Right at the first guess"
    )
    _information(information, *found.doors_won())
    _bars(improvements, found.castle_improvements(), "Fig. 14: other castles", _IMPROVEMENT, flat=False)
    return _finished(figure, ["flat", "independent", "hierarchical"], f"Castles, {found.rule} rule")


def _bars(axes: Axes, panels: Sequence[Panel], title: str, label: str, *, flat: bool = True) -> list[float]:
    """Gives the place of each bar."""
    places = []
    for group, panel in enumerate(panels):
        shown = {agent: sample for agent, sample in panel.samples.items() if flat or agent != "flat"}
        width = 0.8 / len(shown)
        for index, (agent, sample) in enumerate(shown.items()):
            places.append(group - 0.4 + width * (index + 0.5))
            axes.bar(places[-1], sample.mean, width, yerr=sample.sem, color=_COLOURS[agent])
    axes.set_xticks(range(len(panels)), [panel.title.replace(", ", ",\n") for panel in panels])
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(title=title, ylabel=label)
    return places


def _information(axes: Axes, contents: Floats, wins: Floats) -> None:
    axes.set(
        title="Fig. 13: doors that only hierarchical guessed",
        xlabel="Information content, z-scored",
        ylabel="Share",
    )
    if fit := logistic_fit(contents, wins):
        scores = stats.zscore(contents)
        shares, edges, _ = stats.binned_statistic(scores, wins, bins=_BINS)
        axes.bar(edges[:-1], shares, 0.95 * np.diff(edges), align="edge", color="0.8")
        line = np.linspace(edges[0], edges[-1])
        axes.plot(line, special.expit(fit.intercept + fit.slope * line), color="navy")


def _finished(figure: Figure, agents: Sequence[str], title: str) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    handles = [Patch(color=_COLOURS[agent], label=agent) for agent in agents]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(agents), frameon=False)
    figure.suptitle(title)
    return figure
