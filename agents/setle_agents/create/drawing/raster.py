"""The one rasteriser: convex polygons, sampled at pixel centres, behind a depth buffer."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from setle_agents.create.coordinates import WORLD, Point
from setle_agents.create.parts import Colour
from setle_encoder.compiling import compiled

# Settles an edge that lies exactly on a pixel centre, so that a line n wide always covers n pixels.
_NUDGE = 1e-6


class Face(NamedTuple):
    """A convex polygon around a thing's centre, in world units. Unless `upright`, it turns with the body."""

    points: list[Point]
    colour: Colour
    upright: bool = False


class Mesh(NamedTuple):
    points: NDArray[np.float64]
    faces: NDArray[np.int64]
    """Per face: first point, end of points, red, green, blue, upright."""


def mesh(faces: Iterable[Face]) -> Mesh:
    points: list[Point] = []
    rows = []
    for face in faces:
        rows.append((len(points), len(points) + len(face.points), *face.colour, face.upright))
        points += face.points
    return Mesh(np.array(points, np.float64).reshape(-1, 2), np.array(rows, np.int64).reshape(-1, 6))


@compiled
def paint(
    image: NDArray[np.uint8],
    depths: NDArray[np.int32],
    points: NDArray[np.float64],
    faces: NDArray[np.int64],
    x: float,
    y: float,
    angle: float,
    depth: int,
) -> None:
    """Paint a mesh centred on world (x, y) over every pixel whose depth is not greater. The view is mirrored."""
    size = len(image)
    scale = size / WORLD
    columns, rows = np.empty(len(points)), np.empty(len(points))
    for face in range(len(faces)):
        first, end = faces[face, 0], faces[face, 1]
        turn = 0.0 if faces[face, 5] else angle
        cos, sin = math.cos(turn), math.sin(turn)
        top, bottom = float(size), 0.0
        for point in range(first, end):
            dx, dy = points[point, 0], points[point, 1]
            columns[point] = (WORLD - (x + dx * cos - dy * sin)) * scale - 0.5 - _NUDGE
            rows[point] = (WORLD - (y + dx * sin + dy * cos)) * scale - 0.5 + _NUDGE
            top, bottom = min(top, rows[point]), max(bottom, rows[point])
        for row in range(_index(top, size), _index(bottom, size)):
            left, right = _span(columns, rows, first, end, row)
            for column in range(_index(left, size), _index(right, size)):
                if depths[row, column] <= depth:
                    depths[row, column] = depth
                    for channel in range(3):
                        image[row, column, channel] = faces[face, 2 + channel]


@compiled
def _span(columns: NDArray[np.float64], rows: NDArray[np.float64], first: int, end: int, row: int) -> Point:
    left, right = math.inf, -math.inf
    last = end - 1
    for point in range(first, end):
        if (rows[point] <= row) != (rows[last] <= row):
            along = (row - rows[last]) / (rows[point] - rows[last])
            crossing = columns[last] + along * (columns[point] - columns[last])
            left, right = min(left, crossing), max(right, crossing)
        last = point
    return left, right


@compiled
def _index(edge: float, size: int) -> int:
    """The first pixel at or past an edge. Compiled code checks no bounds, so even NaN must land in range."""
    return math.ceil(min(edge, size)) if edge > 0 else 0
