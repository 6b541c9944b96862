"""The in-process backend of `setle.connect`. Connections to one target share one engine."""

import os
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from setle.backend import Backend
from setle_encoder.local import LocalHost
from setle_memory.core.engine import Engine
from setle_memory.stores.sqlite import held_elsewhere
from setle_memory.stores.targets import locate, open_store

# Keyed by process too, so that a forked child never shares its parent's file or sockets.
_Key = tuple[int, str | Path]

_lock = threading.Lock()
_engines: dict[_Key, Engine] = {}
_users: Counter[_Key] = Counter()


def connect(target: str, namespace: str) -> tuple[Backend, Callable[[], None]]:
    """The namespace, and what to call when done with it."""
    key = os.getpid(), locate(target)
    with _lock:
        if key not in _engines:
            # SQLite cannot safely reopen a file whose connection came through a fork, even if the parent let go.
            if isinstance(key[1], Path) and any(location == key[1] for _, location in _engines):
                raise held_elsewhere(key[1])
            _engines[key] = Engine(open_store(key[1]), LocalHost())
        _users[key] += 1

    def release() -> None:
        with _lock:
            _users[key] -= 1
            if not _users[key]:
                del _users[key]
                _engines.pop(key).close()

    return _engines[key].namespace(namespace), release
