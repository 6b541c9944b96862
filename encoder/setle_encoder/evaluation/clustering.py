"""The clustering scores of SETLE's Tables 1-3.

They judge k-means by its own assignments, so they show that embeddings form tight clumps, whatever is in them.
"""

import warnings

import msgspec
import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import davies_bouldin_score, silhouette_score

from setle_encoder.set_encoder.features import AnyArray
from setle_encoder.training.corpus import Corpus

_DRAWN_A_TASK = 5
_DRAWS = 5


class Clustering(msgspec.Struct, frozen=True):
    silhouette: float
    davies_bouldin: float
    dunn: float


def paper_protocol(
    corpus: Corpus, episodes: AnyArray, vectors: AnyArray, seed: int
) -> list[Clustering | None]:
    """For successes, then failures: five episodes of each task, drawn with replacement, in a cluster a task.

    One such draw is noisy, so each score is the mean of several. It is None where there are no clusters to score.
    """
    rng, scores = np.random.default_rng(seed), []
    for success in True, False:
        classes = np.where(corpus.successes[episodes] == success, corpus.tasks[episodes], -1)
        pools = [np.flatnonzero(classes == task) for task in np.unique(classes[classes >= 0])]
        draws = [
            score(vectors[np.concatenate([rng.choice(pool, _DRAWN_A_TASK) for pool in pools])], len(pools))
            for _ in range(_DRAWS if len(pools) > 1 else 0)
        ]
        rows = [msgspec.structs.astuple(draw) for draw in draws if draw]
        scores.append(Clustering(*np.mean(rows, axis=0).tolist()) if rows else None)
    return scores


def clusters_of(vectors: AnyArray, count: int) -> AnyArray:
    with warnings.catch_warnings(
        action="ignore", category=ConvergenceWarning
    ):  # fewer distinct points than clusters
        labels: AnyArray = KMeans(count, random_state=42).fit_predict(vectors)
    return labels


def score(vectors: AnyArray, count: int) -> Clustering | None:
    """Dunn is the authors': the least distance between centroids over the largest mean distance within a cluster."""
    vectors = vectors.astype(np.float64)
    labels = clusters_of(vectors, count)
    groups = [vectors[labels == label] for label in np.unique(labels)]
    widest = max(pdist(group).mean() if len(group) > 1 else 0.0 for group in groups)
    if len(groups) < 2 or not widest:
        return None
    return Clustering(
        float(silhouette_score(vectors, labels)),
        float(davies_bouldin_score(vectors, labels)),
        float(pdist([group.mean(axis=0) for group in groups]).min() / widest),
    )
