"""Tests over seeds. Runs of one seed share their episodes and first weights, so comparisons are paired."""

import warnings
from collections.abc import Mapping, Sequence

from scipy import stats

BySeed = Mapping[int, float | None]


def paired(one: BySeed, other: BySeed) -> str:
    left, right = _complete([one, other])
    if len(left) < 2:
        return "too few runs"
    if left == right:
        return "no difference"
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # differences that hardly vary
        test = stats.ttest_rel(left, right)
    return f"{(sum(left) - sum(right)) / len(left):+.3f}, t({test.df}) = {test.statistic:.2f}, p = {test.pvalue:.2g}"


def anova(groups: Sequence[BySeed]) -> str:
    """One-way, as in the paper."""
    samples = _complete(groups)
    if len(samples) < 2 or len(samples[0]) < 2:
        return "too few runs"
    test, between, within = stats.f_oneway(*samples), len(samples) - 1, len(samples) * (len(samples[0]) - 1)
    explained = 1 - within / (test.statistic * between + within)
    return f"F({between}, {within}) = {test.statistic:.1f}, p = {test.pvalue:.2g}, η² = {explained:.2f}"


def _complete(groups: Sequence[BySeed]) -> list[list[float]]:
    seeds = [seed for seed in groups[0] if all(group.get(seed) is not None for group in groups)]
    return [[group[seed] or 0.0 for seed in seeds] for group in groups]
