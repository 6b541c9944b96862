"""The worker's end of a step stream: one POST that carries many requests and their answers.

Parsing, guarding and routing a request of its own for each step would take longer than the encoding.
"""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.types import ASGIApp, Receive, Scope, Send

from setle import wire
from setle.answers import Failure
from setle.errors import SetleError, TooLarge
from setle_encoder.worker.frames import frame, take_frame
from setle_encoder.worker.messages import STEP_STREAM

# A stream is a request under way, so a worker that is told to stop waits this long for it.
LIFETIME = 1.0


class StepStream:
    """Answers each frame in turn, and ends soon after the first; the client then opens another stream.

    It is middleware, as a route would wake every layer of the framework twice for each frame.
    """

    def __init__(self, app: ASGIApp, handle: Callable[[bytes], Awaitable[object]]) -> None:
        self._app = app
        self._handle = handle

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (scope.get("method"), scope.get("path")) != ("POST", STEP_STREAM):
            await self._app(scope, receive, send)
            return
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
        """Raises `TimeoutError` at its end. The client sends a frame that was cut off again."""
        buffer, more = bytearray(), True
        async with asyncio.timeout(None) as ending:
            while more:
                message = await receive()
                buffer += message.get("body", b"")
                more = message.get("more_body", False)
                while request := take_frame(buffer):
                    reply = await self._reply(request[1])
                    await send({"type": "http.response.body", "body": reply, "more_body": True})
                    if ending.when() is None:
                        ending.reschedule(asyncio.get_running_loop().time() + LIFETIME)

    async def _reply(self, body: bytes) -> bytes:
        try:
            return frame(wire.encode(await self._handle(body)))
        except SetleError as error:
            return _failure(error)


def _failure(error: SetleError) -> bytes:
    return frame(wire.encode(Failure(type(error).__name__, str(error))), error.status)
