"""What section 5.3 of the paper claims, and whether the runs bear it out."""

from typing import Literal, NamedTuple

import msgspec

from setle_agents.experiments.regimes.measures import Runs, welch_difference
from setle_agents.experiments.statistics import Mean

Verdict = Literal["reproduced", "not reproduced", "inconclusive"]

LEAST_SEEDS = 3
RULE = (
    "A claim says that one figure is above another. It is reproduced if Welch's 95% interval for their difference "
    "lies above zero, and not reproduced if below. It is inconclusive if the interval holds zero, with fewer than "
    f"{LEAST_SEEDS} seeds, on another task than the paper's, and for Fig. 26 without the cap of 9 steps. "
    "There is no correction for the number of claims."
)


class Claim(NamedTuple):
    """`higher` and `lower` are agents or fixed values."""

    figures: str
    text: str
    task: str
    measure: str
    higher: str | float
    lower: str | float

    @property
    def sides(self) -> tuple[str | float, str | float]:
        return self.higher, self.lower


_SELECT, _OPTIMISE, _ADAPTER = "setle-select", "setle-optimise", "setle-adapter"
_EMPTY, _CROSSING = "Empty-5x5", "SimpleCrossingS9N1"
_EVER = "Ever succeeded"

# Where the paper names no CREATE level, it is Push. No MiniGrid episode pays more than 1.
CLAIMS = (
    Claim("16", "Enrichment speeds up early learning", "Buckets", "Early return", _SELECT, "dqn"),
    Claim("17", "Optimising through it beats selecting alone", "Basket", "Mean return", _OPTIMISE, _SELECT),
    Claim("18", "The adapter lowers the position loss", "Push", "Position loss", _OPTIMISE, _ADAPTER),
    Claim("19", "The adapter steadies Q", "Push", "Jitter of Q", _OPTIMISE, _ADAPTER),
    Claim("20", "Adapter and penalty raise the return", "Push", "Mean return", _ADAPTER, _OPTIMISE),
    Claim("20", "The penalty widens the matches", "Push", "Match diversity", _ADAPTER, _OPTIMISE),
    Claim("21, 23", "Soft updates lower the spikes of the loss", "Push", "Peak loss", _ADAPTER, "setle"),
    Claim("22", "Soft updates steady Q", "Push", "Jitter of Q", _ADAPTER, "setle"),
    Claim("24, 25", "The full agent beats the baseline", "Push", "Mean return", "setle", "dqn"),
    Claim("26", "The baseline never succeeds", "Push", _EVER, 0.5, "dqn"),
    Claim("26", "Selection alone never succeeds", "Push", _EVER, 0.5, _SELECT),
    Claim("26", "Optimising without the adapter never succeeds", "Push", _EVER, 0.5, _OPTIMISE),
    Claim("26", "With adapter and penalty, it succeeds", "Push", _EVER, _ADAPTER, 0.5),
    Claim("26", "The full agent succeeds", "Push", _EVER, "setle", 0.5),
    Claim("27", "Adapter and penalty beat the baseline", "Push", "Mean return", _ADAPTER, "dqn"),
    Claim("27", "Soft updates cost some return", "Push", "Mean return", _ADAPTER, "setle"),
    Claim("27", "The baseline beats selection alone", "Push", "Mean return", "dqn", _SELECT),
    Claim("28", "The baseline's Q exceeds any possible return", _EMPTY, "Mean Q", "dqn", 1.0),
    Claim("28", "Enrichment keeps Q lower", _EMPTY, "Mean Q", "dqn", "setle"),
    Claim("29, 30", "Enrichment collects more reward", _EMPTY, "Reward a step", "setle", "dqn"),
    Claim("31", "The full agent succeeds more often", _CROSSING, "Successes", "setle", "dqn"),
    Claim("31", "So do adapter and penalty", _CROSSING, "Successes", _ADAPTER, "dqn"),
    Claim("31", "The baseline never succeeds", _CROSSING, _EVER, 0.5, "dqn"),
    Claim("32", "Enrichment keeps Q lower", _CROSSING, "Mean Q", "dqn", "setle"),
)
# Not the paper's. They are judged on each task, in a grid that has these agents.
CONTROLS = (
    Claim("-", "Recall adds to the graph encoder", "", "Mean return", "setle", "no recall"),
    Claim("-", "Evidence adds to enrichment", "", "Mean return", "with evidence", "setle"),
)


class Judged(msgspec.Struct, frozen=True):
    """`task` is where it was tested."""

    claim: Claim
    task: str
    higher: Mean | float | None
    lower: Mean | float | None
    difference: Mean | None
    verdict: Verdict


def is_compared(task: str, agent: str) -> bool:
    return any(claim.task == task and agent in claim.sides for claim in CLAIMS)


def judge_all(runs: Runs) -> list[Judged]:
    tests = [(claim, runs.nearest(claim.task)) for claim in CLAIMS]
    controls = [claim for claim in CONTROLS if {*claim.sides} <= {*runs.agents}]
    tests += [(claim._replace(task=task), task) for claim in controls for task in runs.tasks]
    return [_judge(runs, claim, task) for claim, task in tests]


def _judge(runs: Runs, claim: Claim, task: str) -> Judged:
    higher, lower = (
        runs.mean(task, side, claim.measure) if isinstance(side, str) else side for side in claim.sides
    )
    difference = welch_difference(
        *(runs.values(task, side, claim.measure) if isinstance(side, str) else side for side in claim.sides)
    )
    as_in_paper = task == claim.task and (claim.figures != "26" or task in runs.capped)
    return Judged(claim, task, higher, lower, difference, verdict(difference if as_in_paper else None))


def verdict(difference: Mean | None) -> Verdict:
    """By `RULE`."""
    if not difference or not difference.interval or difference.runs < LEAST_SEEDS:
        return "inconclusive"
    low, high = difference.interval
    return "reproduced" if low > 0 else "not reproduced" if high < 0 else "inconclusive"
