"""From an estimate of the goal and the mapping to a key (eq. 4-7)."""

import math
from typing import NamedTuple

import numpy as np

from setle_agents.structure.worlds.grid import CELLS, DIRECTIONS, KEYS, NO_LABEL, SUCCESSORS
from setle_encoder.compiling import Floats, Ints, kernel

# Which labelled cells a plan ends on.
NO_CELLS, LIKELY_TARGETS, ALL_TARGETS = range(3)

_INVERSE_TEMPERATURE = 5.0
_SAME_VALUE, _SAME_CHANCE = 1e-3, 1e-9  # as shares of the best


class Policy(NamedTuple):
    """With no softmax, it presses the key that is most likely to go in a best direction."""

    discount: float
    tolerance: float
    softmaxes: int
    absorbing: int


def greedy(discount: float, absorbing: int) -> Policy:
    """Its tolerance is tight enough to show which directions tie."""
    return Policy(discount, 1e-7, 0, absorbing)


class Plan(NamedTuple):
    """Kept between steps, since the rewards often stay the same."""

    rewards: Floats
    absorbs: Ints
    values: Floats
    directions: Floats
    keys: Floats

    @classmethod
    def empty(cls) -> "Plan":
        return cls(
            np.zeros(CELLS), np.zeros(CELLS, np.int64), np.zeros(CELLS), np.zeros(DIRECTIONS), np.zeros(KEYS)
        )


@kernel
def choose_key(
    policy: Policy, plan: Plan, mapping: Floats, goal: Floats, labels: Ints, cell: int, draws: Floats
) -> int:
    """`mapping` is [key, outcome] and `goal` [label, reward]. It uses two uniform `draws`."""
    if _set_rewards(policy, plan, goal, labels):
        _iterate_values(policy, plan)
    directions, keys = plan.directions, plan.keys
    for direction in range(DIRECTIONS):
        target = cell if plan.absorbs[cell] else SUCCESSORS[cell, direction]
        directions[direction] = plan.rewards[target] + policy.discount * plan.values[target]
    if policy.softmaxes:
        for _ in range(policy.softmaxes):
            softmax(directions, _INVERSE_TEMPERATURE, directions)
        wanted = draw(directions, draws[0])
        for key in range(KEYS):
            keys[key] = mapping[key, wanted]
    else:
        _mark_best(directions, _SAME_VALUE)
        for key in range(KEYS):
            keys[key] = 0.0
            for direction in range(DIRECTIONS):
                keys[key] += directions[direction] * mapping[key, direction]
        _mark_best(keys, _SAME_CHANCE)
    return draw(keys, draws[1])


@kernel
def _set_rewards(policy: Policy, plan: Plan, goal: Floats, labels: Ints) -> bool:
    """Whether they changed. A greedy policy scales them up to 1, so that its tolerances are relative."""
    scale = 1.0 if policy.softmaxes else max(_largest(goal[:, 1]), 1e-300)
    changed = False
    for cell in range(CELLS):
        labelled = labels[cell] != NO_LABEL
        reward = goal[labels[cell], 1] / scale if labelled else 0.0
        absorbs = labelled if policy.absorbing == ALL_TARGETS else policy.absorbing != NO_CELLS and reward > 0
        changed |= reward != plan.rewards[cell] or absorbs != plan.absorbs[cell]
        plan.rewards[cell], plan.absorbs[cell] = reward, absorbs
    return changed


@kernel
def _iterate_values(policy: Policy, plan: Plan) -> None:
    rewards, values = plan.rewards, plan.values
    for cell in range(CELLS):
        values[cell] = rewards[cell] / (1 - policy.discount) if plan.absorbs[cell] else 0.0
    change = policy.tolerance
    while change >= policy.tolerance:
        change = 0.0
        for cell in range(CELLS):
            if not plan.absorbs[cell]:
                value = 0.0
                for direction in range(DIRECTIONS):
                    target = SUCCESSORS[cell, direction]
                    value = max(value, rewards[target] + policy.discount * values[target])
                change = max(change, abs(value - values[cell]))
                values[cell] = value


@kernel
def _largest(values: Floats) -> float:
    largest: float = values[0]
    for index in range(len(values)):
        largest = max(largest, values[index])
    return largest


@kernel
def _mark_best(values: Floats, slack: float) -> None:
    least = _largest(values) * (1 - slack)
    for index in range(len(values)):
        values[index] = values[index] >= least


@kernel
def softmax(values: Floats, sharpness: float, out: Floats) -> None:
    largest, total = _largest(values), 0.0
    for index in range(len(values)):
        out[index] = math.exp(sharpness * (values[index] - largest))
        total += out[index]
    for index in range(len(values)):
        out[index] /= total


@kernel
def draw(weights: Floats, uniform: float) -> int:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    left = uniform * total
    for index in range(len(weights) - 1):
        left -= weights[index]
        if left < 0:
            return index
    return len(weights) - 1
