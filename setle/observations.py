"""A wrapped observation: one level of arrays that a policy network can read, and the memory vector."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from setle.checks import Array
from setle.spaces import TEXT_SIZE, is_text, parts_of, words

# Stable-Baselines3 hands every uint8 image in a Dict to a convolutional network, which needs this many pixels a side.
_SMALLEST_IMAGE = 36
_LARGEST = np.finfo(np.float32).max


class Observation(dict[str, Any]):
    """`["observation"]` gives the environment's own observation even where that was split into several keys."""

    whole: Any

    def __missing__(self, key: str) -> Any:
        if key != "observation":
            raise KeyError(key)
        return self.whole


class _Field(NamedTuple):
    """`convert` takes one value or a batch of them."""

    key: str
    path: tuple[Any, ...]
    space: spaces.Space[Any]
    convert: Callable[[Any], Any] | None = None

    def within(self, whole: Any) -> Any:
        return functools.reduce(operator.getitem, self.path, whole)


class ObservationLayout:
    """With `raw`, the environment's observation stays as it is, under one key."""

    def __init__(self, space: spaces.Space[Any], memory_size: int, *, raw: bool) -> None:
        self._fields = [_Field("observation", (), space)] if raw else list(_fields(space, ()))
        self._split = [field.key for field in self._fields] != ["observation"]
        self._memory = spaces.Box(-_LARGEST, _LARGEST, (memory_size,), np.float32)
        self.space = spaces.Dict(
            {"memory": self._memory, **{field.key: field.space for field in self._fields}}
        )

    def batched_space(self, batched: spaces.Space[Any], count: int) -> spaces.Dict:
        """Parts are taken from `batched` where they can be, since its environments may differ in their bounds."""
        parts = {
            field.key: batch_space(field.space, count) if field.convert else field.within(batched)
            for field in self._fields
        }
        return spaces.Dict({"memory": batch_space(self._memory, count), **parts})

    def __call__(self, observation: Any, memory: Array) -> dict[str, Any]:
        parts = {"memory": memory}
        for field in self._fields:
            value = field.within(observation)
            parts[field.key] = field.convert(value) if field.convert else value
        if not self._split:
            return parts
        split = Observation(parts)
        split.whole = observation
        return split


def _fields(space: spaces.Space[Any], path: tuple[Any, ...]) -> Iterator[_Field]:
    key = "/".join(map(str, ("observation", *path)))
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for name, part in parts_of(space):
            yield from _fields(part, (*path, name))
    elif is_text(space):
        yield _Field(f"{key}/words", path, spaces.Box(-_LARGEST, _LARGEST, (TEXT_SIZE,)), _as_words)
    elif isinstance(space, spaces.Box) and _is_small_image(space):
        yield _Field(key, path, spaces.Box(_as_floats(space.low), _as_floats(space.high)), _as_floats)
    else:
        yield _Field(key, path, space)


def _is_small_image(space: spaces.Box) -> bool:
    return space.dtype == np.uint8 and len(space.shape) == 3 and sorted(space.shape)[1] < _SMALLEST_IMAGE


def _as_floats(value: Any) -> Array:
    return np.array(value, np.float32)


def _as_words(text: Any) -> Array:
    return _as_floats(words(text) if isinstance(text, str) else [*map(words, text)])
