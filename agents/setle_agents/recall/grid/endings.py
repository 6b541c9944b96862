"""Whether a step that ends the episode will be a success, given what the episode has shown so far."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field

from setle_agents.recall.grid.survey import Fact

# Beta(0.3, 0.3): a fact that matters at all tends to decide the outcome.
_PRIOR = 0.3
_NEGLIGIBLE = 0.01

FactsOf = Callable[[str], Set[Fact] | None]
"""The facts of a stored episode just before its last step, or None where they cannot be had."""


@dataclass
class Ending:
    """The weighted outcomes of one kind of step, and some episodes that ended on it, with their success."""

    successes: float = 0.0
    failures: float = 0.0
    examples: dict[str, bool] = field(default_factory=dict)
    _splits: list[tuple[Fact, float, float, float]] | None = None
    _facts_seen: set[Fact] | None = None

    def count(self, success: bool, weight: float, episode_ids: Iterable[str]) -> None:
        self.successes += weight * success
        self.failures += weight * (not success)
        self.examples.update(dict.fromkeys(episode_ids, success))

    @property
    def weight(self) -> float:
        return self.successes + self.failures

    @property
    def has_succeeded(self) -> bool:
        return self.successes > _NEGLIGIBLE * self.failures

    def chance(self, facts: Set[Fact], facts_of: FactsOf) -> float:
        """The chance of success: an average over the hypotheses "this one fact decides", by their evidence."""
        if self.failures < _NEGLIGIBLE * self.successes:
            return 1.0
        if not self.has_succeeded:
            return _rate(0, max(1.0, self.failures))
        if self._splits is None:
            self._splits = self._weigh_facts(facts_of)
        return sum(
            weight * (present if fact in facts else absent) for fact, weight, present, absent in self._splits
        )

    def novelty(self, facts: Set[Fact], facts_of: FactsOf) -> int:
        """How many of these facts no example had. Any of them could be what the failures lacked."""
        if self._facts_seen is None:
            self._facts_seen = {fact for example in self.examples for fact in facts_of(example) or ()}
        return len(facts - self._facts_seen) if self._facts_seen else 0

    def _weigh_facts(self, facts_of: FactsOf) -> list[tuple[Fact, float, float, float]]:
        wins: Counter[Fact] = Counter()
        losses: Counter[Fact] = Counter()
        totals: Counter[bool] = Counter()
        for episode_id, success in self.examples.items():
            if (facts := facts_of(episode_id)) is not None:
                (wins if success else losses).update(facts)
                totals[success] += 1
        splits = []
        for fact in (None, *sorted(wins.keys() | losses.keys(), key=repr)):  # None: no fact decides
            present = wins[fact], losses[fact]
            absent = totals[True] - present[0], totals[False] - present[1]
            splits.append(
                (fact, _log_evidence(*present) + _log_evidence(*absent), _rate(*present), _rate(*absent))
            )
        best = max(evidence for _, evidence, _, _ in splits)
        total = sum(math.exp(evidence - best) for _, evidence, _, _ in splits)
        return [
            (fact, math.exp(evidence - best) / total, present, absent)
            for fact, evidence, present, absent in splits
        ]


def _rate(wins: float, losses: float) -> float:
    return (wins + _PRIOR) / (wins + losses + 2 * _PRIOR)


def _log_evidence(wins: int, losses: int) -> float:
    return _log_beta(wins + _PRIOR, losses + _PRIOR) - _log_beta(_PRIOR, _PRIOR)


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
