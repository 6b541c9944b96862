"""What the memory needs from whatever runs the SET encoder: this process, or a worker."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from setle.checks import Array
from setle.records import Episode, Window
from setle.sizes import Sizes

UNTRAINED = "untrained-1"
EMBEDDING_SIZE = 64


class EncoderRef(NamedTuple):
    """An encoder version for a namespace's sizes. `fetch` gives its weights, for a host that lacks them.

    `UNTRAINED` has no stored weights: they follow from a fixed seed and the sizes.
    """

    id: str
    sizes: Sizes
    fetch: Callable[[], bytes]


class EpisodeEmbeddings(NamedTuple):
    """Unit vectors: one for the whole episode, and a row for the moment that ends at each state."""

    whole: Array
    moments: Array


class EncoderHost(Protocol):
    """Safe to call from several threads. Raises `Unavailable` when it cannot answer."""

    def encode(self, encoder: EncoderRef, window: Window) -> Array: ...

    async def encode_async(self, encoder: EncoderRef, window: Window) -> Array:
        """As `encode`, but never waits for the network on the event loop."""

    def encode_all(self, encoder: EncoderRef, windows: Sequence[Window]) -> Sequence[Array]:
        """As `encode` for each window, in as few runs as possible."""

    def encode_episodes(
        self, encoder: EncoderRef, episodes: Sequence[Episode]
    ) -> list[EpisodeEmbeddings]: ...

    def check(self) -> None:
        """Raises `Unavailable`, with the reason, unless it is ready."""

    def close(self) -> None: ...
