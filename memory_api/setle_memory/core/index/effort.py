"""How hard a search through the tree tries."""

from typing import NamedTuple


class Effort(NamedTuple):
    """A cell's distance is the sum of the query's distances to the planes between them.

    The nearest `sure_cells` are visited if they could hold a better result. The rest are visited within
    `radius` times the distance to the worst result so far. In a cell, a vector is read if the first word
    of its sketch is within `first_margin` standard deviations of beating that result, and the whole sketch
    within `margin`.
    """

    cell_size: int
    sure_cells: int
    radius: float
    first_margin: float
    margin: float
