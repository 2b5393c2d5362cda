import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.board_client import BoardClient
from loreboard.services.boards.chat.log import MESSAGE_BYTES, SHOWN_BYTES
from loreboard.store.chats import HISTORY_BYTES
from tests.support import call_tool
from tests.support.servers import ForkedServer

READ = "inspect.chat-messages-on-cards"
STAGE = "stage-ai-response-and-any-attachments"
PROBE = "__probe__echo__probe__"

NO_CHAT = {"messages": [], "receiving": False, "processing": False}


@pytest.fixture
def board(server):
    board = BoardClient(server)
    board.upsert({"id": "plan"}, {"id": "costs"})
    return board


def say(board, text, role="user", turn="", card="plan", token=None, **more):
    body = {"role": role, "text": text, "turn": turn, **more}
    return board.server.post(f"{board.path}/cards/{card}/chats", body, token=token)["id"]


def texts(found):
    return [message["text"] for message in found["messages"]]


def subscribe(board, client, verb="subscribe", card="plan"):
    return board.request("POST", f"/cards/{card}/chats/{verb}-sse", {"clientId": client})


def send(board, **payload):
    return board.request("POST", "/cards/plan/actions", {"actionType": "chat-send", "payload": payload})


@pytest.fixture(scope="module")
def talked(server):
    board = BoardClient(server)
    board.upsert({"id": "plan"})
    for text in ["q1", "a1", "q2", "q3", "a2", "a3"]:
        say(board, text, "user" if "q" in text else "assistant", f"t{text[1]}")
    return board


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, "q3 a3"),
        ({"all-turns": True, "tail-turns": 1}, "q1 a1 q2 q3 a2 a3"),
        ({"tail-turns": 2}, "q2 q3 a2 a3"),
        ({"tailTurns": 9}, "q1 a1 q2 q3 a2 a3"),
        ({"turn-id": "t2"}, "q2 a2"),
        ({"turn_id": "none"}, ""),
        ({"tail": 3}, "q3 a2 a3"),
        ({"tail": 1, "turn-id": "t1"}, "a1"),
        ({"tail": 0, "all_turns": True}, "q1 a1 q2 q3 a2 a3"),
        ({"tail-turns": 1, "tail-turns-before-id": "t3"}, "q2 a2"),
        ({"tail-turns": 5, "tail-turns-before-id": "t1"}, ""),
        ({"tail-turns": 1, "tail-turns-before-id": "none"}, ""),
    ],
)
def test_each_filter_picks_the_same_messages_by_tool_and_route(talked, filters, expected):
    found = talked.tool(READ, card_id="plan", **filters)
    assert (found["cardId"], texts(found)) == ("plan", expected.split())
    query = "&".join(f"{key}={value}" for key, value in filters.items())
    assert talked.request("GET", f"/cards/plan/chats?{query}").json() == {"ok": True, "messages": found["messages"]}


@pytest.mark.parametrize(
    ("tool", "args", "status", "cause"),
    [
        (READ, {"tail-turns": 0}, 400, "tail_turns"),
        (READ, {"tail-turns": 1.5}, 400, "tail_turns"),
        (READ, {"tail": -1}, 400, "tail"),
        (READ, {"tail-turns-before-id": "t1"}, 400, "requires tail-turns"),
        (READ, {"card_id": "gone"}, 404, "Card not found: gone"),
        (STAGE, {"text": "hi"}, 400, "MCP tool requires card_id"),
        (STAGE, {"card_id": "plan", "text": "é" * (MESSAGE_BYTES // 2 + 1)}, 413, "the limit is"),
        (STAGE, {"card_id": "plan", "files": [{"file_name": "a.txt"}]}, 400, "its content"),
        (STAGE, {"card_id": "plan", "files": [{"name": "a", "text": "a"}, {"name": "b", "text": ""}]}, 400, "Empty"),
        ("setstate.chat-processing-started", {"card_id": "plan", "board_id": "other"}, 400, "Unknown board_id: other"),
    ],
)
def test_a_bad_request_names_its_fault_and_stores_nothing(board, tool, args, status, cause):
    reply = board.try_tool(tool, **args)
    assert (reply.status, cause in reply.json()["error"]) == (status, True)
    assert board.snapshot()["cardChatsByCardId"] == {"plan": NO_CHAT, "costs": NO_CHAT}


def test_without_turn_ids_each_user_message_starts_a_turn(board):
    for role, text in [("system", "hello"), ("user", "q1"), ("assistant", "a1"), ("user", "q2"), ("assistant", "a2")]:
        say(board, text, role)
    assert texts(board.tool(READ, card_id="plan")) == ["q2", "a2"]
    assert texts(board.tool(READ, card_id="plan", tail_turns=2)) == ["q1", "a1", "q2", "a2"]


def test_without_a_card_the_chats_of_live_cards_are_merged_in_order(board):
    for card, text in [("plan", "1"), ("costs", "2"), ("plan", "3")]:
        say(board, text, turn="t", card=card)
    merged = board.tool(READ)["messages"]
    assert [(one["cardId"], one["text"]) for one in merged] == [("plan", "1"), ("costs", "2"), ("plan", "3")]
    board.tool("manage.deprecate", card_id="plan")
    assert texts(board.tool(READ)) == ["2"]
    assert list(board.snapshot()["cardChatsByCardId"]) == ["costs"]


def test_a_message_records_who_wrote_it_and_when(board, bo):
    message_id = say(board, "mine", token=bo, author="Someone Else")
    [message] = board.tool(READ, card_id="plan")["messages"]
    assert (message["id"], message["person"], message["author"]) == (message_id, "person-bo", "Bo <bo@example.test>")
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3}Z", message["ts"])
    assert message["updated_at"] == message["ts"]
    shown = board.snapshot()["cardChatsByCardId"]
    assert shown == {"plan": {**NO_CHAT, "messages": [message]}, "costs": NO_CHAT}


def test_a_staged_reply_follows_notes_whose_hints_track_their_files(board):
    plain = board.tool(STAGE, card_id="plan", text="Soon", **{"turn-id": "t0"})
    assert plain == {"cardId": "plan", "id": plain["id"], "role": "assistant", "turn": "t0", "files": []}
    files = [{"file_name": name, "text": name} for name in ("a.txt", "b as c #7.txt")]
    staged = board.tool(STAGE, card_id="plan", text="Here", turn_id="t1", files=[{"name": "x", "path": "/x"}, *files])
    assert staged["files"][0] == {"name": "x"}
    first, second, reply = board.tool(READ, card_id="plan")["messages"]
    assert first["text"] == "AI generated: a.txt as 001-a.txt #0"
    assert second["retrieval_hint"] == "Retrieve using inspect-file-contents --card-id plan --file-idx 1"
    assert (reply["id"], reply["files"]) == (staged["id"], staged["files"])
    board.patch("plan", files=board.request("GET", "/cards/plan").json()["card_data"]["files"][1:])
    first, second, _ = board.tool(READ, card_id="plan")["messages"]
    assert "retrieval_hint" not in first
    assert second["retrieval_hint"].endswith("--file-idx 0")


def test_an_agent_writes_and_reads_a_chat_over_mcp(board):
    where = {"board": board.id, "card_id": "plan"}
    files = '[{"file_name": "n.txt", "text": "n"}]'
    call_tool(board.server, "stage_ai_response_and_any_attachments", {**where, "text": "[1]", "files": files})
    found = call_tool(board.server, "inspect_chat_messages_on_cards", {**where, "tail": "5"}).structured_content
    assert texts(found["data"]) == ["AI generated: n.txt as 001-n.txt #0", "[1]"]


def test_only_done_clears_the_processing_flag(board):
    def state(tool):
        call = {"tool": tool, "args": {"board_id": board.id, "card_id": "plan"}}
        return board.request("POST", "/mcp-controlplane", call).json()["data"]

    assert state("setstate.chat-processing-started") == {"boardId": board.id, "cardId": "plan", "active": True}
    board.tool(STAGE, card_id="plan", text="Partly")
    assert state("getstate.is-chat-processing")["active"]
    assert board.snapshot()["cardChatsByCardId"]["plan"]["processing"]
    say(board, "Wholly", "assistant", done=True)
    assert not state("getstate.is-chat-processing")["active"]
    state("setstate.chat-processing-started")
    state("setstate.chat-processing-done")
    assert not state("getstate.is-chat-processing")["active"]


def test_a_chat_goes_to_its_subscribers_alone(board):
    say(board, "before")
    assert subscribe(board, "one").json()["error"] == "SSE client not connected: one"
    with board.events("one") as one, board.events("other") as other:
        assert subscribe(board, "one").json() == {"ok": True, "clientId": "one", "cardId": "plan", "subscribed": True}
        assert texts(one.until(kind="card_chats")) == ["before"]
        say(board, "during")
        assert texts(one.until(kind="card_chats")) == ["before", "during"]
        assert not subscribe(board, "one", "unsubscribe").json()["subscribed"]
        say(board, "after")
        for client, events in (("one", one), ("other", other)):
            subscribe(board, client, card="costs")
            assert events.until(kind="card_chats")["cardId"] == "costs"


@pytest.mark.parametrize(("path", "card"), [("", {}), ("/cards/plan", {"cardId": "plan"})])
def test_a_connected_client_can_watch_a_channel(board, path, card):
    with board.events("one"):
        for verb in ("subscribe", "unsubscribe"):
            reply = board.request("POST", f"{path}/watch-channel/log/{verb}-sse", {"clientId": "one"}).json()
            wanted = verb == "subscribe"
            assert reply == {"ok": True, "clientId": "one", "channelName": "log", "subscribed": wanted, **card}
        assert board.request("POST", f"{path}/watch-channel/log/subscribe-sse", {"clientId": "two"}).status == 404


def test_a_subscriber_hears_what_another_process_stores(board):
    with ForkedServer(board.server.home, board.server.token) as second, board.events("one") as events:
        subscribe(board, "one")
        assert texts(events.until(kind="card_chats")) == []
        elsewhere = BoardClient(second, board.id)
        say(elsewhere, "from afar")
        assert texts(events.until(kind="card_chats")) == ["from afar"]
        elsewhere.tool("setstate.chat-processing-started", card_id="plan")
        assert events.until(kind="card_chats")["processing"]


def test_the_probe_echoes_with_no_handler(board):
    refused = send(board, text="anyone?")
    assert (refused.status, refused.json()["error"]) == (409, "chat handler is not configured for card: plan")
    with board.events("one") as events:
        subscribe(board, "one")
        assert send(board, text=f" {PROBE}ping{PROBE} ", turnId="t1").status == 200
        assert texts(events.until(kind="card_chats", processing=True))[0] == "ping"
        ended = events.until(kind="card_chats", processing=False)["messages"]
        said = [(one["role"], one["text"], one["turn"]) for one in ended]
        assert said == [("user", "ping", "t1"), ("system", "in-progress", "t1"), ("assistant", "Echo: ping", "t1")]
        send(board, text=f"{PROBE}echoattach__pong{PROBE}")
        assert texts(events.until(kind="card_chats", processing=False))[-1] == "Echo: pong"
    assert board.request("GET", "/cards/plan/files/0").content == b"Echo: pong"


def test_concurrent_messages_all_survive(board):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda number: say(board, str(number)), range(40)))
    assert {one["id"] for one in board.tool(READ, card_id="plan", all_turns=True)["messages"]} == ids


def test_a_long_chat_keeps_its_newest_messages_and_shows_fewer(board):
    size = MESSAGE_BYTES - 1000
    for number in range(36):
        say(board, f"{number:<{size}}")
    kept = [int(text) for text in texts(board.tool(READ, card_id="plan", all_turns=True))]
    assert kept == list(range(36))[-(HISTORY_BYTES // size) :]
    shown = board.snapshot()["cardChatsByCardId"]["plan"]
    assert [int(text) for text in texts(shown)] == kept[-(SHOWN_BYTES // size) :]
    assert shown["omitted"] + len(shown["messages"]) == len(kept)
    say(board, "." * size, card="costs")
    assert board.tool(READ, all_turns=True)["omitted"] == 1
