"""A namespace's encoder versions: embedding with them, publishing and activating."""

import copy
import functools
from collections.abc import Sequence
from time import perf_counter

from setle.answers import EncoderInfo
from setle.errors import EncoderMismatch, NotFound
from setle.records import Episode
from setle.sizes import Sizes
from setle_encoder.hosting import UNTRAINED, EncoderHost, EncoderRef
from setle_encoder.set_encoder import weights
from setle_encoder.timings import stage
from setle_memory.core.contents import Contents
from setle_memory.core.replica import Replica
from setle_memory.stores.base import Batch
from setle_memory.stores.changes import Activated, Embedded, Published, Shaped

_EPISODES_PER_COMMIT = 64
_MOST_PASSES = 8
_EMBED = stage("embed")


class Encoders:
    def __init__(self, replica: Replica, host: EncoderHost) -> None:
        self._replica = replica
        self._host = host

    def ref(self, encoder: str, sizes: Sizes) -> EncoderRef:
        return EncoderRef(encoder, sizes, functools.partial(self.fetch, encoder))

    def embed(self, encoder: str, sizes: Sizes, episodes: Sequence[Episode]) -> list[Embedded]:
        if not episodes:
            return []
        started = perf_counter()
        vectors = self._host.encode_episodes(self.ref(encoder, sizes), episodes)
        _EMBED.since(started)
        return [
            Embedded(episode.id, encoder, whole, moments.ravel())
            for episode, (whole, moments) in zip(episodes, vectors, strict=True)
        ]

    def fetch(self, encoder: str) -> bytes:
        if encoder == UNTRAINED:
            return weights.untrained(self._replica.contents.sizes)
        if (data := self._replica.store.weights(self._replica.name, encoder)) is None:
            raise self._unknown(encoder)
        return data

    def publish(self, data: bytes) -> EncoderInfo:
        described = weights.describe(data)

        def decide(contents: Contents) -> Batch:
            batch = Batch()
            if (sizes := contents.sizes.merge(described.sizes)) != contents.sizes:
                batch.changes.append(Shaped(sizes, contents.perceiver))
            if described.id not in contents.published:
                batch.changes.append(Published(described.id, described.metadata))
                batch.weights[described.id] = data
            return batch

        self._replica.write(decide)
        return copy.deepcopy(self._replica.contents.encoder(described.id))

    def activate(self, encoder: str) -> None:
        """The switch is one log entry, after every embedding: until then the old one serves."""

        def decide(contents: Contents) -> Batch:
            latecomers = self.embed(encoder, contents.sizes, self._load(contents.unembedded(encoder)))
            return Batch([*latecomers] if contents.active == encoder else [*latecomers, Activated(encoder)])

        self._replica.catch_up()
        if encoder not in self._replica.contents.published:
            raise self._unknown(encoder)
        # Inserts wait while the latecomers are embedded, so go on until a pass leaves time for few of them.
        for _ in range(_MOST_PASSES):
            if self._backfill(encoder) <= _EPISODES_PER_COMMIT:
                break
        self._replica.write(decide)

    def is_ready(self, pinned: str | None) -> bool:
        """Whether `choose` can answer from RAM. The event loop asks, so this takes no lock."""
        if not self._replica.loaded or pinned is None:
            return self._replica.loaded
        contents = self._replica.contents
        return pinned == contents.active or (pinned in contents.searchable and contents.is_embedded(pinned))

    def choose(self, pinned: str | None) -> str:
        """The version to search with. A pinned older one first embeds the episodes stored since."""
        if pinned is None:
            return self._replica.contents.active
        if not self.is_ready(pinned):
            self._replica.catch_up()
            if pinned not in (contents := self._replica.contents).searchable:
                raise EncoderMismatch(
                    f"`encoder` {pinned!r} has never been active in namespace {self._replica.name!r}, "
                    f"which now uses {contents.active!r}. Encode the window again"
                )
            self._backfill(pinned)
        return pinned

    def _backfill(self, encoder: str) -> int:
        """Embed what the version lacks, without holding up anyone. Gives how many episodes that was."""
        contents = self._replica.contents
        with self._replica.reading:
            missing = [contents.traces[key] for key in contents.unembedded(encoder)]
        for start in range(0, len(missing), _EPISODES_PER_COMMIT):
            seqs = {trace.id: trace.seq for trace in missing[start : start + _EPISODES_PER_COMMIT]}
            embedded = self.embed(encoder, contents.sizes, self._load(list(seqs)))
            self._replica.write(functools.partial(_still_wanted, embedded, seqs))
        return len(missing)

    def _load(self, episode_ids: list[str]) -> list[Episode]:
        episodes = (self._replica.store.episode(self._replica.name, key) for key in episode_ids)
        return [episode for episode in episodes if episode is not None]

    def _unknown(self, encoder: str) -> NotFound:
        return NotFound(f"No encoder {encoder!r} in namespace {self._replica.name!r}")


def _still_wanted(embedded: list[Embedded], seqs: dict[str, int], contents: Contents) -> Batch:
    """Leave out episodes that were deleted, replaced or embedded by someone else in the meantime."""
    return Batch(
        [
            entry
            for entry in embedded
            if (trace := contents.traces.get(entry.episode_id))
            and trace.seq == seqs[entry.episode_id]
            and entry.episode_id not in contents.embeddings[entry.encoder].episode_ids
        ]
    )
