"""Connected patches of one paint."""

import numpy as np

from setle_encoder.compiling import Frame, Ints, compiled
from setle_encoder.perception.frames import channels, colour_at

# Labels that are no patch. The table of labels has a margin, so pixel (r, c) is at [r + 1, c + 1].
GROUND, OUTSIDE, _UNSEEN = -1, -2, -3

# The first four share an edge.
NEIGHBOURS = ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))

_FAINTEST = 40
_BLEND_TOLERANCE = 3
_SCENERY_SHARE = 0.1
_FLAT_SHARE = 0.7


@compiled
def find_patches(frame: Frame, ground: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Labels; each patch's pixels, as in `Segments`; and each patch's purest colour.

    A flat patch that covers a tenth of the frame is scenery, such as a maze's walls, and counts as ground.
    """
    rows, columns = frame.shape[0], frame.shape[1]
    labels, inked = _mark_ink(frame, ground)
    points = np.zeros((inked, 2), np.int64)
    starts, paints = np.zeros(inked + 1, np.int64), np.zeros(inked, np.int64)
    count = 0
    for row in range(rows):
        for column in range(columns):
            if labels[row + 1, column + 1] != _UNSEEN:
                continue
            first = starts[count]
            points[first, 0], points[first, 1], labels[row + 1, column + 1] = row, column, count
            end, paints[count] = _flood(frame, ground, labels, points, first)
            if end - first < _SCENERY_SHARE * rows * columns or not _is_flat(
                frame, points[first:end], paints[count]
            ):
                count += 1
                starts[count] = end
                continue
            for point in range(first, end):
                labels[points[point, 0] + 1, points[point, 1] + 1] = GROUND
    return labels, points[: starts[count]], starts[: count + 1], paints[:count]


@compiled
def _is_flat(frame: Frame, pixels: Ints, paint: int) -> bool:
    pure = 0
    for point in range(len(pixels)):
        pure += colour_at(frame, pixels[point, 0], pixels[point, 1]) == paint
    return pure >= _FLAT_SHARE * len(pixels)


@compiled
def _mark_ink(frame: Frame, ground: int) -> tuple[Ints, int]:
    rows, columns = frame.shape[0], frame.shape[1]
    labels, inked = np.full((rows + 2, columns + 2), OUTSIDE, np.int64), 0
    for row in range(rows):
        for column in range(columns):
            labels[row + 1, column + 1] = GROUND
            colour = colour_at(frame, row, column)
            if colour != ground:
                red, green, blue = _ink(colour, ground)
                if max(abs(red), abs(green), abs(blue)) > _FAINTEST:
                    labels[row + 1, column + 1] = _UNSEEN
                    inked += 1
    return labels, inked


@compiled
def _flood(frame: Frame, ground: int, labels: Ints, points: Ints, first: int) -> tuple[int, int]:
    """Grow a patch from `points[first]`. Returns where its points end, and its purest colour."""
    label, paint = labels[points[first, 0] + 1, points[first, 1] + 1], ground
    done, end = first, first + 1
    while done < end:
        row, column = points[done, 0], points[done, 1]
        colour = colour_at(frame, row, column)
        if colour != paint and _overlap(colour, colour, ground) > _overlap(paint, paint, ground):
            paint = colour
        for down, right in NEIGHBOURS:
            y, x = row + down, column + right
            if labels[y + 1, x + 1] == _UNSEEN and _same_paint(paint, colour_at(frame, y, x), ground):
                points[end, 0], points[end, 1], labels[y + 1, x + 1] = y, x, label
                end += 1
        done += 1
    return end, paint


@compiled
def _ink(colour: int, ground: int) -> tuple[int, int, int]:
    own, base = channels(colour), channels(ground)
    return own[0] - base[0], own[1] - base[1], own[2] - base[2]


@compiled
def _overlap(one: int, other: int, ground: int) -> int:
    a, b = _ink(one, ground), _ink(other, ground)
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _same_paint(one: int, other: int, ground: int) -> bool:
    """Whether one colour is the other thinned with ground, as on a smoothed edge."""
    if one == other:
        return True
    a, b, both = _overlap(one, one, ground), _overlap(other, other, ground), _overlap(one, other, ground)
    return both > 0 and a * b - both * both <= _BLEND_TOLERANCE**2 * max(a, b)


@compiled
def bounds_of(points: Ints, starts: Ints) -> Ints:
    """Each patch's top, left, bottom and right pixel."""
    bounds = np.zeros((len(starts) - 1, 4), np.int64)
    for patch in range(len(bounds)):
        for point in range(starts[patch], starts[patch + 1]):
            stretch(bounds[patch], points[point, 0], points[point, 1], point == starts[patch])
    return bounds


@compiled
def stretch(box: Ints, row: int, column: int, is_first: bool) -> None:
    if is_first:
        box[0], box[1], box[2], box[3] = row, column, row, column
    else:
        box[0], box[1] = min(box[0], row), min(box[1], column)
        box[2], box[3] = max(box[2], row), max(box[3], column)
