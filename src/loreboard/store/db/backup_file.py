"""A backup: a plain SQLite database whose header marks it as one, and holds a checksum of all the rest.

SQLite leaves two header fields to applications: `user_version`, which holds the checksum, and `application_id`.
"""

import os
import sqlite3
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from loreboard.disk import atomic_write, flush_to_disk
from loreboard.errors import Conflict, Invalid, LoreError, NotFound
from loreboard.store import log
from loreboard.store.db import formats, sqlite

_MAGIC, _MARK = b"SQLite format 3\0", b"LORB"
_HEADER_BYTES, _JOURNAL_AT, _CHECKSUM_AT, _MARK_AT = 100, 18, 60, 68
PARTIAL = ".loreboard-partial-"
_ABANDONED_AFTER_SECONDS = 3600


def write(path: Path, fill: Callable[[Path], None]) -> int:
    """Have `fill` make a database in an empty file, and put that in place whole. Return the head of its log."""
    _check_replaceable(path)
    try:
        with scratch(path.parent) as partial, atomic_write(path, fsync="file and folder", scratch=partial) as file:
            fill(partial)
            os.pwrite(file.fileno(), _checksum(file), _CHECKSUM_AT)
            os.pwrite(file.fileno(), _MARK, _MARK_AT)
            # Synced now, so that little time passes between the last check and the rename.
            flush_to_disk(file.fileno())
            with verified(partial, name="the copy of the database") as connection:
                head = log.head(connection)
            _check_replaceable(path)
    except OSError as error:
        raise LoreError(f"{path} could not be written: {error.strerror}") from error
    except DBAPIError as error:
        raise sqlite.damage(error) or LoreError(f"{path} could not be written: {error.orig}") from error
    return head


def copy_of(source: Path) -> Callable[[Path], None]:
    """Return a `fill` that copies one state of a SQLite database, without what was deleted from it."""

    def fill(empty: Path) -> None:
        with _connected(f"{source.absolute().as_uri()}?mode=rw") as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(empty),))

    return fill


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """Yield an empty file that only its owner can read. Also delete any that a killed process left."""
    for left in folder.glob(f"{PARTIAL}*"):
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                left.unlink()
    descriptor, name = tempfile.mkstemp(dir=folder.absolute(), prefix=PARTIAL)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        for suffix in ("", "-journal"):
            Path(name + suffix).unlink(missing_ok=True)


@contextmanager
def building(partial: Path) -> Iterator[Connection]:
    """Write to a scratch file. It has no journal, because on a failure it is thrown away."""
    with _connected(partial.as_uri()) as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=OFF")
        connection.exec_driver_sql("PRAGMA synchronous=OFF")
        connection.exec_driver_sql("BEGIN")
        try:
            yield connection
            connection.commit()
        except DBAPIError as error:
            if not isinstance(error.orig, sqlite3.Error):
                raise
            raise LoreError(f"a copy could not be made in {partial.parent}: {error.orig}") from error


@contextmanager
def verified(path: Path, name: str = "") -> Iterator[Connection]:
    """Read a backup, or any other copy of a home's database, having refused one that is foreign, damaged or newer."""
    name = name or str(path)
    if not path.is_file():
        raise NotFound(f"{name} {'is not a file' if path.exists() else 'does not exist'}")
    with path.open("rb") as file:
        _check_bytes(file, name)
    # An immutable file is read without making others beside it, but then its write-ahead log would be ignored.
    how = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
    with _connected(f"{path.resolve().as_uri()}?{how}") as connection:
        try:
            connection.exec_driver_sql("BEGIN")
            if formats.stored(connection, name) is None:
                raise Invalid(f"{name} is a SQLite database, but not one of Loreboard's")
            verdict = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
        except DBAPIError as error:
            verdict = str(error.orig)
        if verdict != "ok":
            raise Invalid(f"{name} is damaged: {' '.join(verdict.split())}")
        yield connection


def _check_bytes(file: IO[bytes], name: str) -> None:
    header, size = file.read(_HEADER_BYTES), os.fstat(file.fileno()).st_size
    if not header.startswith(_MAGIC):
        raise Invalid(f"{name} is not a Loreboard backup{'' if size else ': it is empty'}")
    if len(header) < _HEADER_BYTES:
        raise Invalid(f"{name} is cut short: it has only {size} bytes")
    if not _marked(header):
        return
    whole = int.from_bytes(header[16:18]) * int.from_bytes(header[28:32])
    if size < whole:
        raise Invalid(f"{name} is cut short: it has {size:,} of {whole:,} bytes")
    if _checksum(file) != header[_CHECKSUM_AT : _CHECKSUM_AT + 4]:
        raise Invalid(f"{name} is damaged, or was edited: its checksum does not match")


def _marked(header: bytes) -> bool:
    # A backup that someone has put to use as a home's database keeps the mark, but is switched to WAL.
    return header.startswith(_MAGIC) and header[_MARK_AT : _MARK_AT + 4] == _MARK and header[_JOURNAL_AT] == 1


def _check_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
        # An empty file is what mktemp leaves.
        if not header or _marked(header):
            return
    raise Conflict(f"{path} exists and is not a Loreboard backup, so it was left alone; choose another name")


def _checksum(file: IO[bytes]) -> bytes:
    file.seek(_HEADER_BYTES)
    total = 0
    while block := file.read(1 << 20):
        total = zlib.crc32(block, total)
    return total.to_bytes(4)


def _connected(uri: str) -> Connection:
    def connect() -> sqlite3.Connection:
        return sqlite3.connect(uri, uri=True, isolation_level=None)

    return create_engine("sqlite://", creator=connect, poolclass=NullPool, hide_parameters=True).connect()
