"""Ways to turn clips into vectors, among which the nearest are those at the least Euclidean distance."""

import functools
from collections.abc import Callable

import numpy as np
from scipy import sparse

from setle_encoder.set_encoder.features import AnyArray
from setle_encoder.set_encoder.module import SetEncoder
from setle_encoder.training import graphs
from setle_encoder.training.clips import Clips
from setle_encoder.training.corpus import Corpus

Embedder = Callable[[Clips], AnyArray]


def of_encoder(encoder: SetEncoder, corpus: Corpus, view: str = "embedding") -> Embedder:
    return functools.partial(graphs.embed, encoder, corpus, view=view)


def baselines(corpus: Corpus, view: str = "embedding") -> dict[str, Embedder]:
    raw = _Raw(corpus)
    return {
        "untrained": of_encoder(SetEncoder(corpus.labels.sizes), corpus, view),
        "raw features": raw.means,
        "last state": raw.last_state,
        "length": lambda clips: clips.ends[:, None].astype(np.float32),
    }


class _Raw:
    """A state, the mean of its objects and a step, side by side. Each of the three is scaled to the same spread."""

    def __init__(self, corpus: Corpus) -> None:
        objects = _means(np.hstack([corpus.objects, corpus.positions]), corpus.seen, corpus.seen_counts)
        self._of_states = np.hstack([_unit_spread(corpus.states), _unit_spread(objects)])
        steps = np.hstack([corpus.steps[:, :-1], corpus.params, corpus.interactions, corpus.steps[:, -1:]])
        self._of_steps = _unit_spread(steps)

    def last_state(self, clips: Clips) -> AnyArray:
        rows: AnyArray = self._of_states[clips.states[np.cumsum(clips.lengths + 1) - 1]]
        return rows

    def means(self, clips: Clips) -> AnyArray:
        steps = _means(self._of_steps, clips.steps, clips.lengths)
        steps[:, -1] *= clips.rewarded
        return np.hstack([_means(self._of_states, clips.states, clips.lengths + 1), steps])


def _means(rows: AnyArray, members: AnyArray, counts: AnyArray) -> AnyArray:
    shares = (1 / np.maximum(counts, 1)).astype(np.float32).repeat(counts)
    means: AnyArray = (
        sparse.csr_array((shares, members, np.r_[0, counts.cumsum()]), (len(counts), len(rows))) @ rows
    )
    return means


def _unit_spread(rows: AnyArray) -> AnyArray:
    scaled: AnyArray = rows / (float(np.sqrt(rows.var(axis=0).sum())) or 1.0)
    return scaled
