"""Nearest unit vectors by cosine: exact while there are few, through a tree beyond."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from setle.checks import Array
from setle_memory.core.arrays import Slots, with_room
from setle_memory.core.index.compiling import COMPILED_FROM
from setle_memory.core.index.effort import Effort
from setle_memory.core.index.key_slots import compile_loops

if TYPE_CHECKING:
    from setle_memory.core.index.tree import Tree

# For more results than this, the tree rules out too little to pay.
_MOST_THROUGH_TREE = 256
# Cells are never merged, so the tree is made anew once removals have left it this empty.
_MOST_ROOM_A_VECTOR = 8

FREE, PLAIN = 0, 1
Wanted = NDArray[np.bool_]
"""Which labels a search may return."""
ANY: Wanted = np.zeros(0, np.bool_)


class VectorIndex:
    """Vectors in numbered slots. Each has a label, for filters."""

    def __init__(self, size: int, effort: Effort) -> None:
        self.vectors: Array = np.zeros((0, size), np.float32)
        self.labels: Slots = np.zeros(0, np.int32)
        self._effort = effort
        self._end = self._count = 0
        self._tree: Tree | None = None

    def add(self, slots: Slots, vectors: Array, label: int = PLAIN) -> None:
        """The slots are free, and no higher than they need be."""
        self._count += len(slots)
        if (end := max(self._end, self._count)) > len(self.labels):
            self.vectors, self.labels = with_room(self.vectors, end), with_room(self.labels, end)
        self.vectors[slots], self.labels[slots], self._end = vectors, label, end
        if self._tree:
            self._tree.add(slots, self.vectors)

    def settle(self) -> None:
        """Make a tree if that is due. Searches may run meanwhile, but no other change."""
        if self._tree:
            due = self._tree.room > _MOST_ROOM_A_VECTOR * max(self._count, COMPILED_FROM)
        else:
            due = self._end > COMPILED_FROM
        if due:
            from setle_memory.core.index.tree import Tree  # numba is slow to import

            compile_loops()
            tree = Tree(self.vectors.shape[1], self._effort)
            tree.add(self.labels.nonzero()[0].astype(np.int32), self.vectors)
            tree.nearest(self.vectors, self.labels, ANY, self.vectors[:1], 1, 1.0)  # compiles the search
            tree.remove(np.zeros(0, np.int32))  # and this
            self._tree = tree

    def remove(self, slots: Slots) -> None:
        self._count -= len(slots)
        self.labels[slots] = FREE
        if self._tree:
            self._tree.remove(slots)

    def nearest(self, query: Array, count: int, wanted: Wanted) -> tuple[list[int], list[float]]:
        """The `count` best wanted slots and their cosines, best first. Fewer only when no more are wanted."""
        if self._tree and count <= _MOST_THROUGH_TREE:
            best, cosines = self._tree.nearest(self.vectors, self.labels, wanted, query[None], count, -2.0)
            slots = [slot for slot in best[0].tolist() if slot >= 0]
            return slots, cosines[0, : len(slots)].tolist()
        labels = self.labels[: self._end]
        among = (labels if wanted is ANY else wanted.take(labels)).nonzero()[0]
        return _best_first(among, (self.vectors[: self._end] @ query).take(among), count)

    def nearest_among(self, query: Array, count: int, among: Slots) -> tuple[list[int], list[float]]:
        return _best_first(among, self.vectors.take(among, axis=0) @ query, count)

    def closest(self, queries: Array, least: float) -> tuple[Slots, Array]:
        """For each query, the nearest slot and its cosine. A cosine under `least` may be of another slot."""
        if self._tree:
            slots, cosines = self._tree.nearest(self.vectors, self.labels, ANY, queries, 1, least - 1e-6)
            return slots[:, 0], cosines[:, 0]
        scores = queries @ self.vectors[: self._end].T
        if self._count < self._end:
            scores[:, self.labels[: self._end] == FREE] = -np.inf
        best = scores.argmax(axis=1)
        return best, scores[np.arange(len(best)), best]


def _best_first(slots: Slots, scores: Array, count: int) -> tuple[list[int], list[float]]:
    if len(scores) > max(count, 256):
        kept = scores.argpartition(-count)[-count:]
        slots, scores = slots[kept], scores[kept]
    best = (-scores).argsort(kind="stable")[:count]
    return slots[best].tolist(), scores[best].tolist()
