"""A grid's report in Markdown."""

from collections.abc import Mapping, Sequence

from setle_agents.experiments.grid.pictures import SMOOTHING
from setle_agents.experiments.grid.summary import FINAL_EPISODES, CellSummary
from setle_agents.experiments.statistics import Mean
from setle_agents.experiments.text import escaped, table

_NOTHING = "-"

# A column's heading, with its field of `CellSummary` and its format.
_Columns = Mapping[str, tuple[str, str]]
_TRAINING: _Columns = {
    "Final return": ("final_return", ",.2f"),
    "Steps a second": ("steps_per_second", ",.0f"),
    "Pretraining steps": ("pretrain_steps", ",.0f"),
}
_EVALUATION: _Columns = {
    "Success": ("eval_success", ".1%"),
    "Within 9 steps": ("success_in_9_steps", ".1%"),
    "Return": ("eval_return", ",.2f"),
    "Unseen layouts": ("unseen_layouts", ".1%"),
    "Success on them": ("unseen_success", ".1%"),
}


def markdown(title: str, seeds: Sequence[int], cells: Sequence[CellSummary], pictures: Sequence[str]) -> str:
    parts = [
        f"# {escaped(title)}",
        f"Seeds: {', '.join(map(str, seeds))}. Intervals and bands are 95% bootstrap intervals over seeds.",
        "## Steps to solve",
        "A run that was not solved within its budget counts as `> budget`, and `>` marks each figure that is "
        "therefore a lower bound. Only steps on the task itself count.",
        _solving(cells),
        "## Training",
        f"Means, with intervals where seeds differ. The final return is over the last {FINAL_EPISODES} episodes.",
        _means(cells, _TRAINING),
        *_evaluation(cells),
        "## Learning curves",
        f"The mean over seeds of the last {SMOOTHING} episodes. A run that stopped early keeps its last value. "
        "The dotted line is the threshold for solved, and a tick on it marks where a seed was solved.",
        *(f"![Learning curves]({name})" for name in pictures),
    ]
    return "\n\n".join(parts) + "\n"


def _solving(cells: Sequence[CellSummary]) -> str:
    header = ["Task", "Agent", "Budget", "Solved", "Median", "Range", "Interval"]
    rows = [[cell.task, cell.agent, f"{cell.budget:,}", *_steps(cell)] for cell in cells]
    first = {cell.task: cell for cell in cells if cell.agent == cells[0].agent}
    if len(first) < len(cells):
        header.append(f"Median relative to {cells[0].agent}")
        for row, cell in zip(rows, cells, strict=True):
            row.append(_ratio(cell, first[cell.task]) if cell.task in first else _NOTHING)
    return table(header, rows)


def _steps(cell: CellSummary) -> list[str]:
    solved = f"{cell.solved} of {len(cell.runs)}" if cell.goal else "no threshold"
    if cell.failed:
        solved += f"; {cell.failed} failed"
    if (steps := cell.steps_to_solve) is None:
        return [solved, _NOTHING, _NOTHING, _NOTHING]
    spans = [
        " to ".join(dict.fromkeys(map(str, span or [_NOTHING]))) for span in (steps.range, steps.interval)
    ]
    return [solved, str(steps.median), *spans]


def _ratio(cell: CellSummary, reference: CellSummary) -> str:
    if not cell.steps_to_solve or not reference.steps_to_solve:
        return _NOTHING
    return cell.steps_to_solve.median.relative_to(reference.steps_to_solve.median) or _NOTHING


def _evaluation(cells: Sequence[CellSummary]) -> list[str]:
    if not any(cell.eval_return for cell in cells):
        return []
    return [
        "## Evaluation",
        "After training, on unseen seeds, with the memory frozen. A layout is unseen if training on the task never "
        "had it.",
        _means(cells, _EVALUATION),
    ]


def _means(cells: Sequence[CellSummary], wanted: _Columns) -> str:
    columns = {
        heading: [_mean(cell, getattr(cell, field), style) for cell in cells]
        for heading, (field, style) in wanted.items()
    }
    measured = {name: column for name, column in columns.items() if set(column) != {_NOTHING}}
    labels = [cell.task for cell in cells], [cell.agent for cell in cells]
    return table(["Task", "Agent", *measured], zip(*labels, *measured.values(), strict=True))


def _mean(cell: CellSummary, mean: Mean | None, style: str) -> str:
    if mean is None:
        return _NOTHING
    text = format(mean.mean, style)
    ends = [format(end, style) for end in mean.interval or ()]
    if len(set(ends)) > 1:
        text += f" ({' to '.join(ends)})"
    seeds = len(cell.runs) + cell.failed
    return text if mean.runs == seeds else f"{text}, from {mean.runs} of {seeds} seeds"
