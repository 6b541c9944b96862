"""Nearest unit vectors by cosine: exact while there are few, through sketches beyond."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from setle.checks import Array
from setle_memory.core.arrays import Slots, with_room

if TYPE_CHECKING:
    from setle_memory.core.sketches import Sketches

EXACT_LIMIT = 8192
# For more results than this, sketches rule out too little to pay.
_MOST_THROUGH_SKETCHES = 256

FREE, PLAIN = 0, 1
Wanted = NDArray[np.bool_]
"""Which labels a search may return."""
_ALL_PLAIN = np.array([False, True])


class VectorIndex:
    """Vectors in numbered slots, which are reused after removal. Each has a label, for filters.

    `margin` trades speed for certainty, as `Sketches` describes.
    """

    def __init__(self, size: int, margin: float) -> None:
        self.vectors: Array = np.zeros((0, size), np.float32)
        self.labels: Slots = np.zeros(0, np.intp)
        self._margin = margin
        self._end = 0
        self._free: list[int] = []
        self._sketches: Sketches | None = None

    def __len__(self) -> int:
        return self._end - len(self._free)

    def add(self, vectors: Array, label: int = PLAIN) -> list[int]:
        slots = [self._free.pop() for _ in range(min(len(vectors), len(self._free)))]
        start, self._end = self._end, self._end + len(vectors) - len(slots)
        slots += range(start, self._end)
        rows = np.array(slots, np.intp)
        self.vectors, self.labels = with_room(self.vectors, self._end), with_room(self.labels, self._end)
        self.vectors[rows], self.labels[rows] = vectors, label
        if self._sketches is None and self._end > EXACT_LIMIT:
            from setle_memory.core.sketches import Sketches  # numba is slow to import

            self._sketches, rows = Sketches(vectors.shape[1], self._margin), np.arange(self._end)
        if self._sketches:
            self._sketches.put(rows, self.vectors[rows])
        return slots

    def remove(self, slot: int) -> None:
        self._free.append(slot)
        self.labels[slot] = FREE

    def nearest(self, query: Array, count: int, wanted: Wanted) -> tuple[list[int], list[float]]:
        """The `count` best wanted slots and their cosines, best first. Fewer only when no more are wanted."""
        labels = self.labels[: self._end]
        if self._sketches and count <= _MOST_THROUGH_SKETCHES:
            best, cosines = self._sketches.nearest(self.vectors, labels, wanted, query[None], count, -2.0)
            slots = [slot for slot in best[0].tolist() if slot >= 0]
            return slots, cosines[0, : len(slots)].tolist()
        among = wanted.take(labels).nonzero()[0]
        scores = (self.vectors[: self._end] @ query).take(among)
        best = _best_first(scores, count)
        return among[best].tolist(), scores[best].tolist()

    def closest(self, queries: Array, least: float) -> tuple[list[int], list[float]]:
        """For each query, the nearest slot and its cosine. A cosine under `least` may be of another slot."""
        if self._sketches:
            labels = self.labels[: self._end]
            slots, cosines = self._sketches.nearest(
                self.vectors, labels, _ALL_PLAIN, queries, 1, least - 1e-6
            )
            return slots[:, 0].tolist(), cosines[:, 0].tolist()
        scores = queries @ self.vectors[: self._end].T
        scores[:, self._free] = -np.inf
        best = scores.argmax(axis=1)
        return best.tolist(), scores[np.arange(len(best)), best].tolist()


def _best_first(scores: Array, count: int) -> Slots:
    if len(scores) <= max(count, 256):
        return (-scores).argsort(kind="stable")[:count]
    best = scores.argpartition(-count)[-count:]
    return best[(-scores[best]).argsort(kind="stable")]
