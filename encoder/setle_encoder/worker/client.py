"""The SET encoder on a worker, as the memory sees it."""

import asyncio
from collections.abc import Sequence

from setle import wire
from setle.checks import Array
from setle.errors import NotFound, Unavailable
from setle.records import Window
from setle_encoder.hosting import EMBEDDING_SIZE, EncoderRef, EpisodeEmbeddings
from setle_encoder.set_encoder.batches import batched
from setle_encoder.worker import messages
from setle_encoder.worker.frames import LARGEST_FRAME
from setle_encoder.worker.link import Link
from setle_encoder.worker.messages import EmbeddedEpisode, Embedding, EpisodesJob, WindowJob

# Many episodes travel in several requests, between which other callers get their turn.
_BYTES_A_REQUEST = 4 * 2**20
_LONGEST_STEP_WINDOW = 16


class WorkerHost:
    """Implements `EncoderHost`. It holds no state that a restart of the worker would spoil.

    A step or a probe may take `timeout` seconds, and whole episodes `long_timeout`.
    """

    def __init__(
        self, url: str, api_key: str | None = None, *, timeout: float = 5.0, long_timeout: float = 120.0
    ) -> None:
        self._quick = Link(url, api_key=api_key, timeout=timeout)
        self._slow = Link(url, api_key=api_key, timeout=long_timeout)

    def encode(self, encoder: EncoderRef, window: Window) -> Array:
        answer = self._post(self._link_for(window), messages.ENCODE, _window_job(encoder, window), encoder)
        return wire.decode(answer, Embedding).embedding

    async def encode_async(self, encoder: EncoderRef, window: Window) -> Array:
        if len(body := _window_job(encoder, window)) <= LARGEST_FRAME:
            try:
                return wire.decode(await self._link_for(window).step(body), Embedding).embedding
            except NotFound:
                pass  # the weights have to be fetched and uploaded, which blocks
        return await asyncio.to_thread(self.encode, encoder, window)

    def encode_all(self, encoder: EncoderRef, windows: Sequence[Window]) -> list[Array]:
        embeddings = []
        for batch in batched(windows, _rough_bytes, _BYTES_A_REQUEST):
            link = self._link_for(max(batch, key=lambda window: len(window.states)))
            answer = self._post(link, messages.ENCODE_ALL, _episodes_job(encoder, batch), encoder)
            embeddings += [item.embedding for item in wire.decode(answer, list[Embedding])]
        return embeddings

    def encode_episodes(self, encoder: EncoderRef, episodes: Sequence[Window]) -> list[EpisodeEmbeddings]:
        encoded = []
        for batch in batched(episodes, _rough_bytes, _BYTES_A_REQUEST):
            answer = self._post(self._slow, messages.ENCODE_EPISODES, _episodes_job(encoder, batch), encoder)
            encoded += wire.decode(answer, list[EmbeddedEpisode])
        return [EpisodeEmbeddings(item.whole, item.moments.reshape(-1, EMBEDDING_SIZE)) for item in encoded]

    def check(self) -> None:
        self._quick.request("GET", messages.STATUS)

    def close(self) -> None:
        self._quick.close()
        self._slow.close()

    def _link_for(self, window: Window) -> Link:
        return self._quick if len(window.states) <= _LONGEST_STEP_WINDOW else self._slow

    def _post(self, link: Link, path: str, body: bytes, encoder: EncoderRef) -> bytes:
        try:
            return link.request("POST", path, body)
        except NotFound:
            link.request("PUT", f"{messages.ENCODERS}/{encoder.id}", encoder.fetch())
        try:
            return link.request("POST", path, body)
        except NotFound:
            raise Unavailable(
                f"The encoder worker at {link.url} lost {encoder.id} after its upload"
            ) from None


def _window_job(encoder: EncoderRef, window: Window) -> bytes:
    return wire.encode(WindowJob(window.states, window.steps, encoder=encoder.id, sizes=encoder.sizes))


def _episodes_job(encoder: EncoderRef, windows: Sequence[Window]) -> bytes:
    plain = [Window(window.states, window.steps) for window in windows]
    return wire.encode(EpisodesJob(encoder.id, encoder.sizes, plain))


def _rough_bytes(episode: Window) -> int:
    """Of its request and its answer."""
    vectors = [state.features for state in episode.states] + [
        state.objects.features for state in episode.states
    ]
    vectors += [
        vector for step in episode.steps for vector in (step.params, step.interaction) if vector is not None
    ]
    return sum([vector.nbytes for vector in vectors]) + 4 * EMBEDDING_SIZE * len(episode.states)
