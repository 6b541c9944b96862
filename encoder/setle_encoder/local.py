"""The SET encoder in this process."""

import asyncio
import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

from msgspec.structs import astuple

from setle.checks import Array
from setle.records import Window
from setle.sizes import Sizes
from setle_encoder.hosting import EncoderRef, EpisodeEmbeddings
from setle_encoder.set_encoder import batches, weights
from setle_encoder.set_encoder.batches import Runner
from setle_encoder.set_encoder.onnx_runner import OnnxRunner
from setle_encoder.set_encoder.seeded import Weights

_ACCELERATOR_BATCH_ROWS = 2**18
_MOST_STATES_IN_ONE_RUN = 128
_MOST_CACHED_COLUMNS = 2**20  # weights grow with the vectors' sizes, which any caller may choose


class LocalHost:
    """Without a device it runs the exported graph on the CPU; with one, the torch module there.

    It keeps the `capacity` versions that were used last.
    """

    def __init__(self, device: str | None = None, capacity: int = 32) -> None:
        self._build: Callable[[Sizes, Weights], Runner] = OnnxRunner
        self._batch_rows = batches.BATCH_ROWS
        if device is not None:
            from setle_encoder.set_encoder.torch_runner import TorchRunner  # torch takes seconds to import

            self._build = functools.partial(TorchRunner, device=device)
            self._batch_rows = _ACCELERATOR_BATCH_ROWS
        self._capacity = capacity
        self._runners: OrderedDict[tuple[str, Sizes], Runner] = OrderedDict()
        self._lock = threading.Lock()

    def encode(self, encoder: EncoderRef, window: Window) -> Array:
        return self._encode(self.load(encoder, [window]), window)

    async def encode_async(self, encoder: EncoderRef, window: Window) -> Array:
        return self._encode(await self.load_async(encoder, window), window)

    def encode_all(self, encoder: EncoderRef, windows: Sequence[Window]) -> list[Array]:
        runner = self.load(encoder, windows)
        embeddings: list[Array] = []
        for batch in batches.batched(windows, batches.rows_of, self._batch_rows):
            embeddings.extend(
                batches.encode_batch(runner, batch) if batch[1:] else [self._encode(runner, batch[0])]
            )
        return embeddings

    def encode_episodes(self, encoder: EncoderRef, episodes: Sequence[Window]) -> list[EpisodeEmbeddings]:
        return batches.encode_episodes(self.load(encoder, episodes), episodes, self._batch_rows)

    def load(self, encoder: EncoderRef, windows: Sequence[Window]) -> Runner:
        """The version, fit for these windows. Raises `SchemaMismatch` where their sizes disagree with it."""
        sizes = functools.reduce(Sizes.admit, windows, encoder.sizes)
        if runner := self._cached(encoder.id, sizes):
            return runner
        # Outside the lock, so that fetching one version never holds up the others.
        runner = self._build(*weights.resolve(encoder._replace(sizes=sizes)))
        with self._lock:
            self._runners[encoder.id, sizes] = runner
            while len(self._runners) > self._capacity or self._columns() > _MOST_CACHED_COLUMNS:
                self._runners.popitem(last=False)
        return runner

    async def load_async(self, encoder: EncoderRef, window: Window) -> Runner:
        """A version that is not loaded yet may have to come from a database, so that runs in a thread."""
        runner = self._cached(encoder.id, encoder.sizes.admit(window))
        return runner or await asyncio.to_thread(self.load, encoder, [window])

    def _encode(self, runner: Runner, window: Window) -> Array:
        if len(window.states) > _MOST_STATES_IN_ONE_RUN:
            return batches.encode_episodes(runner, [window], self._batch_rows)[0].whole
        embedding: Array = batches.encode_batch(runner, [window])[0]
        return embedding

    def _columns(self) -> int:
        return sum(size or 0 for _, sizes in self._runners for size in astuple(sizes))

    def _cached(self, encoder_id: str, sizes: Sizes) -> Runner | None:
        with self._lock:
            if runner := self._runners.get((encoder_id, sizes)):
                self._runners.move_to_end((encoder_id, sizes))
            return runner

    def check(self) -> None:
        """Always ready."""

    def close(self) -> None:
        with self._lock:
            self._runners.clear()
