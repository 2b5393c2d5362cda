import json
import os
import select
import shlex
import signal
import socket
import sys
from contextlib import ExitStack, contextmanager
from itertools import islice

import pytest

from benchmarks.board_client import BoardClient
from loreboard.services.boards.chat.handler import RUNNING_HANDLERS, UNANSWERED_MESSAGES
from tests.support import ROOT, node, put
from tests.support.servers import ForkedServer, ThreadServer
from tests.support.sources import MockSource, issues_of, live, preflight, result_of, source_card

EXAMPLE = ROOT / "examples" / "chat_handler.py"

# Hands its input to the test, and exits when the test says: with an error, if it sends one.
PUPPET = """
import socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as test:
    test.sendall(sys.stdin.buffer.read().strip() + b"\\n")
    sys.exit(test.makefile().read() or 0)
"""


def serve(home, *command, token=None, kind=ThreadServer, **settings):
    return kind(home, token, {**os.environ, "LOREBOARD_CHAT_HANDLER": shlex.join(map(str, command)), **settings})


@pytest.fixture(scope="module")
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.settimeout(20)
        yield listening


@pytest.fixture(scope="module")
def puppet(listener):
    return sys.executable, "-I", "-S", "-c", PUPPET, listener.getsockname()[1]


@pytest.fixture(scope="module")
def web():
    with MockSource() as source:
        yield source


@pytest.fixture(scope="module")
def server(tmp_path_factory, puppet, web):
    with serve(tmp_path_factory.mktemp("home"), *puppet, LOREBOARD_ALLOW_HOSTS=web.host) as running:
        yield running


@contextmanager
def handler(listener):
    """Yield the next handler's input and its connection. It exits when the block ends."""
    connection, _ = listener.accept()
    connection.settimeout(20)
    with connection, connection.makefile() as lines:
        yield json.loads(lines.readline()), connection


def new_board(server, *card_ids):
    board = BoardClient(server)
    board.upsert(*({"id": card_id} for card_id in card_ids or ["plan"]))
    return board


def send(board, text="Well?", card="plan", **more):
    return board.request(
        "POST", f"/cards/{card}/actions", {"actionType": "chat-send", "payload": {"text": text, **more}}
    )


def chat(board):
    return board.snapshot()["cardChatsByCardId"]["plan"]


def answered(board):
    def idle(snapshot):
        return not any(one["processing"] for one in snapshot["cardChatsByCardId"].values())

    return board.until(idle)["cardChatsByCardId"]["plan"]["messages"]


def test_the_example_answers_each_message_from_the_card(home):
    with serve(home, sys.executable, EXAMPLE) as server:
        board = BoardClient(server)
        board.upsert({"id": "plan", "compute": [{"bindTo": "seats", "expr": "6 * 7"}, {"bindTo": "crew", "expr": "3"}]})
        board.settled()
        send(board, "How many seats?", turn="t1")
        send(board, "And crew?", turn="t2")
        replies = [(one["turn"], one["text"], one["author"]) for one in answered(board) if one["role"] != "user"]
    assert replies == [("t1", "Answer 1:\n- seats: 42", "chat handler"), ("t2", "Answer 2:\n- crew: 3", "chat handler")]


def test_a_handler_can_reach_its_own_board_alone_and_only_while_it_runs(server, listener):
    board = new_board(server)
    assert send(board, "  Well?\n", **{"turn-id": "t1"}).status == 200
    with handler(listener) as (job, _):
        [asked] = chat(board)["messages"]
        base = job.pop("serverUrl").removeprefix(server.url)
        assert job == {"boardId": board.id, "cardId": "plan", "lastChatEntryId": asked["id"], "turnId": "t1"}
        assert (asked["text"], chat(board)["processing"]) == ("Well?", True)

        def status(path, token=""):
            return server.request("GET", path, token=token).status

        assert status(f"{base}{board.path}/cards/plan/chats") == 200
        assert status(f"{base}/api/boards/default/board-status") == status(f"{base}/api/boards") == 401
        assert status(f"{base}/v1/status") == status(f"{base}/mcp") == 404
        assert status("/v1/status", token=base.rpartition("/")[2]) == 401
    assert answered(board) == [asked]
    assert status(f"{base}{board.path}/cards/plan/chats") == 401


def test_a_handler_loses_its_access_when_a_new_card_takes_its_card_s_id(server, listener):
    board = new_board(server)
    send(board, "What is the old plan?")
    with handler(listener) as (job, _):
        path = job["serverUrl"].removeprefix(server.url) + f"{board.path}/cards/plan/chats"
        board.tool("manage.remove-card", card_id="plan")
        board.upsert({"id": "plan", "card_data": {"new": True}})
        assert server.request("POST", path, {"role": "assistant", "text": "It was…"}, token="").status == 401
    assert answered(board) == []


@contextmanager
def as_handler(board, listener):
    """Yield a client of the board that calls under a running handler's `serverUrl`."""
    send(board)
    with handler(listener) as (job, _):
        confined = BoardClient(board.server, board.id)
        confined.path = job["serverUrl"].removeprefix(board.server.url) + board.path
        yield confined
    answered(board)


def try_upsert(board, card):
    return board.try_tool("manage.upsert-card", card_id=card["id"], candidate_card_content=card)


@pytest.mark.parametrize(
    "source",
    [
        {"graph": {"node": "person-admin"}},
        {"sqlite": {"db": "sales.db", "query": "SELECT 1"}},
        {"urls": {"url": "{{base}}/", "headers": {"X-Key": "{{secret.KEY}}"}}},
        {"url": "{{base}}/?key={{secret.KEY}}"},
    ],
)
def test_a_handler_can_neither_try_nor_save_a_source_that_reads_beyond_its_board(server, listener, source):
    board, card = new_board(server), source_card(**source)
    board.upsert(source_card("old", **source), {"id": "old"})
    with as_handler(board, listener) as confined:
        refused = [
            preflight(confined, "run", source),
            preflight(confined, "probe", source),
            confined.try_tool("preflight.run-one-cycle-with-candidate-card", candidate_card_content=card),
            try_upsert(confined, card),
            confined.request("PATCH", "/cards/plan", {"source_defs": card["source_defs"]}),
            confined.request("POST", "/cards/old/restore", {"version": 1}),
        ]
        assert [reply.status for reply in refused] == [403] * 6
        assert "may add or try only" in refused[0].json()["error"]
        assert issues_of(confined, **source) == ""
    assert "source_defs" not in json.dumps(board.snapshot())


def test_a_handler_cannot_choose_what_a_members_source_reads(server, listener):
    put(server, node("dec-shown", title="Shown"), node("dec-hidden", title="Hidden"))
    board = new_board(server)
    own = source_card("own", {"id": "dec-shown"}, graph={"node": "{{id}}"}, projections={"id": "card_data.id"})
    fed = source_card("fed", graph={"node": "{{id}}"}, projections={"id": "requires.id"}) | {"requires": ["id"]}
    first = {"id": "first", "card_data": {"id": "dec-shown"}, "provides": [{"bindTo": "pick", "ref": "card_data.id"}]}
    relay = {"id": "relay", "requires": ["pick"], "provides": [{"bindTo": "id", "ref": "requires.pick"}]}
    board.upsert(own, fed, first, relay, source_card("fixed", graph={"node": "dec-shown"}))
    steered = {"card_data": {"id": "dec-hidden"}}
    with as_handler(board, listener) as confined:
        mocked = {"card_id": "fed", "source_idx": 0, "mock_requires": {"id": "dec-hidden"}}
        refused = [
            confined.request("PATCH", "/cards/own", steered),
            confined.request("PATCH", "/cards/first", steered),
            try_upsert(confined, first | steered | {"id": "rival"}),
            confined.try_tool("manage.remove-card", card_id="relay"),
            confined.try_tool("preflight.run-single-source-in-live-card", **mocked),
        ]
        assert [reply.status for reply in refused] == [403] * 5
        confined.patch("fixed", note="A source with no projections cannot be steered.")
        assert [live(confined, name)[0]["id"] for name in ("own", "fed", "fixed")] == ["dec-shown"] * 3


def test_a_handler_builds_cards_from_public_sources_but_writes_no_node(server, listener, web):
    board, nodes = new_board(server), server.get("/v1/status")["node_count"]
    with as_handler(board, listener) as confined:
        confined.upsert(source_card(mock="rates"), source_card("web", urls={"url": web.serve("/tide", "high")}))
        assert live(confined, "web") == ("high", "")
        assert live(confined)[0] == result_of(confined, mock="rates")
        assert list(confined.tool("discover.source-kinds")["sourceKinds"]) == ["mock", "urls"]
        note = {"note": "Ship it", "type": "decision"}
        assert confined.request("POST", "/cards/plan/record", note).status == 403
        assert confined.try_tool("manage.record-card", card_id="plan", **note).status == 403
    assert server.get("/v1/status")["node_count"] == nodes


def test_a_failure_leaves_a_system_message_without_the_credential(server, listener):
    board = new_board(server)
    send(board)
    with handler(listener) as (job, connection):
        connection.sendall(f"no luck at {job['serverUrl']}".encode())
    asked, note = answered(board)
    assert (note["role"], note["turn"]) == ("system", asked["turn"])
    assert note["text"].startswith("The chat handler failed")
    assert job["serverUrl"][-20:] not in note["text"]


def test_a_card_s_messages_are_answered_in_order_under_one_flag(server, listener):
    board = new_board(server)
    assert send(board, " ").status == 400
    for turn in "abc":
        send(board, turn=turn)
    for turn in "abc":
        with handler(listener) as (job, _):
            assert (job["turnId"], chat(board)["processing"]) == (turn, True)
            if turn == "b":
                board.tool("setstate.chat-processing-done", card_id="plan")
    assert len(answered(board)) == 3


def test_handlers_and_waiting_messages_are_bounded(home, listener, puppet):
    cards = [f"card-{number}" for number in range(RUNNING_HANDLERS + 1)]
    with ExitStack() as running, serve(home, *puppet) as server:
        board = new_board(server, *cards)
        sending = (send(board, card=cards[n % len(cards)]).status for n in range(UNANSWERED_MESSAGES + 1))
        # Messages are in order only within a card, so the last card waits until the others have their handlers.
        sent = list(islice(sending, RUNNING_HANDLERS))
        started = [running.enter_context(handler(listener)) for _ in range(RUNNING_HANDLERS)]
        assert [*sent, *sending] == [200] * UNANSWERED_MESSAGES + [409]
        assert sorted(job["cardId"] for job, _ in started) == cards[:-1]
        server.stop()
        # Stopping killed those, and no other had begun.
        assert [connection.recv(1) for _, connection in started] == [b""] * RUNNING_HANDLERS
        assert select.select([listener], [], [], 0)[0] == []


def test_a_hung_handler_is_killed_and_a_forgotten_flag_lapses(home, listener, puppet):
    with serve(home, *puppet, LOREBOARD_CHAT_SECONDS="1.5") as server:
        board = new_board(server, "plan", "other")
        with board.events("one") as events:
            board.tool("setstate.chat-processing-started", card_id="other")
            board.request("POST", "/cards/other/chats/subscribe-sse", {"clientId": "one"})
            send(board)
            with handler(listener) as (_, connection):
                assert connection.recv(1) == b""
            assert events.until(kind="card_chats", processing=False)["messages"] == []
        assert "1.5 seconds" in answered(board)[-1]["text"]


def test_another_process_keeps_the_flag_until_the_handler_s_server_dies(server, listener, puppet):
    board = new_board(server)
    with serve(server.home, *puppet, token=server.token, kind=ForkedServer) as doomed:
        send(BoardClient(doomed, board.id))
        with handler(listener):
            assert chat(board)["processing"]
            doomed.stop(signal.SIGKILL)
    after = chat(board)
    assert not after["processing"]
    assert [one["role"] for one in after["messages"]] == ["user", "system"]
    assert "server stopped" in after["messages"][1]["text"]
