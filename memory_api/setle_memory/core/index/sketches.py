"""Sketches of 64-bit words, which show without reading a vector that it cannot be near a query.

A bit says on which side of a random hyperplane a vector lies (Charikar, 2002). A near vector seldom falls
on the other side of a plane that the query is far from, so each differing bit is weighed by that distance.
"""

import math
from typing import Any

import numpy as np

from setle.checks import Array
from setle_memory.core.arrays import CACHE_LINE
from setle_memory.core.index.compiling import compiled
from setle_memory.core.index.intrinsics import ones

# A weight is a distance in these steps, from 0 to 7: three bits, which three masks hold.
_STEPS_A_DEVIATION = 2.8


def hyperplanes(size: int) -> Array:
    """For each word, 64 that are as near to orthogonal as can be, and so repeat little of each other.

    A vector that fits a cache line is as quick to read as more words would be.
    """
    words = 1 if 4 * size <= CACHE_LINE else 4
    left, _, right = np.linalg.svd(
        np.random.default_rng(0).normal(size=(words, size, 64)), full_matrices=False
    )
    planes: Array = (left @ right).astype(np.float32)
    return planes


@compiled
def sketch_word(vectors: Any, row: int, planes: Any, word: int, heights: Any) -> Any:
    """It leaves in `heights` how far above each of the word's planes the vector lies."""
    for bit in range(64):
        heights[bit] = 0
    for axis in range(planes.shape[1]):
        value = vectors[row, axis]
        for bit in range(64):
            heights[bit] += value * planes[word, axis, bit]
    bits = np.uint64(0)
    for bit in range(64):
        bits |= np.uint64(heights[bit] > 0) << np.uint64(bit)
    return bits


@compiled
def weigh(queries: Any, row: int, planes: Any, heights: Any, masks: Any) -> None:
    """For each word, fills `masks` with a query's own bits and the three bits of their weights."""
    one = np.uint64(1)
    for word in range(len(planes)):
        own, squares = sketch_word(queries, row, planes, word, heights), np.float32(1e-30)
        for bit in range(64):
            squares += heights[bit] * heights[bit]
        scale = np.float32(_STEPS_A_DEVIATION / math.sqrt(squares / 64))
        low = middle = high = np.uint64(0)
        for bit in range(64):
            weight, place = np.uint64(min(abs(heights[bit]) * scale + np.float32(0.5), 7)), np.uint64(bit)
            low |= (weight & one) << place
            middle |= (weight >> one & one) << place
            high |= weight >> one >> one << place
        masks[word, 0], masks[word, 1], masks[word, 2], masks[word, 3] = own, low, middle, high


@compiled
def difference(word: Any, own: Any, low: Any, middle: Any, high: Any) -> Any:
    """The summed weights of the bits in which one word of a sketch differs from the query's."""
    differing, two = word ^ own, np.uint64(2)
    return ones(differing & low) + two * (ones(differing & middle) + two * ones(differing & high))


@compiled
def reach(cosine: float, words: int, margin: float) -> Any:
    """The most that a vector with this cosine plausibly differs by: the mean, and `margin` deviations."""
    if cosine <= -1:
        return np.uint64(2**32)
    angle = math.acos(min(1.0, cosine))
    mean = 64 * words * (1 - cosine) / math.sqrt(2 * math.pi)
    variance = 64 * words * max(0.0, angle - cosine * math.sin(angle)) / math.pi
    return np.uint64(_STEPS_A_DEVIATION * (mean + margin * math.sqrt(variance)) + 2)
