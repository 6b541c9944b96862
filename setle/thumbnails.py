"""Pictures of an episode's objects for the explorer: one for the first sight of each that is distinct."""

import base64
import bisect
import functools
import io
import itertools
from typing import Any

import numpy as np

from setle import checks, limits
from setle.checks import Array
from setle.perception import Pictures
from setle.records import State, Thumbnail

# Offered pictures keep whole frames alive, so a long episode is sorted through in parts.
_MOST_WAITING = 128
_ROUNDING = 1e-6  # a vector's cosine with itself can come out just under 1


class Album:
    """The thumbnails of one episode. Objects whose cosine reaches `threshold` share one."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold - _ROUNDING
        self._waiting: list[tuple[int, Array, Pictures]] = []
        self._met: list[Array] = []
        self._thumbnails: list[Thumbnail] = []

    def offer(self, index: int, state: State, pictures: Pictures) -> None:
        if len(state.objects) and len(self._met) < limits.MAX_THUMBNAILS:
            self._waiting.append((index, state.objects.features, pictures))
            if len(self._waiting) == _MOST_WAITING:
                self._choose()

    def thumbnails(self) -> tuple[Thumbnail, ...]:
        if self._waiting:
            self._choose()
        return tuple(self._thumbnails)

    def _choose(self) -> None:
        waiting, self._waiting = self._waiting, []
        if len({features.shape[1] for _, features, _ in waiting} | set(map(len, self._met))) > 1:
            return  # the memory refuses such an episode, and names the state at fault
        starts = list(itertools.accumulate((len(features) for _, features, _ in waiting), initial=0))
        vectors = np.concatenate([features for _, features, _ in waiting])
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        least = self._threshold * lengths
        new = (lengths > 0) & (lengths < np.inf)
        for unit in self._met:
            new &= vectors @ unit < least
        while len(self._met) < limits.MAX_THUMBNAILS and new[row := int(new.argmax())]:
            self._met.append(vectors[row] / lengths[row])
            new &= vectors @ self._met[-1] < least
            new[row] = False
            place = bisect.bisect(starts, row) - 1
            (state, _, pictures), index = waiting[place], row - starts[place]
            if (picture := pictures[index]) is not None:
                self._thumbnails.append(Thumbnail(state, index, png_of(picture)))


def png_of(picture: Any) -> str:
    """A uint8 image (grey, RGB or RGBA) as a `Thumbnail` holds it. A large one is scaled down."""
    pixels = np.asarray(picture)
    shaped = pixels.ndim == 2 or pixels.shape[2:] in ((3,), (4,))
    if pixels.dtype != np.uint8 or not shaped or not pixels.size:
        expected = "a uint8 image of shape (rows, columns), (rows, columns, 3) or (rows, columns, 4)"
        raise checks.refuse("thumbnail", expected, f"{pixels.dtype} {pixels.shape}")
    # Objects recur from episode to episode, so a small picture is compressed only once.
    encode = _encode if max(pixels.shape) > limits.MAX_THUMBNAIL_SIDE else _encode_once
    return encode(pixels.tobytes(), pixels.shape)


def _encode(data: bytes, shape: tuple[int, ...]) -> str:
    from PIL import Image

    image, file = Image.fromarray(np.frombuffer(data, np.uint8).reshape(shape)), io.BytesIO()
    image.thumbnail((limits.MAX_THUMBNAIL_SIDE, limits.MAX_THUMBNAIL_SIDE))
    image.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


_encode_once = functools.lru_cache(maxsize=1024)(_encode)
