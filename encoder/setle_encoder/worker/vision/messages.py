"""What travels between an agent and the worker's vision models."""

from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from setle import checks, limits
from setle.checks import Array
from setle.records import Record

# GET names the model, and POST runs it.
SAM = "/v1/sam"
CROPS = "/v1/crops"

_Side = Annotated[int, msgspec.Meta(ge=1)]


class Picture(Record, frozen=True):
    rows: _Side
    columns: _Side
    rgb: bytes

    def __post_init__(self) -> None:
        if len(self.rgb) != self.rows * self.columns * 3:
            raise checks.refuse("rgb", f"{self.rows} x {self.columns} x 3 bytes", len(self.rgb))

    @classmethod
    def of(cls, frame: NDArray[np.uint8]) -> "Picture":
        return cls(frame.shape[0], frame.shape[1], frame.tobytes())

    def frame(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.rgb, np.uint8).reshape(self.rows, self.columns, 3).copy()


class Model(Record, frozen=True):
    """A job names the model that it expects, as the worker may have been restarted with another."""

    model: str


class SegmentJob(Model, frozen=True):
    picture: Picture
    ground: Annotated[int, msgspec.Meta(ge=0, le=0xFFFFFF)]


class CropsJob(Model, frozen=True):
    crops: Annotated[list[Picture], msgspec.Meta(min_length=1, max_length=limits.MAX_OBJECTS)]


class Segmented(Record, frozen=True):
    """Each object's pixels, numbered in reading order."""

    objects: list[list[int]]


class Embedded(Record, frozen=True):
    embeddings: list[Array]
