"""Whether embeddings tell bouncy tools from fixed ones, among types of tool that training never saw."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier

from setle.checks import Array
from setle_agents.create.play import Throw
from setle_agents.create.tools import TOOLS
from setle_agents.interactions.clips import film
from setle_agents.interactions.learning import OnProgress, counter, silent
from setle_encoder.interactions.network import InteractionNetwork

_BOUNCY, _FIXED = ("Bouncy_", "Trampoline"), ("Fixed_", "Ramp")
_NEIGHBOURS = 15

# The other types, such as cannons, do something else to a ball.
SCORED = tuple(tool for tool in TOOLS if tool.type.startswith(_BOUNCY + _FIXED))
IS_BOUNCY: NDArray[np.bool_] = np.array([tool.type.startswith(_BOUNCY) for tool in SCORED])
IS_HELD_OUT: NDArray[np.bool_] = np.array([tool.split != "train" for tool in SCORED])


class Accuracy(NamedTuple):
    """On the held-out tools. Chance is 0.5.

    `neighbours` is a vote of the nearest tools of the train split. `clusters` uses no labels: it is the agreement
    with k-means' two clusters, and is high only if bouncing is what the embeddings differ in most.
    """

    neighbours: float
    clusters: float


def embed_trials(
    networks: Mapping[str, InteractionNetwork], seed: int, on_progress: OnProgress = silent
) -> dict[str, Array]:
    """Each network's embeddings of one new random throw at each `SCORED` tool, with the tool shown and hidden."""
    rng = np.random.default_rng(seed).spawn(1)[0]
    thrown = [Throw.random(tool.id, rng) for tool in SCORED]
    footage = film(thrown, counter("filming for the test", len(thrown), on_progress))
    return {
        f"{name}_tool_{view}": network.embed(clips)
        for view, clips in footage._asdict().items()
        for name, network in networks.items()
    }


def accuracy(embedded: Array) -> Accuracy:
    unseen, truth = embedded[IS_HELD_OUT], IS_BOUNCY[IS_HELD_OUT]
    voters = KNeighborsClassifier(_NEIGHBOURS).fit(embedded[~IS_HELD_OUT], IS_BOUNCY[~IS_HELD_OUT])
    agreement = float(np.mean(KMeans(2, n_init=10, random_state=0).fit_predict(unseen) == truth))
    return Accuracy(float(voters.score(unseen, truth)), max(agreement, 1 - agreement))
