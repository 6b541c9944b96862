"""The API's queues. Whatever could hold up the event loop waits in one of them, or is told to come back."""

import functools
from collections.abc import Awaitable, Callable
from typing import Literal

from fastapi import Request, Response

from setle_encoder.serving.http import read_body
from setle_encoder.serving.queues import ThreadQueue

Kind = Literal["writes", "reads", "recalls", "activations"]
Queues = dict[Kind, ThreadQueue]

DEFAULT_LIMIT = 256

# Writes that run together share one commit. Reads may wait for a store that is down, and recalls never do.
_THREADS: dict[Kind, int] = {"writes": 8, "reads": 8, "recalls": 4, "activations": 4}


def make_queues(limit: int) -> Queues:
    return {kind: ThreadQueue(kind, limit, threads) for kind, threads in _THREADS.items()}


def queue_of(request: Request, kind: Kind) -> ThreadQueue:
    queues: Queues = request.app.state.queues
    return queues[kind]


def queued(kind: Kind) -> Callable[[Callable[[Request], Response]], Callable[[Request], Awaitable[Response]]]:
    """Runs a route in a queue, with its body in `request.state.body`. A slow sender thus holds no place."""

    def decorate(route: Callable[[Request], Response]) -> Callable[[Request], Awaitable[Response]]:
        @functools.wraps(route)
        async def admitted(request: Request) -> Response:
            request.state.body = await read_body(request)
            return await queue_of(request, kind).admit(lambda: route(request))

        del admitted.__wrapped__  # or FastAPI may take it for the plain function
        return admitted

    return decorate
