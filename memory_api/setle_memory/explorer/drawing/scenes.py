"""A state as a picture: its objects where they were seen, with x to the right and y up."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from setle_memory.explorer.drawing.charts import Strip, strip
from setle_memory.explorer.stored import Stored

SIDE = 168

_MOST_OBJECTS = 150
_LARGEST_GRID = 24
_FREE_SIZE = 26
_OVERLAP = 0.6  # or hairlines show between the tiles of a grid


class Sprite(NamedTuple):
    node: str
    x: float
    y: float
    local: bool


class Scene(NamedTuple):
    """A state without objects has only `features` to show."""

    sprites: list[Sprite]
    size: float
    features: Strip


class Stage:
    """One frame for the states of several episodes, so that their scenes can be compared."""

    def __init__(self, episodes: Iterable[Stored]) -> None:
        states = (state for stored in episodes for state in stored.episode.states)
        seen = [state.objects.positions for state in states if state.objects.positions.size]
        positions = _flat(np.concatenate(seen)) if seen else np.zeros((1, 2))
        low, high = positions.min(axis=0), positions.max(axis=0)
        extent = float((high - low).max())
        is_grid = 2 <= extent < _LARGEST_GRID and bool((positions == positions.round()).all())
        self._size = SIDE / (extent + 1) if is_grid else _FREE_SIZE
        self._centre = (low + high) / 2
        self._scale = (SIDE - self._size - 8 * (not is_grid)) / (extent or 1)

    def scene(self, stored: Stored, index: int) -> Scene:
        state, nodes = stored.episode.states[index], stored.objects_at(index)[:_MOST_OBJECTS]
        if state.objects.positions.size:
            size = self._size + _OVERLAP
            centres = (_flat(state.objects.positions) - self._centre) * (self._scale, -self._scale) + SIDE / 2
        else:
            across = max(4, math.ceil(math.sqrt(len(nodes))))
            size = 0.85 * SIDE / across
            centres = (np.stack(np.divmod(np.arange(len(nodes)), across)[::-1], axis=1) + 0.5) * SIDE / across
        corners = (centres[: len(nodes)] - size / 2).round(1).tolist()
        sprites = [
            Sprite(node, x, y, row in state.local)
            for row, (node, (x, y)) in enumerate(zip(nodes, corners, strict=True))
        ]
        return Scene(sprites, round(size, 1), strip(state.features))


def _flat(positions: Any) -> Any:
    """Two columns, out of one to three."""
    flat = np.zeros((len(positions), 2))
    flat[:, : positions.shape[1]] = positions[:, :2]
    return flat
