"""Liveness: each process holds a lock by which others see that it is alive. No two machines' clocks are compared."""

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
    """Liveness on SQLite: a file lock, freed if its holder dies. A frozen holder shows by not touching the file."""

    def __init__(self, folder: Path, name: str, silent_seconds: float) -> None:
        self._folder, self._silent_seconds = folder, silent_seconds
        self._path = folder / name
        self._file: BinaryIO | None = None
        # For each other process, its file's time and when we first saw that.
        self._touches: dict[str, tuple[int, float]] = {}

    def renew(self) -> None:
        # Retry if another process deleted the file just before we locked it.
        while self._file is None or not self._path.exists():
            self.release()
            self._folder.mkdir(exist_ok=True)
            self._file = self._path.open("wb")
            fcntl.flock(self._file, fcntl.LOCK_EX)
        others = {path.name for path in self._folder.iterdir() if path != self._path and _is_locked(path)}
        self._touches = {name: seen for name, seen in self._touches.copy().items() if name in others}
        # A lone process skips the write, since nobody would read it.
        if others:
            self._path.touch()

    def is_held_by(self, _: Connection, name: str) -> bool:
        try:
            touched = (self._folder / name).stat().st_mtime_ns
        except FileNotFoundError:
            return False
        seen = self._touches.get(name)
        if seen is None or seen[0] != touched:
            seen = self._touches[name] = touched, time.monotonic()
        return time.monotonic() - seen[1] < self._silent_seconds and _is_locked(self._folder / name)

    def release(self) -> None:
        self._path.unlink(missing_ok=True)
        if self._file:
            self._file.close()


def _is_locked(path: Path) -> bool:
    """Return whether a process holds the file's lock. If none does, delete the file."""
    try:
        with suppress(FileNotFoundError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            # A hook may ask from a home that it cannot write.
            with suppress(OSError):
                path.unlink()
    except BlockingIOError:
        return True
    return False


class LockedSession:
    """Liveness on PostgreSQL: an advisory lock, freed when its session ends or is ended for being silent."""

    def __init__(self, engine: Engine, name: str, silent_seconds: float) -> None:
        self._engine = engine
        self._fields = {"name": name, "wait": f"{silent_seconds}s"}
        self._session: Connection | None = None

    def renew(self) -> None:
        try:
            if self._session is None:
                self._session = self._engine.connect()
                self._session.detach()
                self._session.execute(_HOLD, self._fields)
            else:
                self._session.exec_driver_sql("SELECT 1")
        except DBAPIError as error:
            self.release()
            raise LoreError(f"the database failed: {error.orig}") from error

    def is_held_by(self, connection: Connection, name: str) -> bool:
        return not connection.execute(_IS_FREE, {"name": name}).scalar()

    def release(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            with suppress(DBAPIError):
                session.close()
