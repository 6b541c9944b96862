"""Run an app on uvicorn, behind the guard."""

import gc
import signal
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from setle.errors import InvalidInput, SetleError
from setle_encoder.serving.access import Keys
from setle_encoder.serving.guard import Guard, is_loopback


class Listener:
    """A bound port. Open it before any slow start-up, so that a refusal comes at once and changes nothing."""

    def __init__(self, host: str, port: int, key_variable: str, keys_file: Path | None = None) -> None:
        self._keys = Keys(key_variable, keys_file)
        self._loopback = is_loopback(host)
        if not self._loopback and not self._keys:
            raise InvalidInput(
                f"Listening on {host!r} needs an API key. Set {key_variable} or {key_variable}_FILE"
            )
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            raise SetleError(f"Cannot listen on {host} port {port}: {error.strerror}") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{self._socket.getsockname()[1]}"

    def serve(self, app: ASGIApp, on_ready: Callable[[str], None]) -> None:
        """Call `on_ready` with the URL, then answer until Ctrl-C or SIGTERM, finishing requests under way."""
        config = uvicorn.Config(
            Guard(app, keys=self._keys, loopback=self._loopback),
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            ws="none",
            timeout_keep_alive=300,
            timeout_graceful_shutdown=30,
        )
        gc.freeze()  # what start-up loaded stays; scanning it again would only stall requests
        server = uvicorn.Server(config)
        # uvicorn listens only once its loop runs, and raises the signal again before the caller has cleaned up.
        before = {
            number: signal.signal(number, server.handle_exit) for number in (signal.SIGINT, signal.SIGTERM)
        }
        with self._socket:
            on_ready(self.url)
            server.run([self._socket])
        for number, handler in before.items():
            signal.signal(number, handler)
