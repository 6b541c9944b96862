"""Straight strokes among thin lines that meet, such as a floor and a wall."""

import numpy as np

from setle_encoder.compiling import Ints

THICKEST = 5

_SHORTEST = 6
_MOST_STROKES = 16
_MOST_LEFT_OVER = 0.1

_ANGLES = np.radians(np.arange(0, 180, 1.5))
_NORMALS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def strokes_of(pixels: Ints) -> Ints:
    """The stroke that each pixel belongs to. All belong to one if strokes do not explain the shape."""
    owners = np.full(len(pixels), -1)
    for stroke in range(_MOST_STROKES):
        rest = np.flatnonzero(owners < 0)
        if len(rest) < _SHORTEST or len(taken := rest[_longest_stroke(pixels[rest])]) < _SHORTEST:
            break
        owners[taken] = stroke
    rest, placed = np.flatnonzero(owners < 0), np.flatnonzero(owners >= 0)
    if len(rest) > _MOST_LEFT_OVER * len(pixels):
        return np.zeros_like(owners)
    for pixel in rest:
        owners[pixel] = owners[placed[np.abs(pixels[placed] - pixels[pixel]).sum(axis=1).argmin()]]
    return owners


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
        for step in range(1, THICKEST):
            beside = np.rint(across) == side * step
            if beside.sum() < 0.7 * on_line.sum():
                break
            chosen |= beside
    along = pixels @ (-_NORMALS[1, angle], _NORMALS[0, angle])
    members = np.flatnonzero(chosen)
    members = members[np.argsort(along[members], kind="stable")]
    return max(np.split(members, np.flatnonzero(np.diff(along[members]) > 2) + 1), key=len)
