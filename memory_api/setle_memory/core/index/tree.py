"""Vectors in cells, which halve across their widest direction when they fill.

Nothing is trained and a split touches one cell, so an insert is cheap at any size, and a restart
needs no saved index.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setle.checks import Array
from setle_memory.core.arrays import Slots, with_room
from setle_memory.core.index.compiling import compiled
from setle_memory.core.index.effort import Effort
from setle_memory.core.index.sketches import hyperplanes, sketch_word
from setle_memory.core.index.walk import height, search

_POWER_ITERATIONS = 4
_PLACED_TOGETHER = 256


class Tree:
    """Fork `f` has a plane, and links `2f + 1` below it and `2f + 2` above. Link 0 is the root.

    A link holds a fork's number, or `~cell`.
    """

    def __init__(self, size: int, effort: Effort) -> None:
        self._effort = effort
        self._hyperplanes = hyperplanes(size)
        self._cells = 1
        self._links: Slots = np.array([~0], np.int32)
        self._normals: Array = np.zeros((0, size), np.float32)
        self._offsets: Array = np.zeros(0, np.float32)
        self._counts: Slots = np.zeros(1, np.int32)
        # The first word of each member's sketch, which a search scans; and its slot with the other words.
        self._heads = np.zeros((1, effort.cell_size), np.uint64)
        self._members = np.zeros((1, effort.cell_size, len(self._hyperplanes)), np.uint64)
        self._cell_of: Slots = np.zeros(0, np.int32)

    @property
    def room(self) -> int:
        return self._cells * self._effort.cell_size

    def _arrays(self) -> tuple[Any, ...]:
        forks = self._links, self._normals, self._offsets
        return *forks, self._counts, self._heads, self._members, self._hyperplanes

    def add(self, slots: Slots, vectors: Array) -> None:
        """`vectors` has a row for every slot of the index, these included."""
        self._cell_of = with_room(self._cell_of, len(vectors))
        for start in range(0, len(slots), _PLACED_TOGETHER):
            waiting = slots[start : start + _PLACED_TOGETHER]
            reached, placed = np.zeros(len(waiting), np.int64), 0
            while True:
                placed = _place(*self._arrays(), self._cell_of, vectors, waiting, reached, placed)
                if placed == len(waiting):
                    break
                self._split(reached[placed], vectors)

    def remove(self, slots: Slots) -> None:
        _take_out(self._counts, self._heads, self._members, self._cell_of, slots)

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
        stored = vectors, labels, wanted
        found: tuple[Slots, Array] = search(
            *self._arrays(), *stored, queries.copy(), count, least, *self._effort[1:]
        )
        return found

    def _split(self, link: int, vectors: Array) -> None:
        lower, upper, fork = ~self._links[link], self._cells, self._cells - 1
        self._cells += 1
        if self._cells > len(self._counts):
            self._normals, self._offsets, self._counts, self._heads, self._members = (
                with_room(array, 3 * self._cells) for array in self._arrays()[1:-1]
            )
            self._links = with_room(self._links, 2 * len(self._counts))
        slots = self._members[lower, :, 0].astype(np.intp)
        points = vectors.take(slots, axis=0)
        self._normals[fork] = _widest_direction(points)
        heights, half = points @ self._normals[fork], len(points) // 2
        order = heights.argpartition(half)
        self._offsets[fork] = heights[order[half]]
        for array in (self._heads, self._members):
            ordered = array[lower].take(order, axis=0)
            array[lower, :half], array[upper, :half] = ordered[:half], ordered[half:]
        self._counts[lower] = self._counts[upper] = half
        self._cell_of[slots[order[half:]]] = upper
        self._links[link], self._links[2 * fork + 1], self._links[2 * fork + 2] = fork, ~lower, ~upper


def _widest_direction(points: Array) -> Array:
    """Roughly their first principal component. Zero if they are all equal: a search then visits both halves."""
    centred = points - np.einsum("ij->j", points) / len(points)
    direction: Array = centred[0]
    for _ in range(_POWER_ITERATIONS):
        direction = (centred @ direction) @ centred
        direction /= np.sqrt(direction @ direction) + np.float32(1e-18)
    return direction


@compiled
def _place(
    links: Any,
    normals: Any,
    offsets: Any,
    counts: Any,
    heads: Any,
    members: Any,
    planes: Any,
    cell_of: Any,
    vectors: Any,
    slots: Any,
    reached: Any,
    start: int,
) -> int:
    """Places the rows from `start` on, and gives the first whose cell is full. `reached` holds their links.

    All rows go down a level at a time, so that their waits for memory overlap.
    """
    descending, heights = True, np.empty(64, np.float32)
    while descending:
        descending = False
        for row in range(start, len(slots)):
            fork = links[reached[row]]
            if fork >= 0:
                reached[row] = 2 * fork + 1 + int(height(normals, offsets, fork, vectors, slots[row]) > 0)
                descending = True
    for row in range(start, len(slots)):
        slot, cell = slots[row], ~links[reached[row]]
        column = counts[cell]
        if column == members.shape[1]:
            return row
        members[cell, column, 0], cell_of[slot], counts[cell] = slot, cell, column + 1
        heads[cell, column] = sketch_word(vectors, slot, planes, 0, heights)
        for word in range(1, len(planes)):
            members[cell, column, word] = sketch_word(vectors, slot, planes, word, heights)
    return len(slots)


@compiled
def _take_out(counts: Any, heads: Any, members: Any, cell_of: Any, slots: Any) -> None:
    for slot in slots:
        cell, column = cell_of[slot], 0
        while members[cell, column, 0] != np.uint64(slot):
            column += 1
        last = counts[cell] - 1
        heads[cell, column], counts[cell] = heads[cell, last], last
        for word in range(members.shape[2]):
            members[cell, column, word] = members[cell, last, word]
