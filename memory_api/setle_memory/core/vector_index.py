"""Nearest unit vectors by cosine: exact while there are few, HNSW beyond."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from setle.checks import Array

Slots = np.ndarray[tuple[int, ...], np.dtype[np.intp]]


@dataclass(frozen=True)
class Effort:
    """Up to `exact_limit` vectors are scanned. The rest are HNSW's `M`, `ef_construction` and `ef`."""

    exact_limit: int
    connectivity: int
    build: int
    search: int


def unit_rows(vectors: Array) -> Array:
    """Each row at length 1; a zero row stays zero. float64 keeps huge and tiny rows in range."""
    wide = vectors.astype(np.float64)
    lengths = np.sqrt(np.einsum("ij,ij->i", wide, wide))
    lengths += 1e-300
    wide /= lengths[:, None]
    return wide.astype(np.float32)


def with_room(rows: Any, count: int) -> Any:
    """`rows`, or a copy with space for at least `count` of them."""
    if count <= len(rows):
        return rows
    grown = np.zeros((max(count, len(rows) * 3 // 2), *rows.shape[1:]), rows.dtype)
    grown[: len(rows)] = rows
    return grown


class VectorIndex:
    """Vectors in numbered slots, which are reused after removal.

    A new vector is searchable at once. It is scanned until `settle` links it into the graph, which lets
    the caller do that slow work in small pieces.
    """

    def __init__(self, size: int, effort: Effort) -> None:
        self.vectors: Array = np.zeros((0, size), np.float32)
        self._effort = effort
        self._end = 0
        self._free: list[int] = []
        self._graph: Any = None
        self._unlinked: dict[int, None] = {}

    def __len__(self) -> int:
        return self._end - len(self._free)

    def add(self, vectors: Array) -> list[int]:
        slots = [self._free.pop() for _ in range(min(len(vectors), len(self._free)))]
        start, self._end = self._end, self._end + len(vectors) - len(slots)
        slots += range(start, self._end)
        self.vectors = with_room(self.vectors, self._end)
        self.vectors[slots] = vectors
        self._unlinked.update(dict.fromkeys(slots))
        return slots

    def remove(self, slot: int) -> None:
        self._free.append(slot)
        if slot in self._unlinked:
            del self._unlinked[slot]
        else:
            self._graph.remove(slot)

    def settle(self, most: int) -> bool:
        """Link up to `most` vectors into the graph. False once there is nothing to do."""
        if not self._unlinked or (self._graph is None and len(self) <= self._effort.exact_limit):
            return False
        if self._graph is None:
            self._graph = _new_graph(self.vectors.shape[1], self._effort)
        slots = np.array([self._unlinked.popitem()[0] for _ in range(min(most, len(self._unlinked)))])
        self._graph.add(slots, self.vectors[slots], threads=1)
        return True

    def nearest(self, query: Array, count: int, among: Slots | None = None) -> tuple[list[int], list[float]]:
        """Up to `count` slots and their cosines, best first. Exact when `among` names the slots to try."""
        if among is None and self._graph is not None:
            among = self._candidates(query, count)
        if among is None:
            scores = self.vectors[: self._end] @ query
            if self._free:
                scores[self._free] = -np.inf
                count = min(count, len(self))
        elif 4 * len(among) > self._end:  # scanning every row is cheaper than gathering this many
            scores = (self.vectors[: self._end] @ query)[among]
        else:
            scores = self.vectors.take(among, axis=0) @ query
        best = _best_first(scores, count)
        return (best if among is None else among[best]).tolist(), scores[best].tolist()

    def _candidates(self, query: Array, count: int) -> Slots:
        # The graph compares 8-bit codes, so it is asked for extra and the true cosines decide.
        found: Slots = self._graph.search(query, 2 * count + 8, threads=1).keys.astype(np.intp)
        if self._unlinked:
            return np.concatenate((found, np.fromiter(self._unlinked, np.intp)))
        return found

    def closest(self, queries: Array) -> tuple[list[int], list[float]]:
        """For each query, the nearest slot and its cosine; -inf where there is none."""
        if self._graph is not None or not len(self):
            found = [self.nearest(query, 1) for query in queries]
            return [slots[0] if slots else -1 for slots, _ in found], [
                max(c, default=-np.inf) for _, c in found
            ]
        scores = queries @ self.vectors[: self._end].T
        scores[:, self._free] = -np.inf
        best = scores.argmax(axis=1)
        return best.tolist(), scores[np.arange(len(best)), best].tolist()


def _best_first(scores: Array, count: int) -> Slots:
    if len(scores) <= max(count, 256):
        return (-scores).argsort(kind="stable")[:count]
    best = scores.argpartition(-count)[-count:] if count else np.empty(0, np.intp)
    return best[(-scores[best]).argsort(kind="stable")]


def _new_graph(size: int, effort: Effort) -> Any:
    from usearch.index import Index  # small memories never need it

    return Index(
        ndim=size,
        metric="cos",
        dtype="i8",
        connectivity=effort.connectivity,
        expansion_add=effort.build,
        expansion_search=effort.search,
    )
