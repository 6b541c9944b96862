"""The search through a tree: nearest cells first, reading only the vectors that their sketches allow."""

import heapq
import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from setle_memory.core.arrays import CACHE_LINE
from setle_memory.core.index.compiling import compiled
from setle_memory.core.index.sketches import BITS, difference, ones, project, reach, weigh

_READ_TOGETHER = 24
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
    members: Any,
    words: Any,
    hyperplanes: Any,
    vectors: Any,
    labels: Any,
    wanted: Any,
    queries: Any,
    count: int,
    least: float,
    sure_cells: int,
    radius: float,
    margin: float,
) -> Any:
    slots = np.full((len(queries), count), -1, np.int32)
    cosines = np.full((len(queries), count), least, np.float32)
    differences, flags = np.empty(members.shape[1], np.uint64), np.empty(members.shape[1], np.uint8)
    columns, heights = np.empty(members.shape[1], np.int64), np.empty(BITS, np.float32)
    waiting, scores = np.empty(_READ_TOGETHER, np.int32), np.empty(_READ_TOGETHER, np.float32)
    for row in range(len(queries)):
        project(queries, row, hyperplanes, heights)
        masks = weigh(heights)
        distance, most_different = _bounds(least, margin)
        frontier, visits, held = [(0.0, links[0])], 0, 0
        coming = _next_cell(frontier, math.inf, links, normals, offsets, queries, row)
        while coming >= 0:
            cell, visits = coming, visits + 1
            farthest = distance * (_SURE_RADIUS if visits < sure_cells else radius)
            coming = _next_cell(frontier, farthest, links, normals, offsets, queries, row)
            found = _sift(
                words, counts, cell, max(coming, 0), masks, most_different, differences, flags, columns
            )
            for index in range(found):
                if differences[columns[index]] <= most_different:
                    waiting[held], held = members[cell, columns[index]], held + 1
                # The first cell most likely holds a close match, which spares most of the others.
                if held == _READ_TOGETHER or (visits == 1 and index == found - 1):
                    _read(
                        vectors,
                        labels,
                        wanted,
                        queries[row],
                        waiting[:held],
                        scores,
                        slots[row],
                        cosines[row],
                    )
                    (distance, most_different), held = _bounds(cosines[row, -1], margin), 0
        _read(vectors, labels, wanted, queries[row], waiting[:held], scores, slots[row], cosines[row])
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
        heapq.heappush(frontier, (distance + abs(above), links[2 * target + 1 + int(above <= 0)]))
        target = links[2 * target + 1 + int(above > 0)]
    return ~np.int64(target)


@compiled
def _bounds(cosine: float, margin: float) -> Any:
    """How far off a vector with this cosine is, and how different its sketch. Under -1, there is no bound."""
    if cosine < -1:
        return math.inf, np.uint64(2**32)
    return math.sqrt(max(1e-6, 2.0 - 2.0 * cosine)), reach(np.float64(cosine), margin)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, address: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), number(0), number(3), number(1)])

    return types.void(address), emit


@compiled
def _sift(
    words: Any,
    counts: Any,
    cell: int,
    coming: int,
    masks: Any,
    most: Any,
    differences: Any,
    flags: Any,
    columns: Any,
) -> int:
    """Lists the cell's columns whose sketches differ by at most `most`, and counts them.

    Meanwhile it has the coming cell fetched from memory.
    """
    first, second = masks
    count = counts[cell]
    padded = (count + _RUN - 1) // _RUN * _RUN  # whole vector instructions
    ahead = np.int64(words.ctypes.data) + coming * words.strides[0]
    for start in range(0, padded, _RUN):
        for line in range(8 * start, 8 * (start + _RUN), CACHE_LINE):
            _prefetch(ahead + line)
            _prefetch(ahead + line + words.strides[1])
        for offset in range(_RUN):
            column = np.uint64(start + offset)  # unsigned, so that the loop has no branch for negatives
            differences[column] = difference(words[cell, 0, column], first) + difference(
                words[cell, 1, column], second
            )
            flags[column] = differences[column] <= most
    # Few flags are set, so they are looked at eight at a time.
    eights, found = flags.view(np.uint64), 0
    for index in range(padded // 8):
        left = eights[index]
        while left:
            rest = left & (left - np.uint64(1))
            columns[found] = 8 * index + np.int64(ones((left ^ rest) - np.uint64(1))) // 8
            left, found = rest, found + (columns[found] < count)
    return found


@compiled
def _read(
    vectors: Any, labels: Any, wanted: Any, query: Any, candidates: Any, scores: Any, slots: Any, cosines: Any
) -> None:
    """Ranks the wanted candidates in among the best so far."""
    kept = len(candidates)
    if len(wanted):
        kept = 0
        for slot in candidates:
            candidates[kept] = slot
            kept += wanted[labels[slot]]
    for index in range(kept):
        for line in range(0, min(vectors.strides[0], 4 * CACHE_LINE), CACHE_LINE):
            _prefetch(np.int64(vectors.ctypes.data) + candidates[index] * vectors.strides[0] + line)
    for index in range(kept):
        slot, cosine = candidates[index], np.float32(0)
        for axis in range(len(query)):
            cosine += vectors[slot, axis] * query[axis]
        scores[index] = cosine
    for index in range(kept):
        place = len(slots) - 1
        if scores[index] > cosines[place]:
            while place and scores[index] > cosines[place - 1]:
                cosines[place], slots[place] = cosines[place - 1], slots[place - 1]
                place -= 1
            cosines[place], slots[place] = scores[index], candidates[index]
