"""The hub's one SQLite file: history, names, zones, logins and settings."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edgeloc_hub.errors import DiskError, HubError
from edgeloc_hub.folder import PRIVATE_FILE

VERSION = 1

_APPLICATION_ID = 0x454C4F43
_MOST_JOURNAL_BYTES = 16 * 2**20
# A building or a floor has no declared type, so that SQLite keeps a number and a text apart.
_SCHEMA = f"""
BEGIN;
CREATE TABLE devices (id INTEGER PRIMARY KEY, device TEXT NOT NULL UNIQUE, name TEXT);
CREATE TABLE fixes (
    id INTEGER PRIMARY KEY, device_id INTEGER NOT NULL, arrived INTEGER NOT NULL, time REAL NOT NULL,
    status TEXT NOT NULL, building, floor, room TEXT, x REAL, y REAL, radius REAL, confidence REAL,
    heard INTEGER NOT NULL, known INTEGER NOT NULL, reason TEXT
);
CREATE INDEX fixes_by_device ON fixes (device_id, time);
CREATE TABLE zones (id TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE logins (
    id TEXT PRIMARY KEY, digest TEXT NOT NULL, role TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL
);
CREATE TABLE settings (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Database:
    """Threads may share it. They take turns, so each use must be short."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        if not path.exists():
            path.touch(PRIVATE_FILE)
        try:
            try:
                self._connection = _connect(path, "NORMAL")
            except sqlite3.OperationalError:
                # Sharing it with other programs takes a further file, for which a full disk has no room.
                self._connection = _connect(path, "EXCLUSIVE")
        except sqlite3.Error as error:
            raise HubError(
                f"{path}: cannot open the database: {error}; if it is damaged, restore it from a backup, or "
                "move it away to start without its history, names, zones and logins"
            ) from error

    def read(self, query: str, values: Sequence[object] | Mapping[str, object] = ()) -> list[Any]:
        with self._turn("read"):
            return self._connection.execute(query, values).fetchall()

    def write(self, statement: str, values: Sequence[object] = ()) -> int:
        """Returns how many rows changed."""
        with self.transaction() as connection:
            return connection.execute(statement, values).rowcount

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._turn("write"), self._connection:
            yield self._connection

    def size(self) -> int:
        """In bytes, without the journal."""
        ((size,),) = self.read("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return int(size)

    def empty_journal(self) -> None:
        """After an erasure, since the journal still holds what was erased."""
        self.read("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _turn(self, action: str) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                raise DiskError(
                    f"cannot {action} {self.path.name}: {error}; check that its disk has free space"
                ) from error


def _connect(path: Path, locking_mode: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False)
    try:
        connection.execute(f"PRAGMA locking_mode = {locking_mode}")
        ((owner, version, tables),) = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        if tables and owner != _APPLICATION_ID:
            raise HubError(f"{path} is not a hub's database, so it is left alone; name another folder")
        if version > VERSION:
            raise HubError(
                f"{path} has version {version}, and this hub reads up to {VERSION}; upgrade edgeloc"
            )
        if not tables:
            # The file then shrinks when history is deleted, and no freed page keeps what it held.
            connection.execute("PRAGMA auto_vacuum = FULL")
            connection.executescript(_SCHEMA)
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST;"
            f"PRAGMA journal_size_limit = {_MOST_JOURNAL_BYTES}; SELECT * FROM settings;"
        )
    except BaseException:
        connection.close()
        raise
    return connection
