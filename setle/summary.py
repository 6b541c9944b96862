"""A recall as a vector of fixed size, for a policy network."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from setle.advice import advice, best_returns, highest
from setle.answers import Basis, Evidence, Match, Recall
from setle.checks import Array
from setle.queries import RecallOptions
from setle.trail import Trail

_OVERALL = 4
_PER_ACTION = 7
_MARKS = 4
_MOST_ACTIONS = 256
_SPECIFICITY: dict[Basis, float] = {"window": 1.0, "state": 0.75, "context": 0.5, "nearest": 0.25}
_MATCHES_FOR_PARAMS = 16
_TEMPERATURE = 0.3


class Summary(NamedTuple):
    vector: Array
    advised: list[int]


class RecallSummary:
    """All zeros for an empty memory. In order:

    - over the matches: the mean score, the share of successes, the mean and the best return;
    - for each action id (the first 256): how specific its evidence is, log(1 + tried), the shares that
      changed the state and that failed, and the mean, best and route returns;
    - for continuous actions: the params of the match with the best return;
    - four rows of marks over the action ids: the advice, the best return from this state, the best route,
      and those that this episode has already taken here;
    - for continuous actions: the advantage-weighted mean and spread of the matches' params.

    Returns pass through asinh, so that any reward scale suits a network. `options` are those that a recall
    needs for this.
    """

    def __init__(self, action_ids: range, params_size: int) -> None:
        self._action_ids = action_ids[:_MOST_ACTIONS]
        self._params_size = params_size
        self.size = _OVERALL + (_PER_ACTION + _MARKS) * len(self._action_ids) + 3 * params_size
        self.options: RecallOptions = {"max_nodes": 0}
        if params_size:
            self.options |= {"next_steps": 1, "k": _MATCHES_FOR_PARAMS}

    def __call__(self, recall: Recall, trail: Trail) -> Summary:
        if not recall.matches and not recall.evidence:
            return Summary(np.zeros(self.size, np.float32), [])
        by_action = {item.action: item for item in recall.evidence}
        evidence = {action: by_action.get(action) for action in self._action_ids}
        best = best_returns(evidence)
        advised = advice(evidence, best, trail)
        best_params, weighted_params = self._params(recall.matches)
        values = [
            *_overall(recall.matches),
            *itertools.chain(*map(_record, evidence.values())),
            *best_params,
            *advised,
            *highest(best),
            *highest([*map(_route, evidence.values())]),
            *[action in trail.taken for action in evidence],
            *weighted_params,
        ]
        return Summary(np.array(values, np.float32), list(itertools.compress(evidence, advised)))

    def _params(self, matches: Sequence[Match]) -> tuple[list[float], list[float]]:
        """Weights are exponential in the standardised advantage, as in advantage-weighted regression."""
        rows = [
            (match.step, step.future_return, *step.params.tolist())
            for match in matches
            for step in match.next_steps[:1]
            if step.params is not None and len(step.params) == self._params_size  # a step reader may differ
        ]
        if not rows:
            return [0.0] * self._params_size, [0.0] * 2 * self._params_size
        table = np.array(rows)
        params, (times, gains) = table[:, 2:], (table[:, :2] - table[:, :2].mean(axis=0)).T
        # Under a time limit, a return says more about how much of the episode was left than about the action.
        advantages = gains - times * (times @ gains) / (times @ times or 1.0)
        weights = np.exp((advantages - advantages.max()) / (_TEMPERATURE * advantages.std() or 1.0))
        weights /= weights.sum()
        mean = weights @ params
        spread = np.sqrt(weights @ (params - mean) ** 2)
        return params[table[:, 1].argmax()].tolist(), [*mean, *spread]


def _route(item: Evidence | None) -> float:
    return -math.inf if item is None or item.route_return is None else item.route_return


def _overall(matches: Sequence[Match]) -> list[float]:
    if not matches:
        return [0.0] * _OVERALL
    returns = [match.future_return for match in matches]
    return [
        sum(match.score for match in matches) / len(matches),
        sum(match.success for match in matches) / len(matches),
        math.asinh(sum(returns) / len(matches)),
        math.asinh(max(returns)),
    ]


def _record(item: Evidence | None) -> tuple[float, ...]:
    if item is None:
        return (0.0,) * _PER_ACTION
    return (
        _SPECIFICITY[item.basis],
        math.log1p(item.tried),
        item.changed / item.tried if item.tried else 0.0,
        item.failed / item.judged if item.judged else 0.0,
        math.asinh(item.mean_return),
        math.asinh(item.best_return),
        math.asinh(item.route_return or 0.0),
    )
