"""What the ten nearest neighbours of a held-out episode or moment say about it, against true labels."""

from typing import NamedTuple

import msgspec
import numpy as np
from sklearn.metrics import roc_auc_score

from setle_encoder.evaluation.embedders import Embedder
from setle_encoder.set_encoder.features import AnyArray
from setle_encoder.training import clips
from setle_encoder.training.actions import Agreement
from setle_encoder.training.clips import Clips
from setle_encoder.training.corpus import Corpus, runs

NEIGHBOURS = 10

_MOST_KNOWN_MOMENTS = 12_000
_MOST_ASKED_MOMENTS = 2_000
_QUERIES_A_TURN = 256


class Retrieval(msgspec.Struct, frozen=True):
    """From 0 to 1, and None where the episodes cannot show it, such as an outcome where all succeeded.

    `task`: accuracy on whole episodes. `outcome`: balanced accuracy on episodes cut by `clips.matched`, without
    rewards. From the middle half of an episode, `moment_outcome`: area under the ROC curve within a task, and
    `moment_action`: how often the nearest successful moments agree on what a success did next, where it acted.
    """

    task: float | None
    outcome: float | None
    moment_outcome: float | None
    moment_action: float | None

    def can_replace(self, other: "Retrieval") -> bool:
        """Whether it is no worse on average for episodes, nor for moments, and either could be measured.

        Both must come from one `Examination`.
        """
        own, rival = (np.array(msgspec.structs.astuple(item), float) for item in (self, other))
        gains = np.nansum((own - rival).reshape(2, 2), axis=1)
        return bool((gains > -1e-9).all() and not np.isnan(own).all())


class _Question(NamedTuple):
    known: Clips
    asked: Clips


class Examination:
    """The same questions for every embedder. Those about `held_out` are answered from `known` alone."""

    def __init__(self, corpus: Corpus, known: AnyArray, held_out: AnyArray, seed: int = 0) -> None:
        self._corpus = corpus
        rng = np.random.default_rng(seed)
        known = rng.permutation(known)  # equally near neighbours are then taken at random
        self._wholes = _Question(clips.wholes(corpus, known), clips.wholes(corpus, held_out))
        known_pairs, pairs = (clips.matched(corpus, side, rng) for side in (known, held_out))
        cut_known, cut_asked = (clips.up_to(corpus, *side, rewarded=False) for side in (known_pairs, pairs))
        self._cut = _Question(cut_known.take(rng.permutation(len(cut_known.episodes))), cut_asked)
        self._moments = self._some_moments(known, 0 * known, corpus.endings[known], _MOST_KNOWN_MOMENTS, rng)
        self._paired_middles = self._middles(*pairs, rng)
        successes = held_out[corpus.successes[held_out]]
        self._successful_middles = self._middles(successes, corpus.endings[successes], rng)

    def _middles(self, episodes: AnyArray, ends: AnyArray, rng: np.random.Generator) -> Clips:
        return self._some_moments(episodes, ends // 4, 3 * ends // 4, _MOST_ASKED_MOMENTS, rng)

    def _some_moments(
        self, episodes: AnyArray, first: AnyArray, last: AnyArray, most: int, rng: np.random.Generator
    ) -> Clips:
        counts = last + 1 - first
        rows = rng.permutation(counts.sum())[:most]
        return clips.moments(self._corpus, episodes.repeat(counts)[rows], runs(first, counts)[rows])

    def grade(self, embed: Embedder) -> Retrieval:
        moments = embed(self._moments)
        return Retrieval(
            self._task(embed),
            self._outcome(embed),
            self._moment_outcome(embed, moments),
            self._action(embed, moments),
        )

    def _task(self, embed: Embedder) -> float | None:
        if len(np.unique(self._corpus.tasks[self._wholes.known.episodes])) < 2:
            return None
        return float(self._is_voted_right(embed, self._wholes, self._corpus.tasks).mean())

    def _outcome(self, embed: Embedder) -> float | None:
        """Pairs make the outcomes equally common, so accuracy is balanced accuracy."""
        if not all(len(side.episodes) for side in self._cut):
            return None
        return float(self._is_voted_right(embed, self._cut, self._corpus.successes).mean())

    def _is_voted_right(self, embed: Embedder, question: _Question, labels: AnyArray) -> AnyArray:
        votes = labels[question.known.episodes][nearest(embed(question.known), embed(question.asked))]
        right: AnyArray = (
            _winners(votes, votes[:, :, None] == votes[:, None]) == labels[question.asked.episodes]
        )
        return right

    def _moment_outcome(self, embed: Embedder, moments: AnyArray) -> float | None:
        corpus, asked = self._corpus, self._paired_middles
        if not len(asked.episodes):
            return None
        hopes = corpus.successes[self._moments.episodes][nearest(moments, embed(asked))].mean(axis=1)
        tasks, successes = corpus.tasks[asked.episodes], corpus.successes[asked.episodes]
        mixed = np.intersect1d(tasks[successes], tasks[~successes])
        areas = [roc_auc_score(successes[tasks == task], hopes[tasks == task]) for task in mixed]
        return float(np.mean(areas)) if areas else None

    def _action(self, embed: Embedder, moments: AnyArray) -> float | None:
        corpus, asked, agree = self._corpus, self._successful_middles, Agreement(self._corpus)
        following = clips.next_steps(corpus, self._moments)
        voting = corpus.successes[self._moments.episodes] & corpus.acts[following]
        asked = asked.take(np.flatnonzero(corpus.acts[clips.next_steps(corpus, asked)]))
        if not len(asked.episodes) or not voting.any():
            return None
        votes = following[voting][nearest(moments[voting], embed(asked))]
        chosen = _winners(votes, agree(votes[:, :, None], votes[:, None]))
        return float(agree(chosen, clips.next_steps(corpus, asked)).mean())


def nearest(known: AnyArray, asked: AnyArray) -> AnyArray:
    """For each row asked, the rows of its neighbours, nearest first."""
    count, half_norms = min(NEIGHBOURS, len(known)), np.square(known).sum(axis=1) / 2
    found = []
    for start in range(0, len(asked), _QUERIES_A_TURN):
        far = half_norms - asked[start : start + _QUERIES_A_TURN] @ known.T
        rows = np.argpartition(far, count - 1, axis=1)[:, :count]
        found.append(np.take_along_axis(rows, np.take_along_axis(far, rows, 1).argsort(axis=1), 1))
    return np.concatenate(found)


def _winners(votes: AnyArray, agreeing: AnyArray) -> AnyArray:
    """In each row, the vote that most others agree with. The nearer neighbour wins a tie."""
    winners: AnyArray = votes[np.arange(len(votes)), agreeing.sum(axis=2).argmax(axis=1)]
    return winners
