"""What the core needs from a store."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from setle.records import Episode
from setle_memory.stores.changes import Change, Entry


@dataclass
class Batch:
    """One transaction: changes in order, the episode of each `Inserted` and the weights of each `Published`.

    It never deletes an episode that it also inserts.
    """

    changes: list[Change] = field(default_factory=list)
    episodes: dict[str, Episode] = field(default_factory=dict)
    weights: dict[str, bytes] = field(default_factory=dict)


Plan = Callable[[list[Entry]], Batch]
"""Given the entries that the writer had missed, decides what to write. A store may call it again to retry."""


class Store(Protocol):
    """The only truth. Safe to call from several threads. Raises `Unavailable` when it cannot answer."""

    @property
    def shared(self) -> bool:
        """Whether other processes may write too, so that the log has to be followed."""

    def write(self, namespace: str, after: int, plan: Plan) -> list[Entry]:
        """Under the namespace's lock, pass `plan` the entries past `after`, then commit its batch.

        Returns the new entries once they are durable. If `plan` raises, or its batch is empty, nothing
        is left behind, not even a new namespace.
        """

    def log(self, namespace: str, after: int) -> Iterator[Entry]:
        """The entries past `after` in order, streamed."""

    def heads(self) -> dict[str, int]:
        """Each namespace's latest sequence number."""

    def episode(self, namespace: str, episode_id: str) -> Episode | None: ...

    def weights(self, namespace: str, encoder_id: str) -> bytes | None: ...

    def close(self) -> None: ...
