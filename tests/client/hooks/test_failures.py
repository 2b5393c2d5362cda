"""A hook fails open. It ends by its own deadline here: a server or pipe that it waited for would never let go."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest

from tests.support import node, put
from tests.support.hooks import Agent, commit, repository
from tests.support.terminal import Terminal

TOKEN = "not-a-real-token"
REFUSAL = json.dumps({"error": {"code": "unauthorized", "message": f"Bearer {TOKEN} is unknown", "details": []}})
REPLIES = {"401": (401, REFUSAL), "500": (500, "{}"), "html": (200, "<html>Sign in</html>"), "list": (200, "[]")}


@contextmanager
def broken_server(kind):
    done = threading.Event()

    def answer(connection):
        with connection, suppress(OSError):
            connection.recv(65536)
            if kind in REPLIES:
                status, body = REPLIES[kind]
                connection.sendall(f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
            while not done.wait(0.1):
                connection.sendall(b"H" if kind == "dripping" else b"")

    def serve():
        with suppress(OSError):
            while True:
                threading.Thread(target=answer, args=(listener.accept()[0],), daemon=True).start()

    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if kind != "refusing":
            listener.listen()
            threading.Thread(target=serve, daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}", token=TOKEN)
        finally:
            done.set()


@pytest.mark.parametrize("kind", ["refusing", "hanging", "dripping", *REPLIES])
@pytest.mark.slow
def test_a_broken_server_gives_no_context_and_one_line_in_the_journal(tmp_path, kind):
    with broken_server(kind) as server:
        agent = Agent(Terminal(tmp_path, server), LOREBOARD_HOOK_SECONDS="")
        assert agent.start() == ""
        assert agent.prompt("How long do we hold seats?") == ""
    assert len(agent.journal()) == 2
    assert all(server.url in line and TOKEN not in line for line in agent.journal())


def test_reads_leave_a_server_alone_once_it_has_given_no_answer(tmp_path):
    with broken_server("refusing") as server:
        agent = Agent(Terminal(tmp_path, server))
        for name in ("a.py", "b.py", "c.py"):
            agent.use("Read", file_path=name)
    assert len(agent.journal()) == 1


def test_a_link_waits_in_the_outbox_while_the_server_is_down(tmp_path):
    with broken_server("refusing") as server:
        agent = Agent(Terminal(tmp_path, server))
        sha = commit(repository(agent.terminal.cwd), "Fix\n\nSpor: task-a")
        agent.start()
        agent.start()
    [waiting] = (agent.terminal.home / "outbox").glob("*.json")
    assert sha in waiting.read_text()


@pytest.mark.parametrize("stdin", ["", "not JSON", "[]", '{"hook_event_name": []}', '{"hook_event_name": "Other"}'])
def test_bad_input_and_arguments_are_passed_over(tmp_path, server, stdin):
    done = Terminal(tmp_path, server).run("hook", "--no-such", "thing", "--home", stdin=stdin)
    assert done.stdout + done.stderr == ""


@pytest.mark.parametrize("written", ["", '{"hook_event_name": "SessionStart"}'])
def test_a_pipe_that_is_never_closed_does_not_hold_the_hook(tmp_path, server, written):
    terminal = Terminal(tmp_path, server)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = terminal.env | {"LOREBOARD_HOOK_SECONDS": "60" if written else ""}
    with subprocess.Popen(["loreboard", "hook"], env=env, cwd=terminal.cwd, **pipes) as process:
        process.stdin.write(written)
        process.stdin.flush()
        assert process.wait(30) == 0
        assert bool(process.stdout.read()) == bool(written)


def test_with_no_home_and_no_server_nothing_is_made(tmp_path):
    agent = Agent(Terminal(tmp_path))
    assert agent.start() == agent.prompt("How long do we hold seats?") == ""
    assert list(agent.terminal.user.iterdir()) == []


@pytest.mark.sqlite_only
def test_a_damaged_home_gives_no_context(tmp_path):
    agent = Agent(Terminal(tmp_path))
    agent.terminal.home.mkdir()
    (agent.terminal.home / "loreboard.db").write_text("no database")
    assert agent.start() == ""
    assert len(agent.journal()) == 1


def test_without_git_or_a_place_to_remember_digests_arrive_and_stop_never_asks(tmp_path, server):
    put(server, node("dec-hold", title="Hold unpaid seats at checkout"))
    terminal = Terminal(tmp_path, server)
    repository(terminal.cwd)
    agent = Agent(terminal, PATH=terminal.env["PATH"].split(":")[0])
    assert "dec-hold" in agent.start()
    assert "git" in agent.journal()[0]

    (tmp_path / "file").touch()
    agent = Agent(terminal, LOREBOARD_HOME=str(tmp_path / "file" / "home"))
    assert "dec-hold" in agent.prompt("Do we hold unpaid seats at checkout?")
    edits = {"message": {"content": [{"type": "tool_use", "name": "Edit"}] * 5}}
    (tmp_path / "file").write_text(json.dumps(edits))
    assert agent.send("Stop", transcript_path=str(tmp_path / "file")) is None


def test_a_remote_hook_loads_nothing_heavy(tmp_path, server):
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "one"})
    terminal = Terminal(tmp_path, server)
    done = terminal.run("hook", stdin=event, PYTHONPROFILEIMPORTTIME="1", LOREBOARD_HOOK_SECONDS="60")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "loreboard.client.remote" in loaded
    assert not loaded & {"click", "pydantic", "rich", "sqlalchemy", "numpy", "loreboard.services"}
    assert "--home" in terminal.run("hook", "--help").stdout
