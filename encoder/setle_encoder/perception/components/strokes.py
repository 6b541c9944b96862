"""Long thin lines that meet, such as a floor and a wall, taken apart into straight strokes."""

import functools

import numpy as np

from setle_encoder.perception.compiled import Floats, Frame, Ints, compiled
from setle_encoder.perception.segments import AREA, FILL, LENGTH, Segments, measure

_LEAST_SPAN = 0.3  # of the frame. Below it, bent lines are the outline of one thing
_MOST_FILL = 0.6
_MOST_INK_PER_LENGTH = 5
_MOST_PIXELS = 4096
_SHORTEST = 6
_MOST_STROKES = 16
_MOST_LEFT_OVER = 0.1

_ANGLES = np.radians(np.arange(0, 180, 1.5))
_NORMALS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def split_frameworks(frame: Frame, found: Segments) -> Segments:
    chosen = _frameworks(found.measures, _LEAST_SPAN * min(frame.shape[:2]))
    if not len(chosen):
        return found
    points, ends = found.points.copy(), found.starts.tolist()
    origins = list(range(len(found.measures)))
    for index in chosen.tolist():
        pixels = found.pixels(index)
        order, cuts = _strokes((pixels - pixels[0]).tobytes())
        first = int(found.starts[index])
        points[first : first + len(pixels)] = pixels[order]
        ends += [first + cut for cut in cuts]
        origins += [index] * len(cuts)
    starts, origins = np.array(sorted(ends), np.int64), sorted(origins)
    measures, split = measure(frame, points, starts), set(chosen.tolist())
    untouched = np.array([origin not in split for origin in origins])
    return Segments(points, starts, np.where(untouched[:, None], found.measures[origins], measures))


@compiled
def _frameworks(measures: Floats, span: float) -> Ints:
    chosen, count = np.zeros(len(measures), np.int64), 0
    for index in range(len(measures)):
        length, area = measures[index, LENGTH], measures[index, AREA]
        is_thin = area <= min(_MOST_INK_PER_LENGTH * length, _MOST_PIXELS)
        if length >= span and is_thin and measures[index, FILL] <= _MOST_FILL:
            chosen[count] = index
            count += 1
    return chosen[:count]


@functools.lru_cache(maxsize=512)  # frameworks seldom move
def _strokes(packed: bytes) -> tuple[Ints, list[int]]:
    """The order that sorts the pixels by stroke, and where each stroke but the first begins in it."""
    pixels = np.frombuffer(packed, np.int64).reshape(-1, 2)
    owners = np.full(len(pixels), -1)
    for stroke in range(_MOST_STROKES):
        rest = np.flatnonzero(owners < 0)
        if len(rest) < _SHORTEST or len(taken := rest[_longest_stroke(pixels[rest])]) < _SHORTEST:
            break
        owners[taken] = stroke
    rest, placed = np.flatnonzero(owners < 0), np.flatnonzero(owners >= 0)
    if len(rest) > _MOST_LEFT_OVER * len(pixels):
        return np.arange(len(pixels)), []
    nearest = np.abs(pixels[rest, None] - pixels[placed]).sum(axis=2).argmin(axis=1)
    owners[rest] = owners[placed[nearest]]
    return np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1].tolist()


def _longest_stroke(pixels: Ints) -> Ints:
    """A Hough transform finds the fullest line. The stroke is its longest unbroken run, at its full width."""
    offsets = pixels @ _NORMALS
    lanes = np.rint(offsets - offsets.min()).astype(np.int64)
    width = lanes.max() + 1
    angle, lane = divmod(int(np.bincount((lanes + width * np.arange(len(_ANGLES))).ravel()).argmax()), width)
    on_line = lanes[:, angle] == lane
    across = offsets[:, angle] - offsets[on_line, angle].mean()
    chosen = np.abs(across) < 0.9
    for side in (-1, 1):
        for step in range(1, _MOST_INK_PER_LENGTH):
            beside = np.rint(across) == side * step
            if beside.sum() < 0.7 * on_line.sum():
                break
            chosen |= beside
    along = pixels @ (-_NORMALS[1, angle], _NORMALS[0, angle])
    members = np.flatnonzero(chosen)
    members = members[np.argsort(along[members], kind="stable")]
    return max(np.split(members, np.flatnonzero(np.diff(along[members]) > 2) + 1), key=len)
