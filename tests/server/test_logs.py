import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from benchmarks.harness import COMMAND, Server
from loreboard.cli.server.logs import WAITING_LINES
from tests.support import call_tool, node, put
from tests.support.commands import mint
from tests.support.monitoring import entries, eventually, serve

LOG_SOMETHING = """
import logging, sys
from loreboard.cli.server import logs
from loreboard.settings import Settings
logs.start(Settings())
for _ in range(3):
    try:
        raise ValueError(sys.argv[1])
    except ValueError:
        logging.getLogger("library").exception("Saw %s", sys.argv[1])
logging.getLogger("library").info("chatter")
"""


def logged(text, **settings):
    env = os.environ | {f"LOREBOARD_{name.upper()}": value for name, value in settings.items()}
    return subprocess.run([sys.executable, "-c", LOG_SOMETHING, text], env=env, capture_output=True, text=True).stderr


def test_each_request_is_a_line_with_its_route_and_person_and_nothing_that_it_sent(home, capfd):
    with serve(home, log_level="debug") as server:
        put(server, node("dec-private", body="private"))
        reply = server.request("GET", f"/v1/nodes/dec-private?private=1&token={server.token}")
        server.request("GET", "/grant/private/api/boards/private/board-status")
        server.request("GET", "/sign-in?code=private")
        server.request("GET", "/private%0Aforged")
        for body in (
            b"private",
            {"private": "private"},
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": ["private"]}},
        ):
            server.request("POST", "/mcp", body)
        call_tool(server, "get_node", {"id": "dec-private-too"})
        with closing(sqlite3.connect(home / "loreboard.db")) as database:
            database.execute("ALTER TABLE counters RENAME TO lost")
        failed = server.request("GET", "/v1/status")
    log = capfd.readouterr().err
    assert "private" not in log.replace(str(home), "")
    assert server.token[-20:] not in log
    lines = entries(log)
    life = [line["message"] for line in lines if line["logger"].startswith("loreboard.cli")]
    assert life == ["Started", "Stopping", "Stopped"]

    [read] = [line for line in lines if line.get("request_id") == reply.headers["X-Request-Id"]]
    wanted = {"door": "rest", "route": "/v1/nodes/{id}", "status": 200, "outcome": "ok", "person": "person-admin"}
    assert wanted.items() <= read.items()
    assert read["duration_ms"] > 0
    assert ("mcp", "get_node", "not_found") in [
        (one.get("door"), one.get("operation"), one.get("outcome")) for one in lines
    ]

    request_id = failed.json()["request_id"]
    assert (failed.status, request_id in failed.json()["error"]["message"]) == (500, True)
    cause, summary = [line for line in lines if line.get("request_id") == request_id]
    assert "no such table: counters" in cause["traceback"]
    assert (summary["level"], summary["route"]) == ("error", "/v1/status")


def test_by_default_only_slow_requests_are_logged(home, capfd):
    with serve(home, slow_seconds=2, model_api="command", model_command="sleep 9", model_seconds=2) as server:
        server.get("/v1/me")
        server.request("POST", "/v1/capture", {"text": "We decided."})
    requests = [(line["message"], line["route"]) for line in entries(capfd.readouterr().err) if "route" in line]
    assert requests == [("Slow request", "/v1/capture")]


def test_text_cannot_forge_a_line_or_leak_a_password_and_a_repeated_failure_is_logged_once():
    text = 'a\n{"level":"info"}\r\x1b[2J\u2028b p@ss w p%40ss%20w redis://u:other@host/x https://h/p?key=query'
    settings = {"database_url": "postgresql://u:p%40ss%20w@db.example.test/x", "log_level": "debug"}
    as_json, as_text = logged(text, **settings), logged(text, log_format="text", **settings)
    [line] = entries(as_json)
    assert line["message"].startswith('Saw a\n{"level"')
    first, *rest = as_text.splitlines()
    assert " ERROR Saw a\\n{" in first
    assert {one[:6] for one in rest} == {"    | "}
    assert [word for word in ("p@ss", "p%40ss", "other", "query", "\x1b") if word in as_json + as_text] == []


@pytest.mark.parametrize("state", ["full", "broken", "closed"])
@pytest.mark.slow
def test_a_log_that_takes_nothing_stops_neither_requests_nor_the_exit(home, monkeypatch, state):
    token = mint(home, "person-admin", "--admin")
    os.mkfifo(pipe := home / "log")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        script = f'exec "$@" 2>{"&-" if state == "closed" else pipe}'
        monkeypatch.setattr("benchmarks.harness.COMMAND", ["sh", "-c", script, "sh", *COMMAND])
        with Server(home, token, os.environ | {"LOREBOARD_LOG_LEVEL": "debug"}) as server:
            if state == "broken":
                reader.close()
            for _ in range(WAITING_LINES + 500 if state == "full" else 5):
                server.request("GET", "/nothing")
            put(server, node("dec-a"))
            if state == "full":
                eventually(lambda: server.get("/v1/me") and b"Lines were dropped" in (reader.read() or b""))
                for _ in range(500):
                    server.request("GET", "/nothing")
    assert server.process.returncode == 0


def test_a_refused_oauth_request_is_no_failure(home, capfd):
    with serve(home, log_level="debug") as server:
        reply = server.request("POST", "/oauth/device_authorization", {"client_id": "x" * 5000})
    [line] = [one for one in entries(capfd.readouterr().err) if one.get("request_id") == reply.headers["X-Request-Id"]]
    assert (line["status"], line["level"], line["outcome"]) == (400, "debug", "refused")
