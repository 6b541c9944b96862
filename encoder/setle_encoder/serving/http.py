"""Reading bodies and writing answers, in JSON or msgpack."""

from typing import Any, TypeVar

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from setle import limits, wire
from setle.answers import Failure
from setle.errors import InvalidInput, SetleError, TooLarge, Unauthorized, Unavailable
from setle_encoder.serving.access import READING_METHODS

T = TypeVar("T")

_MSGPACK = wire.MSGPACK.encode()


def _format(request: Request, header: bytes) -> str:
    for name, value in request.scope["headers"]:
        if name == header and _MSGPACK in value:
            return wire.MSGPACK
    return wire.JSON


async def read_body(request: Request) -> bytes:
    """The body. One past the limit is refused without being read to its end, chunked or not."""
    chunks: list[bytes] = []
    size, promised = 0, int(request.headers.get("content-length", 0))
    while max(size, promised) <= limits.MAX_BODY_BYTES:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise InvalidInput("The body ended early")
        chunks.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(chunks)
        size += len(chunks[-1])
    raise TooLarge(f"The body is past the limit of {limits.MAX_BODY_BYTES} bytes")


def parse(request: Request, body: bytes, kind: type[T]) -> T:
    return wire.decode(body, kind, _format(request, b"content-type"))


def answer(request: Request, value: Any, status: int = 200) -> Response:
    media_type = _format(request, b"accept")
    return Response(wire.encode(value, media_type), status, media_type=media_type)


def failure(request: Request, error: SetleError) -> Response:
    response = answer(request, Failure(type(error).__name__, str(error)), error.status)
    if isinstance(error, Unavailable):
        response.headers["Retry-After"] = "1"
    elif isinstance(error, Unauthorized):
        response.headers["WWW-Authenticate"] = "Bearer"
        if request.method in READING_METHODS:
            response.headers.append("WWW-Authenticate", 'Basic realm="setle: the API key is the password"')
    return response


def answer_errors(app: FastAPI) -> None:
    """Give every error of `app` the same body, so that clients raise it again by name."""

    @app.exception_handler(SetleError)
    async def typed(request: Request, error: SetleError) -> Response:
        return failure(request, error)

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        detail = f"{error.detail}: {request.method} {request.scope['path']!r}. The routes are listed at /docs"
        response = answer(request, Failure(SetleError.__name__, detail), error.status_code)
        response.headers.update(error.headers or {})
        return response
