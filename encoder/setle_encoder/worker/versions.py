"""The weight files that clients have uploaded."""

import threading

from setle.errors import NotFound
from setle.sizes import Sizes
from setle_encoder.hosting import EncoderRef
from setle_encoder.set_encoder import weights


class Versions:
    """A cache, in RAM: the memory's store keeps the files, and a client uploads one again when asked."""

    def __init__(self, capacity: int = 16) -> None:
        self._capacity = capacity
        self._files: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def put(self, encoder_id: str, data: bytes) -> None:
        weights.read_version(encoder_id, data)
        with self._lock:
            self._files.pop(encoder_id, None)
            self._files[encoder_id] = data
            if len(self._files) > self._capacity:
                del self._files[next(iter(self._files))]

    def ref(self, encoder_id: str, sizes: Sizes) -> EncoderRef:
        def fetch() -> bytes:
            if (data := self._files.get(encoder_id)) is None:
                raise NotFound(f"The worker lacks encoder {encoder_id[:128]!r}; upload its weights")
            return data

        return EncoderRef(encoder_id, sizes, fetch)
