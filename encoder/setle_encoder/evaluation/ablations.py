"""The damaged episodes of SETLE 4.4.1, as a trained encoder sees them, and a leak that inflates the scores."""

import numpy as np

from setle_encoder.set_encoder.features import AnyArray
from setle_encoder.set_encoder.seeded import HIDDEN
from setle_encoder.training.clips import Clips
from setle_encoder.training.corpus import starts_of

_REMOVED_SHARE = 0.4


def with_states_removed(clips: Clips, rng: np.random.Generator) -> Clips:
    """Two fifths of each clip's states go, each with the step that led to it."""
    lengths = clips.lengths - (_REMOVED_SHARE * (clips.lengths + 1)).astype(np.int64)
    kept = [
        np.sort(rng.permutation(old + 1)[: new + 1]) for old, new in zip(clips.lengths, lengths, strict=True)
    ]
    states = np.concatenate(kept) + starts_of(clips.lengths + 1).repeat(lengths + 1)
    steps = np.concatenate([times[1:] - 1 for times in kept]) + starts_of(clips.lengths).repeat(lengths)
    return clips._replace(lengths=lengths, states=clips.states[states], steps=clips.steps[steps])


def with_states_shuffled(clips: Clips, rng: np.random.Generator) -> Clips:
    owners: AnyArray = np.arange(len(clips.lengths)).repeat(clips.lengths + 1)
    return clips._replace(states=clips.states[np.argsort(owners + rng.random(len(owners)))])


def with_labels_leaked(vectors: AnyArray, classes: AnyArray, rng: np.random.Generator) -> AnyArray:
    """Through a random projection for each task and outcome, as if each were collected by a new feature extractor."""
    leaked = np.empty((len(vectors), HIDDEN))
    for name in np.unique(classes):
        leaked[classes == name] = vectors[classes == name] @ rng.normal(size=(vectors.shape[1], HIDDEN))
    return leaked
