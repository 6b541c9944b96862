"""What every request passes through: its body is held to the limits, and its time is counted."""

import asyncio
from collections import defaultdict
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from setle import bodies, limits
from setle.errors import InvalidInput
from setle_encoder.serving.queues import Queue
from setle_encoder.timings import Timings

BODY_BYTES_AT_ONCE = 2 * limits.MAX_BODY_BYTES

_LONGEST_SILENCE_SECONDS = 60.0


class Traffic:
    """`requests` is keyed by the name of the route's function and the status, so its size is bounded."""

    def __init__(self) -> None:
        self.body_bytes = Queue("body_bytes", BODY_BYTES_AT_ONCE)
        self.requests: defaultdict[tuple[str, int], Timings] = defaultdict(Timings)


class Intake:
    """Small bodies take no room in the queue, so that steps go on while uploads fill it."""

    def __init__(self, app: ASGIApp, traffic: Traffic) -> None:
        self._app = app
        self._traffic = traffic

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, upload = perf_counter(), 500, None
        for name, value in scope["headers"]:
            if name == b"transfer-encoding":
                upload = _Upload(receive, 0, self._traffic.body_bytes)
            elif name == b"content-length" and float(value) > bodies.SMALL_BYTES:
                upload = _Upload(receive, float(value), self._traffic.body_bytes)

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, upload.receive if upload else receive, noting_status)
        finally:
            if upload:
                self._traffic.body_bytes.give_back(upload.size)
            self._traffic.requests[getattr(scope.get("endpoint"), "__name__", "other"), status].since(started)


class _Upload:
    """Takes room as bytes arrive, not as they are promised, and is refused without being read to its end."""

    def __init__(self, receive: Receive, promised: float, room: Queue) -> None:
        self._receive = receive
        self._promised = promised
        self._room = room
        self.size = 0

    async def receive(self) -> Message:
        bodies.check_length(self._promised)
        try:
            async with asyncio.timeout(_LONGEST_SILENCE_SECONDS):
                message = await self._receive()
        except TimeoutError:
            raise InvalidInput(f"The body stopped arriving for {_LONGEST_SILENCE_SECONDS:g} s") from None
        size = len(message.get("body", b""))
        bodies.check_length(self.size + size)
        self._room.take(size)
        self.size += size
        return message
