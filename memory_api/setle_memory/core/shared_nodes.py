"""Objects and interactions that episodes share (SETLE eq. 7-8)."""

import numpy as np

from setle.checks import Array
from setle_memory.core.arrays import Slots, unit_rows, with_room
from setle_memory.core.keys import node_id
from setle_memory.core.vector_index import VectorIndex
from setle_memory.stores.changes import SharedNodes

# A miss would make two nodes of one object for good. This leaves 3 in 100,000 at the very threshold.
_MARGIN = 4.0
_CHUNK = 256


class NodeTable:
    """The nodes of one kind that some episode uses, each with its first vector."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.features: Array = np.zeros((0, 0), np.float32)
        self.index = VectorIndex(0, _MARGIN)
        self._slots: dict[str, int] = {}
        self._users: list[int] = []

    def __len__(self) -> int:
        return len(self._slots)

    def __contains__(self, node: str) -> bool:
        return node in self._slots

    def name(self, slot: int) -> str:
        return self.ids[slot]

    def slot(self, node: str) -> int | None:
        return self._slots.get(node)

    def users(self, slot: int) -> int:
        return self._users[slot]

    def vector(self, node: str) -> Array:
        vector: Array = self.features[self._slots[node]].copy()
        return vector

    def retain(self, ids: list[str], features: Array) -> Slots:
        """Count one more user of each node, adding those that are new. Returns their slots."""
        if new := [row for row, node in enumerate(ids) if node not in self._slots]:
            self._add([ids[row] for row in new], features[new])
        slots = [self._slots[node] for node in ids]
        for slot in slots:
            self._users[slot] += 1
        return np.array(slots, np.intp)

    def _add(self, ids: list[str], features: Array) -> None:
        if not self.ids:
            self.features = np.zeros((0, features.shape[1]), np.float32)
            self.index = VectorIndex(features.shape[1], _MARGIN)
        slots = self.index.add(unit_rows(features))
        missing = max(slots) + 1 - len(self.ids)
        self.ids += [""] * missing
        self._users += [0] * missing
        self.features = with_room(self.features, len(self.ids))
        self.features[slots] = features
        for slot, node in zip(slots, ids, strict=True):
            self.ids[slot], self._slots[node] = node, slot

    def release(self, slots: Slots) -> None:
        """Count one user fewer of each node, and drop those that nothing uses."""
        for slot in np.unique(slots).tolist():
            self._users[slot] -= 1
            if not self._users[slot]:
                del self._slots[self.ids[slot]]
                self.index.remove(slot)

    def identify(self, vector: Array, threshold: float) -> str | None:
        """The node that this vector would join, if any."""
        if (own := node_id(vector)) in self._slots:
            return own
        (node,), (cosine,) = self.closest(unit_rows(vector[None]), threshold)
        return node if cosine >= threshold else None

    def closest(self, units: Array, least: float) -> tuple[list[str], list[float]]:
        if not self._slots:
            return [""] * len(units), [-np.inf] * len(units)
        slots, cosines = self.index.closest(units, least)
        return [self.ids[slot] for slot in slots], cosines


class Resolver:
    """Assigns one transaction's vectors to nodes, in order, leaving the table as it is until the commit."""

    def __init__(self, table: NodeTable, threshold: float) -> None:
        self._table = table
        self._threshold = threshold
        self._new = NodeTable()
        self._joined: dict[str, str] = {}

    def resolve(self, vectors: Array) -> SharedNodes:
        own_ids = [node_id(vector) for vector in vectors]
        unknown = {
            own: row for row, own in enumerate(own_ids) if own not in self._joined and own not in self._table
        }
        names, rows = list(unknown), list(unknown.values())
        for start in range(0, len(rows), _CHUNK):
            self._join(names[start : start + _CHUNK], vectors[rows[start : start + _CHUNK]])
        used: dict[str, int] = {}
        links = [used.setdefault(self._joined.get(own, own), len(used)) for own in own_ids]
        features = [(self._table if node in self._table else self._new).vector(node) for node in used]
        return SharedNodes(list(used), np.array(features, np.float32).ravel(), links)

    def _join(self, own_ids: list[str], vectors: Array) -> None:
        units = unit_rows(vectors)
        stored, pending = (
            list(zip(*table.closest(units, self._threshold), strict=True))
            for table in (self._table, self._new)
        )
        among_chunk = np.tril(units @ units.T, -1) - np.triu(np.full((len(units),) * 2, np.inf, np.float32))
        contested = (among_chunk.max(axis=1) >= self._threshold).tolist()
        founders: list[int] = []
        for row, own in enumerate(own_ids):
            options = [stored[row], pending[row]]
            if contested[row] and founders:
                rival = founders[among_chunk[row, founders].argmax()]
                options.append((own_ids[rival], among_chunk[row, rival]))
            node, cosine = max(options, key=lambda option: option[1])
            if cosine < self._threshold:
                node = own
                founders.append(row)
            self._joined[own] = node
        self._new.retain([own_ids[row] for row in founders], vectors[founders])
