"""numba's compiler, with the function's types kept. Compiled code checks no bounds."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])

Frame = NDArray[np.uint8]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


def compiled(function: F, **options: Any) -> F:
    """Compiled at its first call, and kept on disk."""
    import numba  # slow to import

    made = numba.njit(function, error_model="numpy", **options)
    # The cache only saves time. A read-only or full disk must not stop anything.
    with contextlib.suppress(RuntimeError):
        made.enable_caching()
    made._cache._guard_against_spurious_io_errors = lambda: contextlib.suppress(OSError)
    return cast(F, made)


def kernel(function: F) -> F:
    """For the tightest loops. It counts no references, so it cannot allocate."""
    return compiled(function, fastmath=True, no_cfunc_wrapper=True, _nrt=False)
