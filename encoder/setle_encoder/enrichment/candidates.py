"""A recall's candidate nodes (Algorithm 3, lines 3-5) as arrays of fixed shape, which a replay can keep."""

from collections.abc import Sequence
from typing import Generic, NamedTuple

import numpy as np

from setle import Node
from setle.answers import NodeKind
from setle.sizes import Sizes
from setle_encoder.set_encoder.features import STEP_SIZE, A, AnyArray, compressed, step_code, width

KINDS: tuple[NodeKind, ...] = ("object", "interaction", "affordance")
ABSENT = -1


class Candidates(NamedTuple, Generic[A]):
    """The nodes of one recall in its order, padded to one count. A batch has one more axis in front.

    A vector starts with an object's features and position, an interaction's features, or an affordance's
    action, reward and params.
    """

    kinds: A  # an index into KINDS; ABSENT for padding and for a node that repeats an earlier one
    vectors: A
    links: A  # [i, j] is true where an edge leads from node i to node j


def vector_size(sizes: Sizes) -> int:
    return max(
        width(sizes.object) + width(sizes.position), width(sizes.interaction), STEP_SIZE + width(sizes.params)
    )


def candidates_of(nodes: Sequence[Node], sizes: Sizes, count: int) -> Candidates[AnyArray]:
    """The first `count` nodes. An object lies where its best match first showed it.

    Equal nodes, such as one action with one reward at several steps, merge into the first. They would otherwise
    fill the top N together, and leave the attention nothing to weigh.
    """
    nodes = nodes[:count]
    kinds = np.full(count, ABSENT, np.int8)
    kinds[: len(nodes)] = [KINDS.index(node.kind) for node in nodes]
    vectors = np.zeros((count, vector_size(sizes)), np.float32)
    for kind, start, rows in _parts(nodes, sizes):
        if len(rows):
            vectors[kinds == KINDS.index(kind), start : start + rows.shape[1]] = rows
    firsts: dict[tuple[NodeKind, bytes], int] = {}
    places = {
        node.id: firsts.setdefault((node.kind, vectors[index].tobytes()), index)
        for index, node in enumerate(nodes)
    }
    links = np.zeros((count, count), np.bool_)
    for index, node in enumerate(nodes):
        if places[node.id] != index:
            kinds[index] = ABSENT
        for edge in node.edges:
            if edge.target in places:
                links[places[node.id], places[edge.target]] = True
    return Candidates(kinds, vectors, links)


def _parts(nodes: Sequence[Node], sizes: Sizes) -> list[tuple[NodeKind, int, AnyArray]]:
    """Blocks of columns: each has a row for every node of its kind, as the encoder reads that kind."""
    objects, interactions, affordances = ([node for node in nodes if node.kind == kind] for kind in KINDS)
    places = [node.edges[0].position or [0.0] for node in objects]
    steps = b"".join([step_code(node.action, node.reward or 0.0) for node in affordances])
    no_params = np.zeros(width(sizes.params), np.float32)
    params = [no_params if node.params is None else node.params for node in affordances]
    return [
        ("object", 0, compressed(_features(objects), sizes.object)),
        ("object", width(sizes.object), np.arcsinh(np.array(places, np.float32))),
        ("interaction", 0, compressed(_features(interactions), sizes.interaction)),
        ("affordance", 0, np.frombuffer(steps, np.float32).reshape(-1, STEP_SIZE)),
        ("affordance", STEP_SIZE, compressed(params, sizes.params)),
    ]


def _features(nodes: Sequence[Node]) -> list[AnyArray]:
    return [node.features for node in nodes if node.features is not None]
