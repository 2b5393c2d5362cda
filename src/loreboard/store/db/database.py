"""Connections, the write lock, and migrations at start."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from loreboard import limits
from loreboard.errors import Invalid, LoreError, NotReady
from loreboard.paths import BACKUPS_FOLDER
from loreboard.store import copies
from loreboard.store.db import backup_file, formats, postgres_url
from loreboard.store.db.changed import Changed
from loreboard.store.db.sqlite import Sqlite

if TYPE_CHECKING:
    from loreboard.store.db.postgres import Postgres

KEPT_BACKUPS = 3


class Database:
    """Owns the connection pool, the write lock and the format of one SQLite or PostgreSQL database.

    Every write holds one lock that all processes share, so that the order of the log is the order of commits.
    Reads take no lock. `kind` holds what differs between the two databases.
    """

    def __init__(self, place: Path | str, *, migrate: bool = True, as_found: bool = False) -> None:
        """Open a SQLite file or a PostgreSQL URL. Without `migrate`, one that is missing or old raises `NotReady`.

        `as_found` takes it in whatever format it has, and changes nothing.
        """
        self.kind = Sqlite(place) if isinstance(place, Path) else _postgres(place)
        self._engine = self.kind.engine
        event.listen(self._engine, "handle_error", _refuse_unstorable)
        self.changed = Changed(self.kind.listen)
        if not (migrate or self.kind.exists()):
            raise NotReady("the home is still being made")
        # SQLite makes waiting writers poll. Within one process they can queue instead.
        self._writer = threading.Lock()
        if as_found:
            return
        try:
            if migrate:
                with self.kind.opening():
                    if not self._is_current():
                        _upgrade(self.writing, place if isinstance(place, Path) else None)
            elif not self._is_current():
                raise NotReady("the home is still being upgraded")
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self, *, writer: bool = False) -> Iterator[Connection]:
        """Lend a connection on which each statement sees the newest commit. They are few, so take no lock inside."""
        try:
            with self.kind.admitted(writer=writer), self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise self.kind.failure(error) from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Hold the write lock, which all processes share. On a clean exit the changes are durable."""
        deadline = time.monotonic() + limits.WRITE_LOCK_SECONDS
        with self._writer, self.reading(writer=True) as connection, self.kind.write_lock(connection, deadline):
            # If this raises, closing the connection rolls back.
            yield connection
            try:
                connection.commit()
            except DBAPIError as error:
                # SQLAlchemy now takes the transaction for ended, but SQLite may not. Closing the connection would
                # end it too, but the last one takes the WAL's index with it, which a full disk cannot make again.
                if not connection.invalidated:
                    connection.connection.rollback()
                raise self.kind.failure(error, committing=True) from error

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Read one state of the database over several statements, without holding up writers."""
        with self.reading() as connection:
            connection.exec_driver_sql(self.kind.BEGIN_SNAPSHOT)
            try:
                yield connection
            finally:
                connection.rollback()

    def clear_unused(self) -> None:
        """Remove what is left of deleted and replaced rows. Raises `LoreError` if a reader still needs them."""
        with self.reading(writer=True) as connection:
            self.kind.clear_unused(connection)

    def close(self) -> None:
        self.changed.close()
        self._engine.dispose()

    def _is_current(self) -> bool:
        with self.reading() as connection:
            return formats.stored(connection) == formats.current()


def _postgres(url: str) -> "Postgres":
    # This says what is wrong with the URL, or that the driver, which the import needs, is missing.
    postgres_url.parameters(url)
    from loreboard.store.db.postgres import Postgres

    return Postgres(url)


def _refuse_unstorable(context: ExceptionContext) -> None:
    if isinstance(context.original_exception, UnicodeEncodeError):
        raise Invalid("some of the text is not valid Unicode: it has half of a surrogate pair")
    if isinstance(context.original_exception, OverflowError):
        raise Invalid("a number is too large")


def _upgrade(writing: Callable[[], AbstractContextManager[Connection]], file: Path | None) -> None:
    """Migrate in one transaction, first backing up a SQLite `file` under the write lock, so that it lacks nothing."""
    surplus: list[Path] = []
    with writing() as connection:
        old = formats.stored(connection)
        if old == formats.current():
            return
        backup = _back_up(file, old) if file and old else None
        try:
            formats.upgrade(connection)
        except Exception as error:
            step = f"upgrading the database from format {old}" if old else "setting up the database"
            raise LoreError(f"{step} failed, and it is as it was: {getattr(error, 'orig', error)}") from error
        if backup:
            copies.record(connection, backup)
            surplus = _older_than(Path(backup.place))[KEPT_BACKUPS - 1 :]
            for path in surplus:
                copies.forget(connection, "backup", str(path))
    for path in surplus:
        path.unlink(missing_ok=True)


def _back_up(file: Path, old: str) -> copies.Copy:
    # Named by format, so that a start which fails again and again pushes out no other backup.
    path = file.resolve().parent / BACKUPS_FOLDER / f"format-{old}.db"
    refusal = f"the database needs an upgrade from format {old}, which is not done without a backup"
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        needed, free = file.stat().st_size, shutil.disk_usage(path.parent).free
        if free < needed:
            raise LoreError(f"there is no room in {path.parent} ({needed:,} bytes needed, {free:,} free)")
        seq = backup_file.write(path, backup_file.copy_of(file))
    except (LoreError, OSError) as error:
        raise LoreError(f"{refusal}: {error}. The database has not been changed") from error
    return copies.Copy("backup", str(path), int(time.time()), seq)


def _older_than(newest: Path) -> list[Path]:
    return sorted(set(newest.parent.glob("format-[0-9][0-9][0-9][0-9].db")) - {newest}, reverse=True)
