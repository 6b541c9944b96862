"""The `Memory` protocol: the same calls in-process and over HTTP."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol, Self, Unpack

from setle import limits
from setle.answers import (
    EncoderInfo,
    Encoding,
    EpisodePage,
    EpisodeSummary,
    Match,
    Recall,
    Receipt,
    Stats,
    TaskInfo,
)
from setle.capacity import Eviction
from setle.queries import PageOptions, RecallOptions, SearchOptions
from setle.records import Episode, Window

EpisodeLike = Episode | Mapping[str, Any]
WindowLike = Window | Mapping[str, Any]


class Encoders(Protocol):
    """The versions of the SET encoder in one namespace."""

    def list(self) -> list[EncoderInfo]: ...

    def fetch(self, encoder_id: str) -> bytes:
        """The weights, as safetensors."""

    def publish(self, weights: bytes) -> EncoderInfo:
        """Store safetensors weights under an id made from their content. Nothing uses them yet."""

    def activate(self, encoder_id: str) -> None:
        """Embed every episode with this version, then make it the default. The old one serves until then."""


class Tasks(Protocol):
    """The tasks in one namespace."""

    def list(self) -> list[TaskInfo]: ...

    def annotate(self, task: str, clusters: Mapping[str, Any]) -> None:
        """Replace the clusters that a task is recorded to belong to."""


class Memory(Protocol):
    """One namespace of long-term memory. It takes records, or mappings in their JSON form."""

    @property
    def encoders(self) -> Encoders: ...

    @property
    def tasks(self) -> Tasks: ...

    def add(self, episode: EpisodeLike) -> Receipt:
        """Store an episode durably. The same one again is harmless; another with its id is a `Conflict`."""

    def add_all(self, episodes: Iterable[EpisodeLike]) -> list[Receipt]:
        """Store several episodes in one transaction: all of them or none."""

    def get(self, episode_id: str) -> Episode:
        """The episode as it was sent."""

    def episodes(self, **options: Unpack[PageOptions]) -> EpisodePage: ...

    def delete(self, episode_id: str) -> None:
        """Remove an episode from the store and from every later answer."""

    def set_capacity(self, moments: int | None, *, evict: Eviction = "oldest") -> None:
        """Keep at most this many moments from now on, deleting whole episodes at once if need be."""

    def encode(self, window: WindowLike, *, encoder: str | None = None) -> Encoding: ...

    def search(self, embedding: Any, encoder: str, **options: Unpack[SearchOptions]) -> list[Match]:
        """The best matches for an embedding that `encoder` made, best first."""

    def recall(self, window: WindowLike, **options: Unpack[RecallOptions]) -> Recall:
        """What happened in moments like this one: encode, search and expand in one call."""

    def recall_all(self, windows: Iterable[WindowLike], **options: Unpack[RecallOptions]) -> list[Recall]:
        """A recall for each window, in one call. The windows are encoded together."""

    def stats(self) -> Stats: ...

    def close(self) -> None: ...

    def __enter__(self) -> Self: ...

    def __exit__(self, *exception: object) -> None: ...


def all_episodes(
    memory: Memory, *, task: str | None = None, success: bool | None = None
) -> Iterator[EpisodeSummary]:
    """Every stored episode's summary, oldest first, fetched a page at a time."""
    cursor = None
    while True:
        page = memory.episodes(task=task, success=success, limit=limits.MAX_PAGE, cursor=cursor)
        yield from page.episodes
        if (cursor := page.next) is None:
            return
