"""Which action the evidence speaks for, and a reward for taking it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from setle.answers import Evidence
from setle.trail import Trail

_EXACT = ("window", "state")
_HABIT_STEPS = 100


def highest(values: Sequence[Any]) -> list[float]:
    """One-hot, shared between ties. All zeros where there is nothing to choose between."""
    top = max(values, default=None)
    ties = values.count(top)
    return [1 / ties if value == top and ties < len(values) else 0.0 for value in values]


def best_returns(evidence: Mapping[int, Evidence | None]) -> list[float]:
    """From exactly this state. An action never taken here counts as no better than nothing, or than the worst."""
    known = {
        action: item.best_return
        for action, item in evidence.items()
        if item and item.judged and item.basis in _EXACT
    }
    unknown = min([0.0, *known.values()])
    return [known.get(action, unknown) for action in evidence]


def advice(evidence: Mapping[int, Evidence | None], best: Sequence[float], trail: Trail) -> list[float]:
    """In order: not futile, least repeated here, best return, most often found new states, mean return.

    Repeats come before returns because look-alike states can make a circle of best actions. Routes are left
    out because they join such states, and so promise shortcuts that do not exist.
    """
    return highest(
        [
            (
                not _is_futile(action, item, trail),
                -trail.taken.get(action, 0),
                value,
                (trail.found.get(action, 0) + 1) / (trail.used.get(action, 0) + 1),
                item.mean_return if item and item.judged else -math.inf,
            )
            for (action, item), value in zip(evidence.items(), best, strict=True)
        ]
    )


def _is_futile(action: int, item: Evidence | None, trail: Trail) -> bool:
    if item and item.basis != "nearest":
        return item.failed > item.judged / 2 or (item.tried > 0 and not item.changed)
    return action in trail.used and not trail.changed[action]


class Guide:
    """Scores one environment's actions against the advice that came with the observation before.

    A score is relative to how often advice was followed lately. So scores average zero under any steady
    policy, and give no reason to end an episode early or to draw it out.
    """

    def __init__(self) -> None:
        self.advised: Sequence[int] = ()
        self._steps = 0
        self._habit = 0.0

    def score(self, action: int | None) -> float:
        if not self.advised:
            return 0.0
        followed = action in self.advised
        self._steps += 1
        self._habit += (followed - self._habit) / min(self._steps, _HABIT_STEPS)
        return followed - self._habit
