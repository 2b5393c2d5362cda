"""Past a limit, input is refused before it is held. Each test watches the peak memory of a real process."""

import gzip
import http.client
import itertools
import json
import os
import re
import resource
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from benchmarks import harness
from benchmarks.board_client import BoardClient
from benchmarks.harness import Server
from loreboard import limits
from tests.support import failure, node, try_put
from tests.support.fake_server import stand_in
from tests.support.servers import ThreadServer
from tests.support.sources import failure_of
from tests.support.terminal import Terminal

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")]

MIB = 1024 * 1024
DEEP = b"[" * 200_000 + b"]" * 200_000
MCP_CALL = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%b","arguments":%b}}'


@contextmanager
def growing_less_than(mebibytes, process):
    status = Path(f"/proc/{process.pid}/status")
    # This sets the peak back to what is in use now.
    status.with_name("clear_refs").write_text("5")
    before = int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1])
    yield
    assert (int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) - before) / 1024 < mebibytes


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home"), options=("--allow-host", "127.0.0.1")) as running:
        running.post("/api/boards", {"id": "b"})
        BoardClient(running, "b").upsert({"id": "c", "card_data": {}})
        # The search model and the pages load in the background, which would count as growth.
        running.post("/v1/digest", {"query": "anything at all"})
        running.request("GET", "/")
        yield running


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def head(path, *lines, method="POST"):
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: 127.0.0.1", *lines, "", ""]).encode()


def status_of(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status


def flood(server, start, piece):
    """Send without end, and return the status that the server gave before it hung up."""
    with connect(server) as connection:
        with suppress(ConnectionError):
            connection.sendall(start)
            for _ in range(2 * limits.DRAINED_BYTES // len(piece)):
                connection.sendall(piece)
            pytest.fail("the server never stopped reading")
        return status_of(connection)


@pytest.mark.parametrize(
    ("path", "anonymous", "known", "mebibytes"),
    [
        ("/v1/nodes", 401, 413, 1),
        ("/v1/import/files", 401, 413, 1),
        ("/v1/import/records", 401, 413, 1),
        ("/mcp", 401, 413, 1),
        ("/api/boards", 401, 413, 8),
        ("/api/boards/b/mcp", 401, 413, 48),
        ("/api/boards/b/cards/c/files", 401, 413, 32),
        ("/boards/b/draft/preview", 401, 413, 8),
        *((f"/oauth/{name}", 413, 413, 0) for name in "register token revoke authorize device".split()),
        ("/oauth/device_authorization", 413, 413, 0),
        ("/sign-in", 413, 413, 0),
    ],
)
def test_an_endless_chunked_body_is_refused_at_every_door(server, path, anonymous, known, mebibytes):
    chunk = b"%x\r\n%b\r\n" % (MIB, b" " * MIB)
    with growing_less_than(30, server.process):
        assert flood(server, head(path, "Transfer-Encoding: chunked"), chunk) == anonymous
    with growing_less_than(30 + 2 * mebibytes, server.process):
        start = head(path, "Transfer-Encoding: chunked", f"Authorization: Bearer {server.token}")
        assert flood(server, start, chunk) == known


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"GET /", b"a"),
        (b"GET / HTTP/1.1\r\nX: ", b"a"),
        (b"GET / HTTP/1.1\r\n", b"a: b\r\n"),
        (head("/oauth/token", "Transfer-Encoding: chunked") + b"1\r\na\r\n0\r\nX: ", b"a"),
    ],
    ids=["url", "header", "headers", "trailer"],
)
def test_an_endless_head_is_refused(server, start, piece):
    with growing_less_than(30, server.process):
        assert flood(server, start, piece * 65536) == 431


def test_a_head_is_taken_up_to_its_limits(server):
    for path, padding, status in [
        ("/healthz?" + "a" * 65_000, 60_000, 200),
        ("/healthz?" + "a" * limits.URL_BYTES, 1, 414),
        ("/healthz", limits.HEAD_BYTES, 431),
    ]:
        with connect(server) as connection:
            connection.sendall(head(path, "X: " + "a" * padding, method="GET"))
            assert status_of(connection) == status


def test_requests_sent_ahead_of_their_replies_cannot_pile_up(server):
    request = head("/healthz", method="GET")
    with connect(server) as connection, connection.makefile("rb") as replies:
        connection.sendall(request * 20 + head("/healthz", "Connection: close", method="GET"))
        assert replies.read().count(b" 200 OK") == 21
    with growing_less_than(30, server.process), connect(server) as connection, pytest.raises(ConnectionError):
        connection.sendall(request * 1_000_000)


def test_slow_and_idle_clients_are_dropped_and_lock_nobody_out(home, monkeypatch):
    fail_fast = "from loreboard import limits as l; l.REQUEST_SECONDS, l.CONNECTIONS = 0.5, 50; import runpy; "
    fail_fast += "runpy.run_module('loreboard', run_name='__main__')"
    monkeypatch.setattr(harness, "COMMAND", [sys.executable, "-c", fail_fast])
    with Server(home) as server, ExitStack() as stack:
        for start in (b"GET / HTTP/1.1\r\nX: ", head("/v1/nodes", "Content-Length: 9000")):
            connection = stack.enter_context(connect(server))
            connection.sendall(start)
            connection.settimeout(0.05)
            for _ in range(1000):
                with suppress(TimeoutError):
                    if connection.recv(1, socket.MSG_PEEK):
                        break
                with suppress(ConnectionError):
                    connection.sendall(b" ")
            assert status_of(connection) == 408
        idle = [stack.enter_context(connect(server)) for _ in range(200)]
        assert server.get("/v1/me")
        assert [connection.recv(1) for connection in idle[:150]] == [b""] * 150


@pytest.mark.parametrize("hard", [600, None])
def test_a_low_soft_limit_on_open_files_does_not_limit_connections(home, monkeypatch, hard):
    hard = hard or resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    limited = f"import resource as r, runpy; r.setrlimit(r.RLIMIT_NOFILE, (256, {hard})); "
    limited += "runpy.run_module('loreboard', run_name='__main__')"
    monkeypatch.setattr(harness, "COMMAND", [sys.executable, "-c", limited])
    with Server(home) as server, ExitStack() as stack:
        connections = [stack.enter_context(connect(server)) for _ in range(300)]
        for connection in reversed(connections):
            connection.sendall(head("/healthz", method="GET"))
            assert status_of(connection) == 200


def test_a_large_board_request_counts_once_against_the_rate_limit(home):
    with ThreadServer(home, env=os.environ | {"LOREBOARD_RATE_LIMIT": "3"}) as server:
        bodies = [b'{"id": "b%d"}' % number + b" " * 2 * MIB for number in range(4)]
        statuses = [server.request("POST", "/api/boards", body).status for body in bodies]
    assert [status < 300 for status in statuses[:3]] == [True] * 3
    assert statuses[3] == 429


@pytest.mark.parametrize("depth", [100, 250, 900, 200_000])
def test_deep_json_is_refused_at_every_door(server, depth):
    deep = b"[" * depth + b"]" * depth
    card = b'{"id": "c", "card_data": {"x": %b}}' % deep
    upsert = b'{"board": "b", "card_id": "c", "candidate_card_content": %b}' % card
    mocked = b'{"candidate_card_content": {"id": "c", "card_data": {}}, "mock_requires": {"x": %b}}' % deep
    with growing_less_than(60, server.process):
        for method, path, body in [
            ("POST", "/v1/nodes", b'{"nodes": %b}' % deep),
            ("POST", "/v1/capture", b'{"text": "A fact.", "context": {"project": %b}}' % deep),
            ("POST", "/v1/import/records", b'{"records": %b}' % deep),
            ("POST", "/v1/workflows/wf-a/run", b'{"inputs": {"x": %b}}' % deep),
            ("POST", "/oauth/register", b'{"redirect_uris": %b}' % deep),
            ("PATCH", "/api/boards/b/cards/c", card),
            ("POST", "/api/boards/b/cards/c/actions", b'{"actionType": "x", "payload": {"x": %b}}' % deep),
            ("POST", "/api/boards/b/mcp", b'{"tool": "manage.upsert-card", "args": %b}' % upsert),
            ("POST", "/api/boards/b/mcp", b'{"tool": "preflight.materialize-candidate-card", "args": %b}' % mocked),
        ]:
            assert server.request(method, path, body).status in (207, 400, 404, 413, 422), (path, body[:60])
        for tool, arguments in [(b"manage_upsert_card", upsert), (b"render_lens", b'{"params": {"x": %b}}' % deep)]:
            reply = server.request("POST", "/mcp", MCP_CALL % (tool, arguments))
            assert reply.status in (200, 400)
            assert b"the server failed" not in reply.content
        for text in (card.decode(), f"id: c\ncard_data:\n  x: {deep.decode()}"):
            reply = server.request("POST", "/boards/b/draft/save", {"text": text})
            assert reply.status < 500
            assert re.search(b"nest|depth|recursion", reply.content)


def test_an_expression_cannot_build_a_deep_or_huge_value(server):
    steps = {"deep": "$reduce([1..100], function($a, $n) {{'a': $a}})", "huge": "$pad('', 1e7) & $pad('', 1e7)"}
    for name, expression in steps.items():
        card = {"id": name, "card_data": {}, "compute": [{"bindTo": "it", "expr": expression}]}
        with growing_less_than(60, server.process):
            data = BoardClient(server, "b").tool(
                "preflight.materialize-candidate-card",
                candidate_card_content=card,
                mock_requires={},
                mock_fetched_sources={},
            )
        assert data["errors"]
        assert "it" not in data["computed_values"]


def test_a_body_of_countless_values_is_refused_but_text_that_looks_like_them_is_not(server):
    with growing_less_than(150, server.process):
        reply = server.request("POST", "/api/boards/b/mcp", b'{"args": [' + b"{}," * 15_000_000 + b"{}]}")
    assert reply.status == 413
    text = '"",' * (limits.JSON_VALUES + 1)
    assert BoardClient(server, "b").tool("manage.upload-card-file", card_id="c", file_name="a.csv", text=text)


def replying(chunks, headers=b""):
    """Return what a stand-in sends as a reply with no stated length."""
    return lambda request: request.wfile.writelines(itertools.chain([b"HTTP/1.0 200 OK\r\n%b\r\n" % headers], chunks))


def bomb():
    return replying([gzip.compress(bytes(400 * MIB), 1)], headers=b"Content-Encoding: gzip\r\n")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda: replying(itertools.repeat(b" " * MIB)), "16 MiB"),
        (bomb, "16 MiB"),
        (lambda: replying([b"[" * 100 + b"]" * 100]), "nested"),
        (lambda: replying([DEEP]), "JSON|nested"),
        (lambda: replying([b"[" + b"{}," * 5_000_000 + b"{}]"]), "values"),
    ],
    ids=["endless", "gzip", "deep", "deeper", "wide"],
)
def test_a_source_reply_past_a_limit_fails_its_fetch(server, answer, cause):
    with stand_in(answer()) as source, growing_less_than(80, server.process):
        assert re.search(cause, failure_of(BoardClient(server, "b"), url=source.url))


def test_an_endless_or_compressed_model_reply_is_dropped_and_the_capture_is_kept(home):
    answers = [replying(itertools.repeat(b" " * MIB)), bomb(), replying([DEEP])]
    with stand_in(lambda request: answers[0](request)) as api:
        model = {"LOREBOARD_MODEL_API": "openai", "LOREBOARD_MODEL_NAME": "any", "LOREBOARD_MODEL_URL": api.url}
        with Server(home, env=os.environ | model) as server:
            server.post("/v1/digest", {"query": "anything at all"})
            while answers:
                with growing_less_than(80, server.process):
                    reply = server.request("POST", "/v1/capture", {"text": f"We chose plan {len(answers)}."})
                assert reply.status == 200 or failure(reply) == (503, "ingestion_unavailable")
                answers.pop(0)


def test_an_endless_line_on_stdio_is_refused_and_the_session_goes_on(tmp_path):
    terminal = Terminal(tmp_path)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*harness.COMMAND, "mcp"], env=terminal.env, cwd=terminal.cwd, **pipes) as process:

        def ask(*pieces):
            process.stdin.writelines([*pieces, b"\n"])
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        ping = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}'
        assert ask(ping)["id"] == 1
        with growing_less_than(150, process):
            assert "at most" in ask(*[b"x" * MIB] * 400)["error"]["message"]
            assert ask(MCP_CALL % (b"schema", DEEP))["error"]
            assert ask(ping)["id"] == 1


@pytest.mark.parametrize(
    "piece", [" ", "a", "{", "-", ":", "\n a", "\nedges:", "\n- {type: a, to: b", ",a:b", "[[", "`"]
)
def test_a_wide_node_just_under_the_limits_is_answered(server, piece):
    """Anything quadratic in these would outlast the client's wait."""
    wide = piece * (120_000 // len(piece))
    text = node("dec-wide").replace("\n---", f"\nedges:\n  - {wide}x\n---")
    assert try_put(server, text)["status"] == "error"
    assert server.request("POST", "/v1/digest", {"query": wide * 4}).status in (200, 422)
    assert server.request("POST", "/editor/preview", {"text": node("dec-wide", body=wide[:99_000])}).status < 500
