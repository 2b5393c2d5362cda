"""The write lock on PostgreSQL, which a frozen process cannot keep."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from loreboard import limits
from loreboard.errors import Unavailable

logger = logging.getLogger(__name__)

CHANNEL = "loreboard"
# A holder that has sent nothing for this long counts as frozen. One that is only busy keeps sending a heartbeat.
SILENT_SECONDS = 10
_ATTEMPT_SECONDS = 1

# One lock for every write, so that the order of sequence numbers is the order of commits.
_KEY = int.from_bytes(b"lorelog")
# One round trip. Under a stricter isolation level, reads would miss what was committed while waiting for the lock.
_BEGIN = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{_ATTEMPT_SECONDS}s';
    SELECT pg_advisory_xact_lock({_KEY}); SET LOCAL lock_timeout = '{limits.WRITE_LOCK_SECONDS}s'; NOTIFY {CHANNEL}
"""
# PostgreSQL's own idle_in_transaction_session_timeout would miss a client that froze halfway through a batch.
_EVICT = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = {_KEY}
        AND datname = current_database() AND wait_event_type = 'Client'
        AND state_change < now() - make_interval(secs => %s)
"""


class WriteLock:
    """Takes the advisory write lock, for one thread at a time, and sends a heartbeat so as not to be evicted.

    `_guard` keeps the heartbeat thread from using a connection that the writer has given back.
    """

    def __init__(self) -> None:
        self._holder: psycopg.Connection[Any] | None = None
        self._beating = False
        self._guard = threading.Lock()

    @contextmanager
    def held(self, connection: Connection, deadline: float) -> Iterator[None]:
        """Begin a transaction that holds the lock. The caller ends it."""
        while not _begin(connection):
            if connection.exec_driver_sql(_EVICT, (SILENT_SECONDS,)).scalar():
                logger.warning("Ended the transaction of a process that was silent while holding the write lock")
            elif time.monotonic() > deadline:
                raise Unavailable("another write has held the database for too long; try again shortly")
        with self._guard:
            self._holder = connection.connection.driver_connection
            if not self._beating:
                self._beating = True
                threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
        try:
            yield
        finally:
            with self._guard:
                self._holder = None

    def _beat(self) -> None:
        while True:
            time.sleep(SILENT_SECONDS / 5)
            with self._guard:
                if self._holder is None:
                    self._beating = False
                    return
                # The writer meets any failure itself, at its next statement.
                with suppress(psycopg.Error):
                    if self._holder.info.transaction_status == TransactionStatus.INTRANS:
                        self._holder.execute("SELECT", prepare=False)


def _begin(connection: Connection) -> bool:
    try:
        connection.exec_driver_sql(_BEGIN)
    except DBAPIError as error:
        if not isinstance(error.orig, psycopg.errors.LockNotAvailable):
            raise
        connection.rollback()
        return False
    return True
