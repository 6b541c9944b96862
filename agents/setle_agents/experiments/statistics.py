"""Summaries over seeds, with 95% percentile-bootstrap intervals. The same values give the same intervals."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_RESAMPLES = 2000
_TAILS = (0.025, 0.975)


class Mean(msgspec.Struct, frozen=True):
    """One value has no interval."""

    mean: float
    interval: tuple[float, float] | None
    runs: int


class Bound(msgspec.Struct, frozen=True):
    """Where `censored`, the true figure is above `value`."""

    value: float
    censored: bool

    def __str__(self) -> str:
        return f"{'> ' if self.censored else ''}{self.value:,.0f}"

    def relative_to(self, other: "Bound") -> str | None:
        """None where nothing is known. A bound on the ratio is rounded outwards, so that it stays true."""
        if not other.value or (self.censored and other.censored):
            return None
        hundredths = 100 * self.value / other.value
        if self.censored:
            return f"> {math.floor(hundredths) / 100:.2f}"
        return f"< {math.ceil(hundredths) / 100:.2f}" if other.censored else f"{hundredths / 100:.2f}"


class CensoredMedian(msgspec.Struct, frozen=True):
    median: Bound
    range: tuple[Bound, Bound]
    interval: tuple[Bound, Bound] | None


def mean_of(values: Sequence[float | None]) -> Mean | None:
    """Over the runs that measured it."""
    known = np.array([value for value in values if value is not None], dtype=float)
    if not known.size:
        return None
    mean, low, high = (float(line[0]) for line in mean_band(known[:, None]))
    return Mean(mean, (low, high) if known.size > 1 else None, known.size)


def mean_band(curves: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean of rows, and its interval at each column. Whole rows are resampled."""
    count = len(curves)
    weights = np.array([np.bincount(picks, minlength=count) for picks in _resamples(count)])
    low, high = _tails(weights @ curves / count)
    return curves.mean(axis=0), low, high


def censored_median(times: Sequence[int | None], limits: Sequence[int]) -> CensoredMedian:
    """For times to an event, where None means that the run reached its limit first.

    Each figure is worked out twice, with those runs at their limits and at infinity. Where the two differ,
    the first is a lower bound.
    """
    least = np.array([limit if time is None else time for time, limit in zip(times, limits, strict=True)])
    most = np.array([np.inf if time is None else time for time in times])
    picks = _resamples(len(times))

    def bound(figure: Callable[[NDArray[Any]], Any]) -> Bound:
        return Bound(float(figure(least)), bool(figure(most) != figure(least)))

    def tail(side: int) -> Bound:
        return bound(lambda values: _tails(np.median(values[picks], axis=1))[side])

    interval = (tail(0), tail(1)) if len(times) > 1 else None
    return CensoredMedian(bound(np.median), (bound(np.min), bound(np.max)), interval)


def _resamples(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))


def _tails(estimates: NDArray[Any]) -> Floats:
    # No interpolation, which has no meaning next to an infinite estimate.
    tails: Floats = np.quantile(estimates, _TAILS, axis=0, method="inverted_cdf")
    return tails
