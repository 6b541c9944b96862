"""One isolated memory: the `Backend` that both `setle.connect` and the HTTP routes call."""

import copy
import functools
import itertools
import logging
from collections.abc import Callable
from typing import TypeVar

from setle import checks
from setle.answers import EncoderInfo, Encoding, EpisodePage, Match, Recall, Receipt, Stats, TaskInfo
from setle.capacity import Capacity
from setle.errors import NotFound, SetleError
from setle.queries import Annotation, EncodeQuery, PageQuery, RecallBatch, RecallQuery, SearchQuery
from setle.records import Episode, Window
from setle.sizes import Sizes
from setle_encoder.hosting import EMBEDDING_SIZE, EncoderHost, EncoderRef
from setle_memory.core import expand
from setle_memory.core.allowance import Allowance
from setle_memory.core.arrays import unit_rows
from setle_memory.core.contents import Contents
from setle_memory.core.encoders import Encoders
from setle_memory.core.inserter import Inserter
from setle_memory.core.recall import recall
from setle_memory.core.replica import Replica
from setle_memory.stores.base import Batch, Store
from setle_memory.stores.changes import Annotated, Deleted, Limited

T = TypeVar("T")

_EVICTIONS_A_COMMIT = 256

logger = logging.getLogger(__name__)


class Namespace:
    def __init__(
        self, name: str, store: Store, host: EncoderHost, on_change: Callable[["Namespace"], None]
    ) -> None:
        self.replica = Replica(name, store, lambda: on_change(self))
        self.versions = Encoders(self.replica, host)
        self._host = host
        self._inserter = Inserter(self.replica, self.versions)

    def add(self, episodes: list[Episode]) -> list[Receipt]:
        receipts = self._inserter.add(episodes)
        try:
            self._evict()
        except SetleError as error:  # the episodes are stored, and an error would say that they are not
            logger.warning("%r stays past its capacity until the next insert: %s", self.replica.name, error)
        return receipts

    def set_capacity(self, capacity: Capacity) -> None:
        self.replica.write(
            lambda contents: Batch([] if capacity == contents.capacity else [Limited(capacity)])
        )
        self._evict()

    def _evict(self) -> None:
        """In commits of its own. If a crash comes between, the next insert makes up for it."""

        def decide(contents: Contents) -> Batch:
            return Batch([*map(Deleted, itertools.islice(contents.surplus(), _EVICTIONS_A_COMMIT))])

        while self.replica.contents.capacity.moments and self._read(lambda contents: any(contents.surplus())):
            self.replica.write(decide)

    def get(self, episode_id: str) -> Episode:
        if (episode := self.replica.store.episode(self.replica.name, episode_id)) is None:
            raise self._unknown(episode_id)
        return episode

    def delete(self, episode_id: str) -> None:
        def decide(contents: Contents) -> Batch:
            if episode_id not in contents.traces:
                raise self._unknown(episode_id)
            return Batch([Deleted(episode_id)])

        self.replica.write(decide)

    def _unknown(self, episode_id: str) -> NotFound:
        return NotFound(f"No episode {episode_id!r} in namespace {self.replica.name!r}")

    def encoding_job(self, query: EncodeQuery) -> tuple[EncoderRef, Window]:
        """What to encode for a query, and with what. The API does the encoding itself, asynchronously."""
        encoder = self.versions.choose(query.encoder)
        sizes = self.replica.contents.sizes.admit(query)
        return self.versions.ref(encoder, sizes), _encoded_part(query)

    def encode(self, query: EncodeQuery) -> Encoding:
        encoder, window = self.encoding_job(query)
        return Encoding(self._host.encode(encoder, window), encoder.id)

    def recall(self, query: RecallQuery) -> Recall:
        return self.recall_encoded(query, self.encode(query), Allowance())

    def recall_all(self, batch: RecallBatch) -> list[Recall]:
        encodings: dict[int, Encoding] = {}
        sizes = functools.reduce(Sizes.admit, batch.queries, self.replica.contents.sizes)
        for pinned in {query.encoder for query in batch.queries}:
            encoder = self.versions.choose(pinned)
            rows = [row for row, query in enumerate(batch.queries) if query.encoder == pinned]
            windows = [_encoded_part(batch.queries[row]) for row in rows]
            embeddings = self._host.encode_all(self.versions.ref(encoder, sizes), windows)
            encodings.update(
                (row, Encoding(vector, encoder)) for row, vector in zip(rows, embeddings, strict=True)
            )
        allowance = Allowance()
        return [
            self.recall_encoded(query, encodings[row], allowance) for row, query in enumerate(batch.queries)
        ]

    def recall_encoded(self, query: RecallQuery, encoding: Encoding, allowance: Allowance) -> Recall:
        contents = self.replica.contents
        with self.replica.reading:
            return recall(contents, query, encoding, allowance)

    def search(self, query: SearchQuery) -> list[Match]:
        encoder = self.versions.choose(query.encoder)
        if len(query.embedding) != EMBEDDING_SIZE:
            raise checks.refuse("embedding", f"{EMBEDDING_SIZE} numbers long", len(query.embedding))
        if not query.embedding.any():
            raise checks.refuse("embedding", "other than zero, which has no direction", 0)
        embedding = unit_rows(query.embedding[None])[0]
        contents = self.replica.contents
        with self.replica.reading:
            hits = contents.embeddings[encoder].levels[query.level].search(embedding, query)
            return [expand.as_match(hit, query.level, 0, contents.objects) for hit in hits]

    def page(self, query: PageQuery) -> EpisodePage:
        return self._read(lambda contents: contents.page(query))

    def stats(self) -> Stats:
        return self._read(Contents.stats)

    def encoders(self) -> list[EncoderInfo]:
        return copy.deepcopy(self._read(Contents.encoders))

    def tasks(self) -> list[TaskInfo]:
        return copy.deepcopy(self._read(Contents.tasks))

    def _read(self, view: Callable[[Contents], T]) -> T:
        """Off the step path, so it can afford to include what other replicas have just written."""
        if self.replica.store.shared:
            self.replica.catch_up()
        contents = self.replica.contents
        with self.replica.reading:
            return view(contents)

    def fetch_encoder(self, encoder_id: str) -> bytes:
        return self.versions.fetch(encoder_id)

    def publish_encoder(self, weights: bytes) -> EncoderInfo:
        return self.versions.publish(weights)

    def activate_encoder(self, encoder_id: str) -> None:
        self.versions.activate(encoder_id)

    def annotate_task(self, annotation: Annotation) -> None:
        self.replica.write(lambda _: Batch([Annotated(annotation.task, annotation.clusters)]))


def _encoded_part(query: EncodeQuery) -> Window:
    return query.moment() if isinstance(query, RecallQuery) and query.level == "moment" else query
