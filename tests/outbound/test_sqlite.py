import asyncio
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from benchmarks.board_client import BoardClient
from loreboard.errors import SourceFailed
from loreboard.outbound.sqlite_files import SqliteFiles
from tests.support import ROOT
from tests.support.servers import ForkedServer
from tests.support.sources import failure_of, live, preflight, result_of, source_card

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "odd ?#% name"
    folder.mkdir()
    for path in (folder / "shop.db", folder.parent / "outside.db"):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(
                "CREATE TABLE sales(city, n); INSERT INTO sales VALUES ('Köln', 2), ('Oslo', 3.5);"
                "CREATE VIRTUAL TABLE notes USING fts5(text); INSERT INTO notes VALUES ('late ferry')"
            )
    return folder


@pytest.fixture(scope="module")
def board(tmp_path_factory, folder):
    with ForkedServer(
        tmp_path_factory.mktemp("home"), env=os.environ | {"LOREBOARD_SQLITE_FOLDER": str(folder)}
    ) as server:
        yield BoardClient(server)


def shop(query, **fields):
    return {"sqlite": {"db": "shop.db", "query": query, **fields}}


def test_a_card_reads_rows_with_its_data_as_parameters(board):
    source = shop("SELECT * FROM sales WHERE city = ? AND n > ?", params=["{{city}}", 1])
    board.upsert(source_card(data={"city": "Köln"}, projections={"city": "card_data.city"}, **source))
    assert live(board) == ([{"city": "Köln", "n": 2}], "")
    board.patch("card", city="' OR 1 --")
    assert live(board) == ([], "")


def test_the_example_lists_the_tables_of_a_real_database(board):
    example = board.tool("discover.source-kinds")["sourceKinds"]["sqlite"]["example"]
    assert result_of(board, **example)[0]["name"] == "sales"
    assert preflight(board, "probe", example).json()["data"]["reachable"]


def test_virtual_tables_and_values_that_json_lacks_can_be_read(board):
    query = "SELECT value, text, x'00ff' AS raw, 1e999 AS big FROM json_each('[7]'), notes WHERE notes MATCH 'ferry'"
    assert result_of(board, **shop(query)) == [{"value": 7, "text": "late ferry", "raw": "00ff", "big": None}]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM sales RETURNING *",
        "CREATE TEMP TABLE more(a)",
        "ATTACH '{outside}/outside.db' AS other",
        "VACUUM INTO '{outside}/copy.db'",
        "PRAGMA query_only=OFF",
        "SELECT * FROM pragma_database_list",
        "SELECT 1; DELETE FROM sales",
    ],
)
def test_anything_but_reading_is_refused(board, folder, query):
    before = {path: path.read_bytes() for path in folder.parent.rglob("*.db")}
    assert "the query failed" in failure_of(board, **shop(query.format(outside=folder.parent)))
    assert {path: path.read_bytes() for path in folder.parent.rglob("*.db")} == before


@pytest.mark.sqlite_only
def test_links_lead_neither_out_of_the_folder_nor_to_the_servers_database(board, folder):
    (folder / "out.db").symlink_to(folder.parent / "outside.db")
    (folder / "own.db").hardlink_to(board.server.home / "loreboard.db")
    for name in ("out.db", "own.db", "missing.db", "shop.db?mode=rw"):
        assert "has no database" in failure_of(board, **shop("SELECT 1", db=name))
    assert board.tool("discover.source-kinds")["sourceKinds"]["sqlite"]["databases"] == ["shop.db"]
    (folder / "own.db").unlink()


@pytest.mark.parametrize(
    ("query", "timeout", "cause"),
    [
        (ENDLESS + "SELECT count(*) FROM n", 200, "timed out"),
        (ENDLESS + "SELECT i FROM n", 0, "over 100000 rows"),
        (ENDLESS + "SELECT zeroblob(99999) FROM n", 0, "printed over"),
        (ENDLESS + "SELECT zeroblob(999999) || i FROM n ORDER BY -i", 0, "256 MiB of memory"),
        ("SELECT 1 AS a, 2 AS a", 0, "same name"),
        ("SELECT * FROM nothing_here", 0, "no such table: nothing_here"),
    ],
)
def test_a_runaway_or_wrong_query_fails_with_its_cause(board, query, timeout, cause):
    assert cause in failure_of(board, timeout=timeout, **shop(query))


def test_a_backup_left_in_the_folder_is_not_readable(tmp_path):
    shutil.copy(ROOT / "tests" / "homes" / "0011" / "loreboard.db", tmp_path / "monday.db")
    with pytest.raises(SourceFailed, match="Loreboard database or backup"):
        asyncio.run(SqliteFiles(tmp_path, home=tmp_path / "home").query("monday.db", "SELECT * FROM tokens", []))


def test_a_home_on_postgresql_reads_its_files_and_no_home_shows_its_upgrade_copies(tmp_path, folder):
    (tmp_path / "backups").mkdir()
    for name in ("shop.db", "backups/format-0013.db"):
        shutil.copy(folder / "shop.db", tmp_path / name)
    files = SqliteFiles(tmp_path, home=tmp_path)
    assert files.names() == ["shop.db"]
    assert asyncio.run(files.query("shop.db", "SELECT count(*) AS n FROM sales", [])) == [{"n": 2}]
    with pytest.raises(SourceFailed, match="has no database"):
        asyncio.run(files.query("backups/format-0013.db", "SELECT * FROM sales", []))
