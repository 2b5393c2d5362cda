"""Opening PostgreSQL, and what happens when it, or a process that uses it, fails."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing, nullcontext

import pytest
from sqlalchemy import select

from benchmarks.harness import Server
from benchmarks.postgres import Cluster
from loreboard.errors import Invalid, Unavailable
from loreboard.store import counters
from loreboard.store.db import postgres_url
from loreboard.store.db.database import Database
from loreboard.store.tables import entries
from tests.support import exported_and_mirrored, failure, node, put, read
from tests.support.replicas import at_once, losing_a_commit, replica
from tests.support.terminal import Terminal

# Holds the write lock until its input ends, and says whether its write was stored.
HOLDER = """
import sys
from loreboard.errors import LoreError
from loreboard.store import counters
from loreboard.store.db import database, postgres_lock
postgres_lock.SILENT_SECONDS = 1
try:
    with database.Database(sys.argv[1]).writing() as connection:
        counters.add(connection, {"holder": 1})
        print("holding", flush=True)
        sys.stdin.read()
    print("stored")
except LoreError as error:
    print(error.status)
"""


def test_a_database_that_cannot_be_used_is_explained_without_its_password(postgres, tmp_path):
    postgres.sql("CREATE ROLE guarded LOGIN PASSWORD 'tide@table/9'")
    place, terminal = f"127.0.0.1:{postgres.port}", Terminal(tmp_path)
    latin = postgres.new_database("TEMPLATE template0 ENCODING 'LATIN1'")
    for url, cause in {
        f"mysql://guarded:tide@{place}/lore": "must start with postgresql://",
        f"postgresql://guarded:tide@table@{place}/lore": "percent-encode",
        f"postgresql://guarded:tide/table@{place}/lore": "percent-encode",
        f"postgresql://guarded:tide%table@{place}/lore": "percent-encode",
        f"postgresql://guarded:tide@{place}/lore?table=1": "libpq's parameters",
        f"postgresql://guarded:tide@{place}/postgres": "password authentication failed",
        f"postgresql://loreboard:tide@{place}/absent": 'database "absent" does not exist',
        f"postgresql://loreboard:tide@{place}/postgres?sslmode=require": "does not support SSL",
        f"postgresql://guarded:tide%40table%2F9@{place}/postgres": "permission denied for schema public",
        latin: "is in LATIN1",
    }.items():
        done = terminal.run("serve", "--port", "0", "--database-url", url, status=1)
        assert cause in done.stderr
        assert not any(word in done.stdout + done.stderr for word in ("tide", "table", "Traceback"))

    url = postgres.new_database("OWNER guarded").replace(
        "postgresql://loreboard", "postgres://guarded:tide%40table%2F9"
    )
    with replica(tmp_path / "home", url) as server:
        put(server, node("dec-guarded"))
        exported_and_mirrored(server)
        assert "tide" not in server.greeting + str(server.get("/v1/status"))
    assert not any(b"tide%40" in path.read_bytes() for path in server.home.rglob("*") if path.is_file())


def test_a_missing_driver_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(Invalid, match=r"loreboard\[postgres\]"):
        Database("postgresql://lore@db.example.test/lore")


def test_local_commands_hooks_and_completion_use_the_url(postgres, tmp_path):
    terminal, url = Terminal(tmp_path), postgres.migrated_database()
    with replica(tmp_path / "elsewhere", url) as server:
        put(server, node("dec-berth-order", title="Berths are given in order of arrival"), node("dec-bertha"))
    terminal.env["LOREBOARD_DATABASE_URL"] = url
    typed = {"_LOREBOARD_COMPLETE": "bash_complete", "COMP_WORDS": "loreboard get dec-berth-", "COMP_CWORD": "2"}
    assert terminal.run(**typed).stdout.split() == ["plain,dec-berth-order"]
    event = '{"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "In what order are berths given?"}'
    assert "dec-berth-order" in terminal.run("hook", stdin=event, LOREBOARD_HOOK_SECONDS="60").stdout
    assert "PostgreSQL" in terminal.run("doctor", status=None).stdout
    assert "order of arrival" in terminal.run("get", "dec-berth-order").stdout
    assert not (terminal.home / "loreboard.db").exists()

    forgotten = terminal.run("get", "dec-berth-order", status=1, LOREBOARD_DATABASE_URL="")
    assert "set LOREBOARD_DATABASE_URL" in forgotten.stderr
    assert not (terminal.home / "loreboard.db").exists()


def test_a_home_that_changes_database_says_so_and_trusts_nothing_of_the_other(postgres, tmp_path):
    terminal, url = Terminal(tmp_path), postgres.migrated_database()
    with Server(terminal.home) as server:
        put(server, node("dec-old"))
        exported_and_mirrored(server)
    with replica(terminal.home, url) as server:
        put(server, node("dec-new"))
        assert [hit["id"] for hit in server.get("/v1/search?q=dec-")["hits"]] == ["dec-new"]
        assert "nodes/dec-old.md" not in exported_and_mirrored(server)
    assert "loreboard.db is left unused" in terminal.run("get", "dec-new", LOREBOARD_DATABASE_URL=url).stderr
    assert "LOREBOARD_DATABASE_URL is not set" in terminal.run("get", "dec-old").stderr


@pytest.mark.usefixtures("postgres")
def test_requests_get_503_while_it_is_down_and_succeed_as_soon_as_it_is_back(home, tmp_path):
    with Cluster("fsync=off") as cluster, replica(home, url := cluster.new_database()) as server:
        at_once(lambda number: put(server, node(f"dec-before-{number}")), range(16))
        cluster.stop("immediate")
        for request in (("GET", "/v1/nodes/dec-before-0"), ("POST", "/v1/nodes", {"nodes": [node("dec-down")]})):
            reply = server.request(*request)
            assert failure(reply) == (503, "unavailable")
            assert b"127.0.0.1" not in reply.content
        assert "refused" in Terminal(tmp_path).run("get", "dec-x", status=1, LOREBOARD_DATABASE_URL=url).stderr
        cluster.start()
        at_once(lambda number: read(server, f"dec-before-{number}"), range(16))
        # No request sees this restart, so the pool is full of dead connections.
        cluster.stop()
        cluster.start()
        written = at_once(lambda number: put(server, node(f"dec-after-{number}")), range(16))
        assert {one["status"] for [one] in written} == {"created"}


def test_an_unanswered_commit_is_reported_as_unknown_and_its_key_makes_a_retry_safe(postgres, home):
    url = postgres.migrated_database()
    with (
        losing_a_commit(postgres.port, b"dec-unanswered") as port,
        replica(home, url.replace(str(postgres.port), str(port))) as server,
    ):
        sent = ("POST", "/v1/nodes", {"nodes": [node("dec-unanswered")]})
        assert failure(server.request(*sent, headers={"Idempotency-Key": "k"})) == (503, "outcome_unknown")
        assert server.request(*sent, headers={"Idempotency-Key": "k"}).json()["results"][0]["status"] == "created"
    assert postgres.sql("SELECT count(*) FROM changes WHERE node_id = 'dec-unanswered'", url) == [(1,)]


@pytest.mark.parametrize(("frozen", "told", "stored"), [(True, "503", None), (False, "stored", 1)])
def test_a_frozen_writer_loses_the_lock_and_a_slow_one_keeps_it(postgres, monkeypatch, frozen, told, stored):
    monkeypatch.setattr("loreboard.store.db.postgres_lock.SILENT_SECONDS", 1.5)
    monkeypatch.setattr("loreboard.limits.WRITE_LOCK_SECONDS", 60 if frozen else 2.5)
    url, pipes = postgres.migrated_database(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with closing(Database(url)) as database, subprocess.Popen([sys.executable, "-c", HOLDER, url], **pipes) as holder:
        assert holder.stdout.readline() == "holding\n"
        if frozen:
            os.kill(holder.pid, signal.SIGSTOP)
        try:
            with nullcontext() if frozen else pytest.raises(Unavailable), database.writing() as connection:
                counters.add(connection, {"other": 1})
        finally:
            os.kill(holder.pid, signal.SIGCONT)
        assert holder.communicate(timeout=60)[0].strip() == told
        with database.reading() as connection:
            assert counters.totals(connection).get("holder") == stored


def test_reads_inside_reads_never_wait_for_each_other(postgres):
    together = threading.Barrier(postgres_url.READERS, timeout=60)

    def nest(_):
        with database.reading():
            together.wait()
            with database.reading() as inner:
                return inner.exec_driver_sql("SELECT 1").scalar()

    with closing(Database(postgres.migrated_database())) as database:
        assert at_once(nest, range(3 * postgres_url.READERS)) == [1] * 3 * postgres_url.READERS


def test_both_databases_keep_sort_and_refuse_the_same_values(postgres, tmp_path):
    texts = ["", "\0", "a\0b", "\1", "\1\2", "\1\3\0", "\2", "a-z", "ab", "B", "a", "é", "\U0001f6a2", "%", "\\"]
    name, total = counters.counters.c
    for place in (tmp_path / "loreboard.db", postgres.migrated_database()):
        with closing(Database(place)) as database, database.writing() as connection:
            counters.add(connection, dict.fromkeys(texts, 2**62))
            assert connection.execute(select(name, total).order_by(name)).all() == [(t, 2**62) for t in sorted(texts)]
            assert connection.scalars(select(name).where(name.in_(["a\0b", "a\0"]))).all() == ["a\0b"]
            assert connection.execute(select(entries).where(entries.c.seq == 2**40)).all() == []
        for refused in (name == "\ud800", total == 2**70):
            with closing(Database(place)) as database, pytest.raises(Invalid), database.reading() as connection:
                connection.execute(select(name).where(refused))


def test_programs_that_we_start_are_not_given_the_credentials(postgres, home):
    url = postgres.migrated_database()
    spy = home.parent / "git"
    spy.write_text(f'#!/bin/sh\nenv >> "$0.log"\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    env = {"LOREBOARD_DATABASE_URL": url, "PGPASSWORD": "tide-table", "PATH": f"{spy.parent}:{os.environ['PATH']}"}
    with Server(home, env=env | {"HOME": str(home.parent)}) as server:
        assert server.request("GET", "/v1/export").status == 200
    seen = spy.with_suffix(".log").read_text()
    assert "PATH=" in seen
    assert url not in seen
    assert "tide-table" not in seen
