"""The `Store` protocol on Neo4j."""

import functools
from collections.abc import Iterator

import neo4j
from setle import wire
from setle.errors import Unavailable
from setle.records import Episode
from setle_encoder.hosting import UNTRAINED
from setle_memory.stores.base import Plan
from setle_memory.stores.changes import Deleted, Entry, episode_of
from setle_memory.stores.neo4j import graph, log
from setle_memory.stores.neo4j.database import Database, Transaction, run


class _NothingToWrite(Exception):
    """Rolls a managed transaction back, and with it a namespace that only its lock created."""


class Neo4jStore:
    """Writers to one namespace take turns on its lock node, so they never meet on a shared node."""

    shared = True

    def __init__(self, uri: str) -> None:
        self._database = Database(uri)

    def write(self, namespace: str, after: int, plan: Plan) -> list[Entry]:
        try:
            return self._database.on_leader(lambda transaction: _write(transaction, namespace, after, plan))
        except _NothingToWrite:
            return []

    def log(self, namespace: str, after: int) -> Iterator[Entry]:
        # Only the leader is sure to finish one batch before it shows any of the next.
        def read_page(start: int) -> list[neo4j.Record]:
            return self._database.on_leader(lambda transaction: _log_page(transaction, namespace, start))

        return log.follow(read_page, after)

    def heads(self) -> dict[str, int]:
        return {row["name"]: row["head"] for row in self._database.read("heads")}

    def episode(self, namespace: str, episode_id: str) -> Episode | None:
        data = self._blob("episode", namespace, episode_id)
        return None if data is None else wire.decode(data, Episode)

    def weights(self, namespace: str, encoder_id: str) -> bytes | None:
        return self._blob("weights", namespace, encoder_id)

    def _blob(self, query: str, namespace: str, key: str) -> bytes | None:
        rows = self._database.read(query, namespace=namespace, id=key)
        return rows[0]["data"] if rows else None

    def close(self) -> None:
        self._database.close()


def _log_page(transaction: Transaction, namespace: str, after: int) -> list[neo4j.Record]:
    return run(transaction, "log", namespace=namespace, after=after, limit=log.PAGE)


def _write(transaction: Transaction, namespace: str, after: int, plan: Plan) -> list[Entry]:
    ((state,),) = run(transaction, "lock", namespace=namespace)
    head, encoder = state.get("head", 0), state.get("encoder", UNTRAINED)
    if head < after:
        raise Unavailable(
            f"Neo4j holds less of the namespace {namespace!r} than this process has seen, as after a restore "
            "from a backup. Restart the process"
        )
    missed = log.follow(functools.partial(_log_page, transaction, namespace), after) if head > after else ()
    batch = plan(list(missed))
    # An entry that died with its own batch would leave a gap where readers expect none.
    deleted = {change.episode_id for change in batch.changes if isinstance(change, Deleted)}
    entries = list(enumerate((c for c in batch.changes if episode_of(c) not in deleted), head + 1))
    if not entries:
        raise _NothingToWrite
    new, statements = graph.updates(batch, encoder)
    changes = [log.change_row(entry) for entry in entries]
    run(transaction, "append", namespace=namespace, settled=head, changes=changes, **new)
    for name, parameters in statements:
        run(transaction, name, namespace=namespace, **parameters)
    return entries
