"""Start the worker."""

import sys
from collections.abc import Callable

from setle_encoder.serving.run import Listener
from setle_encoder.worker.app import Worker, create_app
from setle_encoder.worker.devices import choose_accelerator
from setle_encoder.worker.vision.routes import host_models


def serve(
    host: str,
    port: int,
    device: str,
    step_limit: int,
    episode_limit: int,
    on_ready: Callable[[str, str], None],
    sam: str | None = None,
    crops: str | None = None,
) -> None:
    """Call `on_ready` with the URL and the device, and answer until stopped."""
    listener = Listener(host, port, "SETLE_WORKER_KEY")
    worker = Worker(choose_accelerator(device), step_limit, episode_limit)
    worker.check()
    app = create_app(worker)
    host_models(app, sam, crops, worker.accelerator or "cpu")
    # A step needs the interpreter several times, and by default would wait 5 ms for an episode each time.
    sys.setswitchinterval(0.0002)
    listener.serve(app, lambda url: on_ready(url, worker.accelerator or "cpu"))
