import base64
import os
import shlex
import threading
import time
from contextlib import closing, suppress

import pytest

from benchmarks.harness import DATABASES
from loreboard.runtime.core import Core
from loreboard.services.jobs.git_push import GitPush
from loreboard.settings import Settings, split_remote
from loreboard.store import copies
from loreboard.store.db.database import Database
from loreboard.store.git.command import GitError, environment
from loreboard.store.git.mirror import Mirrored
from loreboard.store.git.remote import Remote
from tests.support import git, node, put
from tests.support.servers import ForkedServer
from tests.support.terminal import Terminal


@pytest.fixture
def bare(tmp_path):
    git(tmp_path, "init", "-q", "--bare", "--initial-branch=main", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    terminal.env["GIT_ALLOW_PROTOCOL"] = "file"
    return terminal


def remote_when(server, wanted):
    server.request("GET", "/v1/export")
    deadline = time.monotonic() + 60
    while not ((state := server.get("/v1/status")["mirror"].get("remote")) and wanted(state)):
        assert time.monotonic() < deadline, state
        time.sleep(0.05)
    return state


def level(state):
    return state["lag"] == 0 and state["error"] is None


def tip(repository):
    return git(repository, "rev-parse", "main").decode().strip()


def hook(bare, script):
    (bare / "hooks").mkdir(exist_ok=True)
    (bare / "hooks" / "pre-receive").write_text(f"#!/bin/sh\n{script}\n")
    (bare / "hooks" / "pre-receive").chmod(0o755)


def test_the_remote_follows_by_the_operators_configuration_and_its_password_is_kept_nowhere(terminal, bare, capfd):
    url = "https://git.example.test/graph.git"
    (terminal.user / ".gitconfig").write_text(f'[url "{bare}"]\n\tinsteadOf = {url}\n')
    hook(bare, "echo closed for today; exit 1")
    env = terminal.env | {"LOREBOARD_GIT_REMOTE": url.replace("//", "//bot:hunter2@")}
    with ForkedServer(terminal.home, env=env) as server:
        failing = remote_when(server, lambda state: state["error"])
        assert "closed for today" in failing["error"]
        assert put(server, node("dec-a"))[0]["ok"]
        doctor = Terminal(terminal.user / "member", server).run("doctor", status=1).stdout
        assert "git remote" in doctor
        hook(bare, "exit 0")
        assert remote_when(server, level) == {"url": url, "head": tip(bare), "lag": 0, "error": None}
    assert b"dec-a" in git(bare, "log")
    place = DATABASES.url(terminal.home) or terminal.home / "loreboard.db"
    with closing(Database(place)) as database, database.reading() as connection:
        assert [(copy.kind, copy.place) for copy in copies.listed(connection)] == [("remote", url)]
    assert "hunter2" not in f"{failing}{doctor}{capfd.readouterr()}"
    assert not [file for file in terminal.user.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]


def test_other_history_is_never_overwritten_until_an_admin_runs_what_status_says(terminal, bare):
    commit = b"commit refs/heads/main\ncommitter A <a@example.test> 1 +0000\ndata 4\nmine\n"
    git(bare, "fast-import", "--quiet", stdin=commit)
    theirs = tip(bare)
    with ForkedServer(terminal.home, env=terminal.env, options=["--git-remote", str(bare)]) as server:
        error = remote_when(server, lambda state: state["error"])["error"]
        assert "not a fast-forward" in error
        assert tip(bare) == theirs
        git(bare, *shlex.split(error.partition("on the server: git ")[2]))
        assert remote_when(server, level)["head"] == tip(bare) != theirs


def test_after_a_redaction_the_remote_is_named_and_waits_for_an_admin(terminal, bare):
    with ForkedServer(terminal.home, env=terminal.env, options=["--git-remote", str(bare)]) as server:
        put(server, node("dec-a", body="The key is hunter2-hunter2."))
        before = remote_when(server, level)["head"]
        done = Terminal(terminal.user / "admin", server).run("redact", stdin="hunter2-hunter2")
        assert str(bare) in done.stdout
        error = remote_when(server, lambda state: "not a fast-forward" in (state["error"] or ""))["error"]
        assert tip(bare) == before
        git(bare, *shlex.split(error.partition("on the server: git ")[2]))
        remote_when(server, level)
    assert b"hunter2" not in git(bare, "log", "--patch")


def test_replicas_push_the_same_commits(tmp_path, terminal, bare, postgres):
    env = terminal.env | {"LOREBOARD_GIT_REMOTE": str(bare), "LOREBOARD_DATABASE_URL": postgres.new_database()}
    with ForkedServer(tmp_path / "a", env=env) as one, ForkedServer(tmp_path / "b", one.token, env=env) as other:
        for number in range(6):
            put((one, other)[number % 2], node(f"dec-{number}"))
        assert remote_when(one, level)["head"] == remote_when(other, level)["head"] == tip(bare)


def test_a_replica_that_is_behind_the_remote_sees_no_fault(terminal, bare):
    with ForkedServer(terminal.home, env=terminal.env, options=["--git-remote", str(bare)]) as server:
        behind = remote_when(server, level)["head"]
        put(server, node("dec-later"))
        ahead = remote_when(server, level)["head"]
    with Core(Settings(home=terminal.home)) as core:
        core.mirroring.look()
        remote = Remote(str(bare), terminal.home / "graph.git", 60, core.stopping)
        core.part(GitPush).push(remote, Mirrored(1, behind))
    assert tip(bare) == ahead != behind


def test_a_push_that_hangs_is_ended(tmp_path, bare, monkeypatch):
    def killpg_as_on_macos(group, number, killpg=os.killpg):
        with suppress(ProcessLookupError):
            killpg(group, number)
        # Its answer for a group that has just ended.
        raise PermissionError

    monkeypatch.setattr(os, "killpg", killpg_as_on_macos)
    git(tmp_path, "init", "-q", "--bare", "ours.git")
    commit = b"commit refs/heads/main\ncommitter A <a@example.test> 1 +0000\ndata 4\nmine\n"
    git(tmp_path / "ours.git", "fast-import", "--quiet", stdin=commit)
    hook(bare, "sleep 600")
    with pytest.raises(GitError, match="did not finish within"):
        Remote(str(bare), tmp_path / "ours.git", 0.5, threading.Event()).push("main")


def test_credentials_leave_the_url_for_a_header(tmp_path):
    remote = Remote("https://bot:p%40ss@git.example.test/g.git", tmp_path, 1, threading.Event())
    assert remote.url == "https://git.example.test/g.git"
    assert f"Authorization: Basic {base64.b64encode(b'bot:p@ss').decode()}" in remote.environment().values()
    for plain in ("git@git.example.test:g.git", "ssh://git@git.example.test:2222/g.git", "/srv/a:b.git"):
        assert split_remote(plain) == (plain, "")
    for bad in ("--force", "ssh://a:pw@h.test/g", "https://a:p/w@h.test/g", "https://h.test/g?token=pw"):
        with pytest.raises(ValueError, match="give a path"):
            split_remote(bad)


def test_no_git_inherits_the_databases_or_the_remotes_password(tmp_path, monkeypatch):
    for name in ("LOREBOARD_DATABASE_URL", "PGPASSWORD", "LOREBOARD_GIT_REMOTE"):
        monkeypatch.setenv(name, "tide-table")
    pushing = Remote(str(tmp_path), tmp_path, 1, threading.Event()).environment()
    assert "tide-table" not in [*pushing.values(), *environment().values()]
