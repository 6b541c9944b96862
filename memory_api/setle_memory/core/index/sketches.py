"""128-bit sketches, which show without reading a vector that it cannot be near a query.

A bit says on which side of a random hyperplane a vector lies (Charikar, 2002). A near vector seldom falls
on the other side of a plane that the query is far from, so each differing bit is weighed by that distance.
"""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic

from setle.checks import Array
from setle_memory.core.index.compiling import compiled

BITS = 128
WORDS = BITS // 64
# A weight is a distance in these steps, from 0 to 7: three bits, which three masks hold.
_STEPS_A_DEVIATION = 2.8


def hyperplanes(size: int) -> Array:
    """As near to orthogonal as they can be, which repeat less of each other than independent ones."""
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=(size, BITS)), full_matrices=False)
    planes: Array = (left @ right).astype(np.float32)
    return planes


@intrinsic  # type: ignore[untyped-decorator]
def ones(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@compiled
def project(vectors: Any, row: int, planes: Any, heights: Any) -> None:
    """How far above each hyperplane a vector lies."""
    for bit in range(BITS):
        heights[bit] = 0
    for axis in range(len(planes)):
        value = vectors[row, axis]
        for bit in range(BITS):
            heights[bit] += value * planes[axis, bit]


@compiled
def sketch_word(heights: Any, word: int) -> Any:
    bits = np.uint64(0)
    for bit in range(64):
        bits |= np.uint64(heights[np.uint64(64 * word + bit)] > 0) << np.uint64(bit)
    return bits


@compiled
def weigh(heights: Any) -> Any:
    """For each word, a query's own bits and the three masks of their weights."""
    scale = np.float32(_STEPS_A_DEVIATION / math.sqrt((heights * heights).sum() / BITS + 1e-30))
    return _masks(heights, 0, scale), _masks(heights, 1, scale)


@compiled
def _masks(heights: Any, word: int, scale: Any) -> Any:
    one = np.uint64(1)
    low = middle = high = np.uint64(0)
    for bit in range(64):
        height, place = heights[np.uint64(64 * word + bit)], np.uint64(bit)
        weight = np.uint64(min(abs(height) * scale + np.float32(0.5), 7))
        low |= (weight & one) << place
        middle |= (weight >> one & one) << place
        high |= weight >> one >> one << place
    return sketch_word(heights, word), low, middle, high


@compiled
def difference(word: Any, masks: Any) -> Any:
    """The summed weights of the bits in which one word of a sketch differs from the query."""
    own, low, middle, high = masks
    differing, two = word ^ own, np.uint64(2)
    return ones(differing & low) + two * (ones(differing & middle) + two * ones(differing & high))


@compiled
def reach(cosine: float, margin: float) -> Any:
    """The most that a vector with this cosine plausibly differs by: the mean, and `margin` deviations."""
    cosine = min(1.0, max(-1.0, cosine))
    angle = math.acos(cosine)
    mean = BITS * (1 - cosine) / math.sqrt(2 * math.pi)
    variance = BITS * max(0.0, angle - cosine * math.sin(angle)) / math.pi
    return np.uint64(max(0.0, _STEPS_A_DEVIATION * (mean + margin * math.sqrt(variance))) + 2)
