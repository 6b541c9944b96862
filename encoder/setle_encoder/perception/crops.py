"""Object features from an image model's view of each object alone."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import xxhash

from setle import limits
from setle.checks import Array
from setle_encoder.compiling import Frame, Ints
from setle_encoder.perception.frames import channels
from setle_encoder.perception.segments import Segments

# To an image model, two keys of different colours can be more alike than two views of one ball. So the descriptor
# has most of the say: two objects whose descriptors have a cosine under 0.96 are never one node.
_EMBEDDING_SHARE = 0.25
SAME_CROP = 0.97

_MARGIN = 0.2
_REMEMBERED = 4 * limits.MAX_OBJECTS


class Embedder(Protocol):
    @property
    def id(self) -> str:
        """It must change whenever the embeddings would."""

    def embed(self, crops: Sequence[Frame]) -> Array:
        """A unit vector for each of one or more crops."""


class CropFeatures:
    """Most objects look the same in every frame, so the model sees each distinct crop once."""

    def __init__(self, embedder: Embedder) -> None:
        self.id = embedder.id
        self._embedder = embedder
        self._known: OrderedDict[bytes, Array] = OrderedDict()

    def extend(self, descriptors: Array, frame: Frame, ground: int, found: Segments) -> Array:
        """Each object's embedding, followed by its descriptor."""
        if not len(descriptors):
            return descriptors
        crops = [crop_of(frame, ground, found.pixels(index)) for index in range(len(descriptors))]
        keys = [xxhash.xxh3_128_digest(crop.tobytes()) for crop in crops]
        if new := {key: crop for key, crop in zip(keys, crops, strict=True) if key not in self._known}:
            self._known.update(zip(new, self._embedder.embed(list(new.values())), strict=True))
        for key in keys:
            self._known.move_to_end(key)
        while len(self._known) > _REMEMBERED:
            self._known.popitem(last=False)
        embeddings = np.array([self._known[key] for key in keys])
        return np.hstack([embeddings * _EMBEDDING_SHARE**0.5, descriptors * (1 - _EMBEDDING_SHARE) ** 0.5])


def crop_of(frame: Frame, ground: int, pixels: Ints) -> Frame:
    """The object alone, in the middle of a square of ground."""
    inside = pixels - pixels.min(axis=0)
    extent = inside.max(axis=0) + 1
    side = extent.max() + 2 * math.ceil(_MARGIN * extent.max())
    crop = np.full((side, side, 3), channels(ground), np.uint8)
    crop[*(inside + (side - extent) // 2).T] = frame[*pixels.T]
    return crop
