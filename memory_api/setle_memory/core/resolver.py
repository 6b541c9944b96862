"""Which shared node each vector of a new episode joins, or founds (SETLE eq. 7-8)."""

import numpy as np

from setle.checks import Array
from setle_memory.core.arrays import Slots, unit_rows
from setle_memory.core.index.key_slots import NONE
from setle_memory.core.keys import node_ids, row_bytes
from setle_memory.core.shared_nodes import NodeTable
from setle_memory.stores.changes import SharedNodes

_CHUNK = 256
_EARLIER = np.tri(_CHUNK, k=-1, dtype=np.bool_)


class Resolver:
    """Assigns one transaction's vectors to nodes, in order, leaving the table as it is until the commit."""

    def __init__(self, table: NodeTable, threshold: float) -> None:
        self._founded = NodeTable()
        self._tables = table, self._founded
        self._threshold = threshold

    def resolve(self, vectors: Array) -> SharedNodes:
        if not len(vectors):
            return SharedNodes([], vectors.ravel(), [])
        distinct, occurrences = _distinct(vectors)
        chunks = (distinct[start : start + _CHUNK] for start in range(0, len(distinct), _CHUNK))
        nodes, joined = _distinct(np.concatenate([self._first_vectors(chunk) for chunk in chunks]))
        return SharedNodes(node_ids(nodes), nodes.ravel(), [joined[row] for row in occurrences])

    def _first_vectors(self, vectors: Array) -> Array:
        """For each vector, the first vector of its node."""
        ids = node_ids(vectors)
        stored, founded = (table.slots(ids) for table in self._tables)
        firsts = vectors.copy()
        if len(unknown := np.flatnonzero((stored == NONE) & (founded == NONE))):
            firsts[unknown], founders = self._join(vectors[unknown])
            rows = unknown[founders]
            self._founded.retain([ids[row] for row in rows.tolist()], vectors[rows])
            self._founded.settle()
        return firsts

    def _join(self, vectors: Array) -> tuple[Array, Slots]:
        """The first vectors of the nodes that they join, and the rows that found one."""
        units, firsts = unit_rows(vectors), vectors.copy()
        best = np.full(len(vectors), -np.inf, np.float32)
        for table in self._tables:
            slots, cosines = table.closest(units, self._threshold)
            if len(rows := np.flatnonzero((cosines >= self._threshold) & (cosines > best))):
                firsts[rows], best[rows] = table.features[slots[rows]], cosines[rows]
        founds = best == -np.inf
        among = units @ units.T
        rivals = (among >= self._threshold) & _EARLIER[: len(units), : len(units)]
        for row in np.flatnonzero(rivals.any(axis=1)).tolist():
            cosines = np.where(rivals[row] & founds, among[row], -np.inf)
            if cosines[rival := cosines.argmax()] > best[row]:
                firsts[row], founds[row] = vectors[rival], False
        return firsts, np.flatnonzero(founds)


def _distinct(vectors: Array) -> tuple[Array, list[int]]:
    """The distinct rows in order of appearance, and which of them each row is."""
    places: dict[bytes, int] = {}
    rows = [places.setdefault(row, len(places)) for row in row_bytes(vectors)]
    return np.frombuffer(b"".join(places), np.float32).reshape(len(places), -1), rows
