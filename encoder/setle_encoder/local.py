"""The SET encoder in this process."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

from setle.checks import Array
from setle.records import Episode, Window
from setle.sizes import Sizes
from setle_encoder.hosting import EncoderRef, EpisodeEmbeddings
from setle_encoder.set_encoder import batches, weights
from setle_encoder.set_encoder.batches import Runner
from setle_encoder.set_encoder.onnx_runner import OnnxRunner
from setle_encoder.set_encoder.seeded import Weights

_ACCELERATOR_BATCH_ROWS = 2**18


class LocalHost:
    """Without a device it runs the exported graph on the CPU; with one, the torch module there.

    It keeps the `capacity` versions that were used last.
    """

    def __init__(self, device: str | None = None, capacity: int = 32) -> None:
        self._load: Callable[[Sizes, Weights], Runner] = OnnxRunner
        self.batch_rows = batches.BATCH_ROWS
        if device is not None:
            from setle_encoder.set_encoder.torch_runner import TorchRunner  # torch takes seconds to import

            self._load = functools.partial(TorchRunner, device=device)
            self.batch_rows = _ACCELERATOR_BATCH_ROWS
        self._capacity = capacity
        self._runners: OrderedDict[tuple[str, Sizes], Runner] = OrderedDict()
        self._lock = threading.Lock()

    def encode(self, encoder: EncoderRef, window: Window) -> Array:
        embedding: Array = batches.encode_batch(self.runner(encoder, [window]), [window])[0]
        return embedding

    async def encode_async(self, encoder: EncoderRef, window: Window) -> Array:
        return self.encode(encoder, window)

    def encode_episodes(self, encoder: EncoderRef, episodes: Sequence[Episode]) -> list[EpisodeEmbeddings]:
        return batches.encode_episodes(self.runner(encoder, episodes), episodes, self.batch_rows)

    def runner(self, encoder: EncoderRef, windows: Sequence[Window]) -> Runner:
        """The version, fit for these windows. Raises `SchemaMismatch` where their sizes disagree with it."""
        sizes = encoder.sizes
        for window in windows:
            sizes = sizes.admit(window)
        key = encoder.id, sizes
        with self._lock:
            if (runner := self._runners.get(key)) is not None:
                self._runners.move_to_end(key)
                return runner
        # Outside the lock, so that fetching one version never holds up the others.
        runner = self._load(*weights.resolve(encoder._replace(sizes=sizes)))
        with self._lock:
            self._runners[key] = runner
            if len(self._runners) > self._capacity:
                self._runners.popitem(last=False)
        return runner

    def check(self) -> None:
        """Always ready."""

    def close(self) -> None:
        with self._lock:
            self._runners.clear()
