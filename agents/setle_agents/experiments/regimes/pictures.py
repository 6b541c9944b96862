"""The counterparts of the paper's Figs. 16-32, and an overview of every task."""

import io
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from setle_agents.dqn.settings import ADAPTER, DQN, OPTIMISE, REGIMES, SELECT, SETLE
from setle_agents.experiments.regimes.measures import CREATE_TASKS, MEASURES, Runs, series
from setle_agents.experiments.statistics import Floats, mean_band
from setle_agents.running.curves import trailing_mean

SMOOTHING = 4

_COLUMNS = 3
_ALL = tuple(REGIMES)
_LOSSES = ("position_loss", "discrete_loss")


class Panel(NamedTuple):
    """`quantity` is a series, drawn as lines, or a measure, drawn as bars. `each_seed` replaces the band."""

    task: str
    quantity: str
    agents: Sequence[str]
    each_seed: bool = False


class Picture(NamedTuple):
    name: str
    caption: str
    png: bytes


def pictures(runs: Runs) -> Iterator[Picture]:
    overview = [
        Panel(task, name, runs.agents) for task in runs.tasks for name in ("return", "success_rate", "q_mean")
    ]
    yield Picture("overview", "Every task", _draw(runs, overview))
    for number, (caption, panels) in _figures([task for task in runs.tasks if task in CREATE_TASKS]).items():
        here = [panel._replace(task=runs.nearest(panel.task)) for panel in panels]
        here = [panel for panel in here if any(runs.of(panel.task, agent) for agent in panel.agents)] or here
        elsewhere = f" (the paper's is on {panels[0].task})" if here[0].task != panels[0].task else ""
        yield Picture(f"fig-{number}", f"Fig. {number}: {caption}{elsewhere}", _draw(runs, here))


def _figures(levels: Sequence[str]) -> dict[int, tuple[str, list[Panel]]]:
    def on(task: str, quantities: Sequence[str], agents: Sequence[str]) -> list[Panel]:
        return [Panel(task, quantity, agents) for quantity in quantities]

    outputs, adapting, pair = ("position_mean", "q_mean"), (OPTIMISE, ADAPTER), (DQN, SETLE)
    summary = ("Mean return", "Best return", "Discrete loss", "Mean Q")
    return {
        16: (
            "The baseline and selection alone",
            [Panel("Buckets", "return", (DQN, SELECT), each_seed=True)],
        ),
        17: ("Selection, and optimisation too", on("Basket", ["return"], (SELECT, OPTIMISE))),
        18: ("Losses with and without the adapter", on("Push", _LOSSES, adapting)),
        19: ("Each head's mean output with and without the adapter", on("Push", outputs, adapting)),
        20: ("Three ways to enrich", on("Push", ["return"], (SELECT, *adapting))),
        21: ("Losses with and without soft updates", on("Push", (*_LOSSES, "peak_loss"), (ADAPTER, SETLE))),
        22: ("Outputs with soft updates", on("Push", (*outputs, "q_variance"), [SETLE])),
        23: ("The full agent's losses", on("Push", (*_LOSSES, "peak_loss"), [SETLE])),
        24: (
            "Each run of the full agent",
            [Panel(task, "return", [SETLE], each_seed=True) for task in levels],
        ),
        25: ("The full agent and the baseline", [Panel(task, "return", pair) for task in levels]),
        26: ("Successes in training", [Panel(task, "Successes", _ALL) for task in levels]),
        27: ("Key metrics", [panel for task in levels for panel in on(task, summary, _ALL)]),
        28: ("Q-values", on("Empty-5x5", ["q_mean"], pair)),
        29: ("Reward a step", on("Empty-5x5", ["reward_per_step"], pair)),
        30: ("Reward so far", on("Empty-5x5", ["total_reward"], pair)),
        31: ("Successes and failures", on("SimpleCrossingS9N1", ("Successes", "Failures"), _ALL)),
        32: ("Q-values", on("SimpleCrossingS9N1", ["q_mean"], _ALL)),
    }


def _draw(runs: Runs, panels: Sequence[Panel]) -> bytes:
    columns = 4 if len(panels) % 4 == 0 and len(panels) % _COLUMNS else min(len(panels), _COLUMNS)
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(max(6, 3.7 * columns), 2.7 * rows + 0.4), layout="constrained")
    for index, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, index)
        axes.set_title(f"{panel.task}: {panel.quantity.replace('_', ' ')}", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        for agent in panel.agents:
            (_bar if panel.quantity in MEASURES else _lines)(axes, runs, panel, agent)
    drawn = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(drawn.values(), drawn, loc="outside lower center", ncols=3 * columns, frameon=False)
    with io.BytesIO() as png:
        figure.savefig(png, format="png", dpi=90)
        return png.getvalue()


def _bar(axes: Axes, runs: Runs, panel: Panel, agent: str) -> None:
    place = runs.agents.index(agent)
    if mean := runs.mean(panel.task, agent, panel.quantity):
        axes.bar(place, mean.mean, color=f"C{place}", label=agent)
        axes.vlines(place, *(mean.interval or (mean.mean, mean.mean)), color="0.2")
    else:
        axes.bar(place, 0)  # keeps its slot
        axes.annotate(
            f"{agent}: no data", (place, 0), rotation=90, ha="center", va="bottom", color="0.5", size=8
        )
    axes.set_xticks([])


def _lines(axes: Axes, runs: Runs, panel: Panel, agent: str) -> None:
    if not (seeds := runs.of(panel.task, agent)):
        return
    colour, steps = f"C{runs.agents.index(agent)}", series(seeds[0], "env_steps")
    curves = np.array([_smoothed(steps, series(run, panel.quantity)) for run in seeds])
    if panel.each_seed:
        axes.plot(steps, curves.T, color=colour, linewidth=1)[0].set_label(agent)
    else:
        mean, low, high = mean_band(curves)
        axes.plot(steps, mean, color=colour, label=agent)
        axes.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.set_xlabel("Environment steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _smoothed(steps: Floats, values: Floats) -> Floats:
    """A stretch without a value, as one in which no episode ended, takes it from its neighbours."""
    known = ~np.isnan(values)
    if not known.any():
        return values
    return np.array(trailing_mean(np.interp(steps, steps[known], values[known]).tolist(), SMOOTHING))
