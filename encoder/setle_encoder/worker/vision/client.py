"""The agent's end. The worker's key comes from SETLE_WORKER_KEY."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from setle import wire
from setle.checks import Array
from setle.secrets import secret
from setle_encoder.compiling import Frame
from setle_encoder.perception.segments import Segments
from setle_encoder.worker.link import Link
from setle_encoder.worker.vision import messages
from setle_encoder.worker.vision.messages import CropsJob, Embedded, Model, Picture, Segmented, SegmentJob

T = TypeVar("T")

_LONGEST_WAIT = 1800.0  # on a CPU, a full queue of frames takes a quarter of an hour


class _Hosted:
    def __init__(self, url: str, path: str) -> None:
        self._link = Link(url, api_key=secret("SETLE_WORKER_KEY"), timeout=_LONGEST_WAIT)
        self._path = path
        self.id = wire.decode(self._link.request("GET", path), Model).model

    def _run(self, job: Model, kind: type[T]) -> T:
        return wire.decode(self._link.request("POST", self._path, wire.encode(job)), kind)


class HostedSam(_Hosted):
    def __init__(self, url: str) -> None:
        super().__init__(url, messages.SAM)

    def reset(self) -> None:
        pass

    def segment(self, frame: Frame, ground: int) -> Segments:
        objects = self._run(SegmentJob(self.id, Picture.of(frame), ground), Segmented).objects
        shape = frame.shape[:2]
        return Segments.of(frame, [np.column_stack(np.unravel_index(pixels, shape)) for pixels in objects])


class HostedImageModel(_Hosted):
    def __init__(self, url: str) -> None:
        super().__init__(url, messages.CROPS)

    def embed(self, crops: Sequence[Frame]) -> Array:
        return np.array(self._run(CropsJob(self.id, list(map(Picture.of, crops))), Embedded).embeddings)
