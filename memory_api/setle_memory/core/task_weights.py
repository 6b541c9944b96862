"""How much each task counts in one recall."""

from typing import NamedTuple

from setle.queries import RecallQuery


class TaskWeights(NamedTuple):
    """For what actions do, and for where reward lies. None counts every task fully."""

    dynamics: dict[str, float] | None
    reward: dict[str, float] | None

    @classmethod
    def of(cls, query: RecallQuery) -> "TaskWeights":
        default = None if query.task is None else {query.task: 1.0}
        return cls(
            default if query.dynamics_weights is None else query.dynamics_weights,
            default if query.reward_weights is None else query.reward_weights,
        )

    def on(self, task: str) -> tuple[float, float]:
        dynamics, reward = self
        return (
            1.0 if dynamics is None else dynamics.get(task, 0.0),
            1.0 if reward is None else reward.get(task, 0.0),
        )
