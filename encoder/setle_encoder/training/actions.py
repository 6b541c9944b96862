"""When two steps did the same thing."""

import numpy as np

from setle_encoder.set_encoder.features import AnyArray
from setle_encoder.training.corpus import Corpus

_NEAR = 0.25


class Agreement:
    """Steps with params agree when those are within a quarter of their spread, whatever the ids: the tools
    at hand differ between episodes. Other steps agree when their ids are equal.
    """

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        params = corpus.params[corpus.has_params]
        self._squared_radius = _NEAR**2 * params.var(axis=0).sum() if len(params) else 0.0

    def __call__(self, left: AnyArray, right: AnyArray) -> AnyArray:
        """For rows of the corpus's steps, which broadcast against each other."""
        corpus = self._corpus
        same_id: AnyArray = corpus.actions[left] == corpus.actions[right]
        if corpus.labels.sizes.params is None:
            return same_id
        near = np.square(corpus.params[left] - corpus.params[right]).sum(axis=-1) <= self._squared_radius
        has_params = corpus.has_params[left]
        agreeing: AnyArray = (has_params == corpus.has_params[right]) & np.where(has_params, near, same_id)
        return agreeing
