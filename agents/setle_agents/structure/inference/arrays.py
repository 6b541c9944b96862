"""The engine's state, as arrays that the kernels share. A slot is one mapping or one goal of one context."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from setle_agents.structure.inference.likelihood import Counts
from setle_agents.structure.inference.seating import NO_SEAT, Tables
from setle_encoder.compiling import Floats, Ints

MAPPING, GOAL = KINDS = (0, 1)

Shapes = tuple[tuple[int, int], tuple[int, int]]
N = TypeVar("N", np.int32, np.float64)


class Search(NamedTuple):
    """How many hypotheses are kept before and after each expansion.

    With `averaged` they are weighted by their posterior; otherwise the best takes all the weight.
    """

    before: int
    after: int
    averaged: bool


class Beams(NamedTuple):
    """A row for each partition of the slots that is still believed. Arrays start with the beam, except the last three.

    A row has the tables of one such hypothesis: `older_seats` of its parent's in `older`, and then its `newest`.
    """

    sizes: Ints
    partitions: Ints
    scores: Floats
    parents: Ints
    newest: Tables
    older: Tables
    older_seats: Ints
    seat_of: Ints  # [beam, kind, slot]: the seat whose table is the slot's cluster
    model_of: Ints
    trust: Floats  # each model's log weight in a mixture
    counts: tuple[Counts, Counts]  # [kind][slot, row, column]
    entered: NDArray[np.bool_]  # [context, stage]

    @classmethod
    def empty(cls, model_of: Ints, search: Search, depth: int, slots: Ints, shapes: Shapes) -> "Beams":
        beams, slot_count = len(model_of), slots.max() + 1
        return cls(
            sizes=np.ones(beams, np.int64),
            partitions=np.zeros((beams, search.after), np.int64),
            scores=np.zeros((beams, search.after)),
            parents=np.zeros((beams, search.after), np.int64),
            newest=np.zeros((beams, search.after, depth), np.int32),
            older=np.zeros((beams, search.before, 0), np.int32),
            older_seats=np.zeros(beams, np.int64),
            seat_of=np.full((beams, len(KINDS), slot_count), NO_SEAT),
            model_of=model_of,
            trust=np.zeros(model_of.max() + 1),
            counts=_by_kind((slot_count,), shapes, np.int32),
            entered=np.zeros(slots.shape[:2], np.bool_),
        )


class Focus(NamedTuple):
    """The distinct clusters that hold the present stage's two slots, and the distinct pairs of them.

    Many partitions share each, so a step works on these alone. Arrays start with [beam] or [beam, kind].
    """

    slots: Ints  # [kind]
    cluster_counts: Ints
    members: NDArray[np.bool_]
    counts: tuple[Counts, Counts]  # [kind][beam, cluster, row, column]
    gains: Floats  # in log-likelihood, since the stage began
    weights: Floats
    pair_counts: Ints  # 0 where the beam has no part in this stage
    pair_of: Ints  # for each row
    pairs: Ints  # [beam, kind, pair]: the cluster
    pair_scores: Floats
    evidence: Floats
    emptied: NDArray[np.bool_]
    functions: Ints  # [kind]: the addresses of the likelihood
    estimates: tuple[Floats, Floats]  # [kind][row, column]: room for one estimate
    averaged: bool

    @classmethod
    def empty(cls, beams: Beams, search: Search, functions: Ints, shapes: Shapes) -> "Focus":
        count, kinds, slots = beams.seat_of.shape
        most = search.after
        return cls(
            slots=np.zeros(kinds, np.int64),
            cluster_counts=np.zeros((count, kinds), np.int64),
            members=np.empty((count, kinds, most, slots), np.bool_),
            counts=_by_kind((count, most), shapes, np.int32),
            gains=np.empty((count, kinds, most)),
            weights=np.empty((count, kinds, most)),
            pair_counts=np.zeros(count, np.int64),
            pair_of=np.empty((count, most), np.int64),
            pairs=np.empty((count, kinds, most), np.int64),
            pair_scores=np.empty((count, most)),
            evidence=np.zeros(count),
            emptied=np.zeros(count, np.bool_),
            functions=functions,
            estimates=_by_kind((), shapes, np.float64),
            averaged=search.averaged,
        )


class Scratch(NamedTuple):
    """A cluster is told from others by the sum of its slots' random `marks`."""

    marks: NDArray[np.uint64]
    sums: NDArray[np.uint64]  # for each table
    keys: NDArray[np.uint64]  # for each row
    buckets: Ints
    firsts: Ints
    clusters: Ints  # [kind, row]
    numbers: Floats  # [kind, anything]

    @classmethod
    def empty(cls, beams: Beams, seats: int) -> "Scratch":
        most = beams.scores.shape[1]
        return cls(
            marks=np.random.default_rng(0).integers(0, 2**64, beams.seat_of.shape[1:], np.uint64),
            sums=np.empty(seats, np.uint64),
            keys=np.empty(most, np.uint64),
            buckets=np.empty(4 * most, np.int64),
            firsts=np.empty(most, np.int64),
            clusters=np.empty((len(KINDS), most), np.int64),
            numbers=np.empty((len(KINDS), most)),
        )


def _by_kind(lead: tuple[int, ...], shapes: Shapes, dtype: type[N]) -> tuple[NDArray[N], NDArray[N]]:
    return np.zeros((*lead, *shapes[MAPPING]), dtype), np.zeros((*lead, *shapes[GOAL]), dtype)
