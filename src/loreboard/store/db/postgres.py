"""The PostgreSQL backend, made to store and compare values as SQLite does. Importing it needs the postgres extra."""

import logging
import select
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from sqlalchemy import Column, Connection, Integer, Text, create_engine, event
from sqlalchemy.exc import DBAPIError, DisconnectionError
from sqlalchemy.ext.compiler import compiles

from loreboard import limits
from loreboard.errors import Invalid, LoreError, OutcomeUnknown, StorageFull, Unavailable
from loreboard.store.db import postgres_url
from loreboard.store.db.liveness import LockedSession
from loreboard.store.db.postgres_lock import CHANNEL, WriteLock
from loreboard.store.db.postgres_url import READERS

logger = logging.getLogger(__name__)

READER_WAIT_SECONDS = 30
_START_LOCK = int.from_bytes(b"lorenew")

# Every setting of synchronous_commit but `off` is durable, and a stricter one is kept.
# The tcp_ settings make the server let go of the locks of a machine that has vanished.
_CONFIGURE = f"""
    SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false);
    SET lock_timeout = '{limits.WRITE_LOCK_SECONDS}s'; SET idle_in_transaction_session_timeout = 0; SET jit = off;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3
"""
_OLDER_SNAPSHOTS = """
    SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'
    AND backend_xmin IS NOT NULL AND xact_start < %s
"""
_UNREACHABLE = "the database is not available; try again shortly"
# PostgreSQL's text cannot hold NUL. Part of the stored format, and chosen so that the order of texts is kept.
_ESCAPE, _FOR_NUL, _FOR_ESCAPE = b"\1", b"\1\2", b"\1\3"


class Postgres:
    BEGIN_SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    NOW = "SELECT extract(epoch FROM clock_timestamp())"

    def __init__(self, url: str) -> None:
        self._parameters, self._name = postgres_url.parameters(url), postgres_url.described(url)
        self.write_lock = WriteLock().held
        self._readers = threading.Semaphore(READERS)
        self._depths: Counter[int] = Counter()
        self._down = False
        self.engine = create_engine(
            "postgresql+psycopg://",
            connect_args=self._parameters,
            isolation_level="AUTOCOMMIT",
            pool_size=READERS + 2,
            # `admitted` bounds connections. A bound here could deadlock threads that each need a second one.
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        event.listen(self.engine, "connect", self._configure, insert=True)
        event.listen(self.engine, "checkout", _refuse_closed)
        try:
            self.engine.connect().close()
        except DBAPIError as error:
            raise Unavailable(f"cannot open {self._name}: {_reason(error.orig)}") from None

    def liveness_lock(self, name: str, silent_seconds: float) -> LockedSession:
        return LockedSession(self.engine, name, silent_seconds)

    def exists(self) -> bool:
        return True

    def opening(self) -> AbstractContextManager[object]:
        """Take no extra lock while opening: the write lock is enough for migrations."""
        return nullcontext()

    @contextmanager
    def first_start(self) -> Iterator[None]:
        with self.session() as connection:
            connection.execute("SELECT pg_advisory_lock(%s)", [_START_LOCK])
            yield

    @contextmanager
    def session(self) -> Iterator[psycopg.Connection[Any]]:
        """Open a connection outside the pool, for locks and listeners that must end when it closes."""
        try:
            with psycopg.connect(**self._parameters, autocommit=True) as connection:
                connection.execute(_CONFIGURE)
                yield connection
        except psycopg.Error as error:
            raise Unavailable(f"cannot use {self._name}: {_reason(error)}") from None

    def listen(self) -> Iterator[bool]:
        with self.session() as connection:
            connection.execute(f"LISTEN {CHANNEL}")
            # Commits made before LISTEN sent us no notification.
            yield True
            while True:
                yield bool(list(connection.notifies(timeout=1, stop_after=1)))

    @contextmanager
    def admitted(self, *, writer: bool) -> Iterator[None]:
        """Limit how many threads read at once. The writer, and a thread that holds a connection, never wait."""
        thread = threading.get_ident()
        counted = not (writer or self._depths[thread])
        if counted and not self._readers.acquire(timeout=READER_WAIT_SECONDS):
            raise Unavailable("the database is too busy; try again shortly")
        self._depths[thread] += 1
        try:
            yield
        finally:
            self._depths[thread] -= 1
            if not self._depths[thread]:
                del self._depths[thread]
            if counted:
                self._readers.release()

    def clear_unused(self, connection: Connection) -> None:
        """Write every table afresh. A plain VACUUM would leave the bytes of dead rows where they are."""
        now = connection.exec_driver_sql("SELECT now()").scalar()
        deadline = time.monotonic() + limits.CLEARING_WAIT_SECONDS
        while connection.exec_driver_sql(_OLDER_SNAPSHOTS, (now,)).scalar():
            if time.monotonic() > deadline:
                raise LoreError("a long read, such as a backup, still uses the database's old rows")
            time.sleep(0.05)
        ours = "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = current_schema()"
        with self.session() as session:
            # Requests queue behind us while we wait for a table.
            session.execute("SELECT set_config('lock_timeout', %s, false)", [f"{limits.CLEARING_WAIT_SECONDS}s"])
            # The planner's statistics hold samples of values. Only the database's owner may clear those.
            for table in [*connection.exec_driver_sql(ours).scalars(), "pg_statistic"]:
                session.execute(f"VACUUM (FULL, ANALYZE) {table}")

    def failure(self, error: DBAPIError, *, committing: bool = False) -> LoreError:
        """Translate a driver error. The database's address goes to the log, once per outage, and never to callers."""
        cause = error.orig
        if isinstance(cause, psycopg.errors.DiskFull) and not committing:
            return StorageFull("PostgreSQL could not write a file")
        if isinstance(cause, psycopg.errors.NumericValueOutOfRange):
            return Invalid("a number is too large")
        if isinstance(cause, psycopg.errors.ProgramLimitExceeded):
            return Invalid("a name or id is too long to store")
        if not (error.connection_invalidated or isinstance(cause, psycopg.OperationalError)):
            return LoreError(f"the database failed: {_reason(cause)}")
        if not self._down:
            logger.warning("Cannot use %s: %s", self._name, _reason(cause))
        # Only a new connection clears `_down`, so set it only when a new connection is sure to follow.
        self._down = error.connection_invalidated or error.statement is None
        if committing:
            return OutcomeUnknown("the database failed while committing, so this write may or may not be stored")
        return Unavailable(_UNREACHABLE)

    def _configure(self, connection: psycopg.Connection[Any], _record: object) -> None:
        encoding = connection.info.parameter_status("server_encoding")
        if encoding != "UTF8":
            connection.close()
            raise Invalid(f"{self._name} is in {encoding}; create one with ENCODING 'UTF8' TEMPLATE template0")
        connection.autocommit = True
        connection.execute(_CONFIGURE)
        connection.adapters.register_dumper(str, _TextDumper)
        connection.adapters.register_loader("text", _TextLoader)
        if self._down:
            self._down = False
            logger.warning("Connected again to %s", self._name)


def _refuse_closed(connection: psycopg.Connection[Any], _record: object, _proxy: object) -> None:
    """Discard a pooled connection that the server has ended, which shows as unread input. It saves a ping."""
    waiting = select.poll()
    waiting.register(connection.fileno(), select.POLLIN)
    if waiting.poll(0):
        raise DisconnectionError


def _reason(error: BaseException | None) -> str:
    """Return an error's first line. Later ones may quote a row."""
    return " ".join(str(error).partition("\n")[0].split())


@compiles(Integer, "postgresql")
def _integer(_type: Integer, _compiler: object, **context: Any) -> str:
    """Give integer columns 64 bits, as in SQLite. Casts are left alone, because SQLAlchemy's queries need them."""
    return "BIGINT" if _defines_column(context) else "INTEGER"


@compiles(Text, "postgresql")
def _text(_type: Text, _compiler: object, **context: Any) -> str:
    """Make text columns sort by bytes, whatever the database's language."""
    return 'TEXT COLLATE "C"' if _defines_column(context) else "TEXT"


def _defines_column(context: dict[str, Any]) -> bool:
    return isinstance(context.get("type_expression"), Column)


class _TextDumper(Dumper):
    def dump(self, obj: str) -> bytes:
        return obj.encode().replace(_ESCAPE, _FOR_ESCAPE).replace(b"\0", _FOR_NUL)


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        if "\1" in text:
            return bytes(data).replace(_FOR_NUL, b"\0").replace(_FOR_ESCAPE, _ESCAPE).decode()
        return text
