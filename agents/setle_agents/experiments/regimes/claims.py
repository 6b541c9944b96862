"""What section 5.3 of the paper claims, and whether the runs bear it out."""

from typing import Literal, NamedTuple

import msgspec

from setle_agents.dqn.settings import ADAPTER, DQN, OPTIMISE, SELECT, SETLE
from setle_agents.experiments.regimes.measures import Runs, t_mean, welch_difference
from setle_agents.experiments.statistics import Mean

Verdict = Literal["reproduced", "not reproduced", "inconclusive"]

LEAST_SEEDS = 3
RULE = (
    "A claim says that one figure is above another. It is reproduced if Welch's 95% interval for their difference "
    "lies above zero, and not reproduced if below. A claim of ever or never succeeding goes by the successes of all "
    f"seeds together. A claim is inconclusive if the interval holds zero, with fewer than {LEAST_SEEDS} seeds, on "
    "another task than the paper's, and for Figs. 24-26 without the paper's cap on an episode's steps."
)
CAVEATS = (
    "There is no correction for the number of claims. Random exploration also succeeds now and then. Losses, Q and "
    "its swings tend to rise with an agent's rewards, so a lower one may only mean slower learning. Unlike the "
    "paper's, each run starts with an empty memory and the untrained encoder."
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


_EMPTY, _CROSSING = "Empty-5x5", "SimpleCrossingS9N1"
_EVER = "Successes of all seeds"
_UNDER_THE_CAP = ("24, 25", "26")

# Where the paper names no CREATE level, it is Push. No MiniGrid episode pays more than 1.
CLAIMS = (
    Claim("16", "Enrichment speeds up early learning", "Buckets", "Early return", SELECT, DQN),
    Claim("17", "Optimising through it beats selecting alone", "Basket", "Mean return", OPTIMISE, SELECT),
    Claim("18", "The adapter lowers the position loss", "Push", "Position loss", OPTIMISE, ADAPTER),
    Claim("19", "The adapter smooths Q", "Push", "Jitter of Q", OPTIMISE, ADAPTER),
    Claim("20", "Adapter and penalty raise the return", "Push", "Mean return", ADAPTER, OPTIMISE),
    Claim("20", "They also beat selection alone", "Push", "Mean return", ADAPTER, SELECT),
    Claim("20", "Selection beats the baseline early on", "Push", "Early return", SELECT, DQN),
    Claim("20", "Optimising beats the baseline early on", "Push", "Early return", OPTIMISE, DQN),
    Claim("20", "The penalty widens the matches", "Push", "Match diversity", ADAPTER, OPTIMISE),
    Claim("21, 23", "Soft updates lower the spikes of the loss", "Push", "Peak loss", ADAPTER, SETLE),
    Claim("22", "Soft updates narrow the range of Q", "Push", "Variance of Q over time", ADAPTER, SETLE),
    Claim("24, 25", "The full agent beats the baseline", "Push", "Mean return", SETLE, DQN),
    Claim("26", "The baseline never succeeds", "Push", _EVER, 0.5, DQN),
    Claim("26", "Selection alone never succeeds", "Push", _EVER, 0.5, SELECT),
    Claim("26", "Optimising without the adapter never succeeds", "Push", _EVER, 0.5, OPTIMISE),
    Claim("26", "With adapter and penalty, it succeeds", "Push", _EVER, ADAPTER, 0.5),
    Claim("26", "The full agent succeeds", "Push", _EVER, SETLE, 0.5),
    Claim("27", "Adapter and penalty beat the baseline", "Push", "Mean return", ADAPTER, DQN),
    Claim("27", "They reach a higher peak than the baseline", "Push", "Best return", ADAPTER, DQN),
    Claim("27", "They have a lower loss than selection alone", "Push", "Discrete loss", SELECT, ADAPTER),
    Claim("27", "Soft updates cost some return", "Push", "Mean return", ADAPTER, SETLE),
    Claim("27", "The baseline beats selection alone", "Push", "Mean return", DQN, SELECT),
    Claim("28", "The baseline's Q exceeds any possible return", _EMPTY, "Mean Q", DQN, 1.0),
    Claim("28", "Enrichment keeps Q lower", _EMPTY, "Mean Q", DQN, SETLE),
    Claim("29, 30", "Enrichment collects more reward", _EMPTY, "Reward a step", SETLE, DQN),
    Claim("31", "The full agent succeeds more often", _CROSSING, "Successes", SETLE, DQN),
    Claim("31", "So do adapter and penalty", _CROSSING, "Successes", ADAPTER, DQN),
    Claim("31", "Soft updates add successes", _CROSSING, "Successes", SETLE, ADAPTER),
    Claim("31", "The baseline never succeeds", _CROSSING, _EVER, 0.5, DQN),
    Claim("32", "Enrichment keeps Q lower", _CROSSING, "Mean Q", DQN, SETLE),
)
# Not the paper's. They are judged on each task, in a grid that has these agents.
CONTROLS = (
    Claim("-", "Recall adds to the graph encoder", "", "Mean return", SETLE, "no recall"),
    Claim("-", "Evidence adds to enrichment", "", "Mean return", "with evidence", SETLE),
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
    higher, lower = (_sample(runs, task, side, claim.measure) for side in claim.sides)
    difference = welch_difference(higher, lower)
    as_in_paper = task == claim.task and (claim.figures not in _UNDER_THE_CAP or task in runs.capped)
    means = (side if isinstance(side, float) else t_mean(side) for side in (higher, lower))
    return Judged(
        claim, task, next(means), next(means), difference, verdict(difference if as_in_paper else None)
    )


def _sample(runs: Runs, task: str, side: str | float, measure: str) -> list[float] | float:
    if not isinstance(side, str):
        return side
    if measure != _EVER:
        return runs.values(task, side, measure)
    # One success refutes "never". Every seed stands for the total, which leaves no spread to doubt it by.
    successes = runs.values(task, side, "Successes")
    return [sum(successes)] * len(successes)


def verdict(difference: Mean | None) -> Verdict:
    """By `RULE`."""
    if not difference or not difference.interval or difference.runs < LEAST_SEEDS:
        return "inconclusive"
    low, high = difference.interval
    return "reproduced" if low > 0 else "not reproduced" if high < 0 else "inconclusive"
