"""The exact likelihoods, and the paper's plug-in ones, which rescore all data under the latest estimate."""

import functools
import math

from setle_agents.structure.inference.likelihood import IMPOSSIBLE, Counts, Likelihood
from setle_agents.structure.worlds.grid import DIRECTIONS, KEYS, OUTCOMES, STAY
from setle_encoder.compiling import Floats, kernel

_ROOM_PSEUDO_COUNT = 0.01
_CASTLE_PSEUDO_COUNT = 0.001
_RULED_OUT = 1e-7
# In castles, a hypothesis is deleted once it has given an observation no more than this.
_LEAST_FOR_MAPPING, _LEAST_FOR_GOAL = 1e-4, 1e-5


@functools.cache
def one_to_one_mapping() -> Likelihood:
    """Marginal over the 1,680 ways to give each direction a key of its own."""
    return Likelihood(_predict_outcomes, cache=True)


@functools.cache
def single_goal() -> Likelihood:
    """Marginal over one goal, uniform over the labels."""
    return Likelihood(_predict_rewards, cache=True)


def _predict_outcomes(counts: Counts, out: Floats) -> None:
    pressed, taken = 0, 0  # sets of keys and outcomes, as bits
    for key in range(KEYS):
        for outcome in range(OUTCOMES):
            seen = counts[key, outcome] > 0
            out[key, outcome] = seen
            pressed |= seen << key
            taken |= seen << outcome
    unknown, free = 0, 0
    for key in range(KEYS):
        unknown += not pressed >> key & 1
        free += key < DIRECTIONS and not taken >> key & 1
    for key in range(KEYS):
        if not pressed >> key & 1:
            out[key, STAY] = max(0, unknown - free) / unknown
            for direction in range(DIRECTIONS):
                out[key, direction] = (not taken >> direction & 1) / unknown


def _predict_rewards(counts: Counts, out: Floats) -> None:
    _share_among_candidates(counts, out, 0.0)


@kernel
def _share_among_candidates(counts: Counts, out: Floats, ruled_out: float) -> None:
    found, untried = 0, 0
    for label in range(len(counts)):
        found += counts[label, 1] > 0
        untried += counts[label, 0] == 0
    candidates = max(1, found or untried)
    share = (1 - ruled_out * (len(counts) - candidates)) / candidates
    for label in range(len(counts)):
        out[label, 1] = share if (counts[label, 1] > 0 if found else counts[label, 0] == 0) else ruled_out
        out[label, 0] = 1 - out[label, 1]


@functools.cache
def plug_in_mapping(*, castle: bool) -> Likelihood:
    """Its estimate is of the key for each outcome, which is how the paper's agents choose keys."""
    pseudo, least = (_CASTLE_PSEUDO_COUNT, _LEAST_FOR_MAPPING) if castle else (_ROOM_PSEUDO_COUNT, 0.0)

    def estimate(counts: Counts, out: Floats) -> None:
        for outcome in range(OUTCOMES):
            total = KEYS * pseudo
            for key in range(KEYS):
                total += counts[key, outcome]
            for key in range(KEYS):
                out[key, outcome] = (counts[key, outcome] + pseudo) / total

    def gain(counts: Counts, key: int, outcome: int) -> float:
        presses = 0
        for other in range(OUTCOMES):
            presses += counts[key, other]
        spare = DIRECTIONS * pseudo  # as published, although there are five outcomes
        if (counts[key, outcome] + pseudo) / (presses + spare) <= least:
            return IMPOSSIBLE
        return _growth(counts[key, outcome], pseudo) - _growth(presses, spare)

    return Likelihood(estimate, gain, cache=True)


@kernel
def _growth(count: int, pseudo: float) -> float:
    """How n ln(n + pseudo) changes when n grows by one."""
    return (count + 1) * math.log(count + 1 + pseudo) - (count * math.log(count + pseudo) if count else 0.0)


@functools.cache
def optimistic_rewards() -> Likelihood:
    """Each cell pays at its observed rate, and one that was never entered is sure to pay."""
    return Likelihood(_reward_rates, _reward_gain, cache=True)


def _reward_rates(counts: Counts, out: Floats) -> None:
    for cell in range(len(counts)):
        visits = counts[cell, 0] + counts[cell, 1]
        out[cell, 1] = (counts[cell, 1] + _ROOM_PSEUDO_COUNT) / (visits + _ROOM_PSEUDO_COUNT)
        out[cell, 0] = 1 - out[cell, 1]


def _reward_gain(counts: Counts, cell: int, reward: int) -> float:
    visits = counts[cell, 0] + counts[cell, 1]
    return _growth(counts[cell, reward], reward * _ROOM_PSEUDO_COUNT) - _growth(visits, _ROOM_PSEUDO_COUNT)


@functools.cache
def eliminated_targets() -> Likelihood:
    """For castles that forgive: a wrong target is all but ruled out, and a right one all but certain."""
    return Likelihood(_remaining_targets, _elimination_gain, cache=True)


def _remaining_targets(counts: Counts, out: Floats) -> None:
    _share_among_candidates(counts, out, _RULED_OUT)


def _elimination_gain(counts: Counts, label: int, reward: int) -> float:
    """Rescored under the new estimate, whatever is not refuted fits perfectly."""
    refuted = counts[label, 1 - reward] > 0
    for other in range(len(counts)):
        refuted |= reward == 1 and other != label and counts[other, 1] > 0
    last_left = reward == 0
    for other in range(len(counts)):
        last_left &= other == label or counts[other, 0] > 0
    return IMPOSSIBLE if refuted or last_left else 0.0


@functools.cache
def voted_targets() -> Likelihood:
    """For diabolical castles: a failure votes for the three other targets, even those known to be wrong."""
    return Likelihood(_vote_shares, _vote_gain, cache=True)


@kernel
def _vote_share(counts: Counts, label: int) -> float:
    votes, total = _CASTLE_PSEUDO_COUNT + counts[label, 1], 0.0
    for other in range(len(counts)):
        votes += counts[other, 0] / (len(counts) - 1) if other != label else 0.0
        total += counts[other, 0] + counts[other, 1] + _CASTLE_PSEUDO_COUNT
    return float(votes / total)


@kernel
def _vote_score(counts: Counts) -> float:
    score = 0.0
    for label in range(len(counts)):
        share = _vote_share(counts, label)
        score += counts[label, 1] * math.log(share) + counts[label, 0] * math.log(1 - share)
    return score


def _vote_shares(counts: Counts, out: Floats) -> None:
    for label in range(len(counts)):
        out[label, 1] = _vote_share(counts, label)
        out[label, 0] = 1 - out[label, 1]


def _vote_gain(counts: Counts, label: int, reward: int) -> float:
    share = _vote_share(counts, label)
    if (share if reward else 1 - share) <= _LEAST_FOR_GOAL:
        return IMPOSSIBLE
    counts[label, reward] += 1
    after = _vote_score(counts)
    counts[label, reward] -= 1
    return after - _vote_score(counts)
