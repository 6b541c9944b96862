"""Cells, poses and rigid motions on a grid."""

import functools
from typing import NamedTuple

Cell = tuple[int, int]

# Where the viewer's x and y axes point at each heading, in quarter turns anticlockwise.
_AXES = ((1, 0, 0, 1), (0, 1, -1, 0), (-1, 0, 0, -1), (0, -1, 1, 0))


class Pose(NamedTuple):
    """A position and heading. Taken relative to another pose, it is a motion."""

    x: int = 0
    y: int = 0
    heading: int = 0

    def cell(self, offset: Cell) -> Cell:
        """Where something seen at `offset` from this pose lies."""
        xx, xy, yx, yy = _AXES[self.heading]
        return self.x + offset[0] * xx + offset[1] * yx, self.y + offset[0] * xy + offset[1] * yy

    def after(self, motion: "Pose") -> "Pose":
        return Pose(*self.cell((motion.x, motion.y)), (self.heading + motion.heading) % 4)


# The planner asks the same few thousand questions over and over.
cell_from = functools.lru_cache(maxsize=1 << 16)(Pose.cell)
pose_after = functools.lru_cache(maxsize=1 << 16)(Pose.after)

STILL = Pose()
MOTIONS = (
    STILL,
    *(Pose(heading=turn) for turn in (1, 3, 2)),
    *(Pose(x, y) for x, y in ((0, 1), (0, -1), (1, 0), (-1, 0))),
)
