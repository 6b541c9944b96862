"""Objects and interactions that episodes share (SETLE eq. 7-8)."""

import numpy as np

from setle.checks import Array
from setle_memory.core.arrays import Slots, unit_rows, with_room
from setle_memory.core.index.effort import Effort
from setle_memory.core.index.key_slots import NONE, Keys, KeySlots
from setle_memory.core.index.vector_index import VectorIndex
from setle_memory.core.keys import NODE_ID, node_ids

# A fixed number of cells, so that an insert does no more work among millions of nodes. A miss makes two nodes
# of one object; docs/benchmarks.md gives how often.
_EFFORT = Effort(cell_size=512, sure_cells=14, radius=0.0, first_margin=2.8, margin=2.8)
_NO_SLOTS: Slots = np.zeros(0, np.int32)


def keys_of(ids: list[str]) -> Keys:
    return np.frombuffer(bytes.fromhex("".join(ids)), np.int64)


class NodeTable:
    """The nodes of one kind that some episode uses, each with its first vector."""

    def __init__(self) -> None:
        self.features: Array = np.zeros((0, 0), np.float32)
        self._slots = KeySlots()
        self._index = VectorIndex(0, _EFFORT)

    def __len__(self) -> int:
        return len(self._slots)

    def names(self, slots: Slots | list[int]) -> list[str]:
        return self._slots.keys.take(slots).tobytes().hex(" ", 8).split()

    def name(self, slot: int) -> str:
        return self._slots.keys[slot : slot + 1].tobytes().hex()

    def slots(self, ids: list[str]) -> Slots:
        """`NONE` where there is no such node."""
        return self._slots.find(keys_of(ids))

    def slot(self, node: str) -> int | None:
        """Any text may be asked about."""
        if not NODE_ID.fullmatch(node) or (slot := self.slots([node]).item()) == NONE:
            return None
        return int(slot)

    def vector(self, node: str) -> Array:
        vector: Array = self.features[self.slots([node])][0]
        return vector

    def retain(self, ids: list[str], features: Array) -> Slots:
        """Count one more user of each node, adding those that are new. Returns their slots."""
        if not ids:
            return _NO_SLOTS
        if not len(self.features):
            self.features = np.zeros((0, features.shape[1]), np.float32)
            self._index = VectorIndex(features.shape[1], _EFFORT)
        slots, new = self._slots.retain(keys_of(ids))
        if len(new):
            fresh, features = slots.take(new), features.take(new, axis=0)
            self.features = with_room(self.features, len(self._slots))
            self.features[fresh] = features
            self._index.add(fresh, unit_rows(features))
        return slots

    def release(self, slots: Slots) -> None:
        """Count one user fewer of each node, and drop those that nothing uses."""
        self._index.remove(self._slots.release(slots))

    def settle(self) -> None:
        self._index.settle()

    def identify(self, vectors: Array, threshold: float) -> list[str]:
        """The node that each vector would join, or "" for none."""
        ids = node_ids(vectors)
        for row, slot in enumerate(self.slots(ids).tolist()):
            if slot == NONE:
                (near,), (cosine,) = self.closest(unit_rows(vectors[row : row + 1]), threshold)
                ids[row] = self.name(near) if cosine >= threshold else ""
        return ids

    def closest(self, units: Array, least: float) -> tuple[Slots, Array]:
        if not self._slots:
            return np.full(len(units), NONE), np.full(len(units), -np.inf, np.float32)
        return self._index.closest(units, least)
