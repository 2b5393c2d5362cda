"""The requests and reply shapes of yaml-flow's published API reference, and a stream through a reverse proxy."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest.mock import ANY

import pytest

from benchmarks.board_client import BoardClient
from loreboard.server.rest.events import _HEARTBEAT_SECONDS

SOURCE = {"bindTo": "my-source", "outputFile": "output.json", "mock": "quotes"}
BARE = {"id": "my-card", "card_data": {}}
SOURCED = {**BARE, "source_defs": [SOURCE]}
CARD = SOURCED | {
    "compute": [{"bindTo": "title", "expr": "'My Report'"}],
    "provides": [{"bindTo": "output-key", "ref": "computed_values"}],
    "view": {
        "layout": "stack",
        "features": {},
        "elements": [{"id": "summary", "kind": "text", "label": "Summary", "data": {"bind": "computed_values.title"}}],
    },
}
VALUES = {"title": "My Report"}
ELEMENT = {"id": "summary", "kind": "text", "label": "Summary", "visible": True, "resolved": "My Report"}
SHOWN = {
    "provides_outputs": {"output-key": VALUES},
    "rendered_view": {"layout": "stack", "features": {}, "elements": [ELEMENT]},
}
NOTHING_SHOWN = {
    "provides_outputs": {"my-card": {}},
    "rendered_view": {"layout": None, "features": None, "elements": []},
}
STATUS = {"status": "completed", "error": None, "requires": [], "requires_satisfied": [], "requires_missing": []}
STATUS |= {"provides_declared": ["output-key"], "provides_runtime": ["output-key"]}
COUNTS = dict.fromkeys(["eligible", "pending", "blocked", "in_progress", "failed", "unresolved"], 0)
FETCHED = {"bindTo": "my-source", "ok": True, "result": {"quoteResponse": ANY}, "issues": []}
SUCCESS = {"status": "success"}
MINE = {"card_id": "my-card"}
MOCKS = {"mock_requires": {}, "mock_fetched_sources": {}}
ONE_SOURCE = {"candidate_card_content": SOURCED, "source_idx": 0, "mock_projections": {}}
LIVE_SOURCE = {**MINE, "source_idx": 0, "mock_requires": {}}
REPORT = {**MINE, "file_name": "report.pdf", "content_type": "application/pdf"}
FILE = {"fileIdx": 0, "name": "report.pdf", "stored_name": "001-report.pdf", "mime_type": "application/pdf", "size": 2}

EXAMPLES = [
    ("discover.source-kinds", {}, {"version": ANY, "commonSourceFields": {}, "sourceKinds": {"mock": {}}}),
    (
        "inspect.board-runtime-status",
        {},
        {
            "meta": {},
            "summary": {"card_count": 1, "completed": 1, **COUNTS},
            "cards": [{"card-id": "my-card", **STATUS}],
        },
    ),
    (
        "inspect.card-definition-and-runtime",
        MINE,
        {
            "cardId": "my-card",
            "card_status_in_board": {"name": "my-card", **STATUS},
            "card_definition_and_static_data": CARD,
            "refs_for_fetched_source_files": {"output.json": ANY},
            "runtime_data": {
                "requires": {},
                "provides": SHOWN["provides_outputs"],
                "computed_values": VALUES,
                "rendered_view": SHOWN["rendered_view"],
            },
        },
    ),
    ("inspect.chat-messages-on-cards", MINE, {"cardId": "my-card", "messages": []}),
    ("manage.read-card", MINE, [CARD]),
    ("manage.read-card", {"card_id": "missing-card"}, []),
    (
        "manage.upsert-card",
        {**MINE, "candidate_card_content": BARE},
        {
            "validation": {**SUCCESS, "data": {"isValid": True}},
            "card_saved": None,
            "board_result": SUCCESS,
            "refresh_notify": SUCCESS,
        },
    ),
    ("manage.deprecate", MINE, {}),
    *(
        ("manage.upload-card-file", REPORT | content, {"ok": True, "file": {**FILE, "uploaded_at": ANY}})
        for content in ({"bytes": [104, 105]}, {"text": "hi"}, {"base64": "aGk"})
    ),
    (
        "stage-ai-response-and-any-attachments",
        {**MINE, "text": "hi there", "turn-id": "abc123"},
        {"cardId": "my-card", "id": ANY, "role": "assistant", "turn": "abc123", "files": []},
    ),
    (
        "preflight.validate-candidate-card-definition",
        {"candidate_card_content": BARE},
        {"cardId": "my-card", "isValid": True, "issues": []},
    ),
    *(
        (
            "preflight.materialize-candidate-card",
            {"candidate_card_content": card, **MOCKS},
            {"cardId": "my-card", "ok": True, "computed_values": values, "errors": [], **shown},
        )
        for card, values, shown in [({**BARE, "compute": []}, {}, NOTHING_SHOWN), (CARD, VALUES, SHOWN)]
    ),
    (
        "preflight.probe-single-source-in-candidate-card",
        ONE_SOURCE,
        {"bindTo": "my-source", "reachable": True, "latencyMs": ANY},
    ),
    ("preflight.run-single-source-in-candidate-card", ONE_SOURCE, FETCHED),
    ("preflight.run-single-source-in-live-card", LIVE_SOURCE, FETCHED),
    *(
        (
            "preflight.run-one-cycle-with-candidate-card",
            {"candidate_card_content": card, "mock_requires": {}},
            {"cardId": "my-card", "ok": True, "issues": [], **shown},
        )
        for card, shown in [({**BARE, "provides": [], "view": {}}, NOTHING_SHOWN), (CARD, SHOWN)]
    ),
]


@pytest.fixture
def board(server):
    client = BoardClient(server)
    client.upsert(CARD)
    client.settled()
    return client


def named_in(shape, value):
    """Return the value without the fields that Loreboard adds."""
    if isinstance(shape, dict) and isinstance(value, dict):
        return {key: named_in(shape[key], one) for key, one in value.items() if key in shape}
    if isinstance(shape, list) and isinstance(value, list) and len(shape) == len(value):
        return list(map(named_in, shape, value))
    return value


@pytest.mark.parametrize(("tool", "args", "data"), EXAMPLES, ids=[tool for tool, *_ in EXAMPLES])
def test_an_example_request_gets_the_documented_reply(board, tool, args, data):
    expected = {**SUCCESS, "data": data}
    assert named_in(expected, board.try_tool(tool, **args).json()) == expected


@pytest.mark.parametrize(
    ("changed", "error"),
    [
        ({"card_id": "missing-card"}, 'Card "missing-card" not found'),
        ({"source_idx": 4}, "sourceIdx 4 out of range (card has 1 source(s))"),
        ({"mock_requires": None}, "MCP tool requires mock_requires"),
    ],
)
def test_a_wrong_request_gets_the_documented_error(board, changed, error):
    reply = board.try_tool("preflight.run-single-source-in-live-card", **LIVE_SOURCE | changed)
    assert (reply.status, reply.json()["error"]) == (400, error)


def test_a_file_in_a_chat_has_a_hint_and_downloads_as_documented(board):
    board.tool("manage.add-chat-attachment", **REPORT, text="hi", turn_id="abc123")
    note = {"role": "system", "text": "file uploaded: report.pdf as 001-report.pdf #0", "turn": "abc123", "ts": ANY}
    note["retrieval_hint"] = "Retrieve using inspect-file-contents --card-id my-card --file-idx 0"
    assert named_in([note], board.tool("inspect.chat-messages-on-cards", **MINE)["messages"]) == [note]
    reply = board.request("POST", "/mcp-raw", {"tool": "inspect.file-contents", "args": {**MINE, "file_idx": 0}})
    assert (reply.content, reply.headers["Content-Type"]) == (b"hi", "application/pdf")
    assert reply.headers["Content-Disposition"].startswith('attachment; filename="report.pdf"')


class BufferingProxy(BaseHTTPRequestHandler):
    """Like nginx, it holds a reply back until its buffer fills, unless told not to, and drops a silent one."""

    def do_GET(self):
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream, timeout=20)
        try:
            upstream.request("GET", self.path, headers=dict(self.headers))
            reply = upstream.getresponse()
            self.send_response(reply.status)
            self.end_headers()
            read = reply.read1 if reply.headers["X-Accel-Buffering"] == "no" else reply.read
            while chunk := read(2**16):
                self.wfile.write(chunk)
        except OSError:
            pass
        finally:
            upstream.close()

    def log_message(self, *_):
        pass


def test_a_stream_works_through_a_buffering_proxy(server, board, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), BufferingProxy) as proxy:
        proxy.upstream = server.port
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        proxied = BoardClient(SimpleNamespace(port=proxy.server_port, token=server.token), board.id)
        with proxied.events() as events:
            board.patch("my-card", n=1)
            assert events.until(kind="card_refreshed")["card"]["card_data"] == {"n": 1}
        board.patch("my-card", n=2)
        with proxied.events() as events:
            assert events.snapshot["cardRuntimeById"]["my-card"]["card_data"] == {"n": 2}
        assert _HEARTBEAT_SECONDS < 20
        monkeypatch.setattr("loreboard.server.rest.events._HEARTBEAT_SECONDS", 0.1)
        listener = http.client.HTTPConnection("127.0.0.1", proxy.server_port, timeout=20)
        listener.request("GET", f"{board.path}/sse?clientId=quiet", headers={"Authorization": f"Bearer {server.token}"})
        with listener.getresponse() as lines:
            assert b": keepalive\n" in lines
        proxy.shutdown()
