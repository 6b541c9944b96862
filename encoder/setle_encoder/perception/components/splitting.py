"""Things of one paint that touch, taken apart again: lines that meet, and rows of like blocks."""

import functools
import math

import numpy as np

from setle_encoder.compiling import Floats, Frame, Ints, compiled
from setle_encoder.perception.components.strokes import THICKEST, strokes_of
from setle_encoder.perception.segments import ANGLE, AREA, FILL, LENGTH, MOTTLE, WIDTH, Segments, measure

_FRAMEWORK, _ROW = 1, 2

_LEAST_SPAN = 0.3  # of the frame. Below it, bent lines are the outline of one thing
_FRAMEWORK_FILL = 0.6
_MOST_PIXELS = 8192

_NARROWEST_BLOCK = 4.5
_BLOCK_FILL = 0.93
_LEAST_MOTTLE = 15  # a plain bar is one thing however long it is
_ROW_SLACK = 0.3
_LIKE_COLOURS = 18


def split(frame: Frame, found: Segments) -> Segments:
    kinds = _suspects(found.measures, _LEAST_SPAN * min(frame.shape[:2])).tolist()
    if not any(kinds):
        return found
    points, starts, origins = found.points.copy(), found.starts.tolist(), []
    for index, kind in enumerate(kinds):
        cuts: list[int] = []
        if kind:
            pixels, first = found.pixels(index), starts[index]
            shape = (pixels - pixels[0]).tobytes()
            if kind == _ROW:
                length, width, angle = found.measures[index, [LENGTH, WIDTH, ANGLE]].tolist()
                order, cuts = _blocks(shape, frame[*pixels.T].tobytes(), round(length / width), angle)
            else:
                order, cuts = _strokes(shape)
            points[first : first + len(pixels)] = pixels[order]
            starts += [first + cut for cut in cuts]
        origins += [-1] * (len(cuts) + 1) if cuts else [index]
    bounds, kept = np.array(sorted(starts)), np.array(origins)
    # A disc's measures are those of its circle, so they are kept and not taken again.
    measures = np.where(kept[:, None] < 0, measure(frame, points, bounds), found.measures[kept])
    return Segments(points, bounds, measures)


@compiled
def _suspects(measures: Floats, span: float) -> Ints:
    kinds = np.zeros(len(measures), np.int64)
    for index in range(len(measures)):
        one = measures[index]
        count = round(one[LENGTH] / one[WIDTH])
        if one[AREA] > _MOST_PIXELS:
            continue
        if one[LENGTH] >= span and one[FILL] <= _FRAMEWORK_FILL and one[AREA] <= THICKEST * one[LENGTH]:
            kinds[index] = _FRAMEWORK
        is_block = (
            one[WIDTH] >= _NARROWEST_BLOCK and one[FILL] >= _BLOCK_FILL and one[MOTTLE] >= _LEAST_MOTTLE
        )
        if is_block and count > 1 and abs(one[LENGTH] / one[WIDTH] - count) <= _ROW_SLACK:
            kinds[index] = _ROW
    return kinds


# Both seldom move, so their answers are kept.
@functools.lru_cache(maxsize=256)
def _strokes(shape: bytes) -> tuple[Ints, list[int]]:
    return _sorted_by(strokes_of(np.frombuffer(shape, np.int64).reshape(-1, 2)))


@functools.lru_cache(maxsize=256)
def _blocks(shape: bytes, colours: bytes, count: int, angle: float) -> tuple[Ints, list[int]]:
    """Equal shares along the long axis, if all have much the same colour."""
    along = np.frombuffer(shape, np.int64).reshape(-1, 2) @ (-math.sin(angle), math.cos(angle))
    owners = along.argsort(kind="stable").argsort() * count // len(along)
    paint = np.frombuffer(colours, np.uint8).reshape(-1, 3)
    means = [paint[owners == block].mean(axis=0) for block in range(count)]
    return _sorted_by(owners * (np.ptp(means, axis=0).max() <= _LIKE_COLOURS))


def _sorted_by(owners: Ints) -> tuple[Ints, list[int]]:
    """The order that sorts pixels by part, and where each part but the first begins in it."""
    return np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1].tolist()
