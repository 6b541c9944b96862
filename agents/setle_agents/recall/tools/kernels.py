"""Shared by the compiled code. A point or a velocity is one complex number, in pixels and steps."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compiled and kept on disk. It checks no bounds and counts no references, so it cannot allocate."""
    options = {
        "cache": True,
        "error_model": "numpy",
        "fastmath": True,
        "no_cfunc_wrapper": True,
        "_nrt": False,
    }
    return cast(F, numba.njit(**options)(function))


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
