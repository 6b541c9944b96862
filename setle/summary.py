"""A recall as a vector of fixed size, for a policy network."""

import math

import numpy as np

from setle.answers import Basis, Recall
from setle.checks import Array

_OVERALL = 4
_PER_ACTION = 7
_MOST_ACTIONS = 256
_SPECIFICITY: dict[Basis, float] = {"window": 1.0, "state": 0.75, "context": 0.5, "nearest": 0.25}


class RecallSummary:
    """All zeros for an empty memory. In order:

    - over the matches: the mean score, the share of successes, the mean and the best return;
    - for each action id (the first 256): how specific its evidence is, log(1 + tried), the shares that
      changed the state and that failed, and the mean, best and route returns;
    - for continuous actions: the params of the match with the best return.

    Returns pass through asinh, so that any reward scale suits a network.
    """

    def __init__(self, action_ids: range, params_size: int) -> None:
        self._action_ids = action_ids[:_MOST_ACTIONS]
        self._params_size = params_size
        self.size = _OVERALL + _PER_ACTION * len(self._action_ids) + params_size

    def __call__(self, recall: Recall) -> Array:
        vector = np.zeros(self.size, np.float32)
        if matches := recall.matches:
            returns = [match.future_return for match in matches]
            vector[:_OVERALL] = (
                sum(match.score for match in matches) / len(matches),
                sum(match.success for match in matches) / len(matches),
                math.asinh(sum(returns) / len(matches)),
                math.asinh(max(returns)),
            )
        for item in recall.evidence:
            if item.action is not None and item.action in self._action_ids:
                start = _OVERALL + _PER_ACTION * self._action_ids.index(item.action)
                vector[start : start + _PER_ACTION] = (
                    _SPECIFICITY[item.basis],
                    math.log1p(item.tried),
                    item.changed / item.tried if item.tried else 0.0,
                    item.failed / item.judged if item.judged else 0.0,
                    math.asinh(item.mean_return),
                    math.asinh(item.best_return),
                    math.asinh(item.route_return or 0.0),
                )
        steps = [step for match in matches for step in match.next_steps[:1] if step.params is not None]
        if steps and self._params_size:
            vector[-self._params_size :] = max(steps, key=lambda step: step.future_return).params
        return vector
