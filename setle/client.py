"""A namespace on a server, reached over HTTP."""

from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec

from setle import wire
from setle.answers import EncoderInfo, Encoding, EpisodePage, Match, Matches, Recall, Receipt, Stats, TaskInfo
from setle.capacity import Capacity
from setle.queries import Annotation, EncodeQuery, PageQuery, RecallBatch, RecallQuery, SearchQuery
from setle.records import Episode
from setle.transport import Transport

T = TypeVar("T")


class HttpBackend:
    def __init__(self, transport: Transport, namespace: str) -> None:
        self._request = transport.request
        self._root = f"/v1/namespaces/{namespace}"

    def _get(self, path: str, answer: type[T]) -> T:
        return wire.decode(self._request("GET", self._root + path), answer)

    def _post(self, path: str, body: Any, answer: type[T]) -> T:
        return wire.decode(self._request("POST", self._root + path, wire.encode(body)), answer)

    def add(self, episodes: list[Episode]) -> list[Receipt]:
        if len(episodes) == 1:
            return [self._post("/episodes", episodes[0], Receipt)]
        return self._post("/episode-batches", episodes, list[Receipt])

    def get(self, episode_id: str) -> Episode:
        return self._get(f"/episodes/{episode_id}", Episode)

    def page(self, query: PageQuery) -> EpisodePage:
        return self._get(f"/episodes?{urlencode(msgspec.to_builtins(query))}", EpisodePage)

    def delete(self, episode_id: str) -> None:
        self._request("DELETE", f"{self._root}/episodes/{episode_id}")

    def set_capacity(self, capacity: Capacity) -> None:
        self._request("PUT", f"{self._root}/capacity", wire.encode(capacity), patient=True)

    def encode(self, query: EncodeQuery) -> Encoding:
        return self._post("/encode", query, Encoding)

    def search(self, query: SearchQuery) -> list[Match]:
        return self._post("/search", query, Matches).matches

    def recall(self, query: RecallQuery) -> Recall:
        return self._post("/recall", query, Recall)

    def recall_all(self, batch: RecallBatch) -> list[Recall]:
        return self._post("/recall-batches", batch, list[Recall])

    def stats(self) -> Stats:
        return self._get("/stats", Stats)

    def encoders(self) -> list[EncoderInfo]:
        return self._get("/encoders", list[EncoderInfo])

    def fetch_encoder(self, encoder_id: str) -> bytes:
        return self._request("GET", f"{self._root}/encoders/{encoder_id}")

    def publish_encoder(self, weights: bytes) -> EncoderInfo:
        return wire.decode(self._request("POST", f"{self._root}/encoders", weights), EncoderInfo)

    def activate_encoder(self, encoder_id: str) -> None:
        self._request("POST", f"{self._root}/encoders/{encoder_id}/activate", patient=True)

    def tasks(self) -> list[TaskInfo]:
        return self._get("/tasks", list[TaskInfo])

    def annotate_task(self, annotation: Annotation) -> None:
        self._request("PUT", f"{self._root}/tasks", wire.encode(annotation))
