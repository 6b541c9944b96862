"""Train the ConvLSTM on the train split's tools, then embed the whole catalogue with it."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from setle import checks
from setle.checks import Array
from setle_agents.create.play import Throw
from setle_agents.create.tools import NO_OP, SPLITS, TOOL_TYPES, TOOLS
from setle_agents.interactions.clips import film
from setle_encoder.interactions.files import Interactions
from setle_encoder.interactions.network import Clips, InteractionNetwork
from setle_encoder.interactions.training import train

OnProgress = Callable[[str, int, int], None]
"""Takes what is being done, how much of it is done, and how much there is."""

# Every tool meets the same throws, so two embeddings differ only as their tools do.
_STANDARD_THROWS = (
    Throw(0, math.radians(90), 10, (0.5, 0.0)),
    Throw(0, math.radians(50), 12, (-0.5, 0.0)),
    Throw(0, math.radians(130), 12, (0.5, 0.0)),
)


def silent(activity: str, done: int, total: int) -> None:
    pass


def trained_network(
    seed: int, updates: int, throws: int, on_progress: OnProgress = silent
) -> InteractionNetwork:
    """Clips of one type of tool are positives. `throws` is the number filmed for each type.

    Half of the clips hide the tool. Otherwise its colour would answer every triplet, and the ball would be ignored.
    """
    checks.integer("updates", updates, 1, 1_000_000)
    checks.integer("throws", throws, 1, 10_000)
    network = InteractionNetwork.seeded(checks.integer("seed", seed, 0))
    rng, tools = np.random.default_rng(seed), np.array(SPLITS["train"])
    types = np.array([TOOL_TYPES.index(TOOLS[tool].type) for tool in tools])
    labels = np.unique(types).repeat(throws)
    thrown = [Throw.random(int(rng.choice(tools[types == label])), rng) for label in labels]
    footage = film(thrown, counter("filming for training", len(thrown), on_progress))
    on_update = counter("training", updates, on_progress)
    train(network, np.concatenate(footage), np.tile(labels, 2), updates, rng, on_update)
    return network


def embed_catalogue(network: InteractionNetwork, on_progress: OnProgress = silent) -> Interactions:
    thrown = standard_throws(range(NO_OP))
    clips = film(thrown, counter("filming the catalogue", len(thrown), on_progress)).shown
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    return Interactions(embed_tools(network, clips), weights)


def standard_throws(tools: Sequence[int]) -> list[Throw]:
    return [dataclasses.replace(throw, tool=tool) for tool in tools for throw in _STANDARD_THROWS]


def embed_tools(network: InteractionNetwork, clips: Clips) -> Array:
    """A unit vector for each tool, from the clips of its `standard_throws`."""
    embedded = network.embed(clips)
    mean: Array = embedded.reshape(-1, len(_STANDARD_THROWS), embedded.shape[1]).mean(axis=1)
    mean /= np.linalg.norm(mean, axis=1, keepdims=True)
    return mean


def counter(activity: str, total: int, on_progress: OnProgress) -> Callable[[], None]:
    counts = itertools.count(1)
    return lambda: on_progress(activity, next(counts), total)
