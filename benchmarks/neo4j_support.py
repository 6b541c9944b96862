"""A fresh Neo4j for one benchmark."""

import contextlib
import os
import tempfile
from collections.abc import Iterator

from tests.support.neo4j import Neo4jServer


@contextlib.contextmanager
def fresh_neo4j() -> Iterator[str]:
    """Its URI. This process and those it starts can sign in."""
    if not Neo4jServer.can_launch():
        print("Skipped: this benchmark launches Neo4j, which needs Java 17 and Maven.")
        raise SystemExit
    with tempfile.TemporaryDirectory() as folder, Neo4jServer(folder, java_options="") as server:
        os.environ["SETLE_NEO4J_PASSWORD"] = server.password
        yield server.uri
