"""Compiling a loop. Importing numba is slow, so a small memory never does."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, cast

COMPILED_FROM = 8192
"""The number of slots from which an index uses compiled loops."""


@functools.cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """It keeps the GIL: taking that back from a writing thread would cost a recall more than these loops do."""
    import numba

    made = numba.njit(function, forceinline=True, fastmath={"reassoc", "contract"}, error_model="numpy")
    # The cache only saves time. A read-only or full disk must not make a memory unreadable.
    with contextlib.suppress(RuntimeError):
        made.enable_caching()
    made._cache._guard_against_spurious_io_errors = lambda: contextlib.suppress(OSError)
    return cast(Callable[..., Any], made)


def as_suits(function: Callable[..., Any], slots: int) -> Callable[..., Any]:
    """Compiled for many slots, and for few once that is done: a recall must not wait for the compiler."""
    is_ready = compiled.cache_info().currsize and compiled(function).overloads  # type: ignore[attr-defined]
    return compiled(function) if is_ready or slots > COMPILED_FROM else function
