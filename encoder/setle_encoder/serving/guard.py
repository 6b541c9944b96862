"""Who may call: the API key, and on loopback the Host and Origin headers."""

import base64
import contextlib
import functools
import ipaddress
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from setle.errors import Forbidden, SetleError, Unauthorized
from setle_encoder.serving.access import GRANT, READING_METHODS, Keys
from setle_encoder.serving.http import failure

# Probes and the API's description say nothing about what is stored.
_OPEN_PATHS = frozenset({"/healthz", "/readyz", "/docs", "/openapi.json"})


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@functools.lru_cache(maxsize=16)
def _names_loopback(host_header: bytes) -> bool:
    try:
        return b"@" not in host_header and is_loopback(urlsplit(f"//{host_header.decode()}").hostname or "")
    except ValueError:
        return False


class Guard:
    """With keys, every caller must present one. Without any, only this machine's own programs may call.

    A web page can reach loopback too: by pointing its own name there, which the Host check stops, or by
    posting a form, which the Origin check stops.
    """

    def __init__(self, app: ASGIApp, *, keys: Keys, loopback: bool) -> None:
        self._app = app
        self._keys = keys or None
        self._loopback = loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (error := self._objection(scope)):
            await failure(Request(scope), error)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _objection(self, scope: Scope) -> SetleError | None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"")
        if self._loopback and not _names_loopback(host):
            return Forbidden("The `Host` header must be localhost or a loopback address")
        if self._keys is None:
            if headers.get(b"origin", b"http://" + host) != b"http://" + host:
                return Forbidden("The `Origin` header names another site")
        elif scope["path"] not in _OPEN_PATHS:
            grant = self._keys.grant(_presented(headers.get(b"authorization", b""), scope["method"]))
            if grant is None:
                return Unauthorized("The API key is missing or wrong; send `Authorization: Bearer KEY`")
            scope[GRANT] = grant
            return grant.objection(scope["method"], scope["path"])
        return None


def _presented(authorization: bytes, method: str) -> bytes:
    """A browser repeats its Basic login on requests that other sites make, so that one can only read."""
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    if scheme.lower() == b"basic" and method in READING_METHODS:
        with contextlib.suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return b""
