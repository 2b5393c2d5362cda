"""The engine through the real server: fetches, events, restarts and a second process."""

import json
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue

import pytest

from benchmarks.board_client import BoardClient
from loreboard.model.api import cards as api
from loreboard.services.boards.live.streams import Streams
from tests.support import new_member
from tests.support.servers import ForkedServer, ThreadServer

ALLOWED = ["--allow-host", "127.0.0.1"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ThreadServer(tmp_path_factory.mktemp("home"), options=ALLOWED) as running:
        yield running


@pytest.fixture
def board(server):
    return BoardClient(server)


class Rates(ThreadingHTTPServer):
    """Answers /<n> with {"rate": n times `factor`}, or 500 if that is None. A path in `held` waits for its event."""

    def __init__(self):
        self.factor, self.held, self.asked = 1, {}, Queue()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(handler):
                self.asked.put(handler.path)
                if handler.path in self.held:
                    self.held[handler.path].wait(20)
                handler.send_response(500 if self.factor is None else 200)
                handler.end_headers()
                handler.wfile.write(json.dumps({"rate": int(handler.path[1:]) * (self.factor or 0)}).encode())

            def log_message(handler, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)

    def handle_error(self, *_):
        """An abandoned fetch hangs up before its answer."""

    def card(self, card_id="rates", n=2, requires=(), **source):
        urls = {"url": f"http://127.0.0.1:{self.server_port}/{{{{n}}}}", "cacheTimeout": 0}
        projections = {"n": f"requires.{requires[0]}" if requires else "card_data.n"}
        source = {"bindTo": "got", "outputFile": "got.json", "projections": projections, "urls": urls, **source}
        return step(card_id, "fetched_sources.got.rate", *requires, n=n) | {"source_defs": [source]}


@pytest.fixture
def rates():
    with Rates() as source:
        threading.Thread(target=source.serve_forever, args=[0.01], daemon=True).start()
        yield source
        for event in source.held.values():
            event.set()
        source.shutdown()


def step(card_id, expr, *requires, **data):
    return {
        "id": card_id,
        "requires": list(requires),
        "card_data": data,
        "compute": [{"bindTo": "v", "expr": expr}],
        "provides": [{"bindTo": card_id, "ref": "computed_values.v"}],
    }


def runtime(snapshot, card_id):
    return snapshot["cardRuntimeById"][card_id]


def status(snapshot, card_id):
    return next(card for card in snapshot["statusSnapshot"]["cards"] if card["name"] == card_id)


@pytest.mark.slow
def test_an_archived_board_fetches_nothing_and_keeps_its_values_across_a_restart(home, rates):
    def asked_while_another_board_fetches():
        while not rates.asked.empty():
            rates.asked.get()
        seen = []
        while seen.count("/9") < 3:
            seen.append(rates.asked.get(timeout=20))
        # A request that was already sent may arrive before the first.
        return set(seen[seen.index("/9") :])

    with ThreadServer(home, options=ALLOWED) as server:
        board = BoardClient(server, "shelf")
        server.post("/api/boards", {"id": "shelf"})
        BoardClient(server).upsert(rates.card(n=9, refreshEvery=1))
        board.upsert(rates.card(refreshEvery=1))
        board.until(lambda snapshot: snapshot["dataObjectsByToken"].get("rates") == 2)
        board.request("PATCH", "", {"archived": True})
        rates.factor = 5
        asked_while_another_board_fetches()
        assert asked_while_another_board_fetches() == {"/9"}
    with ThreadServer(home, server.token, options=ALLOWED) as server:
        board = BoardClient(server, "shelf")
        assert board.snapshot()["dataObjectsByToken"]["rates"] == 2
        assert asked_while_another_board_fetches() == {"/9"}
        board.request("PATCH", "", {"archived": False})
        board.until(lambda snapshot: snapshot["dataObjectsByToken"].get("rates") == 10)


@pytest.mark.slow
def test_another_server_arranges_and_archives_the_leaders_board(home):
    with ForkedServer(home) as leader, ThreadServer(home, leader.token) as other:
        there = BoardClient(leader)
        there.upsert(step("a", "card_data.n", n=1), step("b", "2"))
        here = BoardClient(other, there.id)
        here.tool("manage.place-card", card_id="a", after="b")
        assert [one["id"] for one in there.request("GET", "/views").json()["cards"]] == ["b", "a"]
        there.patch("a", n=5)
        # Under load the reply can come before the value, and an archived board computes nothing.
        there.until(lambda snapshot: snapshot["dataObjectsByToken"].get("a") == 5)
        here.request("PATCH", "", {"archived": True})
        assert there.request("POST", "/cards/a/retrigger").status == 409
        here.until(lambda snapshot: snapshot["dataObjectsByToken"].get("a") == 5)
        here.request("PATCH", "", {"archived": False})
        here.patch("a", n=6)
        there.until(lambda snapshot: snapshot["dataObjectsByToken"].get("a") == 6)


def test_moving_a_card_fetches_nothing(board, rates):
    board.upsert(rates.card(), step("other", "1"))
    board.until(lambda snapshot: snapshot["dataObjectsByToken"].get("rates") == 2)
    board.tool("manage.place-card", card_id="rates", after="other", columns=3)
    assert (board.settled()["dataObjectsByToken"]["rates"], rates.asked.qsize()) == (2, 1)


def test_boards_are_listed_and_created_once(server):
    assert {"id": "default", "label": "Default"} in server.get("/api/boards")["boards"]
    assert server.post("/api/boards", {"id": "my board"})["board"] == {"id": "my_board", "label": "my_board"}
    assert [server.request("POST", "/api/boards", {"id": one}).status for one in ("my_board", "", "a" * 65)] == [
        409,
        400,
        400,
    ]
    missing = server.request("GET", "/api/boards/nowhere/init-board")
    assert (missing.status, missing.json()["error"][:15]) == (404, "Board not found")


def test_a_change_reaches_an_open_stream_with_its_fetch_time(board, rates):
    board.upsert(rates.card(), step("total", "requires.rates * 10", "rates"))
    first = runtime(board.settled(), "rates")["fetched_at"]["got"]
    with board.events() as events:
        assert events.snapshot["dataObjectsByToken"] == {"rates": 2, "total": 20}
        assert events.response.headers["X-Accel-Buffering"] == "no"
        board.patch("rates", n=3)
        assert events.until(kind="data_object", key="total")["payload"] == 30
        while (current := events.until(kind="status")["status"])["summary"]["stale"]:
            pass
        assert current["cards"][0]["fetched_at"]["got"] > first
    with board.events() as again:
        assert again.snapshot["dataObjectsByToken"]["total"] == 30
        assert events.ids + again.ids == sorted(set(events.ids + again.ids))


def test_a_failing_source_keeps_its_last_value_and_marks_its_dependants(board, rates):
    board.upsert(rates.card(), step("total", "requires.rates * 10", "rates"), step("apart", "1"))
    board.settled()
    rates.factor = None
    board.request("POST", "/cards/rates/retrigger")
    snapshot = board.settled()
    assert snapshot["dataObjectsByToken"] == {"rates": 2, "total": 20, "apart": 1}
    assert [runtime(snapshot, one)["stale"] for one in ("rates", "total", "apart")] == [True, True, False]
    [error] = runtime(snapshot, "total")["errors"]
    assert (error["card"], error["kind"], status(snapshot, "rates")["status"]) == ("rates", "fetch", "completed")
    assert "500" in error["error"]
    assert error["last_good_at"] < error["at"]
    rates.factor = 1
    board.request("POST", "/cards/rates/retrigger")
    assert board.settled()["statusSnapshot"]["summary"]["stale"] == 0


def test_a_failing_step_shows_its_last_good_value(board):
    board.upsert(step("a", "card_data.n + 1", n=1), step("b", "requires.a * 10", "a"))
    board.patch("a", n="text")
    snapshot = board.settled()
    assert (runtime(snapshot, "a")["computed_values"], runtime(snapshot, "a")["last_good_values"]) == ({}, {"v": 2})
    assert (runtime(snapshot, "b")["computed_values"], runtime(snapshot, "b")["errors"][0]["kind"]) == (
        {"v": 20},
        "compute",
    )


def test_an_edit_during_a_fetch_wins_over_it(board, rates):
    rates.held["/2"] = threading.Event()
    board.upsert(rates.card())
    assert rates.asked.get(timeout=20) == "/2"
    assert board.snapshot()["statusSnapshot"]["summary"]["in_progress"] == 1
    board.patch("rates", n=3)
    assert board.settled()["dataObjectsByToken"] == {"rates": 3}
    rates.held["/2"].set()
    board.upsert(step("later", "1"))
    assert board.settled()["dataObjectsByToken"]["rates"] == 3


def test_a_join_never_shows_a_mix_of_old_and_new(board, rates):
    sides = [rates.card("b", requires=["a"]), step("c", "requires.a", "a")]
    board.upsert(step("a", "card_data.n", n=1), *sides, step("d", "[requires.b, requires.c]", "b", "c"))
    board.settled()
    rates.held["/2"] = threading.Event()
    with board.events() as events:
        board.patch("a", n=2)
        assert board.snapshot()["dataObjectsByToken"] == {"a": 2, "b": 1, "c": 2, "d": [1, 1]}
        rates.held["/2"].set()
        assert events.until(kind="computed_values", cardId="d")["values"] == {"v": [2, 2]}


def test_a_removal_and_a_cycle_are_reported(board):
    board.upsert(step("rates", "1"), step("total", "requires.rates", "rates"), step("last", "requires.total", "total"))
    with board.events() as events:
        board.tool("manage.deprecate", card_id="rates")
        events.until(kind="card_removed", cardId="rates")
    snapshot = board.settled()
    summary = snapshot["statusSnapshot"]["summary"]
    assert (status(snapshot, "total")["requires_missing"], summary["unresolved"], summary["pending"]) == (
        ["rates"],
        1,
        1,
    )
    assert "rates" not in snapshot["dataObjectsByToken"]
    board.upsert(step("rates", "requires.last", "last"))
    assert status(board.settled(), "total")["cycle"] == ["last", "rates", "total", "last"]
    board.upsert(step("rates", "5"))
    assert board.settled()["dataObjectsByToken"] == dict.fromkeys(["rates", "total", "last"], 5)


def test_a_card_that_provides_nothing_offers_its_data_and_undefined_is_not_null(board):
    board.upsert({"id": "plain", "card_data": {"n": 4}}, step("nothing", "missing"), step("nil", "null"))
    assert board.settled()["dataObjectsByToken"] == {"nil": None}
    board.upsert(
        step("all", "[requires.plain.n, $exists(requires.nothing), $exists(requires.nil)]", "plain", "nothing", "nil")
    )
    assert board.settled()["dataObjectsByToken"]["all"] == [4, False, True]


def test_a_timer_refreshes_a_source_into_a_bounded_series(board, rates):
    board.upsert(rates.card(refreshEvery=1) | {"series": [{"bindTo": "trend", "ref": "computed_values.v", "max": 2}]})

    def trend(snapshot):
        return [sample["value"] for sample in runtime(snapshot, "rates")["computed_values"].get("trend", [])]

    for factor, expected in [(1, [2]), (2, [2, 4]), (3, [4, 6])]:
        rates.factor = factor
        board.until(lambda snapshot, expected=expected: trend(snapshot) == expected)
    board.tool("manage.deprecate", card_id="rates")


def test_a_runaway_fails_its_own_step_while_other_cards_go_on(board):
    spin = "$count($map([1..100000], function($i) { $sum([1..card_data.n]) }))"
    board.upsert(step("spin", spin, n=1), step("calm", "card_data.n", n=1))
    spinning = threading.Thread(target=board.patch, args=["spin"], kwargs={"n": 5_000_000})
    spinning.start()
    board.until(lambda snapshot: status(snapshot, "spin")["status"] == "running")
    board.patch("calm", n=2)
    snapshot = board.snapshot()
    assert (snapshot["dataObjectsByToken"]["calm"], status(snapshot, "spin")["status"]) == (2, "running")
    spinning.join()
    assert runtime(board.settled(), "spin")["errors"][0]["kind"] == "compute"


def test_a_reader_that_stalls_is_sent_only_the_newest_values(board):
    board.upsert(step("big", "card_data.n", n=0, padding="x" * 500_000))
    with board.events("stalled") as stalled, board.events("keen") as keen:
        for number in range(1, 101):
            board.patch("big", n=number)
            keen.until(kind="computed_values", values={"v": number})
        stalled.until(kind="computed_values", values={"v": 100})
    assert len(stalled.ids) < 50


def test_a_stream_ends_when_it_is_replaced_or_its_token_is_revoked(server, board):
    assert board.request("GET", "/sse").json()["error"] == "clientId query param is required for SSE"
    assert board.request("GET", "/sse?one-shot").content.count(b"\ndata: ") == 1
    with board.events("same") as old, board.events("same"):
        assert old.frame() is None
    token = new_member(server, "watcher")
    [prefix] = [one["hash_prefix"] for one in server.get("/v1/admin/tokens")["tokens"] if one["name"] == "Watcher"]
    with board.events("revoked", token) as events:
        server.request("DELETE", f"/v1/admin/tokens/{prefix}")
        assert all(frame["kind"] == "notification-batch" for frame in iter(events.frame, None))


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_shows_the_last_values_without_fetching(home, rates, how):
    first = ForkedServer(home, options=ALLOWED)
    board = BoardClient(first, "default")
    board.upsert(rates.card(), step("total", "requires.rates * card_data.n", "rates", n=10))
    with ThreadServer(home, first.token) as follower:
        # A follower sees values only once they are saved.
        BoardClient(follower, "default").until(lambda snapshot: snapshot["dataObjectsByToken"].get("total") == 20)
    with board.events():
        board.patch("total", n=100)
        first.stop(how)
    with ThreadServer(home, first.token, options=ALLOWED) as second:
        assert BoardClient(second, "default").settled()["dataObjectsByToken"] == {"rates": 2, "total": 200}
    assert rates.asked.qsize() == 1


@pytest.mark.slow
def test_a_second_server_relays_the_first_and_takes_over_when_it_dies(home, rates):
    with ForkedServer(home, options=ALLOWED) as leader, ThreadServer(home, leader.token, options=ALLOWED) as other:
        board = BoardClient(other, "default")
        with board.events() as events:
            board.upsert(rates.card())
            assert BoardClient(leader, "default").snapshot()["cardDefinitions"] == [rates.card()]
            events.until(kind="data_object", payload=2)
            leader.process.kill()
            board.patch("rates", n=3)
            events.until(kind="data_object", payload=3)
    assert rates.asked.qsize() == 2


def test_a_chain_that_wraps_its_input_cannot_nest_without_end(board):
    board.upsert(step("t0", "1"))
    for n in range(1, 260):
        board.upsert({"id": f"t{n}", "requires": [f"t{n - 1}"], "provides": [{"bindTo": f"t{n}", "ref": "requires"}]})
    snapshot = board.settled()
    assert [runtime(snapshot, one)["stale"] for one in ("t64", "t65")] == [False, True]
    assert runtime(snapshot, "t65")["errors"][0]["error"] == "the token is nested more than 64 levels deep"


def test_a_cards_tokens_are_limited_in_size_together(board):
    provides = [{"bindTo": f"copy{n}", "ref": "card_data.text"} for n in range(1000)]
    board.upsert({"id": "wide", "card_data": {"text": "x" * 2**22}, "provides": provides})
    [card] = board.tool("inspect.board-runtime-status")["cards"]
    assert (card["errors"][0]["bindTo"], len(card["errors"])) == ("copy15", 985)
    assert "may total 64 MiB" in card["errors"][0]["error"]
    board.tool("manage.deprecate", card_id="wide")


def test_a_stream_is_told_of_every_token_that_goes(board):
    user = step("user", "1", "plain")
    board.upsert(step("a", "1"), step("b", "card_data.rows[0]", rows=[1]), {"id": "plain"}, user)
    with board.events() as events:
        assert events.snapshot["dataObjectsByToken"].keys() == {"a", "b", "plain", "user"}
        board.tool("manage.deprecate", card_id="a")
        assert events.until(kind="data_object") == {"kind": "data_object", "key": "a"}
        board.patch("b", rows=[])
        assert events.until(kind="data_object") == {"kind": "data_object", "key": "b"}
        board.upsert(user | {"requires": []})
        assert "payload" not in events.until(kind="data_object", key="plain")
    assert board.snapshot()["dataObjectsByToken"] == {"user": 1}


def test_a_stalled_reader_does_not_hold_every_card_that_came_and_went():
    streams = Streams()
    stream = streams.open("stalled", lambda: None)
    streams.publish({"values": {"kind": "computed_values"}})
    streams.forget(["values"])
    assert streams.take(stream) is None
    for number in range(110_000):
        streams.publish({number: {"kind": "card_removed"}})
    assert (stream.closed, streams.take(stream)) == (True, None)


def test_an_edit_and_a_fetch_do_not_wait_for_a_backlog_of_runaways(board, rates):
    spin = "requires.a > 0 ? $count($map([1..100000], function($i) { $sum([1..requires.a]) }))"
    spinners = [step(f"spin{number}", spin, "a") for number in range(60)]
    board.upsert(step("a", "card_data.n", n=0), step("calm", "card_data.n", n=1), rates.card(), *spinners)
    board.settled()
    spinning = threading.Thread(target=board.patch, args=["a"], kwargs={"n": 5_000_000})
    spinning.start()
    board.until(lambda snapshot: snapshot["statusSnapshot"]["summary"]["in_progress"] > 1)
    board.patch("calm", n=2)
    board.patch("rates", n=3)
    snapshot = board.until(lambda snapshot: snapshot["dataObjectsByToken"]["rates"] == 3)
    board.tool("manage.deprecate", card_id="a")
    spinning.join()
    assert snapshot["dataObjectsByToken"]["calm"] == 2
    assert snapshot["statusSnapshot"]["summary"]["eligible"] > 30


def test_a_head_request_opens_no_stream(board):
    with board.events("same") as events:
        assert board.request("HEAD", "/sse?clientId=same").status == 200
        board.upsert(step("a", "1"))
        assert events.until(kind="data_object")["payload"] == 1


def test_requests_that_run_a_card_do_not_share_the_writers_threads():
    assert all(one.slow for one in (api.UPSERT_CARD, api.PATCH_CARD, api.RESTORE_CARD, api.RETRIGGER, api.CARD_ACTION))
