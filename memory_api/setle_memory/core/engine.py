"""A store, an encoder host, and the namespaces that are open on them."""

import logging
import threading
import weakref

from setle import checks
from setle.errors import Unavailable
from setle_encoder.hosting import EncoderHost
from setle_memory.core.namespace import Namespace
from setle_memory.stores.base import Store

_FOLLOW_EVERY_SECONDS = 0.1

logger = logging.getLogger(__name__)


class Engine:
    def __init__(self, store: Store, host: EncoderHost) -> None:
        self.host = host
        self._store = store
        self._lock = threading.Lock()
        # An empty namespace lives only while it is in use, so asking about made-up names costs no memory.
        self._open: weakref.WeakValueDictionary[str, Namespace] = weakref.WeakValueDictionary()
        self._filled: dict[str, Namespace] = {}
        self._follows_all = False
        self._follow_failure: str | None = None
        self._closing = threading.Event()
        self._follower = threading.Thread(target=self._follow, name="setle-follower", daemon=True)
        if store.shared:
            self._follower.start()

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

    def load_all(self) -> None:
        """Also follows every namespace that other replicas create from now on."""
        self._follows_all = True
        for name in self.names():
            self.namespace(name).replica.catch_up()

    def check(self) -> None:
        """Raises `Unavailable`, with the reason, unless the store, the encoder and the follower all work."""
        self._store.heads()
        self.host.check()
        if self._follow_failure:
            raise Unavailable(f"This replica is not following the store: {self._follow_failure}")

    def _follow(self) -> None:
        while not self._closing.wait(_FOLLOW_EVERY_SECONDS):
            try:
                for name, head in self._store.heads().items():
                    namespace = self.namespace(name) if self._follows_all else self._open.get(name)
                    if namespace is None or not (self._follows_all or namespace.replica.loaded):
                        continue
                    if namespace.replica.contents.seq < head:
                        namespace.replica.catch_up()
            except Exception as error:
                if not self._follow_failure:
                    logger.warning("Cannot follow the store, and will keep trying: %s", error)
                self._follow_failure = str(error) or repr(error)
            else:
                self._follow_failure = None

    def close(self) -> None:
        self._closing.set()
        if self._follower.is_alive():
            self._follower.join()
        self._store.close()
        self.host.close()
