"""Which touching patches are one object.

The parts of one picture meet along much of the smaller part. Two objects that collide meet at a point.
"""

import math

import numpy as np

from setle_encoder.compiling import Floats, Ints, compiled
from setle_encoder.perception.components.patches import GROUND, NEIGHBOURS, stretch

_SPECK_AREA = 4
_SOLID_AREA = 18
_SMALLEST_OBJECT = 3
_FREE_OUTLINE = 0.7
_SEAM_REACH = 0.55
_INLAID_OUTLINE = 0.38
_BROAD = 7
_DWARFING = 2.5

_AREA, _OUTLINE, _FREE, _SOLID = range(4)


@compiled
def group(labels: Ints, points: Ints, starts: Ints, bounds: Ints, parents: Ints, circles: Floats) -> None:
    """Join patches in the union-find forest `parents`. A patch that has a circle is already a whole object."""
    count = len(parents)
    traits = _survey(labels, points, starts, bounds)
    contacts, seams = np.zeros(count, np.int64), np.zeros((count, 4), np.int64)
    met = np.zeros(count, np.int64)
    for patch in range(count):
        if circles[patch, 2]:
            continue
        pixels = points[starts[patch] : starts[patch + 1]]
        area, host, host_rank = len(pixels), patch, 0.0
        for other in met[: _meet(labels, pixels, contacts, seams, met)]:
            size, shared = starts[other + 1] - starts[other], contacts[other] - 1
            contacts[other] = 0
            # A marking on a ball belongs to it only if it touches nothing else.
            rank = (
                0.1
                if circles[other, 2]
                else 0.5
                if traits[other, _SOLID]
                else shared + 1 + size / len(points)
            )
            if rank > host_rank:
                host, host_rank = other, rank
            if circles[other, 2] or size < area:
                continue
            if _belong(traits[patch], traits[other], shared, seams[other], bounds[patch], bounds[other]):
                _join(parents, patch, other)
        is_speck = area <= _SPECK_AREA and _diagonal(bounds[patch]) < _SPECK_AREA
        if _is_inside(pixels, circles[host]) if circles[host, 2] else is_speck:
            _join(parents, patch, host)


@compiled
def _belong(part: Ints, whole: Ints, shared: int, seam: Ints, box: Ints, whole_box: Ints) -> bool:
    """Whether a patch belongs with a neighbour of at least its size."""
    if whole[_SOLID] and 2 * part[_FREE] > part[_OUTLINE]:
        return False  # a ball on a perch
    if _side_by_side(box, whole_box):
        return False
    if shared >= _INLAID_OUTLINE * part[_OUTLINE]:
        return True
    if whole[_SOLID] or part[_SOLID]:
        return False
    if part[_AREA] <= _SPECK_AREA:
        return bool(whole[_AREA] < _SOLID_AREA)
    return _diagonal(seam) >= _SEAM_REACH * _diagonal(box)


@compiled
def _side_by_side(one: Ints, other: Ints) -> bool:
    """Two broad shapes whose boxes barely overlap, like neighbouring doors, or of which one dwarfs the other."""
    narrowest = min(min(one[2] - one[0], one[3] - one[1]), min(other[2] - other[0], other[3] - other[1])) + 1
    apart = one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]
    return bool(narrowest >= _BROAD and (apart or _diagonal(other) >= _DWARFING * _diagonal(one)))


@compiled
def _is_inside(pixels: Ints, circle: Floats) -> bool:
    for point in range(len(pixels)):
        if math.hypot(pixels[point, 0] - circle[0], pixels[point, 1] - circle[1]) > circle[2] + 0.25:
            return False
    return True


@compiled
def _survey(labels: Ints, points: Ints, starts: Ints, bounds: Ints) -> Ints:
    """Each patch's area, outline and free outline, and whether it is a filled shape that stands mostly free."""
    traits = np.zeros((len(bounds), 4), np.int64)
    for patch in range(len(bounds)):
        area, outline, free, rows, columns = starts[patch + 1] - starts[patch], 0, 0, 0, 0
        for point in range(starts[patch], starts[patch + 1]):
            row, column = points[point, 0] + 1, points[point, 1] + 1
            rows, columns = rows + row, columns + column
            for side in range(4):
                other = labels[row + NEIGHBOURS[side][0], column + NEIGHBOURS[side][1]]
                outline += other != patch
                free += other <= GROUND
        row, column = (2 * rows + area) // (2 * area), (2 * columns + area) // (2 * area)
        core = 0
        for down, right in NEIGHBOURS:
            core += labels[row + down, column + right] == patch
        traits[patch, _AREA], traits[patch, _OUTLINE], traits[patch, _FREE] = area, outline, free
        traits[patch, _SOLID] = area >= _SOLID_AREA and core == 8 and free >= _FREE_OUTLINE * outline
    return traits


@compiled
def _meet(labels: Ints, pixels: Ints, contacts: Ints, seams: Ints, met: Ints) -> int:
    """List a patch's neighbours in `met`, with 1 + the edges shared with each and the box around that seam."""
    count, patch = 0, labels[pixels[0, 0] + 1, pixels[0, 1] + 1]
    for point in range(len(pixels)):
        row, column = pixels[point, 0], pixels[point, 1]
        for side in range(8):
            other = labels[row + 1 + NEIGHBOURS[side][0], column + 1 + NEIGHBOURS[side][1]]
            if other <= GROUND or other == patch:
                continue
            stretch(seams[other], row, column, contacts[other] == 0)
            if not contacts[other]:
                contacts[other], met[count] = 1, other
                count += 1
            contacts[other] += side < 4
    return count


@compiled
def _diagonal(box: Ints) -> float:
    return math.hypot(box[2] - box[0] + 1, box[3] - box[1] + 1)


@compiled
def _root(parents: Ints, patch: int) -> int:
    while parents[patch] != patch:
        parents[patch] = parents[parents[patch]]
        patch = parents[patch]
    return patch


@compiled
def _join(parents: Ints, patch: int, host: int) -> None:
    """The host's root stays the root, so that it keeps its circle."""
    parents[_root(parents, patch)] = _root(parents, host)


@compiled
def gather(points: Ints, starts: Ints, parents: Ints) -> tuple[Ints, Ints, Ints]:
    """Each object's pixels, as in `Segments`, and its root patch. Stray pixels are left out."""
    count = len(parents)
    areas, places = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for patch in range(count):
        areas[_root(parents, patch)] += starts[patch + 1] - starts[patch]
    firsts, roots, objects = np.zeros(count + 1, np.int64), np.zeros(count, np.int64), 0
    for patch in range(count):
        if areas[patch] >= _SMALLEST_OBJECT:
            places[patch], roots[objects] = firsts[objects], patch
            objects += 1
            firsts[objects] = places[patch] + areas[patch]
    gathered = np.zeros((firsts[objects], 2), np.int64)
    for patch in range(count):
        root = _root(parents, patch)
        if areas[root] >= _SMALLEST_OBJECT:
            for point in range(starts[patch], starts[patch + 1]):
                gathered[places[root], 0], gathered[places[root], 1] = points[point, 0], points[point, 1]
                places[root] += 1
    return gathered, firsts[: objects + 1], roots[:objects]
