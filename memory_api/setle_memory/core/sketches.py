"""Search through 256-bit sketches, reading only the vectors that could be among the nearest.

A bit says on which side of a random hyperplane a vector lies, so two sketches differ in a bit with
probability angle / pi (Charikar, 2002). A vector is skipped when its sketch differs in more bits than that
of one as near as the k-th best so far plausibly would. This holds for any data: where vectors crowd
together, more of them are read.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from setle.checks import Array
from setle_memory.core.arrays import Slots, with_room

_BITS = 256
_WORDS = _BITS // 64
_BLOCK = 1024

# Without the GIL, a long scan for an insert leaves the event loop free.
_compiled: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(
    cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy"
)


class Sketches:
    """`margin` is how many standard deviations of bits a vector may be off by and still be read."""

    def __init__(self, size: int, margin: float) -> None:
        self._margin = margin
        # Planes as near to orthogonal as they can be repeat less of each other than independent ones.
        left, _, right = np.linalg.svd(
            np.random.default_rng(0).normal(size=(size, _BITS)), full_matrices=False
        )
        self._planes = (left @ right).astype(np.float32)
        # Word by word within a block, so that one instruction compares several slots.
        self._blocks = np.zeros((0, _WORDS, _BLOCK), np.uint64)

    def put(self, slots: Slots, vectors: Array) -> None:
        block, column = np.divmod(slots, _BLOCK)
        self._blocks = with_room(self._blocks, int(block.max(initial=0)) + 1)
        self._blocks[block, :, column] = _sketch(vectors, self._planes)

    def nearest(
        self,
        vectors: Array,
        labels: Slots,
        wanted: NDArray[np.bool_],
        queries: Array,
        count: int,
        least: float,
    ) -> tuple[Slots, Array]:
        """For each query, the `count` best slots with a wanted label and a cosine above `least`, then -1."""
        found: tuple[Slots, Array] = _scan(
            self._blocks, self._planes, vectors, labels, wanted, queries.copy(), count, least, self._margin
        )
        return found


@intrinsic  # type: ignore[untyped-decorator]
def _ones(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@_compiled
def _sketch(vectors: Any, planes: Any) -> Any:
    sketches = np.zeros((len(vectors), _WORDS), np.uint64)
    for row in range(len(vectors)):
        sides = np.zeros(_BITS, np.float32)
        for axis in range(len(planes)):
            for bit in range(_BITS):
                sides[bit] += vectors[row, axis] * planes[axis, bit]
        for bit in range(_BITS):
            sketches[row, bit // 64] |= np.uint64(sides[bit] > 0) << np.uint64(bit % 64)
    return sketches


@_compiled
def _reach(cosine: float, margin: float) -> Any:
    share = math.acos(min(1.0, max(-1.0, cosine))) / math.pi
    return np.uint64(_BITS * share + margin * math.sqrt(_BITS * share * (1 - share)) + 1)


@_compiled
def _within_reach(block: Any, sketch: Any, reach: Any, flags: Any, columns: Any) -> int:
    """Lists the block's columns that differ from `sketch` in at most `reach` bits, and counts them."""
    a, b, c, d = sketch
    for i in range(_BLOCK):
        differing = _ones(block[0, i] ^ a) + _ones(block[1, i] ^ b)
        flags[i] = differing + _ones(block[2, i] ^ c) + _ones(block[3, i] ^ d) <= reach
    # Few flags are set, so they are looked at eight at a time.
    eights, count = flags.view(np.uint64), 0
    for index in range(len(eights)):
        left = eights[index]
        while left:
            rest = left & (left - np.uint64(1))
            columns[count] = 8 * index + np.int64(_ones((left ^ rest) - np.uint64(1))) // 8
            left, count = rest, count + 1
    return count


@_compiled
def _rank_in(vectors: Any, query: Any, candidates: Any, scores: Any, slots: Any, cosines: Any) -> None:
    # A loop of its own, with no branch to mispredict, lets the reads from memory overlap.
    for index in range(len(candidates)):
        vector, cosine = vectors[candidates[index]], np.float32(0)
        for axis in range(len(query)):
            cosine += vector[axis] * query[axis]
        scores[index] = cosine
    for index in range(len(candidates)):
        place = len(slots) - 1
        if scores[index] > cosines[place]:
            while place and scores[index] > cosines[place - 1]:
                cosines[place], slots[place] = cosines[place - 1], slots[place - 1]
                place -= 1
            cosines[place], slots[place] = scores[index], candidates[index]


@_compiled
def _scan(
    blocks: Any,
    planes: Any,
    vectors: Any,
    labels: Any,
    wanted: Any,
    queries: Any,
    count: int,
    least: float,
    margin: float,
) -> Any:
    sketches = _sketch(queries, planes)
    slots, cosines = np.full((len(queries), count), -1), np.full((len(queries), count), least, np.float32)
    reaches = np.full(len(queries), _reach(least, margin))
    flags, found, scores = (
        np.empty(_BLOCK, np.bool_),
        np.empty(_BLOCK, np.int64),
        np.empty(_BLOCK, np.float32),
    )
    for start in range(0, len(labels), _BLOCK):
        for row in range(len(queries)):
            kept = 0
            for index in range(
                _within_reach(blocks[start // _BLOCK], sketches[row], reaches[row], flags, found)
            ):
                slot = found[kept] = start + found[index]
                kept += slot < len(labels) and wanted[labels[slot]]
            if kept:
                _rank_in(vectors, queries[row], found[:kept], scores, slots[row], cosines[row])
                reaches[row] = _reach(cosines[row, -1], margin)
    return slots, cosines
