"""Hooks and commands that use a process which has the home open, and open it themselves when they cannot."""

import json
import os
import signal
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from benchmarks.harness import agent_session
from loreboard.client import Client, socket_channel, sockets
from loreboard.errors import Conflict
from loreboard.model.api.retraction import RESTORE
from loreboard.runtime.opening import open_core, settings_for
from loreboard.server import home_socket as listener
from tests.support import node
from tests.support.hooks import Agent, git, repository
from tests.support.terminal import Terminal


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    """Its home's path is too long for a socket."""
    terminal = Terminal(tmp_path / ("long" * 30))
    for name, value in terminal.env.items():
        monkeypatch.setenv(name, value)
    return terminal


@pytest.fixture
def folder(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setattr(sockets, "FOLDER", folder)
        yield Path(folder)


@contextmanager
def held(terminal, **settings):
    """Yield the counts of the operations that the holder performs."""
    with open_core(settings_for(terminal.home, **settings)) as core, listener.sharing(core):
        core.mirroring.unattended = True
        yield core.metrics


def socket_check(terminal, **env):
    checks = terminal.json("doctor", status=None, **env)["checks"]
    return next(check["detail"] for check in checks if check["name"] == "socket")


def test_each_caller_is_the_person_that_their_folder_or_environment_names(terminal, folder):
    git(repository(terminal.cwd), "config", "user.email", "ada@example.test")
    with held(terminal) as performed:
        terminal.run("ask", "Who owns fares?")
        terminal.run("ask", "Who owns seats?", LOREBOARD_PERSON="person-cy")
        git(terminal.cwd, "config", "user.email", "di@example.test")
        terminal.run("ask", "Who owns gates?")
        assert performed["ask_question"] == 3
        changes = terminal.json("history", "--all")["changes"]
    asked = [json.dumps(change) for change in changes if "question-" in json.dumps(change)]
    assert [who in one and '"cli"' in one for who, one in zip(("di@", "cy", "ada@"), asked, strict=True)] == [True] * 3
    assert not list(folder.iterdir())


def test_replies_errors_and_downloads_are_those_of_opening_the_home(terminal, folder):
    added = terminal.json("add", "We chose zebra stripes because they are visible.")["ids"][0]
    lines = [f"get {added}", "get dec-none --json", "search zebra", "whoami", "lens lens-open-work", "claim dec-none"]

    def outputs():
        done = [terminal.run(*line.split(), status=None) for line in lines]
        done.append(terminal.run("whoami", status=1, LOREBOARD_PERSON="Not An Id"))
        done.append(terminal.run("whoami", status=1, LOREBOARD_SOLO="perhaps"))
        done.append(terminal.run("add", "We chose zebra stripes because they are visible."))
        return [(one.returncode, one.stdout, one.stderr) for one in done]

    alone = outputs()
    with held(terminal) as performed, Client() as graph:
        assert outputs() == alone
        assert performed.total() >= len(lines)
        terminal.run("export", "out")
        assert performed["export"]
        assert (terminal.cwd / "out" / "nodes" / f"{added}.md").exists()
        with pytest.raises(Conflict) as caught:
            graph.call(RESTORE, id=added, revision="0" * 40)
        assert performed[RESTORE.name]
        assert caught.value.revision == graph.get(added).revision


def test_a_holder_with_other_settings_or_code_is_passed_over_and_doctor_says_why(terminal, folder, monkeypatch):
    with held(terminal, root_id="org-other") as performed:
        terminal.run("whoami")
        assert "another LOREBOARD_ROOT_ID" in socket_check(terminal)
        assert not performed
        assert "answers hooks" in socket_check(terminal, LOREBOARD_ROOT_ID="org-other", LOREBOARD_LOG_LEVEL="debug")
        describe = socket_channel.describe_caller
        monkeypatch.setattr(socket_channel, "describe_caller", lambda *a, **k: describe(*a, **k) | {"installation": ""})
        assert "another version" in socket_check(terminal, LOREBOARD_ROOT_ID="org-other")


def test_a_folder_that_others_can_open_is_used_by_neither_side(terminal, folder, caplog):
    with held(terminal) as performed:
        folder.chmod(0o755)
        assert "not yours alone" in socket_check(terminal)
        assert not performed
    with held(terminal):
        assert not list(folder.iterdir())
    assert "only this user" in caplog.text


@pytest.mark.sqlite_only
def test_the_holder_of_a_deleted_home_does_not_answer_for_the_new_one(terminal, folder):
    with held(terminal) as performed:
        terminal.home.rename(terminal.user / "old")
        terminal.run("ask", "Who owns fares?")
        assert terminal.json("search", "fares")["hits"]
        assert not performed


@pytest.mark.parametrize("holders", [1, 2])
@pytest.mark.parametrize("command", [("ask", "Who owns fares?"), ("add", "TODO: check the fares")])
def test_a_write_whose_reply_is_lost_is_applied_once(terminal, folder, monkeypatch, holders, command):
    lost = []

    def lose_the_first_reply(connection, content):
        if (b"question-" in content or b"task-" in content) and not lost:
            lost.append(content)
            raise ConnectionError
        sockets.write_frame(connection, content)

    with ExitStack() as stack:
        for _ in range(holders):
            stack.enter_context(held(terminal))
        monkeypatch.setattr(listener, "write_frame", lose_the_first_reply)
        terminal.run(*command)
        assert lost
        assert len(terminal.json("search", "fares")["hits"]) == 1


def test_a_holder_that_freezes_partway_is_left_and_its_late_write_is_not_a_second(terminal, folder, monkeypatch):
    thawed, perform, refusal = threading.Event(), listener._perform, listener._refusal

    def freeze(*arguments):
        monkeypatch.setattr(listener, "_refusal", lambda *given: thawed.wait(60) and refusal(*given))
        thawed.wait(60)
        perform(*arguments)

    monkeypatch.setattr(socket_channel, "ACCEPT_SECONDS", 0.2)
    with held(terminal), Client() as graph:
        graph.whoami()
        monkeypatch.setattr(listener, "_perform", freeze)
        graph.ask("Who owns fares?")
        thawed.set()
    assert len(terminal.json("search", "fares")["hits"]) == 1


def test_redaction_erases_the_paths_that_hooks_remember_while_the_home_is_held(terminal, folder):
    name = 'clients/Zoë "Zed" Quill.md'
    repository(terminal.cwd)
    with Client() as graph:
        graph.put([node("dec-a", body='Zoë "Zed" Quill asked for it.')])
    for path in (name, "clients/Okonkwo.md"):
        Agent(terminal).send("PostToolUse", tool_name="Read", tool_input={"file_path": path})
    [state] = (terminal.home / "hooks" / "conversations").iterdir()
    with held(terminal):
        # The second is nowhere but in that file.
        for text in ('Zoë "Zed" Quill', "Okonkwo"):
            assert text.split()[-1] in state.read_text()
            assert terminal.json("redact", stdin=text)["status"] == "erased"
            assert text.split()[-1] not in json.dumps(json.loads(state.read_text()))
        assert "Quill" not in terminal.run("get", "dec-a").stdout


def session_start(terminal, env):
    """Return what the hook tells, and the modules that it imported."""
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "one", "source": "startup"})
    done = terminal.run("hook", stdin=event, PYTHONPROFILEIMPORTTIME="1", **env)
    return done.stdout, set(done.stderr.split())


def test_an_agents_mcp_server_answers_hooks_until_it_is_stopped_or_killed(terminal):
    terminal.run("add", "We chose zebra stripes for the crossing because they are visible.")
    agent = Agent(terminal)
    with agent_session(terminal.cwd, terminal.env | agent.env) as mcp:
        try:
            told, imported = session_start(terminal, agent.env)
            assert "zebra" in told
            assert not {"json", "typing", "pathlib"} & imported
            # With another setting the hook runs its own handlers, but still need not open the home.
            again, imported = session_start(terminal, agent.env | {"LOREBOARD_CAPTURE_REMINDER": "off"})
            assert again == told
            assert {"json", "sqlalchemy", "pydantic", "subprocess", "socket", "click"} & imported == {"json"}
            assert terminal.run("hook", stdin='{"a": {}', **agent.env).stdout == ""
            assert "no JSON object" in agent.journal()[-1]
            os.kill(mcp.pid, signal.SIGSTOP)
            assert session_start(terminal, agent.env)[0] == told
        finally:
            mcp.kill()
    [stale] = socket_channel.sockets_of(terminal.home)
    assert terminal.json("search", "zebra")["hits"]
    with held(terminal):
        assert stale not in socket_channel.sockets_of(terminal.home)


def test_a_remote_agents_mcp_server_answers_its_hooks_too(server, tmp_path):
    terminal = Terminal(tmp_path, server)
    terminal.run("add", "We chose zebra stripes for the crossing because they are visible.")
    env = Agent(terminal).env
    alone, imported = session_start(terminal, env)
    assert "zebra" in alone
    assert not {"http.client", "email", "ssl", "socket"} & imported
    with agent_session(terminal.cwd, terminal.env | env):
        told, imported = session_start(terminal, env)
    assert (told, "json" in imported) == (alone, False)
