"""Compiling a loop. Importing numba is slow, so a small memory never does."""

import functools
from collections.abc import Callable
from typing import Any

from setle_encoder import compiling

COMPILED_FROM = 8192
"""The number of slots from which an index uses compiled loops."""


@functools.cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """It keeps the GIL: taking that back from a writing thread would cost a recall more than these loops do."""
    return compiling.compiled(function, forceinline=True, fastmath={"reassoc", "contract"})


def as_suits(function: Callable[..., Any], slots: int) -> Callable[..., Any]:
    """Compiled for many slots, and for few once that is done: a recall must not wait for the compiler."""
    is_ready = compiled.cache_info().currsize and compiled(function).overloads  # type: ignore[attr-defined]
    return compiled(function) if is_ready or slots > COMPILED_FROM else function
