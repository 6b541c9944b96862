"""Success over time, a vector as bars, and the map of embeddings."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from setle.checks import Array

COLOURS = 8

MAP_WIDTH, MAP_HEIGHT = 860, 560
_MAP_MARGIN = 28
_TREND_POINTS = 120
_MOST_BARS = 160


def points(xs: Iterable[float], ys: Iterable[float]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))


def bars(xs: Iterable[float], width: float, base: float, heights: Iterable[float]) -> str:
    """One path of bars that rise from `base`."""
    tall = ((x, height) for x, height in zip(xs, heights, strict=True) if height)
    return "".join(f"M{x:.1f} {base:.1f}v{-height:.1f}h{width:.2f}V{base:.1f}z" for x, height in tall)


def scaled(values: Any, height: float) -> tuple[float, Any]:
    """How far below the top zero lies, and the height of each value, so that all fit in `height`."""
    values = np.asarray(values, np.float64)
    high, low = values.max(initial=0), values.min(initial=0)
    if high == low:
        return height, values
    return height * high / (high - low), values * height / (high - low)


class Trend(NamedTuple):
    """A moving mean over `span` episodes, in a box of 300 by 100. `latest` is where it ends."""

    line: str
    span: int
    latest: float


def trend(outcomes: Sequence[bool]) -> Trend | None:
    if not (count := len(outcomes)):
        return None
    span = min(count, max(10, count // 20))
    totals = np.concatenate([[0], np.cumsum(outcomes)])
    ends = np.linspace(1, count, max(2, min(count, _TREND_POINTS))).round().astype(int)
    starts = np.maximum(ends - span, 0)
    shares = (totals[ends] - totals[starts]) / (ends - starts)
    return Trend(points(np.linspace(0, 300, len(ends)), 100 * (1 - shares)), span, float(shares[-1]))


class Strip(NamedTuple):
    """Bars in a box of 300 by 40, for the first `shown` numbers of the vector."""

    path: str
    base: float
    shown: int
    vector: Array


def strip(vector: Array) -> Strip:
    base, heights = scaled(vector[:_MOST_BARS], 40)
    pitch = 300 / len(heights)
    return Strip(
        bars(np.arange(len(heights)) * pitch, pitch * 0.8, base, heights), base, len(heights), vector
    )


class Projection(NamedTuple):
    """Places on the map, and the share of the variance along each axis."""

    places: list[list[float]]
    shares: list[float]


def project(embeddings: Array) -> Projection:
    """The first two principal components, at one scale, so that distances compare in any direction."""
    centred = embeddings.astype(np.float64) - embeddings.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    axes = axes[:, :-3:-1]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])  # so that a reload does not mirror it
    flat = centred @ axes
    size = np.array([MAP_WIDTH, MAP_HEIGHT])
    scale = ((size - 2 * _MAP_MARGIN) / np.maximum(np.ptp(flat, axis=0), 1e-4)).min()
    places = (flat - (flat.min(axis=0) + flat.max(axis=0)) / 2) * scale + size / 2
    return Projection(
        places.round(1).tolist(), (variances[:-3:-1].clip(0) / max(variances.sum(), 1e-12)).tolist()
    )
