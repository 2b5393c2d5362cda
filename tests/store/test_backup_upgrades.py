import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from loreboard.errors import LoreError
from loreboard.store.db import formats
from loreboard.store.db.database import Database
from tests.store.test_backup import recorded, rows, sql
from tests.store.test_stored_homes import HOMES
from tests.support.commands import loreboard

pytestmark = pytest.mark.sqlite_only

KILLED_HALFWAY = """
import os, signal, sys
from pathlib import Path
from sqlalchemy import Engine, event
from loreboard.store.db.database import Database

@event.listens_for(Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if "CREATE TABLE copies" in statement:
        os.kill(os.getpid(), signal.SIGKILL)

Database(Path(sys.argv[1]))
"""


@pytest.fixture
def file(home):
    shutil.copytree(HOMES[1], home)
    return home / "loreboard.db"


def test_a_home_is_backed_up_before_it_is_migrated_and_few_backups_are_kept(file, home):
    before, folder = rows(file), home / "backups"
    folder.mkdir()
    for name in ("format-0001.db", "format-0002.db", "format-0003.db", "mine.db"):
        (folder / name).touch()
    Database(file).close()
    backup = folder / "format-0005.db"
    assert sorted(one.name for one in folder.iterdir()) == ["format-0002.db", "format-0003.db", backup.name, "mine.db"]
    assert (rows(backup), backup.stat().st_mode & 0o777) == (before, 0o600)
    assert recorded(file) == [str(backup)]
    Database(home / "new.db").close()
    assert recorded(home / "new.db") == []


def test_a_failed_migration_leaves_the_home_as_it_was(file, home):
    # Nine migrations succeed before one meets this table.
    sql(file, "CREATE TABLE copies (mine)")
    before = rows(file)
    for _ in range(2):
        refused = loreboard(home, "token", "list", check=False).stderr
        assert "from format 0005 failed, and it is as it was: table copies already exists" in refused
    assert rows(file) == before
    assert [one.name for one in (home / "backups").iterdir()] == ["format-0005.db"]


def test_a_killed_migration_leaves_the_home_as_it_was(file):
    before = rows(file)
    assert subprocess.run([sys.executable, "-c", KILLED_HALFWAY, file], timeout=60).returncode == -signal.SIGKILL
    assert rows(file) == before
    Database(file).close()
    assert rows(file)["alembic_version"] == [repr((formats.current(),))]


def test_without_room_for_a_backup_there_is_no_migration(file, home, monkeypatch):
    before = rows(file)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(LoreError, match="not done without a backup: there is no room"):
        Database(file)
    assert (rows(file), list((home / "backups").iterdir())) == (before, [])


@pytest.mark.parametrize("start", [0, 4096 * 3], ids=["header", "pages"])
def test_a_corrupt_database_points_at_restore(file, home, start):
    content = file.read_bytes()
    file.write_bytes(content[:start] + b"\xaa" * (len(content) - start))
    assert "run `loreboard restore FILE`" in loreboard(home, "token", "list", check=False).stderr
