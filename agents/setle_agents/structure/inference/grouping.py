"""At the start of a stage: from partitions to their distinct clusters. At its end: back again."""

import math

import numpy as np

from setle_agents.structure.inference.arrays import GOAL, MAPPING, Beams, Focus, Scratch
from setle_agents.structure.inference.likelihood import IMPOSSIBLE
from setle_agents.structure.inference.seating import NO_SEAT
from setle_agents.structure.inference.weighing import weigh
from setle_encoder.compiling import Ints, kernel

_SPREAD = np.uint64(0x9E3779B97F4A7C15)


@kernel
def settle(beams: Beams, focus: Focus) -> None:
    """Adds the stage's gains to the scores, and drops the partitions that it refuted."""
    for beam in range(len(beams.sizes)):
        if not focus.pair_counts[beam]:
            continue
        kept, gains, pairs = 0, focus.gains[beam], focus.pairs[beam]
        for row in range(beams.sizes[beam]):
            pair = focus.pair_of[beam, row]
            gain = gains[MAPPING, pairs[MAPPING, pair]] + gains[GOAL, pairs[GOAL, pair]]
            if gain > IMPOSSIBLE:
                beams.scores[beam, kept] = beams.scores[beam, row] + gain
                beams.partitions[beam, kept] = beams.partitions[beam, row]
                beams.parents[beam, kept] = beams.parents[beam, row]
                for column in range(beams.newest.shape[2] if kept < row else 0):
                    beams.newest[beam, kept, column] = beams.newest[beam, row, column]
                kept += 1
        beams.sizes[beam], focus.pair_counts[beam] = kept, 0


@kernel
def attend(beams: Beams, focus: Focus, scratch: Scratch, slots: Ints) -> None:
    """Turns to the stage that has these two slots."""
    settle(beams, focus)
    focus.slots[MAPPING], focus.slots[GOAL] = slots[MAPPING], slots[GOAL]
    for beam in range(len(beams.sizes)):
        for kind in range(len(slots)):
            focus.cluster_counts[beam, kind], focus.gains[beam, kind, 0] = 0, 0.0
            if beams.seat_of[beam, kind, slots[kind]] != NO_SEAT:
                _mark_clusters(beams, scratch, beam, kind, slots[kind])
                found = number_keys(scratch, beams.sizes[beam], scratch.clusters[kind])
                _pool_counts(beams, focus, scratch.firsts[:found], beam, kind)
        if focus.cluster_counts[beam, MAPPING] or focus.cluster_counts[beam, GOAL]:
            _pair_up(beams, focus, scratch, beam)
            focus.evidence[beam] = weigh(focus, beam)


@kernel
def _table(beams: Beams, beam: int, row: int, seat: int) -> int:
    older = beams.older_seats[beam]
    parent = beams.parents[beam, row]
    return int(beams.older[beam, parent, seat] if seat < older else beams.newest[beam, row, seat - older])


@kernel
def _mark_clusters(beams: Beams, scratch: Scratch, beam: int, kind: int, slot: int) -> None:
    """Siblings lie together and differ in at most one slot of a kind, so most of the sum is made once for all."""
    seats, older = beams.seat_of[beam, kind], beams.older_seats[beam]
    parent, recent = -1, -1
    for row in range(beams.sizes[beam]):
        if beams.parents[beam, row] != parent:
            parent = beams.parents[beam, row]
            for table in range(len(scratch.sums)):
                scratch.sums[table] = 0
            for other in range(len(seats)):
                if seats[other] >= older:
                    recent = other
                elif seats[other] != NO_SEAT:
                    scratch.sums[beams.older[beam, parent, seats[other]]] += scratch.marks[kind, other]
        table = _table(beams, beam, row, seats[slot])
        scratch.keys[row] = scratch.sums[table]
        if recent >= 0 and _table(beams, beam, row, seats[recent]) == table:
            scratch.keys[row] += scratch.marks[kind, recent]


@kernel
def number_keys(scratch: Scratch, size: int, numbers: Ints) -> int:
    """Numbers the distinct keys as they first appear, and notes where that is."""
    keys, buckets, span = scratch.keys, scratch.buckets, 2
    while span < 2 * size:
        span *= 2
    for bucket in range(span):
        buckets[bucket] = -1
    found = 0
    for row in range(size):
        bucket = int(np.int64(keys[row] * _SPREAD >> np.uint64(32))) & (span - 1)
        while buckets[bucket] >= 0 and keys[scratch.firsts[buckets[bucket]]] != keys[row]:
            bucket = (bucket + 1) & (span - 1)
        if buckets[bucket] < 0:
            buckets[bucket], scratch.firsts[found] = found, row
            found += 1
        numbers[row] = buckets[bucket]
    return found


@kernel
def _pool_counts(beams: Beams, focus: Focus, firsts: Ints, beam: int, kind: int) -> None:
    seats, own = beams.seat_of[beam, kind], beams.counts[kind]
    focus.cluster_counts[beam, kind] = len(firsts)
    for cluster in range(len(firsts)):
        pooled, members = focus.counts[kind][beam, cluster].flat, focus.members[beam, kind, cluster]
        for entry in range(len(pooled)):
            pooled[entry] = 0
        focus.gains[beam, kind, cluster] = 0.0
        table = _table(beams, beam, firsts[cluster], seats[focus.slots[kind]])
        for slot in range(len(seats)):
            members[slot] = (
                seats[slot] != NO_SEAT and _table(beams, beam, firsts[cluster], seats[slot]) == table
            )
            if members[slot]:
                counts = own[slot].flat
                for entry in range(len(pooled)):
                    pooled[entry] += counts[entry]


@kernel
def _pair_up(beams: Beams, focus: Focus, scratch: Scratch, beam: int) -> None:
    """A pair's score is the total of its partitions, or their best where nothing is averaged."""
    size, clusters, pair_of = beams.sizes[beam], scratch.clusters, focus.pair_of[beam]
    for kind in range(len(clusters)):
        for row in range(0 if focus.cluster_counts[beam, kind] else size):
            clusters[kind, row] = 0
    for row in range(size):
        scratch.keys[row] = clusters[MAPPING, row] * size + clusters[GOAL, row]
    focus.pair_counts[beam] = found = number_keys(scratch, size, pair_of)
    scores, best, totals = beams.scores[beam], focus.pair_scores[beam], scratch.numbers[0]
    for pair in range(found):
        best[pair], totals[pair] = IMPOSSIBLE, 0.0
        for kind in range(len(clusters)):
            focus.pairs[beam, kind, pair] = clusters[kind, scratch.firsts[pair]]
    for row in range(size):
        best[pair_of[row]] = max(best[pair_of[row]], scores[row])
    if focus.averaged:
        for row in range(size):
            totals[pair_of[row]] += math.exp(scores[row] - best[pair_of[row]])
        for pair in range(found):
            best[pair] += math.log(totals[pair])
