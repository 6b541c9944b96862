"""`connect`, and the `Memory` that it returns."""

import copy
import os
from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

from msgspec.structs import force_setattr

from setle import checks
from setle.answers import EncoderInfo, Encoding, EpisodePage, Match, Recall, Receipt, Stats, TaskInfo
from setle.backend import Backend
from setle.capacity import Capacity, Eviction
from setle.client import HttpBackend
from setle.errors import SetleError
from setle.memory import EpisodeLike, Memory, WindowLike
from setle.queries import (
    Annotation,
    EncodeQuery,
    PageOptions,
    PageQuery,
    RecallBatch,
    RecallOptions,
    RecallQuery,
    SearchOptions,
    SearchQuery,
    query_of,
)
from setle.records import Episode, Window
from setle.secrets import secret
from setle.transport import Transport
from setle.wire import as_record

T = TypeVar("T")


def connect(
    target: str | os.PathLike[str],
    namespace: str = "default",
    *,
    api_key: str | None = None,
    timeout: float = 60.0,
) -> Memory:
    """Open one namespace of the memory at `target`: a folder, `http://host:8000` or `neo4j://host:7687`.

    `api_key` (default: `SETLE_API_KEY`) and `timeout`, in seconds, apply to HTTP.
    """
    return Connection(os.fspath(target), checks.namespace(namespace), api_key, timeout)


class Connection:
    """Checks each call's arguments once, then hands records to a backend.

    In another process, after a fork or through pickle, it connects afresh.
    """

    def __init__(self, target: str, namespace: str, api_key: str | None, timeout: float) -> None:
        self._open(target, namespace, api_key, timeout)
        if "://" not in target:  # the other process may have another working folder
            target = str(Path(target).expanduser().resolve())
        self._address = target, namespace, api_key, timeout

    def _open(self, target: str, namespace: str, api_key: str | None, timeout: float) -> None:
        self._open_backend: Backend | None
        if target.lower().startswith(("http://", "https://")):
            transport = Transport(target, api_key=api_key or secret("SETLE_API_KEY"), timeout=timeout)
            self._open_backend, self._release = HttpBackend(transport, namespace), transport.close
        else:
            # Found by entry point, so that this package never imports the core or a database driver.
            open_embedded = entry_points(group="setle.backends")["embedded"].load()
            self._open_backend, self._release = open_embedded(target, namespace)
        self._process = os.getpid()

    @property
    def _backend(self) -> Backend:
        if self._open_backend is not None and self._process != os.getpid():
            self._open(*self._address)
        if self._open_backend is None:
            raise SetleError("This memory is closed; call setle.connect again")
        return self._open_backend

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, self._address

    def __deepcopy__(self, _: object) -> Self:
        """Copies of an environment share its memory."""
        return self

    @property
    def encoders(self) -> "_Encoders":
        return _Encoders(self._backend)

    @property
    def tasks(self) -> "_Tasks":
        return _Tasks(self._backend)

    def add(self, episode: EpisodeLike) -> Receipt:
        return self.add_all([episode])[0]

    def add_all(self, episodes: Iterable[EpisodeLike]) -> list[Receipt]:
        return self._backend.add(
            [_sealed(as_record(item, Episode)) for item in _several("episodes", episodes)]
        )

    def get(self, episode_id: str) -> Episode:
        return self._backend.get(checks.identifier("id", episode_id))

    def episodes(self, **options: Unpack[PageOptions]) -> EpisodePage:
        return self._backend.page(query_of(PageQuery, **options))

    def delete(self, episode_id: str) -> None:
        self._backend.delete(checks.identifier("id", episode_id))

    def set_capacity(self, moments: int | None, *, evict: Eviction = "oldest") -> None:
        self._backend.set_capacity(Capacity(moments, evict))

    def encode(self, window: WindowLike, *, encoder: str | None = None) -> Encoding:
        window = as_record(window, Window)
        return self._backend.encode(EncodeQuery(window.states, window.steps, encoder=encoder))

    def search(self, embedding: Any, encoder: str, **options: Unpack[SearchOptions]) -> list[Match]:
        return self._backend.search(query_of(SearchQuery, embedding=embedding, encoder=encoder, **options))

    def recall(self, window: WindowLike, **options: Unpack[RecallOptions]) -> Recall:
        return self._backend.recall(_recall_query(window, options))

    def recall_all(self, windows: Iterable[WindowLike], **options: Unpack[RecallOptions]) -> list[Recall]:
        queries = [_recall_query(window, options) for window in _several("windows", windows)]
        return self._backend.recall_all(RecallBatch(queries))

    def stats(self) -> Stats:
        return self._backend.stats()

    def close(self) -> None:
        if self._open_backend is not None:
            self._open_backend = None
            if self._process == os.getpid():
                self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _several(field: str, values: Iterable[T]) -> Iterable[T]:
    if isinstance(values, Mapping) or not isinstance(values, Iterable):
        raise checks.refuse(field, f"a list of {field}", values)
    return values


def _recall_query(window: WindowLike, options: RecallOptions) -> RecallQuery:
    window = as_record(window, Window)
    return query_of(RecallQuery, window.states, window.steps, **options)


def _sealed(episode: Episode) -> Episode:
    """`metadata` is a plain dict, which the caller may have changed since it was checked."""
    sealed = copy.copy(episode)
    force_setattr(sealed, "metadata", checks.json_object("metadata", episode.metadata))
    return sealed


class _Encoders:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def list(self) -> list[EncoderInfo]:
        return self._backend.encoders()

    def fetch(self, encoder_id: str) -> bytes:
        return self._backend.fetch_encoder(checks.identifier("encoder", encoder_id))

    def publish(self, weights: bytes) -> EncoderInfo:
        if not isinstance(weights, bytes):
            raise checks.refuse("weights", "the bytes of a safetensors file", weights)
        return self._backend.publish_encoder(weights)

    def activate(self, encoder_id: str) -> None:
        self._backend.activate_encoder(checks.identifier("encoder", encoder_id))


class _Tasks:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def list(self) -> list[TaskInfo]:
        return self._backend.tasks()

    def annotate(self, task: str, clusters: Mapping[str, Any]) -> None:
        self._backend.annotate_task(Annotation(task, checks.json_object("clusters", clusters)))
