"""Stretches of a corpus's episodes, each to be encoded as one graph."""

from typing import NamedTuple

import numpy as np

from setle import limits
from setle_encoder.set_encoder.features import AnyArray
from setle_encoder.training.corpus import Corpus, runs, starts_of


class Clips(NamedTuple):
    """Clip `i` has `lengths[i]` of the corpus's `steps` and one more of its `states`, in order."""

    episodes: AnyArray
    ends: AnyArray  # the last state's place in its episode
    lengths: AnyArray
    rewarded: AnyArray  # false where rewards are masked
    states: AnyArray
    steps: AnyArray

    def take(self, rows: AnyArray) -> "Clips":
        lengths = self.lengths[rows]
        return Clips(
            self.episodes[rows],
            self.ends[rows],
            lengths,
            self.rewarded[rows],
            self.states[runs(starts_of(self.lengths + 1)[rows], lengths + 1)],
            self.steps[runs(starts_of(self.lengths)[rows], lengths)],
        )


def joined(*parts: Clips) -> Clips:
    return Clips(*map(np.concatenate, zip(*parts, strict=True)))


def up_to(
    corpus: Corpus,
    episodes: AnyArray,
    ends: AnyArray,
    most_steps: int = limits.MAX_STEPS,
    rewarded: AnyArray | bool = True,
) -> Clips:
    lengths = np.minimum(ends, most_steps)
    starts = ends - lengths
    return Clips(
        episodes,
        ends,
        lengths,
        np.broadcast_to(rewarded, len(episodes)),
        runs(corpus.first_states[episodes] + starts, lengths + 1),
        runs(corpus.first_steps[episodes] + starts, lengths),
    )


def wholes(corpus: Corpus, episodes: AnyArray) -> Clips:
    return up_to(corpus, episodes, corpus.lengths[episodes])


def moments(corpus: Corpus, episodes: AnyArray, ends: AnyArray) -> Clips:
    return up_to(corpus, episodes, ends, limits.WINDOW_STATES - 1)


def next_steps(corpus: Corpus, clips: Clips) -> AnyArray:
    """The step that followed each clip."""
    rows: AnyArray = corpus.first_steps[clips.episodes] + clips.ends
    return rows


def matched(corpus: Corpus, episodes: AnyArray, rng: np.random.Generator) -> tuple[AnyArray, AnyArray]:
    """Episodes and where to cut them, so that neither a length nor an ending tells success from failure.

    A success stops before the step that reached the goal. It is paired with a failure of its task, which stops
    after as many steps and before its own last one. Whatever finds no partner is left out.
    """
    kept, ends = [], []
    for task in np.unique(corpus.tasks[episodes]):
        own = rng.permutation(episodes[corpus.tasks[episodes] == task])
        failures = own[~corpus.successes[own]]
        for success in own[corpus.successes[own]]:
            if (long_enough := np.flatnonzero(corpus.endings[failures] >= corpus.endings[success])).size:
                kept += [success, failures[long_enough[0]]]
                ends += [corpus.endings[success]] * 2
                failures = np.delete(failures, long_enough[0])
    return np.array(kept, np.int64), np.array(ends, np.int64)
