"""A store, an encoder host, and the namespaces that are open on them."""

import threading
import time
import weakref

from setle import checks
from setle_encoder.hosting import EncoderHost
from setle_memory.core.background import Background
from setle_memory.core.namespace import Namespace
from setle_memory.stores.base import Store

_FOLLOW_EVERY_SECONDS = 0.1


class Engine:
    def __init__(self, store: Store, host: EncoderHost) -> None:
        self.host = host
        self._store = store
        self._lock = threading.Lock()
        # An empty namespace lives only while it is in use, so asking about made-up names costs no memory.
        self._open: weakref.WeakValueDictionary[str, Namespace] = weakref.WeakValueDictionary()
        self._filled: dict[str, Namespace] = {}
        self._follows_all = False
        self._followed_at = time.monotonic()
        self.tasks: list[Background] = []
        if store.shared:
            self.tasks.append(Background("follower", _FOLLOW_EVERY_SECONDS, self._follow))

    def namespace(self, name: str) -> Namespace:
        """Its log is read on first use, not here."""
        if (namespace := self._filled.get(name)) is not None:
            return namespace
        with self._lock:
            if (namespace := self._open.get(name)) is None:
                namespace = Namespace(checks.namespace(name), self._store, self.host, self._keep)
                self._open[name] = namespace
            return namespace

    def _keep(self, namespace: Namespace) -> None:
        self._filled[namespace.replica.name] = namespace

    def names(self) -> list[str]:
        return sorted(self._store.heads())

    def in_ram(self) -> list[Namespace]:
        """The namespaces that are loaded and hold anything. This never asks the store."""
        return [namespace for namespace in list(self._filled.values()) if namespace.replica.loaded]

    def lag(self) -> float:
        """Seconds. Whatever any replica stored before then is in this one's answers."""
        return time.monotonic() - self._followed_at if self._store.shared else 0.0

    def load_all(self) -> None:
        """Also follows every namespace that other replicas create from now on."""
        self._follows_all = True
        for name in self.names():
            self.namespace(name).replica.catch_up()

    def check(self) -> None:
        """Raises `Unavailable`, with the reason, unless the store, the encoder and every task all work."""
        self._store.heads()
        self.host.check()
        for task in self.tasks:
            task.check()

    def _follow(self) -> None:
        started, failure = time.monotonic(), None
        for name, head in self._store.heads().items():
            namespace = self.namespace(name) if self._follows_all else self._open.get(name)
            if namespace is None or not (self._follows_all or namespace.replica.loaded):
                continue
            try:
                if namespace.replica.contents.seq < head:
                    namespace.replica.catch_up()
            except Exception as error:  # one damaged log must not hold the other namespaces back
                failure = error
        if failure:
            raise failure
        self._followed_at = started

    def close(self) -> None:
        for task in self.tasks:
            task.stop()
        self._store.close()
        self.host.close()
