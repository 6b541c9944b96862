"""Learning curves as CSV files and pictures."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

Curve = list[tuple[int, float, bool]]
"""Environment steps so far, return and success, for each finished episode."""


def write_curve(path: Path, curve: Curve) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [("env_steps", "return", "success"), *((s, r, int(w)) for s, r, w in curve)]
        )


def read_curve(path: Path) -> Curve:
    with path.open(newline="") as file:
        return [
            (int(row["env_steps"]), float(row["return"]), row["success"] == "1")
            for row in csv.DictReader(file)
        ]


def write_metrics(path: Path, rows: Sequence[Mapping[str, float]]) -> None:
    """A cell is empty where a stretch had nothing to measure."""
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)


def mean_or_none(values: Sequence[float]) -> float | None:
    return sum(values) / len(values) if values else None


def trailing_mean(values: list[float], width: int) -> list[float]:
    """The mean of each value and those before it, `width` at most."""
    sums = np.cumsum([0.0, *values])
    ends = np.arange(1, len(sums))
    starts = np.maximum(0, ends - width)
    means: list[float] = ((sums[ends] - sums[starts]) / (ends - starts)).tolist()
    return means


def plot_curves(path: Path, title: str, curves: Mapping[str, Curve], width: int = 10) -> None:
    from matplotlib.figure import Figure  # slow to import, and most runs draw nothing

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.add_subplot(
        title=title, xlabel="Environment steps", ylabel=f"Return (mean of {width} episodes)"
    )
    for label, curve in curves.items():
        steps, returns = [point[0] for point in curve], [point[1] for point in curve]
        (line,) = axes.plot(steps, trailing_mean(returns, width), label=label)
        axes.scatter(steps, returns, s=8, alpha=0.3, color=line.get_color())
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)
