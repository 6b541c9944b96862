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
# The margin within which a vector is likely to beat the k-th best so far.
_LIKELY = -0.5
_READ_TOGETHER = 16
_MOST_PUT_OFF = 4 * _BLOCK
_BITS_IN_ENTRY = _BITS.bit_length()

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
    return np.int64(_BITS * share + margin * math.sqrt(_BITS * share * (1 - share)) + 1)


@_compiled
def _differing(block: Any, column: int, sketch: Any) -> Any:
    a, b, c, d = sketch
    low = _ones(block[0, column] ^ a) + _ones(block[1, column] ^ b)
    return low + _ones(block[2, column] ^ c) + _ones(block[3, column] ^ d)


@_compiled
def _within_reach(block: Any, sketch: Any, reach: Any, flags: Any, columns: Any) -> int:
    """Lists the block's columns that differ from `sketch` in at most `reach` bits, and counts them."""
    for column in range(_BLOCK):
        flags[column] = _differing(block, column, sketch) <= np.uint64(reach)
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
def _read(search: Any, row: int, candidates: Any) -> None:
    """Ranks the wanted ones of these slots in among the best so far for one query."""
    vectors, labels, wanted, queries, slots, cosines, scores = search
    kept = 0
    for slot in candidates:
        candidates[kept] = slot
        kept += slot < len(labels) and wanted[labels[slot]]
    # A loop of its own, with no branch to mispredict, lets the reads from memory overlap.
    for index in range(kept):
        slot, cosine = candidates[index], np.float32(0)
        for axis in range(queries.shape[1]):
            cosine += vectors[slot, axis] * queries[row, axis]
        scores[index] = cosine
    for index in range(kept):
        place = slots.shape[1] - 1
        if scores[index] > cosines[row, place]:
            while place and scores[index] > cosines[row, place - 1]:
                cosines[row, place], slots[row, place] = cosines[row, place - 1], slots[row, place - 1]
                place -= 1
            cosines[row, place], slots[row, place] = scores[index], candidates[index]


@_compiled
def _still_within(put_off: Any, reach: Any) -> Any:
    """Entries pack a slot and its differing bits. Returns the slots within reach, in the same memory."""
    kept = 0
    for entry in put_off:
        put_off[kept] = entry >> _BITS_IN_ENTRY
        kept += entry % (1 << _BITS_IN_ENTRY) <= reach
    return put_off[:kept]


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
    """Likely improvements are read at once. The rest wait for the final reach, which rules out most of them."""
    sketches = _sketch(queries, planes)
    slots, cosines = np.full((len(queries), count), -1), np.full((len(queries), count), least, np.float32)
    search = vectors, labels, wanted, queries, slots, cosines, np.empty(_MOST_PUT_OFF, np.float32)
    reaches = np.full(len(queries), _reach(least, margin))
    likely = np.full(len(queries), _reach(least, _LIKELY))
    put_off, waiting = np.empty((len(queries), _MOST_PUT_OFF), np.int64), np.zeros(len(queries), np.int64)
    flags, found = np.empty(_BLOCK, np.bool_), np.empty(_BLOCK, np.int64)
    for start in range(0, len(labels), _BLOCK):
        block = blocks[start // _BLOCK]
        for row in range(len(queries)):
            sketch = sketches[row, 0], sketches[row, 1], sketches[row, 2], sketches[row, 3]
            within, urgent = _within_reach(block, sketch, reaches[row], flags, found), 0
            if waiting[row] + within > _MOST_PUT_OFF:
                _read(search, row, _still_within(put_off[row, : waiting[row]], reaches[row]))
                waiting[row] = 0
            for index in range(within):
                slot, differing = start + found[index], np.int64(_differing(block, found[index], sketch))
                if differing <= likely[row]:
                    found[urgent], urgent = slot, urgent + 1
                else:
                    put_off[row, waiting[row]] = slot << _BITS_IN_ENTRY | differing
                    waiting[row] += 1
                if urgent == _READ_TOGETHER or (urgent and index == within - 1):
                    _read(search, row, found[:urgent])
                    reaches[row], likely[row] = (
                        _reach(cosines[row, -1], margin),
                        _reach(cosines[row, -1], _LIKELY),
                    )
                    urgent = 0
    for row in range(len(queries)):
        _read(search, row, _still_within(put_off[row, : waiting[row]], reaches[row]))
    return slots, cosines
