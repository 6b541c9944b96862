"""Workers on a Ray cluster.

Jobs are Ray tasks. Ray's joblib backend returns nothing until every job has ended, so an interruption
would lose them all.
"""

import contextlib
import importlib.util
import logging
import os
import secrets
import site
import socket
import tempfile
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from setle import MissingExtra, Unavailable, checks
from setle_agents.experiments.execution.attempts import ONE_THREAD, Attempt, Call, attempt, lost

_SECONDS_TO_CONNECT = 10


class RayWorkers:
    """`address` is `HOST:PORT`, `ray://HOST:PORT`, `auto` or `local`. At most `count` jobs run at once."""

    def __init__(self, address: str, count: int | None) -> None:
        if importlib.util.find_spec("ray") is None:
            raise MissingExtra.of("Running on Ray", "ray")
        if address not in ("auto", "local"):
            _check_listening(address)
        self._address = address
        self._count = count

    def attempt_all(self, calls: Sequence[Call]) -> Generator[tuple[int, Attempt], None, None]:
        with self._connected() as ray:
            # Ray tries again only where a worker or its node was lost, as on a pre-empted machine.
            task = ray.remote(num_cpus=1, max_retries=1)(attempt)
            waiting = deque(enumerate(calls))
            running: dict[Any, int] = {}
            while waiting or running:
                while waiting and len(running) < (self._count or len(calls)):
                    index, call = waiting.popleft()
                    running[task.remote(call)] = index
                (ended,), _ = ray.wait(list(running))
                try:
                    outcome = ray.get(ended)
                except ray.exceptions.RayError as error:
                    outcome = lost(error)
                yield running.pop(ended), outcome

    @contextlib.contextmanager
    def _connected(self) -> Iterator[Any]:
        with contextlib.ExitStack() as stack:
            variables, options = dict(ONE_THREAD), {}
            home = {"HOME": str(Path.home())}
            if self._address == "local":
                variables |= home
                options = {"num_cpus": self._count, "include_dashboard": False}
                stack.enter_context(private_cluster_environment())
            import ray  # only now: it reads the environment as it is imported

            stack.callback(ray.shutdown)
            try:
                ray.init(
                    self._address,
                    runtime_env={"env_vars": variables},
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    **options,
                )
            except (ConnectionError, ValueError) as error:
                raise Unavailable(f"Cannot use the Ray cluster at {self._address!r}: {error}") from None
            with _environment(home):  # the driver needs it too, for a W&B login
                yield ray


@contextlib.contextmanager
def private_cluster_environment() -> Iterator[None]:
    """A Ray that is imported and started in this block listens on loopback and contacts nobody."""
    with tempfile.TemporaryDirectory(prefix="setle-ray-") as home:
        # Even with usage statistics off, Ray asks the clouds' metadata servers where it is running,
        # unless this file in the home folder tells it.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        variables = {
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),
            # Ray would put a token of its own in the home folder, which workers do not share.
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this means loopback only
        }
        with _environment(variables):
            yield


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _check_listening(address: str) -> None:
    """Ray itself retries a wrong address for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise checks.refuse("ray", "HOST:PORT, ray://HOST:PORT, auto or local", address)
    try:
        socket.create_connection((host, port), _SECONDS_TO_CONNECT).close()
    except OSError as error:
        raise Unavailable(f"No Ray cluster answers at {address}: {error}") from None
