"""Waiting out an outage."""

import logging
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from setle.errors import Overloaded, Unavailable

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_OUTAGE_SECONDS = 120.0

logger = logging.getLogger(__name__)


def patiently(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Outlast a restart of the service, its store or its worker, so that it does not cost a run.

    A service that is only overloaded is waited for without end.
    """
    deadline = None
    while True:
        try:
            return call(*args, **kwargs)
        except Unavailable as error:
            if deadline is None:
                logger.warning("Waiting for the memory: %s", error)
            if deadline is None or isinstance(error, Overloaded):
                deadline = time.monotonic() + _LONGEST_OUTAGE_SECONDS
            elif time.monotonic() > deadline:
                raise
            time.sleep(0.5)
