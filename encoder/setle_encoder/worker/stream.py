"""The worker's end of a step stream: one POST that carries many requests and their answers.

Parsing, guarding and routing a request of its own for each step would take longer than the encoding.
"""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.types import Receive, Scope, Send

from setle import wire
from setle.answers import Failure
from setle.errors import SetleError, TooLarge
from setle_encoder.worker.frames import frame, take_frame

# A stream is a request under way, so a worker that is told to stop waits this long for it.
LIFETIME = 1.0


class StepStream:
    """An ASGI route. It answers each frame in turn, and ends between two; the client then opens another."""

    def __init__(self, handle: Callable[[bytes], Awaitable[object]]) -> None:
        self._handle = handle

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": [(b"connection", b"close")]})
        last = b""
        try:
            await self._serve(receive, send)
        except TimeoutError:
            pass
        except ConnectionError as error:
            last = _failure(TooLarge(str(error)))
        await send({"type": "http.response.body", "body": last})

    async def _serve(self, receive: Receive, send: Send) -> None:
        buffer, deadline, more = bytearray(), None, True
        while more:
            async with asyncio.timeout_at(deadline):
                message = await receive()
            buffer += message.get("body", b"")
            more = message.get("more_body", False)
            while request := take_frame(buffer):
                try:
                    reply = frame(wire.encode(await self._handle(request[1])))
                except SetleError as error:
                    reply = _failure(error)
                await send({"type": "http.response.body", "body": reply, "more_body": True})
                deadline = deadline or asyncio.get_running_loop().time() + LIFETIME


def _failure(error: SetleError) -> bytes:
    return frame(wire.encode(Failure(type(error).__name__, str(error))), error.status)
