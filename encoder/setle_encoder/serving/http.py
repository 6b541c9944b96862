"""Reading bodies and writing answers, in JSON or msgpack."""

import contextlib
import io
import threading
from time import perf_counter
from typing import Any, TypeVar

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from setle import bodies, wire
from setle.answers import Failure
from setle.errors import InvalidInput, SetleError, Unauthorized, Unavailable
from setle_encoder.serving.access import READING_METHODS
from setle_encoder.timings import stage

T = TypeVar("T")

_MSGPACK = wire.MSGPACK.encode()
_DECODE, _ANSWER = stage("decode"), stage("answer")
# Decoding holds the interpreter anyway, so huge bodies lose nothing by taking turns, and their peaks do not add up.
_HUGE_BYTES = 8 * 2**20
_ONE_AT_A_TIME, _AT_ONCE = threading.Lock(), contextlib.nullcontext()


def _format(request: Request, header: bytes) -> str:
    for name, value in request.scope["headers"]:
        if name == header and _MSGPACK in value:
            return wire.MSGPACK
    return wire.JSON


async def read_body(request: Request) -> bytes:
    """The body, which `Intake` holds to the limit."""
    body = io.BytesIO()  # it hands its bytes over without a copy
    while (message := await request.receive())["type"] != "http.disconnect":
        body.write(message.get("body", b""))
        if not message.get("more_body"):
            return body.getvalue()
    raise InvalidInput("The body ended early")


def parse(request: Request, body: bytes, kind: type[T]) -> T:
    started, media_type = perf_counter(), _format(request, b"content-type")
    with _ONE_AT_A_TIME if len(body) > _HUGE_BYTES else _AT_ONCE:
        bodies.check(body, media_type)
        record = wire.decode(body, kind, media_type)
    _DECODE.since(started)
    return record


def answer(request: Request, value: Any, status: int = 200) -> Response:
    started, media_type = perf_counter(), _format(request, b"accept")
    response = Response(wire.encode(value, media_type), status, media_type=media_type)
    _ANSWER.since(started)
    return response


def failure(request: Request, error: SetleError) -> Response:
    error.__traceback__ = error.__context__ = None  # or a cycle keeps what was refused, however large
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
