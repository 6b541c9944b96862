"""Objects as sets of pixels, and the colour-and-shape descriptor of each.

A descriptor holds seven measures, each as the cosine and sine of an angle that grows with it. So the cosine of
two descriptors falls with the distance between their measures, which is what sharing a node by cosine needs.
The direction of the long axis follows, too lightly weighted to part two nodes: a turned object is the same object.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from setle.checks import Array
from setle_encoder.compiling import Floats, Frame, Ints, compiled

DESCRIPTOR_SIZE = 16
SAME_OBJECT = 0.99

# The columns of a table of measures. Lengths are in pixels, colours from 0 to 255.
ROW, COLUMN, RED, GREEN, BLUE, LENGTH, WIDTH, FILL, MOTTLE, ANGLE, AREA, MEASURES = range(12)

_PER_LEVEL = 3.0 / 255
_PER_FILL = 2.5
_PER_MOTTLE = 0.01
_LONGEST = 500.0
_PAIR_WEIGHT = math.sqrt(1 / 7)
_DIRECTION_WEIGHT = 0.03


class Segments(NamedTuple):
    """Object `i` has the pixels `points[starts[i]:starts[i + 1]]`, as rows and columns, and `measures[i]`."""

    points: Ints
    starts: Ints
    measures: Floats

    @classmethod
    def of(cls, frame: Frame, pixels: Sequence[Ints]) -> "Segments":
        """From each object's rows and columns."""
        points = np.ascontiguousarray(np.concatenate([np.empty((0, 2), np.int64), *pixels]))
        starts = np.cumsum([0, *map(len, pixels)], dtype=np.int64)
        return cls(points, starts, measure(frame, points, starts))

    def pixels(self, index: int) -> Ints:
        return self.points[self.starts[index] : self.starts[index + 1]]

    def masks(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        masks = np.zeros((len(self.measures), *shape[:2]), bool)
        masks[np.arange(len(masks)).repeat(np.diff(self.starts)), *self.points.T] = True
        return masks

    def largest(self, count: int) -> "Segments":
        if len(self.measures) <= count:
            return self
        areas = np.diff(self.starts)
        kept = np.zeros(len(areas), bool)
        kept[np.argsort(-areas, kind="stable")[:count]] = True
        return Segments(self.points[kept.repeat(areas)], np.cumsum([0, *areas[kept]]), self.measures[kept])


class Segmenter(Protocol):
    @property
    def id(self) -> str:
        """It must change whenever the segments would."""

    def reset(self) -> None: ...

    def segment(self, frame: Frame, ground: int) -> Segments: ...


class Look(NamedTuple):
    """What a descriptor says.

    `length` and `width` are in pixels, and are those of the rectangle with the same spread: a disc of radius r
    has 1.73 r for both. `angle` is the long axis, in radians anticlockwise from +x, within a quarter turn.
    `fill` is about 1 for a solid shape and lower for a hollow one. `mottle` is 0 for a single colour.
    """

    colour: tuple[int, int, int]
    length: float
    width: float
    angle: float
    fill: float
    mottle: float

    @classmethod
    def of(cls, features: Any) -> "Look":
        """From an object's features, which end with its descriptor."""
        pairs = np.asarray(features, np.float64)[-DESCRIPTOR_SIZE:].reshape(-1, 2)
        *turns, doubled = np.arctan2(pairs[:, 1], pairs[:, 0]).tolist()
        *colour, length, width, fill, mottle = (turn % math.tau for turn in turns)
        red, green, blue = (round(turn / _PER_LEVEL) for turn in colour)
        sides = math.expm1(length), math.expm1(width)
        return cls((red, green, blue), *sides, doubled / 2, fill / _PER_FILL, mottle / _PER_MOTTLE)


@compiled
def measure(frame: Frame, points: Ints, starts: Ints) -> Floats:
    measures = np.zeros((len(starts) - 1, MEASURES))
    for index in range(len(measures)):
        first, area, out = starts[index], starts[index + 1] - starts[index], measures[index]
        # Whole numbers, counted from the first pixel, so that a shape measures exactly the same anywhere.
        ys = xs = yy = xx = xy = squares = 0
        for point in range(first, first + area):
            row, column = points[point, 0], points[point, 1]
            y, x = row - points[first, 0], column - points[first, 1]
            ys, xs, yy, xx, xy = ys + y, xs + x, yy + y * y, xx + x * x, xy + x * y
            for channel in range(3):
                level = np.int64(frame[row, column, channel])
                out[RED + channel] += level
                squares += level * level  # type: ignore[assignment]
        spread = squares / area
        for channel in range(RED, RED + 3):
            out[channel] /= area
            spread -= out[channel] * out[channel]
        mean_y, mean_x = ys / area, xs / area
        tall, wide = yy / area - mean_y * mean_y, xx / area - mean_x * mean_x
        skew = mean_x * mean_y - xy / area  # with y up
        gap = math.hypot(wide - tall, 2 * skew)
        out[ROW], out[COLUMN], out[AREA] = points[first, 0] + mean_y, points[first, 1] + mean_x, area
        out[LENGTH] = math.sqrt(6 * (wide + tall + gap) + 1)
        out[WIDTH] = math.sqrt(max(6 * (wide + tall - gap), 0.0) + 1)
        out[MOTTLE] = math.sqrt(max(spread, 0.0))
        out[ANGLE] = math.atan2(2 * skew, wide - tall) / 2
        out[FILL] = fill_of(out[AREA], out[LENGTH], out[WIDTH])
    return measures


@compiled
def fill_of(area: float, length: float, width: float) -> float:
    """With a margin of one pixel, so that the stairs of a slanted line hardly count as gaps."""
    return (area + 2 * (length + width) + 4) / ((length + 2) * (width + 2))


@compiled
def describe(measures: Floats, rows: int, columns: int) -> tuple[Array, Array]:
    """Descriptors, and positions from -1 to 1 with x to the right and y up."""
    features = np.zeros((len(measures), DESCRIPTOR_SIZE), np.float32)
    positions = np.zeros((len(measures), 2), np.float32)
    for index in range(len(measures)):
        one, out = measures[index], features[index]
        turns = (
            one[RED] * _PER_LEVEL,
            one[GREEN] * _PER_LEVEL,
            one[BLUE] * _PER_LEVEL,
            math.log1p(min(one[LENGTH], _LONGEST)),
            math.log1p(min(one[WIDTH], _LONGEST)),
            one[FILL] * _PER_FILL,
            one[MOTTLE] * _PER_MOTTLE,
        )
        for pair in range(7):
            out[2 * pair] = _PAIR_WEIGHT * math.cos(turns[pair])
            out[2 * pair + 1] = _PAIR_WEIGHT * math.sin(turns[pair])
        slenderness = _DIRECTION_WEIGHT * (1 - one[WIDTH] / one[LENGTH])
        out[14], out[15] = slenderness * math.cos(2 * one[ANGLE]), slenderness * math.sin(2 * one[ANGLE])
        positions[index, 0] = (2 * one[COLUMN] + 1) / columns - 1
        positions[index, 1] = 1 - (2 * one[ROW] + 1) / rows
    return features, positions
