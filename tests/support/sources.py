"""An HTTP source on loopback, for cards to fetch from, and ways to try one source on a board."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Received(NamedTuple):
    method: str
    # With its query.
    path: str
    # Names are in lower case.
    headers: dict
    body: bytes


class MockSource:
    """Start the server with `options=("--allow-host", source.host)`."""

    def __init__(self):
        self.received = []
        self._replies = {}
        self._arrived = threading.Condition()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self.port = self._server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for *_, held in self._replies.values():
            if held:
                held.set()
        self._server.shutdown()
        self._server.server_close()

    def serve(self, path, body=None, *, status=200, headers=None, held=None):
        """Set a path's reply and return its URL.

        The body is bytes, a value to send as JSON, or a function from `Received` to either. If `held` is an event,
        the reply waits for it.
        """
        self._replies[path] = body, status, headers or {}, held
        return self.url + path

    def requests(self, path):
        return [one for one in self.received if one.path.partition("?")[0] == path]

    def wait_for(self, path, count=1):
        with self._arrived:
            assert self._arrived.wait_for(lambda: len(self.requests(path)) >= count, 20), f"{path} was not requested"

    def _answer(self, request):
        body, status, headers, held = self._replies.get(request.path.partition("?")[0], (b"", 404, {}, None))
        with self._arrived:
            self.received.append(request)
            self._arrived.notify_all()
        if held:
            held.wait(60)
        body = body(request) if callable(body) else body
        return status, headers, body if isinstance(body, bytes) else json.dumps(body).encode()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        sent = {name.lower(): value for name, value in self.headers.items()}
        status, headers, content = self.server.answer(Received(self.command, self.path, sent, body))
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_POST = do_HEAD = do_GET

    def log_message(self, *_):
        pass


def source_card(card_id="card", data=None, **source):
    """Return a card whose computed value `got` is the result of its one source."""
    return {
        "id": card_id,
        "card_data": data or {},
        "source_defs": [{"bindTo": "it", "outputFile": "it.json", **source}],
        "compute": [{"bindTo": "got", "expr": "fetched_sources.it"}],
    }


def preflight(board, action, source, projections=None):
    arguments = {"candidate_card_content": source_card(**source), "source_idx": 0}
    tool = f"preflight.{action}-single-source-in-candidate-card"
    return board.try_tool(tool, **arguments, mock_projections=projections or {})


def result_of(board, projections=None, **source):
    data = preflight(board, "run", source, projections).json()["data"]
    assert data["ok"], data
    return data["result"]


def failure_of(board, projections=None, **source):
    data = preflight(board, "run", source, projections).json()["data"]
    assert not data["ok"], data
    return " ".join(data["issues"])


def issues_of(board, **source):
    card = source_card(**source)
    return " ".join(board.tool("preflight.validate-candidate-card-definition", candidate_card_content=card)["issues"])


def live(board, card_id="card"):
    """Return a source card's value and its errors, once the board has settled."""
    snapshot = board.settled()
    [status] = [one for one in snapshot["statusSnapshot"]["cards"] if one["name"] == card_id]
    errors = " ".join(one["error"] for one in status["errors"])
    return snapshot["cardRuntimeById"][card_id]["computed_values"].get("got"), errors
