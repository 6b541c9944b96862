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


@functools.lru_cache(maxsize=1 << 16)  # the planner asks the same few thousand questions over and over
def moved(pose: Pose, motion: Pose, reach: Cell) -> tuple[Pose, Cell]:
    """The pose after a motion, and the cell then in reach."""
    after = pose.after(motion)
    return after, after.cell(reach)


STILL = Pose()
MOTIONS = (
    STILL,
    *(Pose(heading=turn) for turn in (1, 3, 2)),
    *(Pose(x, y) for x, y in ((0, 1), (0, -1), (1, 0), (-1, 0))),
)
