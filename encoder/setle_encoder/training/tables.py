"""Which shared nodes get a learned entry (SETLE 3.3.2)."""

import math

import numpy as np

from setle_encoder.set_encoder.features import AnyArray
from setle_encoder.set_encoder.seeded import HIDDEN, Weights
from setle_encoder.training import clips
from setle_encoder.training.corpus import Corpus, runs

_FEWEST_EPISODES = 5  # an entry for a rarer node would learn its episodes' labels by heart
_THRESHOLDS = (0.5, 0.9999)  # beyond the second, float32 cannot tell cosines apart reliably
_MOST_TRIES = 1_000


def empty_tables(corpus: Corpus, episodes: AnyArray, most_rows: int) -> Weights:
    """Keys for the most frequent nodes of these episodes. Their entries start at zero."""
    whole, perceiver = clips.wholes(corpus, episodes), corpus.labels.perceiver
    counts = corpus.seen_counts[whole.states]
    seen = corpus.seen[runs(corpus.first_seen[whole.states], counts)]
    seen_in = episodes.repeat(whole.lengths + 1).repeat(counts)
    interacting = corpus.interacts[whole.steps]
    interacting_in = episodes.repeat(whole.lengths)[interacting]
    tables: Weights = {}
    for kind, vectors, rows, owners, threshold in (
        ("object", corpus.objects, seen, seen_in, perceiver.object_threshold),
        (
            "interaction",
            corpus.interactions,
            whole.steps[interacting],
            interacting_in,
            perceiver.interaction_threshold,
        ),
    ):
        threshold = float(np.clip(threshold, *_THRESHOLDS))
        if keys := _frequent(vectors, rows, owners, threshold, most_rows):
            tables[f"project.{kind}_table.keys"] = np.stack(keys)
            tables[f"project.{kind}_table.sharpness"] = np.array([math.sqrt(2 / (1 - threshold))], np.float32)
            tables[f"project.{kind}_table.entries"] = np.zeros((len(keys), HIDDEN), np.float32)
    return tables


def _frequent(
    vectors: AnyArray, rows: AnyArray, owners: AnyArray, threshold: float, most: int
) -> list[AnyArray]:
    """`vectors[rows[i]]` occurs in episode `owners[i]`. The commonest vector founds a node, and so on (eq. 7)."""
    owners, rows = np.divmod(np.unique(owners * len(vectors) + rows), max(len(vectors), 1))
    used, rows = np.unique(rows, return_inverse=True)
    distinct, kinds = np.unique(vectors[used], axis=0, return_inverse=True)
    rows = kinds.ravel()[rows]
    units = distinct / np.maximum(np.linalg.norm(distinct, axis=1, keepdims=True), 1e-12)
    free = np.bincount(rows)
    keys: list[AnyArray] = []
    for _ in range(_MOST_TRIES):
        if len(keys) == most or not free.any():
            break
        founder = free.argmax()
        members = (units @ units[founder] > threshold) & (free > 0)
        if len(np.unique(owners[members[rows]])) >= _FEWEST_EPISODES:
            keys.append(units[founder])
        free[members] = free[founder] = 0
    return keys
