"""Backs up a database to a file, and restores one. Neither loads the graph."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, inspect

from loreboard.errors import Conflict, NotFound
from loreboard.paths import SQLITE_FILE
from loreboard.runtime import home_database
from loreboard.settings import Settings
from loreboard.store import copies, log
from loreboard.store.db import backup_file, formats, transfer
from loreboard.store.db.database import Database


def back_up(settings: Settings, file: Path) -> copies.Copy:
    """Write a backup. An older format is copied as it is, because an older server may be using it."""
    file, place = file.resolve(), settings.database
    home_database.check(settings)
    if isinstance(place, Path) and not place.exists():
        raise NotFound(f"{settings.home} has no database, so there is nothing to back up")
    _refuse_live(settings, file)
    with closing(Database(place, as_found=True)) as database:
        with database.reading() as connection:
            if formats.stored(connection) is None:
                raise NotFound("Loreboard has never used this database, so there is nothing to back up")
            keeps_copies = inspect(connection).has_table(copies.copies.name)
        started = int(time.time())
        fill = backup_file.copy_of(place) if isinstance(place, Path) else lambda empty: _export(database, empty)
        made = copies.Copy("backup", _place(file), started, backup_file.write(file, fill))
        if keeps_copies:
            with database.writing() as connection:
                copies.record(connection, made)
    return made


def restore(settings: Settings, file: Path) -> int:
    """Fill an empty database in one transaction, and return the head of its log."""
    place = settings.database
    home_database.check(settings)
    with backup_file.verified(file) as backup:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(Database(place, as_found=True)) as database:
            # Also before the lock, so that a mistake holds up no server.
            with database.reading() as target:
                _refuse_occupied(target)
            with _current(backup, settings.home) as source, database.kind.opening(), database.writing() as target:
                _refuse_occupied(target)
                if isinstance(place, Path):
                    # They may be about to hold secrets.
                    for part in place.parent.glob(f"{place.name}*"):
                        part.chmod(0o600)
                formats.upgrade(target)
                transfer.copy(source, target)
                head = log.head(target)
                copies.record(target, copies.Copy("backup", _place(file), int(file.stat().st_mtime), head))
    home_database.remember(settings)
    return head


def _export(database: Database, empty: Path) -> None:
    with database.snapshot() as source, backup_file.building(empty) as target:
        formats.upgrade(target, formats.stored(source) or "head")
        transfer.copy(source, target)


@contextmanager
def _current(backup: Connection, folder: Path) -> Iterator[Connection]:
    """Yield the backup or, if it is of an older format, a migrated copy."""
    stored = formats.stored(backup)
    if stored == formats.current():
        yield backup
        return
    with backup_file.scratch(folder) as empty, backup_file.building(empty) as copy:
        formats.upgrade(copy, stored or "head")
        transfer.copy(backup, copy)
        formats.upgrade(copy)
        yield copy


def _refuse_occupied(target: Connection) -> None:
    if tables := transfer.occupied(target):
        raise Conflict(
            f"the database is not empty (it has {', '.join(tables)}), and a restore replaces nothing; "
            "give a new --home, or a new database with --database-url"
        )


def _refuse_live(settings: Settings, file: Path) -> None:
    """Refuse to write over the live database. Its write-ahead log and lock may be missing now, and look free."""
    live = (settings.home / SQLITE_FILE).resolve()
    ours = {live, live.with_suffix(".lock"), *(Path(f"{live}-{part}") for part in ("wal", "shm", "journal"))}
    if file in ours or (file.exists() and live.exists() and file.samefile(live)):
        raise Conflict(f"{file} is part of the home's own database; choose another name")


def _place(file: Path) -> str:
    return bytes(file.resolve()).decode(errors="backslashreplace")
