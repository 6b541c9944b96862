"""Small operations on matrices with a row for each slot."""

from typing import Any

import numpy as np

from setle.checks import Array

Slots = np.ndarray[tuple[int, ...], np.dtype[np.intp]]


def unit_rows(vectors: Array) -> Array:
    """Each row at length 1; a zero row stays zero. float64 keeps huge and tiny rows in range."""
    wide = vectors.astype(np.float64)
    lengths = np.sqrt(np.einsum("ij,ij->i", wide, wide))
    lengths += 1e-300
    wide /= lengths[:, None]
    return wide.astype(np.float32)


def with_room(rows: Any, count: int) -> Any:
    """`rows`, or a copy with space for at least `count` of them."""
    if count <= len(rows):
        return rows
    grown = np.zeros((max(count, len(rows) * 3 // 2), *rows.shape[1:]), rows.dtype)
    grown[: len(rows)] = rows
    return grown
