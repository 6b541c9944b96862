"""Small operations on matrices with a row for each slot."""

import math
from typing import Any

import numpy as np

from setle.checks import Array

CACHE_LINE = 64

Slots = np.ndarray[tuple[int, ...], np.dtype[np.signedinteger[Any]]]


def unit_rows(vectors: Array) -> Array:
    """Each row at length 1; a zero row stays zero. float64 keeps huge and tiny rows in range."""
    wide = vectors.astype(np.float64)
    wide /= np.sqrt(np.vecdot(wide, wide) + 1e-300)[:, None]
    return wide.astype(np.float32)


def with_room(rows: Any, count: int) -> Any:
    """`rows`, or a copy with space for at least `count` of them that starts on a cache line.

    Space that was never written to takes no memory.
    """
    if count <= len(rows):
        return rows
    shape = (max(count, 3 * len(rows)), *rows.shape[1:])
    memory = np.zeros(math.prod(shape) * rows.itemsize + CACHE_LINE, np.uint8)
    grown = np.ndarray(shape, rows.dtype, memory, -memory.ctypes.data % CACHE_LINE)
    grown[: len(rows)] = rows
    return grown
