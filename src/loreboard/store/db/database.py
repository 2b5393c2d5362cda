"""Connections, the write lock, and migrations at start."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from loreboard import limits
from loreboard.errors import Invalid, NotReady
from loreboard.store.db import formats, postgres_url, upgrading
from loreboard.store.db.changed import Changed
from loreboard.store.db.sqlite import Sqlite

if TYPE_CHECKING:
    from loreboard.store.db.postgres import Postgres


class Database:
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
                        upgrading.upgrade(self.writing, place if isinstance(place, Path) else None)
            elif not self._is_current():
                raise NotReady("the home is still being upgraded")
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self, *, writer: bool = False) -> Iterator[Connection]:
        """Each statement sees the newest commit. Wait for no lock of ours meanwhile: connections are few."""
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
