"""The embedded store: one SQLite file in a folder, written by one process."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

import filelock

from setle import wire
from setle.errors import InvalidInput, SetleError, StorageFull, StoreLocked, Unavailable, UnsupportedFormat
from setle.records import Episode
from setle_memory.stores import changes
from setle_memory.stores.base import Batch, Plan
from setle_memory.stores.changes import FORMAT_VERSION, Entry

DATABASE_NAME = "setle.sqlite"

_APPLICATION_ID = int.from_bytes(b"SETL")
_LOG_PAGE = 512
# No replica follows this store, so a tombstone only has to hold its number until the next commit.
_TOMBSTONES = ""
# SQLite reports a quota or a limit on file size as a failed write, and only a full disk as full.
_NO_ROOM = frozenset(
    {
        sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR_WRITE,
        sqlite3.SQLITE_IOERR_SHMOPEN,
        sqlite3.SQLITE_IOERR_SHMSIZE,
    }
)
_WITHOUT_LOCKS = "win32-none" if os.name == "nt" else "unix-none"
_INDEX_IN_RAM = "PRAGMA locking_mode = EXCLUSIVE"  # so that it needs no -shm file
_SCHEMA = f"""
BEGIN;
CREATE TABLE heads (namespace TEXT PRIMARY KEY, seq INTEGER NOT NULL);
CREATE TABLE log (
    namespace TEXT, seq INTEGER, episode_id TEXT, change BLOB NOT NULL, PRIMARY KEY (namespace, seq)
);
CREATE INDEX log_by_episode ON log (namespace, episode_id);
CREATE TABLE episodes (namespace TEXT, id TEXT, data BLOB NOT NULL, PRIMARY KEY (namespace, id));
CREATE TABLE weights (namespace TEXT, id TEXT, data BLOB NOT NULL, PRIMARY KEY (namespace, id));
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class SqliteStore:
    shared = False

    def __init__(self, folder: Path) -> None:
        self._path = folder / DATABASE_NAME
        self._lock = threading.RLock()
        with contextlib.ExitStack() as opened:
            opened.enter_context(_claim(folder))
            try:
                self._look()
                self._db = opened.enter_context(contextlib.closing(self._open()))
            except sqlite3.OperationalError as error:
                raise self._failure(error) from None
            except sqlite3.DatabaseError as error:
                raise UnsupportedFormat(f"{self._path} is not a setle store: {error}") from None
            self._opened = opened.pop_all()

    def _look(self) -> None:
        """Refuse a file before it is opened for writing, as closing it then would fold its WAL into it."""
        address = f"{self._path.absolute().as_uri()}?mode=ro&vfs={_WITHOUT_LOCKS}"
        with (
            contextlib.suppress(sqlite3.OperationalError),  # it is missing, or was cut off while being made
            contextlib.closing(sqlite3.connect(address, uri=True)) as db,
        ):
            db.execute(_INDEX_IN_RAM)
            self._check_format(db)

    def _open(self) -> sqlite3.Connection:
        try:
            return self._connect("")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode not in _NO_ROOM:
                raise
        # A full disk can still be read. This is not the rule, as a forked child would believe the file its own.
        return self._connect(_INDEX_IN_RAM)

    def _connect(self, pragma: str) -> sqlite3.Connection:
        db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        try:
            db.execute(pragma)
            is_new = not self._check_format(db)
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
            if is_new:
                db.executescript(_SCHEMA)
        except BaseException:
            db.close()
            raise
        return db

    def _check_format(self, db: sqlite3.Connection) -> bool:
        """Whether it holds a store already. Raises `UnsupportedFormat` if it holds anything else."""
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != _APPLICATION_ID:
            raise UnsupportedFormat(f"{self._path} is another program's database")
        if version > FORMAT_VERSION:
            raise UnsupportedFormat(
                f"{self._path} has format version {version}; this setle reads {FORMAT_VERSION}. Upgrade setle"
            )
        return bool(tables)

    def _failure(self, error: sqlite3.Error) -> SetleError:
        if getattr(error, "sqlite_errorcode", None) in _NO_ROOM:
            return StorageFull(
                f"Cannot write to {self._path}: the disk is full, or a quota or a limit on file size is "
                f"reached ({error}). What was stored before is safe. Make room, and try again"
            )
        return Unavailable(f"The store {self._path} failed: {error}")

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._db
            except sqlite3.Error as error:
                raise self._failure(error) from None

    def write(self, namespace: str, after: int, plan: Plan) -> list[Entry]:
        # The core lets one thread a namespace write, so only the commit needs the connection.
        missed = list(self.log(namespace, after))
        batch = plan(missed)
        entries = list(enumerate(batch.changes, (missed[-1][0] if missed else after) + 1))
        if entries:
            self._commit(namespace, entries, batch)
        return entries

    def _commit(self, namespace: str, entries: list[Entry], batch: Batch) -> None:
        log = [(namespace, seq, _filed_under(change), changes.pack(change)) for seq, change in entries]
        episodes = [(namespace, key, wire.encode(episode)) for key, episode in batch.episodes.items()]
        weights = [(namespace, key, data) for key, data in batch.weights.items()]
        deleted = [
            (namespace, item.episode_id) for item in batch.changes if isinstance(item, changes.Deleted)
        ]
        tombstones = namespace, _TOMBSTONES
        with self._database() as db, db:
            db.execute("BEGIN IMMEDIATE")
            db.executemany("DELETE FROM log WHERE namespace = ? AND episode_id = ?", [*deleted, tombstones])
            db.executemany("DELETE FROM episodes WHERE namespace = ? AND id = ?", deleted)
            db.executemany("INSERT INTO log VALUES (?, ?, ?, ?)", log)
            db.executemany("INSERT INTO episodes VALUES (?, ?, ?)", episodes)
            db.executemany("INSERT INTO weights VALUES (?, ?, ?)", weights)
            db.execute("INSERT OR REPLACE INTO heads VALUES (?, ?)", (namespace, entries[-1][0]))

    def log(self, namespace: str, after: int) -> Iterator[Entry]:
        query = "SELECT seq, change FROM log WHERE namespace = ? AND seq > ? ORDER BY seq LIMIT ?"
        while True:
            with self._database() as db:
                rows = db.execute(query, (namespace, after, _LOG_PAGE)).fetchall()
            yield from ((seq, changes.unpack(data)) for seq, data in rows)
            if len(rows) < _LOG_PAGE:
                return
            after = rows[-1][0]

    def heads(self) -> dict[str, int]:
        with self._database() as db:
            return dict(db.execute("SELECT namespace, seq FROM heads"))

    def episode(self, namespace: str, episode_id: str) -> Episode | None:
        data = self._blob("SELECT data FROM episodes WHERE namespace = ? AND id = ?", namespace, episode_id)
        return None if data is None else wire.decode(data, Episode)

    def weights(self, namespace: str, encoder_id: str) -> bytes | None:
        return self._blob("SELECT data FROM weights WHERE namespace = ? AND id = ?", namespace, encoder_id)

    def _blob(self, query: str, *parameters: str) -> bytes | None:
        with self._database() as db:
            row = db.execute(query, parameters).fetchone()
        return None if row is None else bytes(row[0])

    def close(self) -> None:
        with self._lock:
            self._opened.close()


def _filed_under(change: changes.Change) -> str | None:
    return _TOMBSTONES if isinstance(change, changes.Deleted) else changes.episode_of(change)


def held_elsewhere(folder: Path) -> StoreLocked:
    return StoreLocked(
        f"Another process has {folder} open. To share a memory, run `setle serve --memory {folder}` "
        "and connect every process to its URL"
    )


@contextlib.contextmanager
def _claim(folder: Path) -> Iterator[None]:
    """Hold the folder for this process. The system lets go of it if the process is killed."""
    lock = filelock.FileLock(folder / "setle.lock", blocking=False, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise held_elsewhere(folder) from None
    except OSError as error:
        raise InvalidInput(f"Cannot use {folder} as a memory folder: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
