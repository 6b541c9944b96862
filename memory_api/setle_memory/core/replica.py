"""A namespace's contents in RAM, and the locks that keep them in step with its log."""

import threading
from collections.abc import Callable, Iterable
from time import perf_counter

from setle import limits
from setle.errors import InvalidInput
from setle_encoder.timings import stage
from setle_memory.core.contents import Contents
from setle_memory.stores.base import Batch, Store
from setle_memory.stores.changes import Entry

_RESOLVE, _COMMIT, _INDEX = stage("resolve"), stage("commit"), stage("index")


class Replica:
    """Readers hold `reading`, briefly. Whoever changes the contents holds `writing` throughout, and takes
    `reading` only for each small change, so that a recall never waits for the store.
    """

    def __init__(self, name: str, store: Store, on_change: Callable[[], None]) -> None:
        self.name = name
        self.store = store
        self.reading = threading.RLock()
        self.writing = threading.RLock()
        self._on_change = on_change
        self._contents = Contents()
        self._loaded = False

    @property
    def loaded(self) -> bool:
        return self._loaded

    @property
    def contents(self) -> Contents:
        """Take this before `reading`: the first use reads the whole log."""
        if not self._loaded:
            self.catch_up()
        return self._contents

    def catch_up(self) -> None:
        with self.writing:
            self._apply(self.store.log(self.name, self._contents.seq))
            self._loaded = True

    def write(self, decide: Callable[[Contents], Batch]) -> None:
        """Commit what `decide` makes of the latest contents, then show it to readers."""

        decided = 0.0

        def plan(missed: list[Entry]) -> Batch:
            nonlocal decided
            self._apply(missed)
            started = perf_counter()
            batch = decide(self._contents)
            decided = _RESOLVE.since(started)
            return batch

        with self.writing:
            if not self.contents.seq:
                self._check_room()
            entries = self.store.write(self.name, self.contents.seq, plan)
            committed = _COMMIT.since(decided)
            self._apply(entries)
            _INDEX.since(committed)

    def _check_room(self) -> None:
        if len(names := self.store.heads()) >= limits.MAX_NAMESPACES and self.name not in names:
            raise InvalidInput(
                f"Cannot start the namespace {self.name!r}: the limit is {limits.MAX_NAMESPACES} in one store"
            )

    def try_reading(self, seconds: float) -> bool:
        """Take `reading` if that is quick and the contents are in RAM. The caller then has to release it."""
        if not self.reading.acquire(timeout=seconds):
            return False
        if not (loaded := self._loaded):
            self.reading.release()
        return loaded

    def _apply(self, entries: Iterable[Entry]) -> None:
        for seq, change in entries:
            with self.reading:
                try:
                    self._contents.apply(seq, change)
                except BaseException:  # Ctrl-C included: half an entry is worse than reading the log again
                    self._contents, self._loaded = Contents(), False
                    raise
            self._on_change()
        self._contents.settle()
