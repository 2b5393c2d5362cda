"""Erasing a text from history, through the real server and the real command."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from benchmarks.board_client import BoardClient
from loreboard.model.nodefile import revision_of
from tests.support import (
    edges_of,
    exported_and_mirrored,
    failure,
    git,
    new_member,
    node,
    put,
    read,
    schema,
    write_graph,
)
from tests.support.commands import loreboard
from tests.support.redaction import ROUTE, SECRET, TRACE, holders, redact, served, spread
from tests.support.replicas import replica, replicas, until
from tests.support.servers import ForkedServer, ThreadServer
from tests.support.terminal import Terminal


def shows(board, text):
    return board.until(lambda snapshot: text in str(snapshot["cardRuntimeById"]["card"]).lower())


def head_of(server):
    return server.request("GET", "/v1/export").headers["x-substrate-head"]


def test_no_byte_of_the_home_holds_it_afterwards_and_no_server_serves_it(home, tmp_path, capfd):
    with ForkedServer(home) as first:
        board = spread(first)
        shows(board, TRACE)
        head_of(first)
    shutil.copytree(home / "graph.git", home / "set-aside-x" / "graph.git")
    (home / "backups").mkdir()
    shutil.copy(home / "loreboard.db", home / "backups" / "format-0013.db")
    loreboard(home, "backup", tmp_path / "monday.db")
    assert holders(home) == {"loreboard.db", "cache", "graph.git", "set-aside-x", "backups"}

    with ForkedServer(home, first.token) as leader, ForkedServer(home, first.token) as other:
        assert all(TRACE.encode() in served(one, board) for one in (leader, other))
        before = head_of(leader)
        trial = redact(other, id="task-leak", dry_run=True).json()
        assert (trial["status"], head_of(leader), leader.get(ROUTE)) == ("dry_run", before, {"redactions": []})

        with BoardClient(leader, board.id).events() as events:
            asked = {"text": SECRET, "id": "task-leak", "reason": f"Pasted {SECRET}"}
            done = other.post(ROUTE, asked, headers={"Idempotency-Key": "r"})
            assert holders(home) == set()
            assert events.until(kind="card_refreshed", cardId="note")["card"]["card_data"]["key"] == "redacted-1"
        assert TRACE not in str([trial, done]).lower()
        assert (done["status"], done["counts"], done["remaining"]) == ("erased", trial["counts"], [])
        assert done["counts"].keys() >= {"receipts", "card definitions", "card values", "chat messages", "attachments"}
        assert done["nodes"] == sorted(["art-json", "dec-next", "dec-old", "task-leak", *done["renamed"]])
        assert [Path(path).name for path in done["deleted"]] == ["format-0013.db", "set-aside-x"]
        assert [one["place"] for one in done["copies"]] == [str(tmp_path / "monday.db")]

        for server in (leader, other):
            assert TRACE.encode() not in served(server, board)
            shows(BoardClient(server, board.id), "rotate redacted-1")
            leak = read(server, "task-leak")
            assert (leak["frontmatter"]["title"], leak["revision"]) == (
                "Rotate redacted-1",
                revision_of(leak["raw"].encode()),
            )
            assert edges_of(server, "dec-next") == [f"relates-to {done['renamed'][0]}"]
            assert "task-leak" in server.post("/v1/digest", {"query": "rotate redacted-1"})["text"]
        [audit] = leader.get(ROUTE)["redactions"]
        assert audit.items() <= done.items()
        assert audit["reason"] == "Pasted redacted-1"
        put(leader, node("dec-after"))
        assert "nodes/dec-after.md" in exported_and_mirrored(other)
    assert (home / "cache" / "search.index").exists()
    assert holders(home) == set()
    assert TRACE not in str(capfd.readouterr()).lower()


def test_running_and_stopped_replicas_all_lose_it_and_reach_one_head(postgres, tmp_path):
    url = postgres.new_database()
    with replicas(tmp_path, url) as (one, two):
        board = spread(one)
        shows(board, TRACE)
        with replica(tmp_path / "stopped", url, one.token) as stopped:
            assert all(TRACE.encode() in served(server, board) for server in (one, two, stopped))
        before = head_of(one)
        assert holders(tmp_path / "stopped") == {"cache", "graph.git"}

        done = two.post(ROUTE, {"text": SECRET})
        assert (done["status"], len(done["renamed"])) == ("erased", 1)
        assert all(TRACE.encode() not in served(server, board) for server in (one, two))
        until(lambda: not holders(one.home))
        with replica(tmp_path / "stopped", url, one.token) as stopped:
            assert holders(stopped.home) == set()
            assert TRACE.encode() not in served(stopped, board)
            assert head_of(one) == head_of(two) == head_of(stopped) != before
    assert holders(tmp_path) == set()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CHECKPOINT")
        where = (
            "SELECT current_setting('data_directory') || '/base/' || oid FROM pg_database "
            "WHERE datname = current_database()"
        )
        files = Path(connection.execute(where).fetchone()[0])
    assert holders(files, "dec-before")
    assert holders(files) == set()


def test_a_personal_detail_leaves_ids_author_lines_and_commits_and_the_person_keeps_their_token(server):
    token = new_member(server, "marguerite")
    put(server, node("dec-hers"), token=token)
    done = redact(server, "Marguerite").json()
    assert (done["status"], done["renamed"]) == ("erased", [f"person-{done['marker']}"])
    assert server.get("/v1/me", token=token)["person"] == done["renamed"][0]
    exported_and_mirrored(server)
    assert holders(server.home, "marguerite", "marguerite") == set()


def test_confined_to_one_node_it_names_what_it_leaves(server):
    put(server, node("dec-here", body="Call 555 0100 77"), node("dec-there", body="Call 555 0100 77"))
    reply = redact(server, "555 0100 77", id="dec-here", only=True)
    done = reply.json()
    assert (reply.status, done["status"], done["remaining"]) == (207, "incomplete", ["node versions: dec-there"])
    assert ["0100" in read(server, name)["raw"] for name in ("dec-here", "dec-there")] == [False, True]


def test_a_text_in_a_board_or_card_id_renames_it(server):
    board = BoardClient(server, server.post("/api/boards", {"id": "for-ottoline"})["board"]["id"])
    board.upsert({"id": "ottoline-pay", "card_data": {"due": 3}})
    marker = redact(server, "Ottoline").json()["marker"]
    assert server.get(f"/api/boards/for-{marker}/cards/{marker}-pay")["card_data"] == {"due": 3}
    assert board.request("GET", "/board-status").status == 404


def test_what_cannot_be_done_safely_is_refused_without_quoting_the_text(server, bo):
    ids = [node("dec-twin-a-b-c-d-e-f"), node("dec-solo-unique"), node("dec-plain", body="one\n")]
    put(server, *ids, schema("schema-goal", '{"node_type": "goal", "prefix": ["goal-"]}', status="proposed"))
    before = server.get(ROUTE)
    assert failure(redact(server, "Untitled", token=bo)) == (403, "forbidden")
    assert server.request("GET", ROUTE, token=bo).status == 403
    for text, fields, status, cause in [
        ("a b\nc", {}, 422, "at least 4"),
        ("12345", {}, 422, "6 digits"),
        ("王", {}, 422, "2 Chinese"),
        ("x" * 16_001, {}, 413, "more than 16000"),
        ("never pasted", {}, 404, "nothing to erase"),
        ("solo-unique", {"id": "dec-plain"}, 404, "in no version"),
        ("solo-unique", {"id": "dec-solo-unique", "only": True}, 422, "node's id"),
        ("solo-unique", {"only": True}, 422, "name the node"),
        ("summary", {}, 422, "keys of its header"),
        ("2026-03-02", {}, 422, "status or date"),
        ("--- one", {}, 422, "lines around its header"),
        ('"node_type": "goal"', {}, 422, "needs to load"),
        ("org-root", {}, 422, "root node"),
        ("edacted", {}, 422, "marker"),
    ]:
        reply = redact(server, text, **fields)
        assert (reply.status, cause in reply.json()["error"]["message"]) == (status, True), reply.content
        assert text.encode() not in reply.content
    assert server.get(ROUTE) == before


def test_the_command_reads_the_text_from_input_and_an_old_clone_does_not_bring_it_back(tmp_path):
    terminal, key = Terminal(tmp_path), "zqxwalrusing line one\nAAAAB3Nza line two\n"
    windows = node("art-key", body=key).replace("\n", "\r\n")
    folder = write_graph(tmp_path / "graph", windows, node("art-zqxwalrusing-line-one", body=key))
    terminal.run("import", folder)
    git(tmp_path, "clone", "-q", terminal.home / "graph.git", "clone")
    refused = terminal.run("redact", "zqxwalrusing", status=2)
    assert TRACE not in refused.stderr
    assert "Would put redacted-1" in terminal.run("redact", "--dry-run", stdin=key).stdout
    assert (
        "new ids: art-redacted-1" in terminal.run("redact", "--node", "art-key", "--reason", "A key", stdin=key).stdout
    )
    assert "A key" in terminal.run("redact", "--list").stdout
    for old in (folder, tmp_path / "clone"):
        told = terminal.run("import", old, "--update", status=1)
        assert all(cause in told.stdout + told.stderr for cause in ("before a redaction", "art-key"))
    assert holders(terminal.home) == set()


def test_importing_the_same_notes_again_does_not_bring_it_back(server, tmp_path):
    terminal, notes = Terminal(tmp_path, server), tmp_path / "notes"
    notes.mkdir()
    (notes / "bartholomew-review.md").write_text("# Bartholomew's review\n\nIt went well.\n")
    (notes / "rota.md").write_text("# Rota\n\nAsk Bartholomew first.\n")
    terminal.run("import", notes)
    assert len(redact(server, "Bartholomew").json()["renamed"]) == 1
    told = terminal.run("import", notes, "--update", status=1)
    assert "before a redaction" in told.stdout + told.stderr
    assert failure(redact(server, "Bartholomew", dry_run=True)) == (404, "not_found")


def test_the_command_works_on_a_server_and_keeps_no_copy(server, tmp_path):
    terminal = Terminal(tmp_path, server)
    put(server, node("dec-remote", body=SECRET))
    assert terminal.json("redact", stdin=f"{SECRET}\n")["nodes"] == ["dec-remote"]
    assert holders(tmp_path) == set()


_KILLED = """
import os, signal, sys
from loreboard.cli.main import main
from loreboard.runtime.redaction_cleanup import RedactionCleanup
RedactionCleanup.{step} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main(["redact", "--home", sys.argv[1]])
"""


@pytest.mark.parametrize("step", ["_clear_home", "_sweep"])
def test_a_redaction_that_is_killed_after_its_commit_is_finished_by_the_next_start(tmp_path, step):
    terminal = Terminal(tmp_path)
    terminal.run("import", write_graph(tmp_path / "graph", node("dec-leak", body=SECRET)))
    command = [sys.executable, "-c", _KILLED.format(step=step), terminal.home]
    assert subprocess.run(command, input=SECRET, text=True, env=terminal.env).returncode == -signal.SIGKILL
    assert holders(terminal.home)
    assert "redacted-1" in terminal.run("get", "dec-leak").stdout
    assert holders(terminal.home) == set()


@pytest.mark.slow
def test_a_long_reader_makes_it_incomplete_and_the_server_finishes_unaided(home):
    with ThreadServer(home) as server, closing(sqlite3.connect(home / "loreboard.db")) as reader:
        put(server, node("dec-leak", body=SECRET))
        reader.execute("BEGIN").execute("SELECT * FROM entries").fetchall()
        done = redact(server).json()
        assert (done["status"], "a long read" in done["remaining"][0]) == ("incomplete", True)
        reader.rollback()
        until(lambda: not holders(home))
