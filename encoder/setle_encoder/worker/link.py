"""Requests to the worker, from threads and from event loops. They fail at once: the API's callers retry."""

import asyncio
import functools
import http.client
from urllib.parse import urlsplit

from setle import bodies
from setle.errors import InvalidInput, NotFound, Overloaded, SetleError, Unavailable
from setle.transport import Transport
from setle_encoder.worker.connection import Connection
from setle_encoder.worker.messages import STEP_STREAM


class Link(Transport):
    """Raises `InvalidInput` or `NotFound` as the worker did, and `Unavailable` for everything else."""

    def __init__(self, url: str, *, api_key: str | None, timeout: float) -> None:
        super().__init__(url, api_key=api_key, timeout=timeout)
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise InvalidInput("The worker's URL must look like http://host:8001")
        headers = self._headers | {"Host": parts.netloc, "Transfer-Encoding": "chunked"}
        lines = [f"POST {self._prefix}{STEP_STREAM} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
        self._new_stream = functools.partial(Connection, "\r\n".join(lines).encode())
        self._pools: dict[asyncio.AbstractEventLoop, list[Connection]] = {}

    def request(self, method: str, path: str, body: bytes | None = None, *, patient: bool = False) -> bytes:
        bodies.check_length(len(body or b""))
        try:
            try:
                response, answer = self._exchange(method, path, body, patient)
            except ConnectionError:
                super().close()  # after a restart of the worker, every kept connection is dead
                response, answer = self._exchange(method, path, body, patient)
        except (OSError, http.client.HTTPException) as cause:
            raise self._unreachable(cause) from None
        return self._checked(response.status, answer)

    async def step(self, body: bytes) -> bytes:
        """Sends one frame on a step stream."""
        try:
            status, answer = await self._exchange_async(body)
        except OSError as cause:
            raise self._unreachable(cause) from None
        return self._checked(status, answer)

    async def _exchange_async(self, body: bytes) -> tuple[int, bytes]:
        loop = asyncio.get_running_loop()
        if (idle := self._pools.get(loop)) is None:
            idle = []
            self._pools = {old: pool for old, pool in self._pools.items() if not old.is_closed()} | {
                loop: idle
            }
        while True:
            kept = bool(idle)
            connection = idle.pop() if kept else await self._connect(loop)
            if kept and not connection.is_open:
                continue
            try:
                result = await connection.exchange(body, self._timeout)
            except ConnectionError:
                if not kept:  # a kept stream may just have ended, or its worker restarted
                    raise
            else:
                idle.append(connection)
                return result

    async def _connect(self, loop: asyncio.AbstractEventLoop) -> Connection:
        port = self._port or (443 if self._secure else 80)
        async with asyncio.timeout(self._timeout):
            return (
                await loop.create_connection(self._new_stream, self._host, port, ssl=self._secure or None)
            )[1]

    def _checked(self, status: int, answer: bytes) -> bytes:
        if status < 300:
            return answer
        error = self._error(status, answer)
        # A key that the worker refuses is the deployment's fault, not that of whoever called the API.
        if isinstance(error, InvalidInput | NotFound):
            raise error
        kind = Overloaded if isinstance(error, Overloaded) else Unavailable
        raise kind(f"The encoder worker at {self.url} refused: {error}")

    def _unreachable(self, cause: Exception) -> SetleError:
        if isinstance(cause, TimeoutError):
            return Unavailable(f"The encoder worker at {self.url} did not answer within {self._timeout:g} s")
        return Unavailable(
            f"Cannot reach the encoder worker at {self.url}: {cause}. Is `setle worker` running?"
        )

    def close(self) -> None:
        super().close()
        pools, self._pools = self._pools, {}
        for loop, idle in pools.items():
            while idle and not loop.is_closed():
                loop.call_soon_threadsafe(idle.pop().close)
