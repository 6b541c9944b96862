"""Hypotheses that differ only in latent structure fit all data alike, so the kernels follow one of each sort."""

from typing import NamedTuple

import numpy as np

from setle_agents.structure.inference.arrays import Scratch
from setle_agents.structure.inference.grouping import number_keys
from setle_agents.structure.inference.likelihood import IMPOSSIBLE
from setle_agents.structure.inference.seating import NO_SEAT, Tables
from setle_encoder.compiling import Floats, Ints


class Hypotheses(NamedTuple):
    """Each is its parent's row of `older` tables, then its row of `newest`. It scores `offsets` over its partition."""

    older: Tables
    parents: Ints
    newest: Tables
    partitions: Ints
    offsets: Floats

    @classmethod
    def blank(cls) -> "Hypotheses":
        nothing, first = np.zeros((1, 0), np.int32), np.zeros(1, np.int64)
        return cls(nothing, first, nothing, first, np.zeros(1))

    def tables(self, rows: Ints) -> Tables:
        return np.hstack((self.older[self.parents[rows]], self.newest[rows]))


def merge(
    older: Tables,
    parents: Ints,
    newest: Tables,
    scores: Floats,
    seat_of: Ints,
    scratch: Scratch,
    *,
    averaged: bool,
) -> tuple[Hypotheses, Ints, Floats]:
    """Also gives each partition's first hypothesis and its score: their total, or their best if nothing is averaged.

    A partition of the slots is told from others by the sum of the squares of its clusters' marks.
    """
    keys, seats = scratch.keys[: len(scores)], older.shape[1]
    keys[:] = 0
    for marks, slot_seats in zip(scratch.marks, seat_of, strict=True):
        sums = np.zeros((len(older), seats + newest.shape[1]), np.uint64)
        old = (slot_seats != NO_SEAT) & (slot_seats < seats)
        np.add.at(sums, (np.arange(len(older))[:, None], older[:, slot_seats[old]]), marks[old])
        keys += (sums * sums).sum(axis=1)[parents]
        for slot in np.flatnonzero(slot_seats >= seats):
            keys += 2 * sums[parents, newest[:, slot_seats[slot] - seats]] * marks[slot]
    partitions = np.empty(len(scores), np.int64)
    firsts = scratch.firsts[: number_keys(scratch, len(scores), partitions)].copy()
    merged = np.full(len(firsts), IMPOSSIBLE)
    np.maximum.at(merged, partitions, scores)
    if averaged:
        merged += np.log(np.bincount(partitions, np.exp(scores - merged[partitions])))
    return Hypotheses(older, parents, newest, partitions, scores - merged[partitions]), firsts, merged
