"""The paper's tests."""

import math
import warnings
from collections.abc import Sequence

import msgspec
import numpy as np
from scipy import special, stats
from sklearn.linear_model import LogisticRegression

from setle_agents.structure import Domain, Simulation
from setle_agents.structure.measures import Sample
from setle_agents.structure.worlds.grid import Layout
from setle_encoder.compiling import Floats

DOORS, EXITS = slice(0, None, 2), slice(1, None, 2)


class Welch(msgspec.Struct, frozen=True):
    """One-sided. All are NaN where the samples are too small, or do not vary."""

    t: float
    df: float
    p: float

    def __str__(self) -> str:
        return (
            "too few values" if math.isnan(self.t) else f"t({self.df:.0f}) = {self.t:.1f}, p = {self.p:.2g}"
        )


def welch(greater: Floats, lesser: Floats) -> Welch:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # such samples
        test = stats.ttest_ind(greater, lesser, equal_var=False, alternative="greater")
    return Welch(float(test.statistic), float(test.df), float(test.pvalue))


class Comparison(msgspec.Struct, frozen=True):
    """`pooled` treats every visit as independent, as the paper does.

    `rank_p` is from a Mann-Whitney test over simulations, in which a run cut off at the cap on steps ranks last.
    """

    figure: str
    claim: str
    pooled: Welch
    by_simulation: Welch
    rank_p: float
    published_t: float | None


def compare(
    figure: str, claim: str, greater: Sample, lesser: Sample, published_t: float | None
) -> Comparison:
    pooled, by_simulation = (
        welch(greater.pooled, lesser.pooled),
        welch(greater.by_simulation, lesser.by_simulation),
    )
    ranks = stats.mannwhitneyu(greater.by_simulation, lesser.by_simulation, alternative="greater")
    return Comparison(figure, claim, pooled, by_simulation, float(ranks.pvalue), published_t)


def information_content(layout: Layout) -> Floats:
    """[room, door]: how much the upper mapping and the earlier doors tell of the whole sequence (eq. 19-20)."""
    rooms = [
        (outcomes[0].tobytes(), *goals[DOORS])
        for outcomes, goals in zip(layout.outcomes, layout.goals, strict=True)
    ]
    distinct = set(rooms)
    matching = [
        [sum(other[:known] == room[:known] for other in distinct) for known in range(1, len(room))]
        for room in rooms
    ]
    if len(distinct) == 1:
        return np.ones_like(matching, float)
    content: Floats = np.log(len(distinct) / np.array(matching)) / math.log(len(distinct))
    return content


def doors_won(
    domain: Domain, winners: Sequence[Simulation], losers: Sequence[Simulation], *, published: bool
) -> tuple[Floats, Floats]:
    """For each door that both reached: its information content, and whether only the first guessed it at once."""
    doors = [
        (content, won and not lost)
        for one, other in zip(winners, losers, strict=True)
        for room, contents in enumerate(information_content(domain.layout(one.seed, published=published)))
        for content, won, lost in zip(
            contents, one.first_guesses[room][DOORS], other.first_guesses[room][DOORS], strict=False
        )
    ]
    contents, wins = np.array(doors, float).reshape(-1, 2).T
    return contents, wins


class LogisticFit(msgspec.Struct, frozen=True):
    """Unpenalised, on z-scores. `p` is from the likelihood ratio against a constant probability."""

    intercept: float
    slope: float
    p: float


def logistic_fit(values: Floats, outcomes: Floats) -> LogisticFit | None:
    if len(set(values)) < 2 or len(set(outcomes)) < 2:
        return None
    scores = stats.zscore(values)[:, None]
    fit = LogisticRegression(C=np.inf, tol=1e-8).fit(scores, outcomes)
    fitted, constant = (
        (special.xlogy(outcomes, chance) + special.xlogy(1 - outcomes, 1 - chance)).sum()
        for chance in (fit.predict_proba(scores)[:, 1], outcomes.mean())
    )
    return LogisticFit(
        float(fit.intercept_[0]), float(fit.coef_[0, 0]), float(stats.chi2.sf(2 * (fitted - constant), 1))
    )
