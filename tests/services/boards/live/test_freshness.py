"""A board does not pass off old, missing or contested data as current."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.board_client import BoardClient
from loreboard.services.boards.live.driver import Driver
from tests.support.servers import ThreadServer
from tests.support.sources import MockSource, live, source_card


class Clock:
    def __init__(self):
        self.offset = 0

    def __call__(self):
        return time.time() + self.offset


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ThreadServer(tmp_path_factory.mktemp("home"), options=["--allow-host", "127.0.0.1"]) as running:
        yield running


@pytest.fixture
def clock(server, monkeypatch):
    monkeypatch.setattr(server.core, "clock", Clock())
    return server.core.clock


@pytest.fixture
def board(server):
    client = BoardClient(server)
    yield client
    for card in client.snapshot()["cardDefinitions"]:
        client.tool("manage.deprecate", card_id=card["id"])


@pytest.fixture
def source():
    with MockSource() as running:
        yield running


def card(card_id, expr, *requires, **more):
    step, token = {"bindTo": "v", "expr": expr}, {"bindTo": card_id, "ref": "computed_values.v"}
    return {"id": card_id, "requires": list(requires), "compute": [step], "provides": [token], **more}


def failures(url, expr="$count(fetched_sources.it)", **more):
    fetching = source_card(urls={"url": url}, projections={"repo": "card_data.repo"}, **more)
    return card("failures", expr, card_data={"repo": "old"}, source_defs=fetching["source_defs"])


VERDICT = card("verdict", 'requires.failures = 0 ? "ship" : "hold"', "failures")


def runtime(board, card_id):
    return board.settled()["cardRuntimeById"][card_id]


def until_got(board, value):
    board.until(lambda snapshot: snapshot["cardRuntimeById"]["card"]["computed_values"].get("got") == value)


def test_edits_do_not_put_off_a_timer_with_cached_replies(board, source, clock):
    board.upsert(source_card(urls={"url": source.serve("/n", 1)}, refreshEvery=300))
    assert live(board) == (1, "")
    source.serve("/n", 2)
    for number in range(3):
        clock.offset += 110
        board.patch("card", n=number)
        board.settled()
    until_got(board, 2)


def test_a_timer_keeps_its_pace_when_the_clock_is_set_back(board, source, clock):
    board.upsert(source_card(urls={"url": source.serve("/n", 1)}, refreshEvery=1))
    until_got(board, 1)
    clock.offset -= 3600
    for value in (2, 3):
        source.serve("/n", value)
        until_got(board, value)


def test_setting_the_clock_back_does_not_revive_a_replaced_reply(board, source, clock):
    board.upsert(source_card(urls={"url": source.serve("/n", 1)}))
    assert live(board) == (1, "")
    clock.offset -= 3600
    source.serve("/n", 2)
    board.request("POST", "/cards/card/retrigger")
    assert live(board) == (2, "")
    board.patch("card", n=1)
    assert live(board) == (2, "")


def test_setting_the_clock_back_does_not_revive_an_expired_reply(board, source, clock):
    board.upsert(source_card(urls={"url": source.serve("/n", 1), "cacheTimeout": 1e-6}))
    assert live(board) == (1, "")
    clock.offset -= 3600
    source.serve("/n", 2)
    board.patch("card", n=1)
    assert live(board) == (2, "")


def test_saving_a_failing_card_asks_its_source_again(board, source):
    saved = source_card(urls={"url": source.serve("/n", 1)})
    board.upsert(saved)
    assert live(board) == (1, "")
    source.serve("/n", status=500)
    board.request("POST", "/cards/card/retrigger")
    assert "500" in live(board)[1]
    board.upsert(saved | {"meta": {"title": "Renamed"}})
    value, error = live(board)
    assert (value, "500" in error) == (1, True)


def test_reordering_the_keys_of_a_token_reruns_its_consumers(board):
    ranks = {"id": "ranks", "card_data": {"a": 1, "b": 2}}
    board.upsert(ranks, card("first", "$keys(requires.ranks)[0]", "ranks"))
    board.upsert(ranks | {"card_data": {"b": 2, "a": 1}})
    assert runtime(board, "first")["computed_values"] == {"v": "b"}


def test_a_source_that_never_answered_gives_no_count_and_no_verdict(board, source):
    counting = failures(source.serve("/runs", status=500))
    counting["provides"].append({"bindTo": "repo", "ref": "card_data.repo"})
    board.upsert(counting, VERDICT)
    assert board.settled()["dataObjectsByToken"] == {"repo": "old"}
    verdict = runtime(board, "verdict")
    assert (verdict["computed_values"], verdict["stale"], verdict["errors"][0]["card"]) == ({}, True, "failures")
    source.serve("/runs", [])
    board.request("POST", "/cards/failures/retrigger")
    assert board.settled()["dataObjectsByToken"] == {"repo": "old", "failures": 0, "verdict": "ship"}


def test_a_card_that_tests_for_a_result_runs_without_one(board, source):
    expr = "$exists(fetched_sources.it) ? $count(fetched_sources.it) : -1"
    board.upsert(failures(source.serve("/runs", status=500), expr), VERDICT)
    verdict = runtime(board, "verdict")
    assert (verdict["computed_values"], verdict["stale"]) == ({"v": "hold"}, True)


def test_a_step_that_never_worked_gives_no_verdict_on_its_own_card_or_after_it(board):
    rows = card("rows", "[card_data.runs[$number(failed) > 0]]", card_data={"runs": [{"failed": "n/a"}]})
    rows["compute"] += [
        {"bindTo": "own.verdict", "expr": '$count(computed_values.v) = 0 ? "ship" : "hold"'},
        {"bindTo": "own.shout", "expr": 'computed_values.`own`.verdict & "!"'},
        {"bindTo": "own.tested", "expr": '$exists(computed_values.v) ? $count(computed_values.v) : "unknown"'},
        {"bindTo": "v2", "expr": "card_data.nothing"},
    ]
    rows["provides"] += [
        {"bindTo": "warning", "ref": "computed_values.v2"},
        {"bindTo": "part", "ref": "computed_values.own"},
    ]
    board.upsert(
        rows, card("verdict", '$count(requires.rows) = 0 ? "ship" : "hold"', "rows"), card("n", "1", "warning")
    )
    own, verdict = runtime(board, "rows"), runtime(board, "verdict")
    assert (verdict["computed_values"], verdict["stale"], verdict["errors"][0]["card"]) == ({}, True, "rows")
    assert own["computed_values"] == {"own": {"tested": "unknown"}}
    assert [one["error"] for one in own["errors"][1:]] == [
        "it reads v, which failed",
        "it reads own.verdict, which failed",
    ]
    assert board.settled()["dataObjectsByToken"] == {"n": 1}
    board.patch("rows", runs=[{"failed": "2"}])
    assert runtime(board, "verdict")["computed_values"] == {"v": "hold"}


def test_a_count_of_a_failing_step_keeps_its_last_value_and_does_not_fall_to_zero(board):
    counting = card("failures", "$count(computed_values.rows)", card_data={"runs": [{"failed": "2"}]})
    counting["compute"].insert(0, {"bindTo": "rows", "expr": "[card_data.runs[$number(failed) > 0]]"})
    board.upsert(counting, VERDICT)
    board.settled()
    board.patch("failures", runs=[{"failed": "n/a"}])
    verdict = runtime(board, "verdict")
    assert (verdict["computed_values"], verdict["stale"]) == ({"v": "hold"}, True)


def test_the_reply_to_an_old_request_is_dropped_with_all_that_came_of_it(board, source):
    source.serve("/old", [])
    series = [{"bindTo": "trend", "ref": "computed_values.v"}]
    board.upsert(failures(source.url + "/{{repo}}"), VERDICT | {"series": series})
    assert board.settled()["dataObjectsByToken"]["verdict"] == "ship"
    with board.events() as events:
        board.patch("failures", repo="missing")
        assert "payload" not in events.until(kind="data_object", key="verdict")
    assert board.settled()["dataObjectsByToken"] == {}
    assert list(runtime(board, "verdict")["computed_values"]) == ["trend"]
    board.patch("failures", repo="old")
    assert [one["value"] for one in runtime(board, "verdict")["computed_values"]["trend"]] == ["ship", "ship"]


def test_two_providers_of_a_token_are_reported_on_both_and_on_its_consumers(board):
    second = card("second", "2") | {"provides": card("n", "")["provides"]}
    board.upsert(card("n", "1"), second, card("user", "requires.n", "n"), card("apart", "1"))

    def problems():
        cards = board.tool("inspect.board-runtime-status")["cards"]
        return {one["card-id"]: [(error["kind"], error["error"]) for error in one["errors"]] for one in cards}

    conflict = [("conflict", "provided by n, second; cards that require it get the value of second")]
    assert problems() == {"n": conflict, "second": conflict, "user": conflict, "apart": []}
    board.tool("manage.deprecate", card_id="second")
    assert problems() == {"n": [], "user": [], "apart": []}


@pytest.mark.slow
def test_the_summary_never_looks_idle_while_a_change_crosses_the_board(board, monkeypatch):
    next_job = Driver._next_job
    # As on a busy machine, where a reader may get in between any two steps.
    monkeypatch.setattr(Driver, "_next_job", lambda *given: time.sleep(0.002) or next_job(*given))
    links = (card(f"c{number + 1}", f"requires.c{number}", f"c{number}") for number in range(10))
    board.upsert(card("c0", "card_data.n", card_data={"n": 0}), *links)
    with ThreadPoolExecutor(1) as thread:
        edits = thread.submit(lambda: [board.patch("c0", n=number) for number in range(1, 10)])
        while not edits.done():
            summary = board.snapshot()["statusSnapshot"]["summary"]
            assert summary["in_progress"] or summary["eligible"] or not summary["pending"]
    edits.result()
