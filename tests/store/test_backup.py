import itertools
import json
import random
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from benchmarks.board_client import BoardClient
from loreboard.errors import LoreError
from loreboard.services.jobs import backups
from loreboard.settings import Settings
from loreboard.store import copies
from loreboard.store.db import formats, transfer
from loreboard.store.db.database import Database
from tests.store.test_stored_homes import HOMES
from tests.support import edit, new_member, node, put, read
from tests.support.servers import ForkedServer, ThreadServer
from tests.support.terminal import Terminal

pytestmark = pytest.mark.sqlite_only

ODD = "nul\0 one\1\2 né 缓存 \\x00 %s"
ATTACHED = random.Random(1).randbytes(3_000_000)


def rows(file):
    """Every row of every table but those that a restore sets itself."""
    with closing(sqlite3.connect(file)) as connection:
        names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        wanted = names - {"copies", "leader"}
        return {name: sorted(map(repr, connection.execute(f'SELECT * FROM "{name}"'))) for name in wanted}


def sql(file, script):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(script)


def recorded(place):
    with closing(Database(place)) as database, database.reading() as connection:
        return [copy.place for copy in copies.listed(connection)]


def seen(server, board_id, member):
    card = f"/api/boards/{board_id}/cards/site"
    return {
        "node": read(server, "dec-a")["raw"],
        "history": server.get("/v1/nodes/dec-a/history")["history"],
        "head": server.request("GET", "/v1/export").headers["x-substrate-head"],
        "member": server.get("/v1/me", token=member)["person"],
        "labels": {token["label"] for token in server.get("/v1/admin/tokens")["tokens"]},
        "card": server.get(card),
        "chat": server.get(f"{card}/chats"),
        "file": server.request("GET", f"{card}/files/0").content == ATTACHED,
        "claim": server.request("POST", "/v1/nodes/task-held/claim", {}).status,
    }


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """A backup of a home with something of everything, taken while it serves, and what its server showed."""
    terminal = Terminal(tmp_path_factory.mktemp("team"))
    file = terminal.cwd / "what? 100%.db"
    with ThreadServer(terminal.home) as server:
        member = new_member(server, "bo")
        put(server, node("dec-a", body="Zeppelin né"), node("task-held"))
        assert edit(server, "dec-a", "Zeppelin", "Gondola", member)["ok"]
        server.post("/v1/nodes/task-held/claim", {}, token=member)
        board = BoardClient(server)
        board.upsert({"id": "site", "card_data": {"n": None}})
        server.post(f"{board.path}/cards/site/chats", {"role": "user", "text": "hello", "turn": "t"})
        sent = {"x-file-name": "a.bin", "Content-Type": "application/octet-stream"}
        assert board.request("POST", "/cards/site/files", ATTACHED, headers=sent).status == 200
        terminal.run("secret", "set", "key", "--host", "api.example.test", stdin="hunter2-hunter2")
        with closing(sqlite3.connect(terminal.home / "loreboard.db")) as connection, connection:
            connection.execute("UPDATE tokens SET label = ? WHERE person = 'person-bo'", [ODD])
            connection.execute("INSERT INTO oauth_clients VALUES ('c', ?, '', '[ \"é\" ]', 1e9 + 0.1, 1)", [ODD])
        shown = seen(server, board.id, member)
        assert (shown["file"], shown["claim"], ODD in shown["labels"]) == (True, 409, True)
        assert str(file) in terminal.run("backup", file.name, process=True).stdout
    assert recorded(terminal.home / "loreboard.db") == [str(file)]

    def check(home, env=None):
        with ThreadServer(home, server.token, env=env) as restored:
            assert seen(restored, board.id, member) == shown
            assert restored.post("/v1/digest", {"query": "gondola"})["node_ids"][0] == "dec-a"
            assert put(restored, node("dec-next"))[0]["ok"]
            BoardClient(restored).upsert({"id": "next"})

    return file, check


def test_everything_comes_back_into_a_new_home(team, tmp_path):
    (file, check), terminal = team, Terminal(tmp_path)
    # A home that has only been looked at is still empty.
    terminal.run("token", "list")
    terminal.run("restore", file)
    assert rows(terminal.home / "loreboard.db") == rows(file)
    assert recorded(terminal.home / "loreboard.db") == [str(file)]
    assert [(one.name, one.stat().st_mode & 0o777) for one in file.parent.iterdir()] == [(file.name, 0o600)]
    assert (terminal.home / "loreboard.db").stat().st_mode & 0o777 == 0o600
    check(terminal.home)
    before = rows(terminal.home / "loreboard.db")
    assert "not empty" in terminal.run("restore", file, status=1).stderr
    assert rows(terminal.home / "loreboard.db") == before


def test_everything_moves_to_postgresql_and_back(team, tmp_path, postgres):
    (file, check), up, down = team, Terminal(tmp_path / "up"), Terminal(tmp_path / "down")
    url, again = postgres.new_database(), tmp_path / "again.db"
    assert "never used" in up.run("backup", again, "--database-url", url, status=1).stderr
    up.run("restore", file, "--database-url", url)
    up.run("backup", again, LOREBOARD_DATABASE_URL=url)
    assert rows(again) == rows(file)
    assert set(recorded(url)) == {str(file), str(again)}
    check(up.home, {"LOREBOARD_DATABASE_URL": url})
    assert "not empty" in up.run("restore", file, "--database-url", url, status=1).stderr
    down.run("restore", again)
    check(down.home)


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, home):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return Settings(home=home, database_url=url)


def test_a_backup_under_load_is_one_moment(settings, tmp_path):
    env = Terminal(tmp_path).env | ({"LOREBOARD_DATABASE_URL": settings.database} if settings.database_url else {})
    acknowledged, numbers, busy, done = [], itertools.count(), threading.Event(), threading.Event()

    def write(server):
        while not done.is_set():
            acknowledged.append(put(server, node(f"task-{next(numbers)}"))[0]["id"])
            if len(acknowledged) > 20:
                busy.set()

    with ForkedServer(settings.home, env=env) as server, ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, server) for _ in range(3)]
        try:
            assert busy.wait(60)
            before = set(acknowledged)
            made = backups.back_up(settings, tmp_path / "busy.db")
        finally:
            done.set()
        assert [writer.result() for writer in writers] == [None] * 3
        server.request("GET", "/v1/export")
    backups.restore(Settings(home=tmp_path / "new"), tmp_path / "busy.db")
    with ThreadServer(tmp_path / "new", server.token) as restored:
        assert before <= {title["id"] for title in restored.get("/v1/status?titles=1")["titles"]}
        head = restored.request("GET", "/v1/export").headers["x-substrate-head"]
    assert (settings.home / "graph.git" / "log-commits").read_text().splitlines()[made.seq - 1] == head


def test_a_restore_that_fails_leaves_nothing_and_can_be_repeated(team, settings, monkeypatch):
    def copy_then_fail(source, target, copy=transfer.copy):
        copy(source, target)
        target.exec_driver_sql("INSERT INTO entries SELECT * FROM entries")

    with monkeypatch.context() as patch:
        patch.setattr(transfer, "copy", copy_then_fail)
        with pytest.raises(LoreError, match="the database failed"):
            backups.restore(settings, team[0])
    with closing(Database(settings.database, as_found=True)) as database, database.reading() as connection:
        assert (formats.stored(connection), transfer.occupied(connection)) == (None, [])
    assert backups.restore(settings, team[0]) > 0


def test_a_database_of_another_program_or_a_newer_release_is_left_alone(team, settings, tmp_path):
    settings.home.mkdir()
    with closing(Database(settings.database, as_found=True)) as database:
        with database.writing() as connection:
            connection.exec_driver_sql("CREATE TABLE invoices (id INTEGER)")
        with pytest.raises(LoreError, match="it has invoices"):
            backups.restore(settings, team[0])
        with database.writing() as connection:
            formats.upgrade(connection)
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        for attempt in (
            lambda: Database(settings.database),
            lambda: backups.restore(settings, team[0]),
            lambda: backups.back_up(settings, tmp_path / "newer.db"),
        ):
            with pytest.raises(LoreError, match=r"newer Loreboard \(format 9999"):
                attempt()
        with database.reading() as connection:
            assert connection.exec_driver_sql("SELECT * FROM alembic_version").all() == [("9999",)]
    assert not (settings.home / "backups").exists()


@pytest.mark.parametrize("stored", HOMES, ids=lambda path: path.name)
def test_a_backup_of_an_older_format_is_migrated_on_a_copy(stored, settings, tmp_path):
    old, file = tmp_path / "old", tmp_path / "old.db"
    shutil.copytree(stored, old)
    backups.back_up(Settings(home=old), file)
    assert rows(old / "loreboard.db")["alembic_version"] == [repr((stored.name,))]
    content = file.read_bytes()
    backups.restore(settings, file)
    assert file.read_bytes() == content
    backups.back_up(settings, tmp_path / "new.db")
    Database(old / "loreboard.db").close()
    assert rows(tmp_path / "new.db") == rows(old / "loreboard.db")


def test_a_plain_copy_of_a_database_restores_too(tmp_path, home):
    shutil.copy(HOMES[0] / "loreboard.db", tmp_path)
    backups.restore(Settings(home=home), tmp_path / "loreboard.db")
    expected = json.loads((HOMES[0] / "expected.json").read_bytes())
    with ThreadServer(home, f"spor_pat_{expected['tokens']['admin']}") as server:
        assert server.request("GET", "/v1/export").headers["x-substrate-head"] == expected["head"]


def test_a_bad_file_is_refused_with_its_cause_and_makes_no_home(team, tmp_path, home):
    whole, file = team[0].read_bytes(), tmp_path / "bad.db"
    sql(tmp_path / "foreign.db", "CREATE TABLE invoices (id)")
    shutil.copy(team[0], tmp_path / "newer.db")
    sql(tmp_path / "newer.db", "PRAGMA application_id = 0; UPDATE alembic_version SET version_num = '9999'")
    middle = len(whole) // 2
    cases = [
        (b"", "it is empty"),
        (b"PK\3\4" * 100, "not a Loreboard backup"),
        (whole[:50], "cut short"),
        (whole[:-1], "cut short"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "checksum"),
        ((tmp_path / "foreign.db").read_bytes(), "not one of Loreboard's"),
        ((tmp_path / "newer.db").read_bytes(), "newer Loreboard"),
        ((HOMES[0] / "loreboard.db").read_bytes()[:-8192], "damaged"),
    ]
    with pytest.raises(LoreError, match="does not exist"):
        backups.restore(Settings(home=home), file)
    for content, cause in cases:
        file.write_bytes(content)
        with pytest.raises(LoreError, match=cause):
            backups.restore(Settings(home=home), file)
    assert not home.exists()


def test_a_backup_replaces_only_a_backup(team, tmp_path, home):
    settings, notes, live = Settings(home=home), tmp_path / "notes.txt", home / "loreboard.db"
    home.mkdir()
    # A backup that has been put to use as it is must not be taken for one any more.
    shutil.copy(team[0], live)
    notes.write_text("mine")
    (tmp_path / "link").symlink_to(live)
    for _ in range(2):
        backups.back_up(settings, tmp_path / "nightly.db")
    shutil.copy(live, tmp_path / "other.db")
    for file in (notes, live, home / "loreboard.db-wal", tmp_path / "link", tmp_path / "other.db"):
        with pytest.raises(LoreError, match="choose another name"):
            backups.back_up(settings, file)
    with pytest.raises(LoreError, match="could not be written: No such file"):
        backups.back_up(settings, tmp_path / "missing" / "nightly.db")
    assert notes.read_text() == "mine"
    assert recorded(live) == [str(tmp_path / "nightly.db")]


def test_the_commands_say_when_there_is_no_database_here(tmp_path):
    terminal = Terminal(tmp_path)
    assert "has no database" in terminal.run("backup", "a.db", status=1).stderr
    for command in ("backup", "restore"):
        refused = terminal.run(command, "a.db", status=1, LOREBOARD_SERVER="https://lore.example.test")
        assert "where the database is" in refused.stderr
    assert not terminal.home.exists()
    assert not list(terminal.cwd.iterdir())
