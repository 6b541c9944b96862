"""A slot for each 64-bit key in use. It takes about 20 bytes a key, where a dict takes 100."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setle_memory.core.arrays import Slots, with_room
from setle_memory.core.index.compiling import as_suits, compiled

Keys = NDArray[np.int64]
NONE = -1


class KeySlots:
    """A chained hash table that counts each key's users. A slot that nobody uses goes to the next new key.

    Keys must be hashes already: their low bits choose the chain.
    """

    def __init__(self) -> None:
        self.keys: Keys = np.zeros(0, np.int64)
        self.users: Slots = np.zeros(0, np.int32)
        self._next: Slots = np.zeros(0, np.int32)
        self._chains: Slots = np.full(64, NONE, np.int32)
        self._end = self._count = 0
        self._first_free = NONE

    def __len__(self) -> int:
        return self._count

    def find(self, keys: Keys) -> Slots:
        """Each key's slot, or `NONE`."""
        slots: Slots = self._run(_find, keys)
        return slots

    def retain(self, keys: Keys) -> tuple[Slots, Slots]:
        """Count one more user of each key. Gives their slots, and the rows of `keys` that were new."""
        self._make_room(self._end + len(keys))
        slots, new, self._end, self._first_free = self._run(_retain, keys, self._end, self._first_free)
        self._count += len(new)
        return slots, new

    def release(self, slots: Slots) -> Slots:
        """Count one user fewer of each slot. Gives those that are now free."""
        freed, self._first_free = self._run(_release, slots, self._first_free)
        self._count -= len(freed)
        return np.asarray(freed)

    def _make_room(self, count: int) -> None:
        if count > len(self.keys):
            self.keys, self.users, self._next = (
                with_room(column, count) for column in (self.keys, self.users, self._next)
            )
        if count > len(self._chains):
            self._chains = np.full(2 << (count - 1).bit_length(), NONE, np.int32)
            self._run(_chain_all, self._end)

    def _run(self, loop: Callable[..., Any], *arguments: Any) -> Any:
        return as_suits(loop, self._end)(self._chains, self._next, self.keys, self.users, *arguments)


def compile_loops() -> None:
    """Now, and not at each one's first use, which is under the readers' lock."""
    slots, keys = np.zeros(0, np.int32), np.frombuffer(b"", np.int64)
    table = np.full(1, NONE, np.int32), slots, keys.copy(), slots
    compiled(_find)(*table, keys)
    compiled(_retain)(*table, keys, 0, NONE)
    compiled(_release)(*table, slots, NONE)
    compiled(_chain_all)(*table, 0)


def _find(chains: Any, following: Any, stored: Any, users: Any, keys: Any) -> Any:
    slots = chains[keys & (len(chains) - 1)]
    for row in range(len(keys)):
        while slots[row] != NONE and stored[slots[row]] != keys[row]:
            slots[row] = following[slots[row]]
    return slots


def _retain(chains: Any, following: Any, stored: Any, users: Any, keys: Any, end: int, free: int) -> Any:
    slots = chains[keys & (len(chains) - 1)]  # read together, so that their waits for memory overlap
    new, count = np.empty_like(slots), 0
    for row in range(len(keys)):
        chain = keys[row] & (len(chains) - 1)
        slot = chains[chain]
        while slot != NONE and stored[slot] != keys[row]:
            slot = following[slot]
        if slot == NONE:
            if free == NONE:
                slot, end = end, end + 1
            else:
                slot, free = free, int(following[free])
            stored[slot], following[slot], chains[chain] = keys[row], chains[chain], slot
            new[count], count = row, count + 1
        slots[row] = slot
        users[slot] += 1
    return slots, new[:count], end, free


def _release(chains: Any, following: Any, stored: Any, users: Any, slots: Any, free: int) -> Any:
    freed, count = np.empty_like(slots), 0
    for slot in slots:
        users[slot] -= 1
        if users[slot]:
            continue
        chain = stored[slot] & (len(chains) - 1)
        before = chains[chain]
        if before == slot:
            chains[chain] = following[slot]
        else:
            while following[before] != slot:
                before = following[before]
            following[before] = following[slot]
        following[slot], free = free, int(slot)
        freed[count], count = slot, count + 1
    return freed[:count], free


def _chain_all(chains: Any, following: Any, stored: Any, users: Any, end: int) -> None:
    for slot in range(end):
        if users[slot]:
            chain = stored[slot] & (len(chains) - 1)
            following[slot], chains[chain] = chains[chain], slot
