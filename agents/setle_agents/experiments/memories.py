"""An empty memory for each attempt at a run."""

import contextlib
import secrets
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field

import setle
from setle import Conflict, InvalidInput, Memory
from setle.secrets import secret


@dataclass(frozen=True)
class Memories:
    """Temporary folders, or namespaces at `url`. The key is read here, so that a cluster's nodes need none."""

    url: str | None = None
    api_key: str | None = field(default_factory=lambda: secret("SETLE_API_KEY"), repr=False)

    def __post_init__(self) -> None:
        if self.url is not None and "://" not in self.url:
            raise InvalidInput(
                "An experiment's --memory must be a server, such as http://host:8000 or neo4j://host:7687. "
                "Leave it out to give each run a temporary folder"
            )

    @contextlib.contextmanager
    def fresh(self) -> Iterator[tuple[Memory, str | None]]:
        """The memory, and its namespace where it is on a server.

        A name is never used twice, so a restarted run cannot meet its own earlier episodes, even from a
        worker that is still alive, and nothing on a server ever needs deleting.
        """
        if self.url is None:
            with tempfile.TemporaryDirectory(prefix="setle-run-") as folder, setle.connect(folder) as memory:
                yield memory, None
            return
        namespace = f"experiment-{secrets.token_hex(12)}"
        with setle.connect(self.url, namespace, api_key=self.api_key) as memory:
            if memory.stats().episodes:
                raise Conflict(f"The namespace {namespace} already holds episodes")
            yield memory, namespace
