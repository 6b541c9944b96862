"""What the episode in progress has shown, which the memory learns only once it ends."""

from collections import Counter

import xxhash

from setle.records import State


class Trail:
    """For each action: how often it was `used`, `changed` the state, and `found` one new to this episode.

    `taken` counts only its uses in the present state.
    """

    def __init__(self, start: State) -> None:
        self.used: Counter[int | None] = Counter()
        self.changed: Counter[int | None] = Counter()
        self.found: Counter[int | None] = Counter()
        self.taken: Counter[int | None] = Counter()
        self._taken_at = {_key(start): self.taken}

    def extend(self, action: int | None, state: State) -> None:
        before, key = self.taken, _key(state)
        before[action] += 1
        self.used[action] += 1
        if key not in self._taken_at:
            self.found[action] += 1
            self._taken_at[key] = Counter()
        self.taken = self._taken_at[key]
        self.changed[action] += self.taken is not before


def _key(state: State) -> int:
    """Not `hash`, which differs in the process that unpickles an episode in progress."""
    arrays = state.features, state.objects.features, state.objects.positions
    return xxhash.xxh3_64_intdigest(b"".join([array.tobytes() for array in arrays]))
