"""Start the API."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from setle.secrets import secret
from setle_encoder.hosting import EncoderHost
from setle_encoder.serving.run import Listener
from setle_memory.api.app import create_app
from setle_memory.core.engine import Engine
from setle_memory.stores.targets import locate, open_store


def serve(
    target: str,
    host: str,
    port: int,
    worker: str | None,
    on_ready: Callable[[str], None],
    keys: Path | None,
    queue_limit: int,
) -> None:
    """Load every namespace, call `on_ready` with the URL, and answer until stopped."""
    location = locate(target)
    listener = Listener(host, port, "SETLE_API_KEY", keys)
    encoder_host = _encoder_host(worker)
    with contextlib.closing(Engine(open_store(location), encoder_host)) as engine:
        engine.load_all()
        listener.serve(create_app(engine, queue_limit), on_ready)


def _encoder_host(worker: str | None) -> EncoderHost:
    if worker:
        from setle_encoder.worker.client import WorkerHost

        return WorkerHost(worker, api_key=secret("SETLE_WORKER_KEY"))
    from setle_encoder.local import LocalHost

    return LocalHost()
