"""Balls, to a fraction of a pixel, even when partly hidden.

Only the rim that borders on ground is surely a ball's own, so the circle is fitted to that. A circle is
(row, column, radius), with radius 0 for none.
"""

import math

import numpy as np

from setle_encoder.compiling import Floats, Ints, compiled
from setle_encoder.perception import segments
from setle_encoder.perception.components.patches import GROUND, NEIGHBOURS
from setle_encoder.perception.frames import channels, commonest

_SMALLEST_AREA = 27  # fewer pixels cannot tell a disc from a square
_RIM_IN_VIEW = 0.65
_RIM_ERROR = 0.275  # root mean square. Pixels alone cause about 0.23
_PARTIAL_RIM_ERROR = 0.32
_OVERHANG = 0.45
_OWN_PAINT = 0.55
_ITERATIONS = 8
_DAMPING = 0.3


@compiled
def recognise(
    labels: Ints, points: Ints, starts: Ints, bounds: Ints, paints: Ints, known: Floats
) -> tuple[Ints, Floats]:
    """Find again the discs in `known` (paint, radius), even in pieces. Returns a parent and a circle a patch."""
    count = len(paints)
    parents, circles = np.zeros(count, np.int64), np.zeros((count, 3))
    pieces, pixels = np.zeros(count, np.int64), np.zeros((len(points), 2), np.int64)
    for patch in range(count):
        parents[patch] = patch
    for disc in range(len(known)):
        paint, radius = known[disc, 0], known[disc, 1]
        for patch in range(count):
            if paints[patch] != paint or circles[patch, 2]:
                continue
            found = _pieces_near(labels, bounds, paints, circles, patch, radius, pieces)
            area = 0
            for piece in pieces[:found]:
                for point in range(starts[piece], starts[piece + 1]):
                    pixels[area, 0], pixels[area, 1] = points[point, 0], points[point, 1]
                    area += 1
            if not area:
                continue
            row, column, error = _fit(pixels[:area], _rim(labels, pixels[:area]), radius)
            if error <= _PARTIAL_RIM_ERROR and _is_covered(labels, row, column, radius):
                for piece in pieces[:found]:
                    parents[piece] = patch
                    circles[piece, 0], circles[piece, 1], circles[piece, 2] = row, column, radius
    return parents, circles


@compiled
def _pieces_near(
    labels: Ints, bounds: Ints, paints: Ints, circles: Floats, patch: int, radius: float, pieces: Ints
) -> int:
    """List the patches of the same paint that one disc could cover together with this, its topmost."""
    top, left, bottom, right = bounds[patch, 0], bounds[patch, 1], bounds[patch, 2], bounds[patch, 3]
    span, found = int(2 * radius), 0
    if max(bottom - top, right - left) > span:
        return 0
    for row in range(top, min(top + span + 1, labels.shape[0] - 2)):
        for column in range(max(right - span, 0), min(left + span + 1, labels.shape[1] - 2)):
            other = labels[row + 1, column + 1]
            # Patches are numbered in reading order, so each new one has a higher number than the last.
            if other < patch or (found and other <= pieces[found - 1]):
                continue
            wide = max(right, bounds[other, 3]) - min(left, bounds[other, 1])
            if (
                paints[other] == paints[patch]
                and not circles[other, 2]
                and max(wide, bounds[other, 2] - top) <= span
            ):
                pieces[found] = other
                found += 1
    return found


@compiled
def settle(
    labels: Ints, points: Ints, starts: Ints, paints: Ints, circles: Floats, roots: Ints, measures: Floats
) -> Floats:
    """Give each disc among the objects the measures of a perfect one. Returns the new ones: (paint, radius)."""
    discovered, count = np.zeros((len(roots), 2)), 0
    for index in range(len(roots)):
        root, out = roots[index], measures[index]
        row, column, radius, paint = circles[root, 0], circles[root, 1], circles[root, 2], paints[root]
        if not radius:
            if out[segments.AREA] < _SMALLEST_AREA or out[segments.WIDTH] < 0.8 * out[segments.LENGTH]:
                continue
            radius = round(2 * math.sqrt(out[segments.AREA] / math.pi)) / 2
            row, column, paint = _discover(labels, points[starts[index] : starts[index + 1]], paints, radius)
            if paint < 0:
                continue
            discovered[count, 0], discovered[count, 1] = paint, radius
            count += 1
        side, area = math.sqrt(3) * radius, math.pi * radius * radius
        out[segments.ROW], out[segments.COLUMN], out[segments.AREA] = row, column, area
        out[segments.RED], out[segments.GREEN], out[segments.BLUE] = channels(paint)
        out[segments.LENGTH] = out[segments.WIDTH] = side
        out[segments.MOTTLE] = out[segments.ANGLE] = 0.0
        out[segments.FILL] = segments.fill_of(area, side, side)
    return discovered[:count]


@compiled
def _discover(labels: Ints, pixels: Ints, paints: Ints, radius: float) -> tuple[float, float, int]:
    """The centre and paint of a disc in nearly full view. The paint is -1 for anything else."""
    rim = _rim(labels, pixels)
    row, column, error = _fit(pixels, rim, radius)
    if error > _RIM_ERROR or len(rim) < _RIM_IN_VIEW * 8 * radius:
        return row, column, -1
    colours = np.zeros(len(pixels), np.int64)
    for point in range(len(pixels)):
        colours[point] = paints[labels[pixels[point, 0] + 1, pixels[point, 1] + 1]]
    paint, area = commonest(colours)
    return row, column, paint if area >= _OWN_PAINT * len(pixels) else -1


@compiled
def _rim(labels: Ints, pixels: Ints) -> Floats:
    """The middles of the pixel edges that border on ground."""
    rim, count = np.zeros((4 * len(pixels), 2)), 0
    for point in range(len(pixels)):
        row, column = pixels[point, 0], pixels[point, 1]
        for side in range(4):
            down, right = NEIGHBOURS[side]
            if labels[row + 1 + down, column + 1 + right] == GROUND:
                rim[count, 0], rim[count, 1] = row + down / 2, column + right / 2
                count += 1
    return rim[:count]


@compiled
def _fit(pixels: Ints, rim: Floats, radius: float) -> tuple[float, float, float]:
    """Damped Gauss-Newton from the centroid. The error is infinite if the circle leaves pixels out."""
    row = column = squares = 0.0
    for point in range(len(pixels)):
        row, column = row + pixels[point, 0] / len(pixels), column + pixels[point, 1] / len(pixels)
    for _ in range(_ITERATIONS):
        yy, xx, xy, pull_y, pull_x, squares = _DAMPING, _DAMPING, 0.0, 0.0, 0.0, 0.0
        for point in range(len(rim)):
            y, x = rim[point, 0] - row, rim[point, 1] - column
            distance = math.sqrt(y * y + x * x) + 1e-9
            y, x, miss = y / distance, x / distance, distance - radius
            yy, xx, xy = yy + y * y, xx + x * x, xy + x * y
            pull_y, pull_x, squares = pull_y + y * miss, pull_x + x * miss, squares + miss * miss
        determinant = yy * xx - xy * xy
        down, right = (xx * pull_y - xy * pull_x) / determinant, (yy * pull_x - xy * pull_y) / determinant
        row, column = row + down, column + right
        if abs(down) + abs(right) < 0.01:
            break
    for point in range(len(pixels)):
        y, x = pixels[point, 0] - row, pixels[point, 1] - column
        if y * y + x * x > (radius + _OVERHANG) * (radius + _OVERHANG):
            return row, column, math.inf
    return row, column, math.sqrt(squares / max(len(rim), 1))


@compiled
def _is_covered(labels: Ints, row: float, column: float, radius: float) -> bool:
    """Whether no ground shows well inside the circle."""
    inner = radius - 2 * _OVERHANG
    for y in range(max(int(row - inner), 0), min(int(row + inner) + 1, labels.shape[0] - 2)):
        for x in range(max(int(column - inner), 0), min(int(column + inner) + 1, labels.shape[1] - 2)):
            if labels[y + 1, x + 1] == GROUND and math.hypot(y - row, x - column) < inner:
                return False
    return True
