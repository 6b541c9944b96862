"""What each action led to, counted without a cap under the exact window, the exact state and the context."""

import math
from collections.abc import Callable, Hashable, Iterable

import msgspec

from setle.answers import Basis, Evidence
from setle_memory.core.task_weights import TaskWeights
from setle_memory.core.trace import Experience


class Tally(msgspec.Struct, gc=False):
    """One action under one key in one task.

    `returns` counts each distinct return, so that the best is still known after a delete. Most keys occur
    once, and go without it.
    """

    task: str
    action: int | None
    tried: int
    changed: int
    failed: int
    total: float
    best: float
    returns: dict[float, int] | None = None

    @classmethod
    def of(cls, task: str, seen: Experience) -> "Tally":
        failed = seen.ending == "failure"
        return cls(task, seen.action, 1, seen.changed, failed, seen.future_return, seen.future_return)

    def count(self, seen: Experience, sign: int) -> None:
        future_return = seen.future_return
        if self.returns is None:
            self.returns = {self.best: 1}
        self.tried += sign
        self.changed += sign * seen.changed
        self.failed += sign * (seen.ending == "failure")
        self.total += sign * future_return
        self.returns[future_return] = left = self.returns.get(future_return, 0) + sign
        if left:
            if future_return > self.best:
                self.best = future_return
            return
        del self.returns[future_return]
        if future_return == self.best:
            self.best = max(self.returns, default=-math.inf)
        if abs(future_return) > 1e6 * abs(self.total):  # subtracting it left only rounding error
            self.total = sum(value * times for value, times in self.returns.items())


Keyed = Iterable[tuple[Hashable, Experience]]


class EvidenceTable:
    def __init__(self) -> None:
        self._tallies: dict[Hashable, tuple[Tally, ...]] = {}

    def add(self, task: str, steps: Keyed) -> None:
        for key, seen in steps:
            tallies = self._tallies.get(key, ())
            for tally in tallies:
                if tally.action == seen.action and tally.task == task:
                    tally.count(seen, 1)
                    break
            else:
                self._tallies[key] = (*tallies, Tally.of(task, seen))

    def remove(self, task: str, steps: Keyed) -> None:
        for key, seen in steps:
            for tally in self._tallies[key]:
                if tally.action == seen.action and tally.task == task:
                    tally.count(seen, -1)
            self._tallies[key] = tuple(tally for tally in self._tallies[key] if tally.tried)
            if not self._tallies[key]:
                del self._tallies[key]

    def under(self, key: Hashable) -> tuple[Tally, ...]:
        return self._tallies.get(key, ())

    def has_any(self, keys: Iterable[Hashable]) -> bool:
        return not self._tallies.keys().isdisjoint(keys)


class _Sums(msgspec.Struct, gc=False):
    """One action's weighted sums. Each half keeps to the first key that has anything to say about it."""

    basis: Basis
    dynamics_basis: Basis | None = None
    reward_basis: Basis | None = None
    tried: float = 0.0
    changed: float = 0.0
    judged: float = 0.0
    failed: float = 0.0
    total: float = 0.0
    best: float = -math.inf


def weigh(
    levels: Iterable[tuple[Basis, Iterable[Tally]]],
    weights: TaskWeights,
    route: Callable[[int | None], float | None],
) -> list[Evidence]:
    """The evidence for each action, backing off through `levels` from the most specific."""
    by_action: dict[int | None, _Sums] = {}
    for basis, tallies in levels:
        for tally in tallies:
            dynamics, reward = weights.on(tally.task)
            if not (dynamics or reward):
                continue
            if (sums := by_action.get(tally.action)) is None:
                sums = by_action[tally.action] = _Sums(basis)
            if dynamics and sums.dynamics_basis in (None, basis):
                sums.dynamics_basis = basis
                sums.tried += dynamics * tally.tried
                sums.changed += dynamics * tally.changed
            if reward and sums.reward_basis in (None, basis):
                sums.reward_basis = basis
                sums.judged += reward * tally.tried
                sums.failed += reward * tally.failed
                sums.total += reward * tally.total
                sums.best = max(sums.best, tally.best)
    return [
        Evidence(
            action,
            sums.basis,
            sums.tried,
            sums.changed,
            sums.judged,
            sums.failed,
            sums.total / sums.judged if sums.judged else 0.0,
            sums.best if sums.judged else 0.0,
            route(action),
        )
        for action, sums in sorted(
            by_action.items(), key=lambda item: -math.inf if item[0] is None else item[0]
        )
    ]
