"""The record of a run's training."""

from collections import deque
from typing import Any, NamedTuple

import msgspec

from setle_agents.environments.world import Goal
from setle_agents.running.curves import Curve
from setle_agents.running.loop import Played

_RECENT_EPISODES = 50


class Progress(NamedTuple):
    """After one training episode. The means are over the last 50."""

    env_steps: int
    episodes: int
    total_reward: float
    success: bool
    mean_return: float
    mean_success: float
    solved_at: int | None


class Training:
    """A run's finished episodes, and the step at which they first met the goal."""

    def __init__(self, goal: Goal | None) -> None:
        self.steps = 0
        self.solved_at: int | None = None
        self.curve: Curve = []
        self.layouts: set[str | None] = set()
        self._goal = goal
        self._recent: deque[Played] = deque(maxlen=goal.episodes if goal else _RECENT_EPISODES)

    def add(self, played: Played) -> Progress | None:
        self.steps += played.steps
        self.layouts.add(played.layout)
        if not played.finished:
            return None
        self.curve.append((self.steps, played.total_reward, played.success))
        self._recent.append(played)
        mean_return = sum(item.total_reward for item in self._recent) / len(self._recent)
        mean_success = sum(item.success for item in self._recent) / len(self._recent)
        if self._goal and self.solved_at is None and len(self._recent) == self._goal.episodes:
            reached = mean_success if self._goal.by_success else mean_return
            self.solved_at = self.steps if reached >= self._goal.threshold else None
        return Progress(
            self.steps,
            len(self.curve),
            played.total_reward,
            played.success,
            mean_return,
            mean_success,
            self.solved_at,
        )

    def saved(self) -> tuple[Any, ...]:
        return self.steps, self.solved_at, self.curve, list(self.layouts), list(self._recent)

    def restore(self, saved: Any) -> None:
        kinds = tuple[int, int | None, Curve, set[str | None], list[Played]]
        self.steps, self.solved_at, self.curve, self.layouts, recent = msgspec.convert(saved, kinds)
        self._recent.extend(recent)
