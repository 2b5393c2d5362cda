"""A database that goes back in time under a process that has read further, as after a failover."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import delete

from benchmarks.board_client import BoardClient
from loreboard.model.node import Actor
from loreboard.model.nodefile import revision_of
from loreboard.runtime.core import Core, Planned
from loreboard.settings import Settings
from loreboard.store import log
from loreboard.store.db.database import Database
from loreboard.store.tables import changes, entries
from tests.support import exported_and_mirrored, node, put, read
from tests.support.servers import ThreadServer

WRITER = Actor(None, "Writer", "writer@example.com", "test")


def change(node_id):
    content = node(node_id).encode()
    return log.Change(node_id, revision_of(content), content)


def replace_last_entry(home, node_ids):
    with closing(Database(Settings(home=home).database)) as database, database.writing() as connection:
        last = log.head(connection)
        for table in (changes, entries):
            connection.execute(delete(table).where(table.c.seq == last))
        for node_id in node_ids:
            log.append(connection, log.ends(connection), WRITER, 0, "Add", [change(node_id)], None)


def test_a_server_follows_a_log_that_is_now_shorter_as_long_or_longer(home):
    with ThreadServer(home) as server:
        for count in range(3):
            put(server, node("dec-lost", body="Walruses."))
            assert server.get("/v1/search?q=walruses")["hits"]
            exported_and_mirrored(server)
            others = [f"dec-other-{count}-{number}" for number in range(count)]
            replace_last_entry(home, others)

            assert server.request("GET", "/v1/nodes/dec-lost").status == 404
            assert not server.get("/v1/search?q=walruses")["hits"]
            assert all(read(server, node_id) for node_id in others)
            assert "nodes/dec-lost.md" not in exported_and_mirrored(server)


@pytest.mark.parametrize("others", [[], ["dec-a"], ["dec-a", "dec-b"]])
def test_a_write_is_planned_on_the_graph_that_the_log_holds(home, others):
    with closing(Core(Settings(home=home))) as core:

        def add(node_id):
            return core.commit(WRITER, lambda draft: Planned(sorted(draft.nodes), "Add", [change(node_id)]))

        add("dec-lost")
        replace_last_entry(home, others)
        assert add("dec-new") == others
        with core.read() as graph:
            assert sorted(graph.nodes) == [*others, "dec-new"]


@pytest.mark.sqlite_only
def test_an_open_board_follows_a_database_that_has_lost_its_last_edits(home):
    with ThreadServer(home) as server, closing(sqlite3.connect(home / "loreboard.db")) as live:
        board = BoardClient(server)
        board.upsert({"id": "kept", "card_data": {"n": 1}})
        with closing(sqlite3.connect(":memory:")) as earlier:
            live.backup(earlier)
            for number in range(2, 9):
                board.patch("kept", n=number)
            board.upsert({"id": "lost"})
            earlier.backup(live)

        assert board.request("GET", "/cards/lost").status == 404
        assert board.request("GET", "/cards/kept").json()["card_data"] == {"n": 1}
        board.patch("kept", n=9)
        assert board.request("GET", "/cards/kept").json()["card_data"] == {"n": 9}
