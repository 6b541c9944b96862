"""How far a ball has to go, judged from every remembered path, whatever its episode was trying to do."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from setle.checks import Array
from setle_agents.create.coordinates import HALF
from setle_agents.recall.tools.kernels import norm
from setle_agents.recall.tools.track import UNSEEN, Track
from setle_encoder.compiling import kernel

_SIDE = 20
_CELL = 2 * HALF / _SIDE
_PATIENCE = 30
_DEAREST = 60


class Routes:
    """Counts moves between neighbouring cells. A move is dear where many balls came and few went that way.

    So an unvisited place counts as open, which draws the ball to it, and a wall grows as balls fail to cross it.
    """

    def __init__(self) -> None:
        self._moves = np.zeros((_SIDE, _SIDE, 3, 3))
        self._episodes = self._mapped = 0
        self._detours = np.zeros((_SIDE**2, _SIDE**2), np.float32)

    def add(self, track: Track) -> None:
        _count_moves(np.array(track.seen), self._moves)
        self._episodes += 1

    @property
    def detours(self) -> Array:
        """At [to, from]: how much longer the cheapest way between two cells is than across open ground."""
        if self._episodes > 1.1 * self._mapped + 10:
            self._mapped = self._episodes
            visits = gaussian_filter(self._moves.sum(axis=(2, 3)), 0.6)[:, :, None, None]
            dearness = np.minimum(1 + visits / (_PATIENCE * (self._moves**2 + 0.2)), _DEAREST)
            self._detours = np.ascontiguousarray(
                (_distances(dearness) - _distances(np.ones_like(dearness))).T
            )
        return self._detours


def _distances(dearness: Any) -> Array:
    x, y, right, up = np.indices(dearness.shape).reshape(4, -1)
    to_x, to_y = x + right - 1, y + up - 1
    kept = (np.minimum(to_x, to_y) >= 0) & (np.maximum(to_x, to_y) < _SIDE)
    costs = dearness.ravel() * np.hypot(right - 1, up - 1) * _CELL
    graph = csr_array((costs[kept], ((x * _SIDE + y)[kept], (to_x * _SIDE + to_y)[kept])))
    return np.asarray(dijkstra(graph), np.float32)


@kernel
def _cell(coordinate: float) -> int:
    return min(max(int((coordinate + HALF) / _CELL), 0), _SIDE - 1)


@kernel
def _count_moves(seen: Any, moves: Any) -> None:
    for step in range(len(seen) - 1):
        for ball in range(seen.shape[1]):
            start, end = seen[step, ball], seen[step + 1, ball]
            if start == UNSEEN or end == UNSEEN or norm(end - start) < 0.3:
                continue
            pieces = int(norm(end - start) / (0.9 * _CELL)) + 1
            x, y = _cell(start.real), _cell(start.imag)
            for piece in range(1, pieces + 1):
                point = start + (end - start) * (piece / pieces)
                to_x, to_y = _cell(point.real), _cell(point.imag)
                moves[x, y, to_x - x + 1, to_y - y + 1] += 1
                x, y = to_x, to_y


@kernel
def way(detours: Array, start: complex, end: complex) -> float:
    """The worst of the four nearest cells counts, since a cell inside a wall was never visited and looks open."""
    to, worst = _cell(end.real) * _SIDE + _cell(end.imag), 0.0
    for x in (_cell(start.real - _CELL / 2), _cell(start.real + _CELL / 2)):
        for y in (_cell(start.imag - _CELL / 2), _cell(start.imag + _CELL / 2)):
            worst = max(worst, detours[to, x * _SIDE + y])
    return norm(end - start) + worst
