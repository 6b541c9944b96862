"""How long each stage of this process's work takes, for `/metrics`."""

from bisect import bisect_left
from time import perf_counter

BOUNDS = (1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class Timings:
    """A histogram of seconds. prometheus-client's takes two locks for each, too much for a step's path."""

    __slots__ = ("counts", "seconds")

    def __init__(self) -> None:
        self.counts = [0] * (len(BOUNDS) + 1)
        self.seconds = 0.0

    def since(self, start: float) -> float:
        """Count the time from `start`, a `perf_counter()`. Gives the present one, to start the next stage."""
        now = perf_counter()
        bucket = bisect_left(BOUNDS, now - start)
        self.counts[bucket] += 1
        self.seconds += now - start
        return now


STAGES: dict[str, Timings] = {}


def stage(name: str) -> Timings:
    return STAGES.setdefault(name, Timings())
