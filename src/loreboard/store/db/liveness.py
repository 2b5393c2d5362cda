"""How a process shows the others that it is alive, on each database. Neither way compares two machines' clocks."""

import fcntl
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import Connection, Engine, text
from sqlalchemy.exc import DBAPIError

from loreboard.errors import LoreError

_IS_FREE = text("SELECT pg_try_advisory_xact_lock_shared(hashtextextended(:name, 0))")
_HOLD = text("SELECT set_config('idle_session_timeout', :wait, false), pg_advisory_lock(hashtextextended(:name, 0))")


class LockedFile:
    """The system frees the lock when its holder dies. A frozen one keeps it, but stops touching the file."""

    def __init__(self, folder: Path, name: str, silent_seconds: float) -> None:
        self._folder, self._silent_seconds = folder, silent_seconds
        self._path = folder / name
        self._file: BinaryIO | None = None
        # For each other process, its file's time and when we first saw that.
        self._touches: dict[str, tuple[int, float]] = {}

    def give(self) -> None:
        # Again if another process swept the file away in the moment before it was locked.
        while self._file is None or not self._path.exists():
            self.withdraw()
            self._folder.mkdir(exist_ok=True)
            self._file = self._path.open("wb")
            fcntl.flock(self._file, fcntl.LOCK_EX)
        others = {path.name for path in self._folder.iterdir() if path != self._path and _is_locked(path)}
        self._touches = {name: seen for name, seen in self._touches.copy().items() if name in others}
        # With nobody to see it, the disk is left alone.
        if others:
            self._path.touch()

    def is_given_by(self, _: Connection, name: str) -> bool:
        try:
            touched = (self._folder / name).stat().st_mtime_ns
        except FileNotFoundError:
            return False
        if (seen := self._touches.get(name)) is None or seen[0] != touched:
            seen = self._touches[name] = touched, time.monotonic()
        return time.monotonic() - seen[1] < self._silent_seconds and _is_locked(self._folder / name)

    def withdraw(self) -> None:
        self._path.unlink(missing_ok=True)
        if self._file:
            self._file.close()


def _is_locked(path: Path) -> bool:
    """A file that is not is deleted."""
    try:
        with suppress(FileNotFoundError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            path.unlink()
    except BlockingIOError:
        return True
    return False


class LockedSession:
    """PostgreSQL frees the lock when its session ends, and ends a session that has gone silent."""

    def __init__(self, engine: Engine, name: str, silent_seconds: float) -> None:
        self._engine = engine
        self._fields = {"name": name, "wait": f"{silent_seconds}s"}
        self._session: Connection | None = None

    def give(self) -> None:
        try:
            if self._session is None:
                self._session = self._engine.connect()
                self._session.detach()
                self._session.execute(_HOLD, self._fields)
            else:
                self._session.exec_driver_sql("SELECT 1")
        except DBAPIError as error:
            self.withdraw()
            raise LoreError(f"the database failed: {error.orig}") from error

    def is_given_by(self, connection: Connection, name: str) -> bool:
        return not connection.execute(_IS_FREE, {"name": name}).scalar()

    def withdraw(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            with suppress(DBAPIError):
                session.close()
