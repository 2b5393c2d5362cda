import asyncio
import json
import os
import shlex
import sys

import pytest

from benchmarks.board_client import BoardClient
from loreboard.outbound.programs import ProgramFailed, run_program
from tests.support import ROOT
from tests.support.servers import ForkedServer, ThreadServer
from tests.support.sources import failure_of, issues_of, live, preflight, result_of, source_card

TESTS = ROOT / "tests"


def serving(home, *arguments, kind=ThreadServer):
    return kind(home, env=os.environ | {"LOREBOARD_TASK_EXECUTOR": shlex.join([sys.executable, *map(str, arguments)])})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A process, so that its environment holds settings that the executor must not inherit."""
    with serving(
        tmp_path_factory.mktemp("home"), "-S", TESTS / "support" / "executor.py", kind=ForkedServer
    ) as running:
        yield running


@pytest.fixture
def board(server):
    return BoardClient(server)


def test_the_example_describes_checks_probes_and_fetches(home):
    with serving(home, TESTS.parent / "examples" / "task_executor.py") as server:
        board = BoardClient(server)
        kinds = board.tool("discover.source-kinds")["sourceKinds"]
        assert sorted(kinds) == ["days", "graph", "mock", "sqlite", "urls"]
        assert issues_of(board, days={}) == 'source "it": days.count must be a whole number from 1 to 366'
        assert preflight(board, "probe", kinds["days"]["example"]).json()["data"]["reachable"]
        assert preflight(board, "probe", {"days": {}}).status == 400
        assert len(result_of(board, **kinds["days"]["example"])) == 7
        board.upsert(source_card(data={"day": "2026-03-02"}, projections={"from": "card_data.day"}, days={"count": 1}))
        monday = [{"date": "2026-03-02", "weekday": "Monday"}]
        assert live(board) == (monday, "")
        board.patch("card", day="soon")
        assert live(board) == (None, "Invalid isoformat string: 'soon'")


def test_a_declared_kind_goes_to_the_executor_but_never_cli(board):
    assert sorted(board.tool("discover.source-kinds")["sourceKinds"]) == ["act", "graph", "mock", "sqlite", "urls"]
    assert result_of(board, mock="quotes") == "from the executor"
    assert "LOREBOARD_SQLITE_FOLDER" in failure_of(board, sqlite={"db": "a.db", "query": "SELECT 1"})
    assert "may not name a command" in issues_of(board, cli="date")


@pytest.mark.parametrize("form", ["status", "path", "webhook"])
def test_each_form_of_callback_decides_a_fetch_once(board, tmp_path, form):
    act = {"form": form, "out": "[1]", "log": str(tmp_path / "log")}
    board.upsert(source_card(act=act | {"exit": 1}))
    assert live(board) == ([1], "")
    seen = json.loads((tmp_path / "log").read_bytes())
    expired = seen.pop("url").removeprefix(board.server.url)
    assert [seen.pop(beyond) for beyond in ("other board", "graph source", "node")] == [401, 403, 404]
    assert seen == {"wrong ref": 400, "first": 200, "second": 404, "settings": []}
    assert board.server.request("POST", expired, {}, token="").status == 401
    board.upsert(source_card("refused", act=act | {"reason": "no such report"}))
    assert live(board, "refused") == (None, "no such report")


@pytest.mark.parametrize(
    ("act", "expected"),
    [
        ({"out": " plain text\n"}, ("plain text", "")),
        ({"out": "1", "err": "the feed is down", "exit": 1}, (None, "the feed is down")),
        ({"exit": 3}, (None, "the task executor exited with status 3")),
        ({}, (None, "the task executor wrote no result")),
    ],
)
def test_without_a_callback_the_exit_status_and_files_decide(board, act, expected):
    board.upsert(source_card(act=act))
    assert live(board) == expected


@pytest.mark.parametrize("ended_by", ["its timeout", "a newer run"])
def test_a_hung_executor_is_killed_with_its_children(board, tmp_path, ended_by):
    os.mkfifo(pipe := tmp_path / "pipe")
    board.upsert(source_card(timeout=2000 if ended_by == "its timeout" else 0, act={"hang": str(pipe)}))
    with pipe.open("rb") as held_open:
        if ended_by == "a newer run":
            board.upsert(source_card(act={"out": "2"}))
        assert held_open.read() == b""
    value, error = live(board)
    assert value == 2 if ended_by == "a newer run" else "timeout of 2000 ms" in error


def test_a_broken_executor_is_reported_and_built_in_kinds_carry_on(home):
    with serving(home, "-c", "raise SystemExit('no config')") as server:
        board = BoardClient(server)
        assert "status 1: no config" in board.tool("discover.source-kinds")["executorError"]
        assert "status 1: no config" in issues_of(board, days={})
        assert result_of(board, mock="rates")["base"] == "EUR"


def test_a_program_is_done_when_it_exits_though_it_read_nothing_and_left_a_child():
    command = ["sh", "-c", "sleep 600 & echo out; echo err >&2; exit 4"]
    assert asyncio.run(run_program(command, stdin=bytes(2**20), seconds=20)) == (4, b"out\n", b"err\n")


def test_a_program_that_cannot_start_says_why(tmp_path):
    with pytest.raises(ProgramFailed, match="did not start: No such file"):
        asyncio.run(run_program([str(tmp_path / "missing")], stdin=b"", seconds=20))
