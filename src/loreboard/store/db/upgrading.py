"""Bring a database to the current format in one transaction, having backed up a SQLite one first."""

import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import Connection

from loreboard.errors import LoreError
from loreboard.paths import BACKUPS_FOLDER
from loreboard.store import copies
from loreboard.store.db import backup_file, formats

KEPT_BACKUPS = 3


def upgrade(writing: Callable[[], AbstractContextManager[Connection]], file: Path | None) -> None:
    """`file` is that of a SQLite database. The write lock is held throughout, so its backup lacks nothing."""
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
