"""HTTP with keep-alive, time-outs and retries. Every request of the API is safe to repeat."""

import http.client
import os
import random
import time
from urllib.parse import urlsplit

from setle import bodies, checks, wire
from setle.answers import Failure
from setle.errors import InvalidInput, Overloaded, SetleError, Unavailable, error_named

_RETRY_DELAYS = (0.0, 0.1, 0.4, 1.0, 2.0)
_SHORTEST_WAIT_FOR_ROOM = 0.2
_BUSY = frozenset({429, 502, 503, 504})
_JITTER = random.SystemRandom()  # seeded or forked agents would otherwise all come back at once


class Transport:
    """Requests to one server, from any number of threads and across a fork."""

    def __init__(self, url: str, *, api_key: str | None = None, timeout: float = 60.0) -> None:
        try:
            parts = urlsplit(url)
            host, self._port = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host or parts.username or parts.query or not parts.path.isascii():
            raise InvalidInput("The server's URL must look like http://host:8000; pass any key as `api_key`")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise InvalidInput("`api_key` must be printable ASCII")
        self.url = url
        self._host = host
        self._prefix = parts.path.rstrip("/")
        self._secure = parts.scheme == "https"
        self._timeout = checks.number("timeout", timeout, 0.001, 1e9)
        self._headers = {"Content-Type": wire.MSGPACK, "Accept": wire.MSGPACK}
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key}"
        self._idle: list[http.client.HTTPConnection] = []
        self._process = os.getpid()

    def request(self, method: str, path: str, body: bytes | None = None, *, patient: bool = False) -> bytes:
        """The body of a successful answer. An error answer is raised as its typed error.

        An outage is tried a few times. A server that is only overloaded is tried until the time-out. A patient
        request has no time-out, for work that grows with the memory.
        """
        bodies.check_length(len(body or b""))
        delays, waited, may_be_done = iter(_RETRY_DELAYS), 0.0, False
        while True:
            try:
                response, answer = self._exchange(method, path, body, patient)
            except TimeoutError:
                raise Unavailable(f"{self.url} did not answer within {self._timeout:g} s") from None
            except (OSError, http.client.HTTPException) as cause:
                error: SetleError = Unavailable(
                    f"Cannot reach {self.url}: {cause}. Is `setle serve` running?"
                )
                asked = 0.0
            else:
                # A repeated DELETE finds nothing when the first one went through and its answer was lost.
                if response.status < 300 or (may_be_done and method == "DELETE" and response.status == 404):
                    return answer
                error, asked = self._error(response.status, answer), _retry_after(response)
                if response.status not in _BUSY:
                    raise error
            if isinstance(error, Overloaded):
                delay: float | None = _SHORTEST_WAIT_FOR_ROOM
            else:
                delay, may_be_done = next(delays, None), True
            if delay is None or (waited + asked > self._timeout and not patient):
                raise error
            pause = max(delay, asked) * _JITTER.uniform(1, 1.5)
            time.sleep(pause)
            waited += pause

    def _exchange(
        self, method: str, path: str, body: bytes | None, patient: bool
    ) -> tuple[http.client.HTTPResponse, bytes]:
        connection = self._borrow()
        try:
            connection.request(method, self._prefix + path, body, self._headers)
            if patient:
                connection.sock.settimeout(None)
            response = connection.getresponse()
            answer = response.read()
        except BaseException:
            connection.close()
            raise
        if patient:
            connection.close()
        self._idle.append(connection)
        return response, answer

    def _borrow(self) -> http.client.HTTPConnection:
        if self._process != os.getpid():  # a socket shared with the parent would mix up their answers
            self._idle, self._process = [], os.getpid()
        try:
            return self._idle.pop()
        except IndexError:
            kind = http.client.HTTPSConnection if self._secure else http.client.HTTPConnection
            return kind(self._host, self._port, timeout=self._timeout)

    def _error(self, status: int, answer: bytes) -> SetleError:
        try:
            failure = wire.decode(answer, Failure)
        except InvalidInput:
            kind = Overloaded if status == 429 else Unavailable if status in _BUSY else SetleError
            return kind(f"{self.url} answered {status}: {answer[:200]!r}")
        return error_named(failure.error)(failure.detail)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


def _retry_after(response: http.client.HTTPResponse) -> float:
    seconds = response.getheader("Retry-After", "")
    return float(seconds) if seconds.isdecimal() else 0.0
