"""The client's end of a step stream. A general client would cost more than the encoding."""

import asyncio
from typing import cast

import httptools

from setle_encoder.worker.frames import frame, take_frame


class Connection(asyncio.Protocol):
    """Carries one request at a time, and closes itself after any failure. `head` opens the chunked POST."""

    def __init__(self, head: bytes) -> None:
        self._unsent = head
        self._parser = httptools.HttpResponseParser(self)
        self._received = bytearray()
        self._answer: asyncio.Future[tuple[int, bytes]] | None = None

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    async def exchange(self, body: bytes, timeout: float) -> tuple[int, bytes]:
        """The status and body of the answer. Raises `OSError`, which `TimeoutError` is."""
        loop = asyncio.get_running_loop()
        self._answer = loop.create_future()
        timer = loop.call_later(timeout, self._fail, TimeoutError())
        try:
            chunk = frame(body)
            self._transport.write(b"%b%x\r\n%b\r\n" % (self._unsent, len(chunk), chunk))
            self._unsent = b""
            return await self._answer
        except BaseException:  # cancellation too: a late answer must not reach the next request
            self.close()
            raise
        finally:
            timer.cancel()

    def close(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._fail(ConnectionResetError("the connection was closed"))

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail(ConnectionError("its answer is not a worker's"))
            self.close()

    def on_body(self, chunk: bytes) -> None:
        self._received += chunk
        if self._parser.get_status_code() == 200 and (answer := take_frame(self._received)):
            self._deliver(answer)

    def on_message_complete(self) -> None:
        if (status := self._parser.get_status_code()) != 200:  # the stream itself was refused
            self._deliver((status, bytes(self._received)))
        self.close()

    def _deliver(self, answer: tuple[int, bytes]) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(answer)

    def _fail(self, error: OSError) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_exception(error)
