"""Work that repeats in a thread of its own, and whose failure must not go unseen."""

import logging
import threading
from collections.abc import Callable

from setle.errors import Unavailable

logger = logging.getLogger(__name__)


class Background:
    """Runs `work` every so many seconds until it is stopped, whatever `work` raises."""

    def __init__(self, name: str, every: float, work: Callable[[], None]) -> None:
        self.name = name
        self.failure: str | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._repeat, args=(every, work), name=name, daemon=True)
        self._thread.start()

    def _repeat(self, every: float, work: Callable[[], None]) -> None:
        while not self._stopping.wait(every):
            try:
                work()
            except Exception as error:
                if not self.failure:
                    logger.warning("The task `%s` failed, and will keep trying: %s", self.name, error)
                self.failure = str(error) or repr(error)
            else:
                self.failure = None

    def check(self) -> None:
        if failure := self.failure:
            raise Unavailable(f"The background task `{self.name}` is failing: {failure}")

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
