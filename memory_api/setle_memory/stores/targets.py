"""Which store a target names."""

import re
from pathlib import Path

from setle import checks
from setle_memory.stores.base import Store
from setle_memory.stores.sqlite import SqliteStore

_NEO4J = re.compile(r"(neo4j|bolt)(\+s|\+ssc)?://", re.IGNORECASE)
# Taking `localhost:8000` or `htp://host` for a folder would quietly start an empty memory.
_ADDRESS = re.compile(r"[\w+.-]{2,}:/|[\w.\[\]:-]+:\d+/?$")


def locate(target: str) -> str | Path:
    """A Neo4j URI, or the absolute path of a folder."""
    if _NEO4J.match(target):
        return target
    if not target.strip() or "\0" in target or _ADDRESS.match(target):
        expected = "a folder or neo4j://host:7687 (or, for a client, http://host:8000)"
        raise checks.refuse("memory", expected, re.sub(r"//.*@", "//", target))
    return Path(target).expanduser().resolve()


def open_store(location: str | Path) -> Store:
    if isinstance(location, Path):
        return SqliteStore(location)
    from setle_memory.stores.neo4j import Neo4jStore  # the driver is slow to import

    return Neo4jStore(location)
