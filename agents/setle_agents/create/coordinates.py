"""The three frames of reference.

Normalised: [-1, 1] on both axes, y up; actions and levels use it.
World units: [0, 84], y up; sizes, speeds and `info["positions"]` use it.
Pixels: (row, column), whole numbers at pixel centres. The image is mirrored, so +x points left.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

WORLD = 84
HALF = WORLD / 2

Point = tuple[float, float]


def to_units(normalised: Point) -> Point:
    return (normalised[0] + 1) * HALF, (normalised[1] + 1) * HALF


def polar(radius: float, angle: float) -> Point:
    return radius * math.cos(angle), radius * math.sin(angle)


def regular_polygon(corners: int, radius: float, angle: float = 0.0) -> list[Point]:
    """Anticlockwise, from the corner in direction `angle`."""
    return [polar(radius, angle + math.tau * corner / corners) for corner in range(corners)]


def turned(points: list[Point], angle: float) -> list[Point]:
    cos, sin = polar(1, angle)
    return [(x * cos - y * sin, x * sin + y * cos) for x, y in points]


def rectangle(width: float, height: float, angle: float = 0.0) -> list[Point]:
    x, y = width / 2, height / 2
    return turned([(x, y), (-x, y), (-x, -y), (x, -y)], angle)


def units_to_normalised(units: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(units, np.float64) / HALF - 1


def pixels_to_normalised(row_column: ArrayLike) -> NDArray[np.float64]:
    """(..., 2) rows and columns of the 84 x 84 image, as (..., 2) x and y."""
    return 1 - (np.asarray(row_column, np.float64)[..., ::-1] + 0.5) / HALF


def normalised_to_pixels(xy: ArrayLike) -> NDArray[np.float64]:
    """The inverse of `pixels_to_normalised`. Round the result to index an image."""
    return (1 - np.asarray(xy, np.float64)[..., ::-1]) * HALF - 0.5
