"""How a likelihood plugs into the compiled engine.

The engine calls it through its address, so that one compiled engine on disk serves every likelihood.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from setle import InvalidInput
from setle_encoder.compiling import Floats

Counts = NDArray[np.int32]

# The logarithm of zero. It is finite because the kernels are compiled with fast math.
IMPOSSIBLE = -1e30

_COUNTS = numba.int32[:, ::1]
_ESTIMATE = numba.void(_COUNTS, numba.float64[:, ::1])
_GAIN = numba.float64(_COUNTS, numba.int64, numba.int64)


class Likelihood:
    """Functions of one cluster's counts, which numba must be able to compile.

    A mapping's counts are [key, outcome], and a goal's [label, reward]. `estimate(counts, out)` fills `out` with
    the probability of each column in each row, and a step is scored by the probability that it was given.
    `gain(counts, row, column)` replaces that score with any change in the log-likelihood.
    """

    def __init__(
        self,
        estimate: Callable[[Counts, Floats], None],
        gain: Callable[[Counts, int, int], float] | None = None,
        *,
        cache: bool = False,
    ) -> None:
        try:
            self._estimate = numba.cfunc(_ESTIMATE, cache=cache, error_model="numpy")(estimate)
            self._gain = gain and numba.cfunc(_GAIN, cache=cache, error_model="numpy")(gain)
        except (numba.core.errors.NumbaError, TypeError) as error:
            raise InvalidInput(f"numba cannot compile this likelihood: {error}") from None

    def estimate(self, counts: Counts) -> Floats:
        out = np.empty(counts.shape)
        self._estimate(counts, out)
        return out

    @property
    def addresses(self) -> tuple[int, int]:
        return self._estimate.address, self._gain.address if self._gain else 0


def _caller(signature: Any) -> tuple[Any, Any]:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer_type = context.get_function_pointer_type(numba.types.ExternalFunctionPointer(signature, id))
        return builder.call(builder.inttoptr(arguments[0], pointer_type), arguments[1:])

    return signature.return_type(numba.int64, *signature.args), emit


@intrinsic  # type: ignore[untyped-decorator]
def call_estimate(typing: Any, address: Any, counts: Any, out: Any) -> Any:
    return _caller(_ESTIMATE)


@intrinsic  # type: ignore[untyped-decorator]
def call_gain(typing: Any, address: Any, counts: Any, row: Any, column: Any) -> Any:
    return _caller(_GAIN)
