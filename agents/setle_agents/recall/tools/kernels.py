"""Shared by the compiled code. A point or a velocity is one complex number, in pixels and steps."""

import math

from setle_encoder.compiling import kernel


@kernel
def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@kernel
def norm(a: complex) -> float:
    """Several times faster than `abs`, which guards against overflow."""
    return math.sqrt(dot(a, a))


@kernel
def capped(a: complex, most: float) -> complex:
    return a * min(1.0, most / (norm(a) + 1e-9))
