"""Which touching patches are one object.

The parts of one picture meet along much of the smaller part. Two objects that collide meet at a point.
"""

import math

import numpy as np

from setle_encoder.perception.compiled import Floats, Ints, compiled
from setle_encoder.perception.components.patches import GROUND, NEIGHBOURS, stretch

_SPECK_AREA = 4
_SOLID_AREA = 18
_SMALLEST_OBJECT = 3
_FREE_OUTLINE = 0.7
_SEAM_REACH = 0.55
_INLAID_OUTLINE = 0.38


@compiled
def group(labels: Ints, points: Ints, starts: Ints, bounds: Ints, parents: Ints, circles: Floats) -> None:
    """Join patches in the union-find forest `parents`. A patch that has a circle is already a whole object."""
    count = len(parents)
    outlines, solid = _survey(labels, points, starts, bounds)
    contacts, seams = np.zeros(count, np.int64), np.zeros((count, 4), np.int64)
    met = np.zeros(count, np.int64)
    for patch in range(count):
        if circles[patch, 2]:
            continue
        area, host, host_rank = starts[patch + 1] - starts[patch], patch, 0.0
        for other in met[: _meet(labels, points[starts[patch] : starts[patch + 1]], contacts, seams, met)]:
            size, shared = starts[other + 1] - starts[other], contacts[other] - 1
            contacts[other] = 0
            # A marking on a ball belongs to it only if it touches nothing else.
            rank = 0.1 if circles[other, 2] else 0.5 if solid[other] else shared + 1 + size / len(points)
            if rank > host_rank:
                host, host_rank = other, rank
            if circles[other, 2] or size < area:
                continue
            along = _diagonal(seams[other]) >= _SEAM_REACH * _diagonal(bounds[patch])
            if area <= _SPECK_AREA:
                along = size < _SOLID_AREA
            if shared >= _INLAID_OUTLINE * outlines[patch] or (along and not (solid[other] or solid[patch])):
                _join(parents, patch, other)
        if _is_inside(bounds[patch], circles[host]) or (area <= _SPECK_AREA and not circles[host, 2]):
            _join(parents, patch, host)


@compiled
def _is_inside(box: Ints, circle: Floats) -> bool:
    reach = max(circle[0] - box[0], circle[1] - box[1], box[2] - circle[0], box[3] - circle[1])
    return bool(circle[2] > 0 and reach <= circle[2] + 0.25)


@compiled
def _survey(labels: Ints, points: Ints, starts: Ints, bounds: Ints) -> tuple[Ints, Ints]:
    """Each patch's outline in pixel edges, and whether it is a filled shape that stands mostly free."""
    outlines, solid = np.zeros(len(bounds), np.int64), np.zeros(len(bounds), np.int64)
    for patch in range(len(bounds)):
        area, free, rows, columns = starts[patch + 1] - starts[patch], 0, 0, 0
        for point in range(starts[patch], starts[patch + 1]):
            row, column = points[point, 0] + 1, points[point, 1] + 1
            rows, columns = rows + row, columns + column
            for side in range(4):
                other = labels[row + NEIGHBOURS[side][0], column + NEIGHBOURS[side][1]]
                outlines[patch] += other != patch
                free += other <= GROUND
        row, column = (2 * rows + area) // (2 * area), (2 * columns + area) // (2 * area)
        core = 0
        for down, right in NEIGHBOURS:
            core += labels[row + down, column + right] == patch
        solid[patch] = area >= _SOLID_AREA and core == 8 and free >= _FREE_OUTLINE * outlines[patch]
    return outlines, solid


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
