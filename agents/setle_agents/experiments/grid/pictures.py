"""Learning curves: a panel for each task, and in it a line with a band for each agent."""

import io
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Final, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from setle_agents.experiments.grid.cells import Cell
from setle_agents.experiments.grid.trial import TrialResult
from setle_agents.experiments.statistics import Floats, mean_band
from setle_agents.running.curves import trailing_mean
from setle_agents.running.run import RunResult

SMOOTHING = 10

_POINTS = 300
_COLUMNS = 3
_PANELS = 12
_LONGEST_LABEL = 44
_DASHES: Final = ("-", "--", "-.", ":")


class Band(NamedTuple):
    steps: Floats
    mean: Floats
    low: Floats
    high: Floats


def learning_band(runs: Sequence[RunResult], *, by_success: bool) -> Band | None:
    """From the step where every run has finished an episode. One that stopped early keeps its last value."""
    if not runs or not all(run.curve for run in runs):
        return None
    steps = np.linspace(max(run.curve[0][0] for run in runs), max(run.env_steps for run in runs), _POINTS)
    rows = []
    for run in runs:
        values = [float(success) if by_success else total for _, total, success in run.curve]
        latest = np.searchsorted([point[0] for point in run.curve], steps, side="right") - 1
        rows.append(np.array(trailing_mean(values, SMOOTHING))[latest])
    return Band(steps, *mean_band(np.array(rows)))


def draw_curves(cells: Sequence[Cell], results: Mapping[str, TrialResult]) -> Iterator[bytes]:
    """PNG files, each with as many tasks as stay readable."""
    by_task: dict[str, list[Cell]] = {}
    for cell in cells:
        by_task.setdefault(cell.task, []).append(cell)
    panels = list(by_task.values())
    for start in range(0, len(panels), _PANELS):
        yield _picture(panels[start : start + _PANELS], results)


def _picture(panels: list[list[Cell]], results: Mapping[str, TrialResult]) -> bytes:
    columns, rows = min(len(panels), _COLUMNS), math.ceil(len(panels) / _COLUMNS)
    agents = list(dict.fromkeys(cell.agent for cells in panels for cell in cells))
    labels = [_shortened(agent) for agent in agents]
    width = max(7.0, 4.0 * columns)
    legend_columns = max(1, int(width / (0.8 + 0.08 * max(map(len, labels)))))
    height = 3.2 * rows + 0.25 * math.ceil(len(labels) / legend_columns)
    with mpl.rc_context({"text.parse_math": False}), io.BytesIO() as png:
        figure = Figure(figsize=(width, height), layout="constrained")
        for index, cells in enumerate(panels, 1):
            _panel(figure.add_subplot(rows, columns, index), cells, agents, results)
        lines = [_line(index) for index in range(len(agents))]
        figure.legend(lines, labels, loc="outside lower center", ncols=legend_columns, frameon=False)
        figure.savefig(png, format="png", dpi=130)
        return png.getvalue()


def _line(agent: int) -> Line2D:
    return Line2D([], [], color=f"C{agent}", linestyle=_DASHES[agent // 10 % len(_DASHES)])


def _panel(axes: Axes, cells: list[Cell], agents: list[str], results: Mapping[str, TrialResult]) -> None:
    goal = cells[0].goal
    by_success = bool(goal and goal.by_success)
    for cell in cells:
        runs = [results[name].run for name in cell.trials if name in results]
        line = _line(agents.index(cell.agent))
        colour = line.get_color()
        if band := learning_band(runs, by_success=by_success):
            line.set_data(band.steps, band.mean)
            axes.add_line(line)
            axes.fill_between(band.steps, band.low, band.high, color=colour, alpha=0.18, linewidth=0)
        if goal and (solved := [run.solved_at for run in runs if run.solved_at]):
            axes.plot(solved, [goal.threshold] * len(solved), "|", color=colour, markersize=9, mew=1.5)
    if goal:
        axes.axhline(goal.threshold, color="0.6", linewidth=0.8, linestyle=":", zorder=0)
    axes.set_title(_shortened(cells[0].task), fontsize=10)
    axes.set(xlabel="Environment steps", ylabel="Success rate" if by_success else "Return")
    axes.update_datalim([(0, 0)])  # an axis that leaves out zero makes small differences look large
    axes.autoscale_view()
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)


def _shortened(label: str) -> str:
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[:half]}…{label[1 - half :]}"
