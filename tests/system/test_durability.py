import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support import add_edge, edges_of, exported_and_mirrored, failure, git, new_member, node, put, read
from tests.support.commands import loreboard
from tests.support.servers import ForkedServer, ThreadServer


def sql(home, script):
    with closing(sqlite3.connect(home / "loreboard.db")) as connection:
        connection.executescript(script)


def finds(server, query):
    return server.post("/v1/digest", {"query": query})["node_ids"]


def test_parallel_creates_are_each_one_attributed_commit_and_outlive_a_restart(home):
    ids = [f"task-n{number:02}" for number in range(1, 41)]
    with ThreadServer(home) as server, ThreadPoolExecutor(40) as pool:
        token = new_member(server, "bo")
        written = dict(zip(ids, pool.map(lambda one: put(server, node(one), token=token)[0], ids), strict=True))
    commits = git(home / "graph.git", "log", "--format=%an <%ae> %s").decode().splitlines()
    assert sorted(commits[:40]) == [f"Bo <bo@example.test> Create {node_id}" for node_id in ids]
    with ThreadServer(home, token) as server:
        assert all(read(server, node_id)["revision"] == written[node_id]["revision"] for node_id in ids)
        assert len(exported_and_mirrored(server)) == 42


@pytest.mark.sqlite_only
def test_a_failed_commit_is_an_error_that_no_reader_sees(home):
    with ThreadServer(home) as server:
        # A deferred constraint lets both inserts pass and fails the COMMIT itself.
        sql(
            home,
            "CREATE TABLE trap (seq REFERENCES entries (seq) DEFERRABLE INITIALLY DEFERRED);"
            "CREATE TRIGGER spring AFTER INSERT ON changes BEGIN INSERT INTO trap VALUES (-1); END",
        )
        doomed = node("dec-doomed", title="Zeppelin")
        assert failure(server.request("POST", "/v1/nodes", {"nodes": [doomed]})) == (500, "internal")
        assert server.request("GET", "/v1/nodes/dec-doomed").status == 404
        assert finds(server, "zeppelin") == []
        sql(home, "DROP TRIGGER spring")
        assert put(server, doomed)[0]["status"] == "created"


def test_two_servers_share_a_home(home):
    with ThreadServer(home) as one, ForkedServer(home, one.token) as other, ThreadPoolExecutor(8) as pool:
        put(one, node("dec-shared", title="Zeppelin"))
        assert finds(other, "zeppelin") == ["dec-shared"]

        def write(number):
            writer, reader = (one, other) if number % 2 else (other, one)
            put(writer, node(f"task-{number}"))
            return add_edge(reader, "dec-shared", "mentions", f"task-{number}").status

        assert set(pool.map(write, range(40))) == {200}
        assert len(edges_of(one, "dec-shared")) == 40
        assert exported_and_mirrored(one) == exported_and_mirrored(other)


def test_the_mirror_and_caches_are_rebuilt_from_the_database(home):
    with ThreadServer(home) as server:
        for number in range(20):
            put(server, node(f"dec-{number}", title=f"Zeppelin {number}"))
            head = server.request("GET", "/v1/export").headers["x-substrate-head"]
        found = finds(server, "zeppelin")
    assert len(list(home.glob("graph.git/objects/pack/*.pack"))) < 20
    shutil.rmtree(home / "graph.git")
    for cached in (home / "cache").iterdir():
        cached.write_bytes(cached.read_bytes()[:-40])
    with ThreadServer(home, server.token) as server:
        assert server.request("GET", "/v1/export").headers["x-substrate-head"] == head
        assert finds(server, "zeppelin") == found


@pytest.mark.sqlite_only
def test_caches_and_a_mirror_from_another_timeline_are_not_trusted(home, tmp_path):
    with ThreadServer(home) as first:
        pass
    shutil.copytree(home, tmp_path / "fork")
    for place, name in ((home, "zeppelin"), (tmp_path / "fork", "gondola")):
        with ThreadServer(place, first.token) as server:
            put(server, node(f"dec-{name}", title=name))
    shutil.copy(tmp_path / "fork" / "loreboard.db", home)
    with ThreadServer(home, first.token) as server:
        assert (finds(server, "zeppelin"), finds(server, "gondola")) == ([], ["dec-gondola"])
        assert "nodes/dec-gondola.md" in exported_and_mirrored(server)
    [kept] = home.glob("set-aside-*/graph.git")
    assert b"dec-zeppelin" in git(kept, "log")


def test_a_failing_mirror_blocks_no_write_and_catches_up_later(home):
    home.mkdir()
    (home / "graph.git").write_bytes(b"in the way")
    with ThreadServer(home) as server:
        put(server, node("dec-safe"))
        export = server.request("GET", "/v1/export")
        assert b"dec-safe" in export.content
        assert "x-substrate-head" not in export.headers
        mirror = server.get("/v1/status")["mirror"]
        assert mirror["lag"] == 2
        assert "git" in mirror["error"]
        (home / "graph.git").unlink()
        assert "nodes/dec-safe.md" in exported_and_mirrored(server)
        assert server.get("/v1/status")["mirror"] == {"lag": 0, "error": None}
        shutil.rmtree(home / "graph.git")
        assert "nodes/dec-safe.md" in exported_and_mirrored(server)
        shutil.rmtree(home / "graph.git" / "objects" / "pack")
        put(server, node("dec-later"))
        assert "nodes/dec-later.md" in exported_and_mirrored(server)


@pytest.mark.sqlite_only
def test_a_home_from_a_newer_release_is_refused(home):
    loreboard(home, "token", "list")
    sql(home, "UPDATE alembic_version SET version_num = '9999'")
    assert "newer Loreboard" in loreboard(home, "token", "list", check=False).stderr
