"""numba's compiler, with the function's types kept."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])

Frame = NDArray[np.uint8]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


def compiled(function: F) -> F:
    """Compiled at its first call and kept on disk. Such code checks no bounds."""
    return cast(F, numba.njit(cache=True, error_model="numpy")(function))
