"""The search through a tree: nearest cells first, reading only the vectors that their sketches allow.

Its time goes to waiting for memory. So each stage asks for what the next one needs, and that runs a cell later.
"""

import heapq
import math
from typing import Any

import numpy as np

from setle_memory.core.arrays import CACHE_LINE
from setle_memory.core.index.compiling import compiled
from setle_memory.core.index.intrinsics import ones, prefetch
from setle_memory.core.index.sketches import difference, reach, weigh

_READ_TOGETHER = 12
# The radius for the first cells. It leaves out next to nothing, however few dimensions the data spans.
_SURE_RADIUS = 1.25
# Columns compared in one go. Cell sizes are multiples of it.
_RUN = 64


@compiled
def height(normals: Any, offsets: Any, fork: int, vectors: Any, row: int) -> Any:
    """How far above a fork's plane a vector lies."""
    total = -offsets[fork]
    for axis in range(normals.shape[1]):
        total += normals[fork, axis] * vectors[row, axis]
    return total


@compiled
def search(
    links: Any,
    normals: Any,
    offsets: Any,
    counts: Any,
    heads: Any,
    members: Any,
    planes: Any,
    vectors: Any,
    labels: Any,
    wanted: Any,
    queries: Any,
    count: int,
    least: float,
    sure_cells: int,
    radius: float,
    first_margin: float,
    margin: float,
) -> Any:
    slots = np.full((len(queries), count), -1, np.int32)
    cosines = np.full((len(queries), count), least, np.float32)
    heights, masks = np.empty(64, np.float32), np.empty((len(planes), 4), np.uint64)
    columns, waiting = np.empty((2, heads.shape[1]), np.int64), np.empty(_READ_TOGETHER, np.int64)
    for row in range(len(queries)):
        weigh(queries, row, planes, heights, masks)
        distance, first_reach, whole_reach = _bounds(least, len(planes), first_margin, margin)
        frontier = [(0.0, links[0])]
        coming = _next_cell(frontier, math.inf, links, normals, offsets, queries, row)
        sifted, found, visits, held = 0, 0, 0, 0
        while coming >= 0 or found:
            cell, visits, now_found = coming, visits + 1, 0
            if cell >= 0:
                farthest = distance * (_SURE_RADIUS if visits < sure_cells else radius)
                coming = _next_cell(frontier, farthest, links, normals, offsets, queries, row)
                now_found = _sift(
                    heads, members, counts, cell, coming, masks, first_reach, columns, visits % 2
                )
            for index in range(found):
                column = columns[1 - visits % 2, index]
                slot = np.int64(members[sifted, column, 0])
                near = _whole_difference(heads, members, sifted, column, masks) <= whole_reach
                if near and (not len(wanted) or wanted[labels[slot]]):
                    _fetch_row(vectors, slot)
                    waiting[held], held = slot, held + 1
                # The first cell most likely holds a close match, which spares most of the others.
                if held == _READ_TOGETHER or (visits == 2 and index == found - 1):
                    _read(vectors, queries, row, waiting, held, slots, cosines)
                    distance, first_reach, whole_reach = _bounds(
                        cosines[row, -1], len(planes), first_margin, margin
                    )
                    held = 0
            sifted, found = cell, now_found
        _read(vectors, queries, row, waiting, held, slots, cosines)
    return slots, cosines


@compiled
def _next_cell(
    frontier: Any, farthest: float, links: Any, normals: Any, offsets: Any, queries: Any, row: int
) -> Any:
    """The nearest cell not yet visited, or -1 if that is too far. The frontier is a heap of subtrees."""
    if not frontier or frontier[0][0] > farthest:
        return -1
    distance, target = heapq.heappop(frontier)
    while target >= 0:
        above = height(normals, offsets, target, queries, row)
        other = links[2 * target + 1 + int(above <= 0)]
        heapq.heappush(frontier, (distance + abs(above), other))
        target = links[2 * target + 1 + int(above > 0)]
    if frontier and frontier[0][1] >= 0:
        _fetch_row(normals, frontier[0][1])
    return ~np.int64(target)


@compiled
def _bounds(worst: float, words: int, first_margin: float, margin: float) -> Any:
    """For a vector that beats this cosine: how far off it may be, and its first word and its whole sketch."""
    cosine = np.float64(worst)
    distance = math.inf if cosine < -1 else math.sqrt(max(1e-6, 2 - 2 * cosine))
    return distance, reach(cosine, 1, first_margin), reach(cosine, words, margin)


@compiled
def _sift(
    heads: Any,
    members: Any,
    counts: Any,
    cell: int,
    coming: int,
    masks: Any,
    most: Any,
    columns: Any,
    turn: int,
) -> int:
    """Lists the cell's columns whose first words differ by at most `most`, and counts them."""
    own, low, middle, high = masks[0, 0], masks[0, 1], masks[0, 2], masks[0, 3]
    padded = (counts[cell] + _RUN - 1) // _RUN * _RUN
    ahead = 8 * counts[coming] if coming >= 0 else 0
    found = 0
    for start in range(0, padded, _RUN):
        for line in range(8 * start, min(8 * (start + _RUN), ahead), CACHE_LINE):
            prefetch(heads, coming * heads.strides[0] + line)
        left = np.uint64(0)
        for offset in range(_RUN):
            column = np.uint64(start + offset)  # unsigned, so that the loop has no branch for negatives
            near = difference(heads[cell, column], own, low, middle, high) <= most
            left |= np.uint64(near) << np.uint64(offset)
        while left:
            rest = left & (left - np.uint64(1))
            flagged = start + np.int64(ones((left ^ rest) - np.uint64(1)))
            prefetch(members, cell * members.strides[0] + flagged * members.strides[1])
            columns[turn, found] = flagged
            left, found = rest, found + (flagged < counts[cell])
    for line in range(8 * padded, ahead, CACHE_LINE):
        prefetch(heads, coming * heads.strides[0] + line)
    return found


@compiled
def _whole_difference(heads: Any, members: Any, cell: int, column: int, masks: Any) -> Any:
    total = np.uint64(0)
    for word in range(len(masks)):
        bits = members[cell, column, word] if word else heads[cell, column]
        total += difference(bits, masks[word, 0], masks[word, 1], masks[word, 2], masks[word, 3])
    return total


@compiled
def _fetch_row(rows: Any, row: int) -> None:
    for line in range(0, min(rows.strides[0], 4 * CACHE_LINE), CACHE_LINE):
        prefetch(rows, row * rows.strides[0] + line)


@compiled
def _read(vectors: Any, queries: Any, row: int, waiting: Any, held: int, slots: Any, cosines: Any) -> None:
    """Ranks the waiting slots in among a query's best so far."""
    for index in range(held):
        slot, cosine = waiting[index], np.float32(0)
        for axis in range(queries.shape[1]):
            cosine += vectors[slot, axis] * queries[row, axis]
        place = slots.shape[1] - 1
        if cosine > cosines[row, place]:
            while place and cosine > cosines[row, place - 1]:
                cosines[row, place], slots[row, place] = cosines[row, place - 1], slots[row, place - 1]
                place -= 1
            cosines[row, place], slots[row, place] = cosine, slot
