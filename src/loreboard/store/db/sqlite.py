"""The SQLite backend."""

import sqlite3
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from loreboard import limits
from loreboard.errors import LoreError, StorageFull
from loreboard.store.db.liveness import LockedFile

# A quota, or a limit on the size of files, shows only as a failed write.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)

_STILL_READ = "a long read, such as a backup, still uses the database's old pages"


class Sqlite:
    BEGIN_SNAPSHOT = "BEGIN"
    NOW = "SELECT (julianday('now') - 2440587.5) * 86400"
    # SQLite tells no other process of a commit.
    listen = None

    def __init__(self, path: Path) -> None:
        self.path = path
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            # With no isolation level the driver starts no transaction of its own.
            connect_args={"timeout": limits.WRITE_LOCK_SECONDS, "isolation_level": None},
            pool_size=8,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _configure)

    def liveness_lock(self, name: str, silent_seconds: float) -> LockedFile:
        return LockedFile(self.path.with_name("processes"), name, silent_seconds)

    def exists(self) -> bool:
        return self.path.exists()

    def opening(self) -> AbstractContextManager[object]:
        """Lock out other processes while opening: two that switch a new database to WAL at once would fail."""
        return FileLock(self.path.with_suffix(".lock"))

    def first_start(self) -> AbstractContextManager[object]:
        return FileLock(self.path.with_name("first-start.lock"))

    def admitted(self, *, writer: bool) -> AbstractContextManager[object]:
        return nullcontext()

    def write_lock(self, connection: Connection, _deadline: float) -> AbstractContextManager[object]:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        return nullcontext()

    def clear_unused(self, connection: Connection) -> None:
        """Write the file afresh and empty the WAL, so that nothing deleted or replaced is left in either."""
        _wait_for_readers(connection)
        connection.exec_driver_sql("VACUUM")
        # Writers wait while a checkpoint waits for readers.
        connection.exec_driver_sql(f"PRAGMA busy_timeout={limits.CLEARING_WAIT_SECONDS * 1000}")
        try:
            is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={limits.WRITE_LOCK_SECONDS * 1000}")
        if is_busy:
            raise LoreError(_STILL_READ)

    def failure(self, error: DBAPIError, *, committing: bool = False) -> LoreError:
        if getattr(error.orig, "sqlite_errorcode", None) in _NO_ROOM:
            return StorageFull(error.orig)
        return damage(error) or LoreError(f"the database failed: {error.orig}")


def damage(error: DBAPIError) -> LoreError | None:
    """Return an error that says how to recover, if this one means that the file is corrupt."""
    if not getattr(error.orig, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return None
    return LoreError(
        f"the database is damaged ({error.orig}). Stop the server, move loreboard.db and its -wal and -shm files "
        "out of the home, and run `loreboard restore FILE` with your newest backup"
    )


def _wait_for_readers(connection: Connection) -> None:
    """Wait until nobody reads a state from before now. A passive checkpoint tells, and holds up no writer."""
    deadline, wanted = time.monotonic() + limits.CLEARING_WAIT_SECONDS, None
    while time.monotonic() < deadline:
        is_busy, frames, copied = connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()
        if not is_busy:
            wanted = frames if wanted is None else min(wanted, frames)
            if copied >= wanted:
                return
        time.sleep(0.05)
    raise LoreError(_STILL_READ)


def _configure(connection: Any, _record: Any) -> None:
    # On macOS a plain fsync does not reach the disk; elsewhere fullfsync changes nothing.
    connection.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA foreign_keys=ON;"
        # Each connection has its own cache, which any other's write empties. The system's cache serves them all.
        "PRAGMA journal_size_limit=16777216; PRAGMA cache_size=-256"
    )
