"""The connection to Neo4j: credentials, format version, managed transactions and errors."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError

import neo4j
import setle_cypher
from setle.errors import InvalidInput, StorageFull, Unavailable, UnsupportedFormat
from setle.secrets import secret
from setle_memory.stores.changes import FORMAT_VERSION

T = TypeVar("T")
Transaction = neo4j.ManagedTransaction

_CONNECT_SECONDS = 2.0
_RETRY_SECONDS = 1.0
_LOCK_SECONDS = 300.0  # the longest that a frozen writer can hold up the others

# The driver reports every retry. Callers get the final reason as an error, so stderr needs no copy.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class _Rows(list[Any]):
    """The driver formats every parameter for its debug log, even with that off, and floats are slow to print."""

    def __repr__(self) -> str:
        return f"<{len(self)} rows>"


def run(transaction: Transaction, name: str, /, **parameters: Any) -> list[neo4j.Record]:
    sent = {key: _Rows(value) if isinstance(value, list) else value for key, value in parameters.items()}
    return list(transaction.run(setle_cypher.query(f"store/{name}"), sent))


class Database:
    """One database at the current format version. Bookmarks make every read see this process's writes."""

    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._driver = _driver(uri)
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        self._name = os.environ.get("SETLE_NEO4J_DATABASE") or None
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        # Naming the database saves a look-up of the user's home database in every session.
        ((self._name, version),) = self.on_leader(lambda transaction: run(transaction, "format"))
        if version > FORMAT_VERSION:
            raise UnsupportedFormat(
                f"The memory at {self._uri} has format version {version}; this release of setle reads "
                f"up to {FORMAT_VERSION}. Upgrade setle"
            )
        if version < FORMAT_VERSION:
            with self._session() as session:
                for statement in setle_cypher.schema(after=version):
                    session.execute_write(_change_schema, statement)
                session.execute_write(run, "await_indexes")
                session.execute_write(run, "stamp", version=FORMAT_VERSION)

    def read(self, name: str, /, **parameters: Any) -> list[neo4j.Record]:
        """The rows of a store query, from any member of a cluster."""
        with self._session() as session:
            return session.execute_read(run, name, **parameters)

    def on_leader(self, work: Callable[[Transaction], T]) -> T:
        """Commit what `work` does, or nothing if it raises. It is called again after a passing fault."""
        with self._session() as session:
            result: T = session.execute_write(neo4j.unit_of_work(timeout=_LOCK_SECONDS)(work))
            return result

    @contextmanager
    def _session(self) -> Iterator[neo4j.Session]:
        try:
            with self._driver.session(database=self._name, bookmark_manager=self._bookmarks) as session:
                yield session
        except AuthError:
            raise Unavailable(
                f"Neo4j at {self._uri} refused the login. "
                "Set SETLE_NEO4J_USER, and SETLE_NEO4J_PASSWORD or SETLE_NEO4J_PASSWORD_FILE"
            ) from None
        except Neo4jError as error:
            kind = StorageFull if "No space left" in (error.message or "") else Unavailable
            raise kind(f"Neo4j at {self._uri} reported {error.code}: {error.message}") from None
        except DriverError as error:
            reason = str(error).partition("\n")[0]
            raise Unavailable(f"Cannot reach Neo4j at {self._uri}: {reason}") from None

    def close(self) -> None:
        self._driver.close()


def _change_schema(transaction: Transaction, statement: str) -> None:
    transaction.run(statement).consume()


def _driver(uri: str) -> neo4j.Driver:
    if "@" in uri:
        raise InvalidInput(
            "A Neo4j address takes no user or password. Set SETLE_NEO4J_USER and SETLE_NEO4J_PASSWORD instead"
        )
    password = secret("SETLE_NEO4J_PASSWORD")
    try:
        address = urlsplit(uri)
        # The driver would notice these only while connecting, and then repeat the address.
        if not (address.hostname or "").encode("idna") or address.port == 0:
            raise ValueError
        return neo4j.GraphDatabase.driver(
            uri,
            auth=(os.environ.get("SETLE_NEO4J_USER") or "neo4j", password) if password else None,
            connection_timeout=_CONNECT_SECONDS,
            connection_acquisition_timeout=_CONNECT_SECONDS,
            # Probing a pooled connection finds a frozen server at once. Back-to-back calls skip the probe.
            liveness_check_timeout=0.02,
            max_transaction_retry_time=_RETRY_SECONDS,
            initial_retry_delay=0.05,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        )
    except (ConfigurationError, ValueError):
        raise InvalidInput("A Neo4j address must look like neo4j://host:7687") from None
