"""What happens in a worker. Everything travels back in the answer, so no disk needs to be shared."""

import contextlib
import io
import traceback
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, Protocol

import msgspec

from setle import SetleError

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)

_LONGEST_LOG = 2**20

Call = Callable[[], object]


class Attempt(NamedTuple):
    """`result` is JSON, or None where `error` says what went wrong. `log` is what the job printed."""

    result: bytes | None
    error: str = ""
    log: str = ""


class Workers(Protocol):
    def attempt_all(self, calls: Sequence[Call]) -> Generator[tuple[int, Attempt], None, None]:
        """Each call's index and how it went, in the order they end. Closing this stops the rest."""


def attempt(call: Call) -> Attempt:
    result, error = None, ""
    with io.StringIO() as log, contextlib.redirect_stdout(log), contextlib.redirect_stderr(log):
        try:
            result = msgspec.json.encode(call())
        except (Exception, SystemExit) as raised:
            traceback.print_exc()
            error = str(raised) if isinstance(raised, SetleError) else f"{type(raised).__name__}: {raised}"
        return Attempt(result, error, log.getvalue()[-_LONGEST_LOG:])


def lost(error: BaseException) -> Attempt:
    log = "".join(traceback.format_exception(error))
    return Attempt(None, "Its worker crashed, was killed or could not load it; the log says which", log)
