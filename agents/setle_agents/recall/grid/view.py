"""States as the planner reads them: which kind of object is in which cell."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from setle import State
from setle.checks import Array
from setle_agents.recall.grid.geometry import Cell, Pose

Context = tuple[int, int]
"""The kind within reach, and the kind on the agent's own cell, which shows what it holds."""


class Kinds:
    """Numbers the kinds of object as they turn up. Two vectors are one kind where the memory would join them."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._by_bytes: dict[bytes, int] = {}
        self._units: list[Array] = []
        self._cosines: list[list[float]] = []

    def of(self, vector: Array) -> int:
        key = vector.tobytes()
        if (kind := self._by_bytes.get(key)) is None:
            kind = self._by_bytes[key] = self._nearest_or_new(vector / (np.linalg.norm(vector) or 1))
        return kind

    def _nearest_or_new(self, unit: Array) -> int:
        cosines = [float(unit @ other) for other in self._units]
        if cosines and max(cosines) >= self._threshold:
            return cosines.index(max(cosines))
        self._units.append(unit)
        self._cosines.append([*cosines, 1.0])
        return len(cosines)

    def likeness(self, one: int, other: int) -> float:
        return self._cosines[max(one, other)][min(one, other)]


class View(NamedTuple):
    """`cells` leaves out the agent's own. `reach` is the cell that its actions work on."""

    cells: dict[Cell, int]
    reach: Cell
    held: int

    @classmethod
    def of(cls, state: State, kinds: Kinds) -> "View | None":
        """None unless objects lie on a grid, with the cell in reach and the agent's own marked as local."""
        positions = state.objects.positions
        if len(state.local) != 2 or positions.shape[1] != 2 or (positions % 1).any():
            return None
        offsets: list[Cell] = [(x, y) for x, y in positions.astype(np.int64).tolist()]
        reach, own = (offsets[index] for index in state.local)
        if own != (0, 0) or reach == own:
            return None
        cells = dict(zip(offsets, map(kinds.of, state.objects.features), strict=True))
        return cls(cells, reach, cells.pop(own))

    @property
    def context(self) -> Context:
        return self.cells[self.reach], self.held

    def disagreement(self, pose: Pose, known: Mapping[Cell, int]) -> tuple[int, int]:
        """If this view was taken from `pose`: how many known cells it contradicts, and how many it shows."""
        wrong = shared = 0
        for offset, kind in self.cells.items():
            if (expected := known.get(pose.cell(offset))) is not None:
                shared += 1
                wrong += expected != kind
        return wrong, shared
