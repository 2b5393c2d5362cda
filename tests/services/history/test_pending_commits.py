"""Commits that history names before git has made them, compared with those that git then makes."""

import shutil
import signal
from contextlib import ExitStack
from random import Random

import pytest
from filelock import FileLock

from loreboard.model.api.history import HISTORY, RECENT_CHANGES, VERSION
from loreboard.model.node import Actor
from loreboard.model.nodefile import revision_of
from loreboard.runtime.core import Core
from loreboard.services.dispatch import perform
from loreboard.settings import Settings
from loreboard.store import log
from tests.support import edit, exported_and_mirrored, git, node, put, set_status
from tests.support.servers import ForkedServer, ThreadServer

ACTORS = [
    Actor("person-zoe", "Zoë <the> O'Neil.", "zoe@example.test", "mcp"),
    Actor(None, "", "", "gardener"),
    Actor("person-li", ' "李"\n雷, ', " li @example.test", "rest"),
]
MESSAGES = ["Edit", "", "\n Padded \n\n", "Log-Position: 1 0\r\ndone\n", "Café ☕"]


def append(core, draw):
    """Log new files, edits, repeats, or only the note that a broken file is gone. Many ids start alike."""
    changes = []
    for _ in range(draw.choice([1, 1, 1, 2, 90])):
        node_id = "task-" + "-".join(draw.choices(["a", "a0", "md", "z" * 20], k=draw.randint(1, 4)))
        content = node(node_id, body=draw.choice(["One.", "Two.", "Three."])).encode()
        gone = draw.random() < 0.2
        changes.append(log.Change(node_id, "", b"", "") if gone else log.Change(node_id, revision_of(content), content))
    at = draw.randrange(2_000_000_000)
    with core.database.writing() as connection:
        log.append(connection, log.ends(connection), draw.choice(ACTORS), at, draw.choice(MESSAGES), changes, None)


def ask(core, operation, **fields):
    core.cache.catch_up()
    return perform(core, ACTORS[0], operation, fields)


def commits_in(mirror):
    return git(mirror, "rev-list", "main").decode().split()


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3, 4))])
def test_every_commit_named_through_restarts_and_lost_mirrors_is_the_one_that_git_makes(home, seed):
    draw, mirror, named = Random(seed), home / "graph.git", set()
    with ExitStack() as stack:

        def start():
            core = Core(Settings(home=home))
            stack.callback(core.close)
            core.mirroring.look()
            return core

        cores = [start(), start()]
        for _ in range(40):
            draw.shuffle(cores)
            for _ in range(draw.choice([1, 1, 1, 20]) if len(named) < 10 else 1):
                append(cores[0], draw)
            event = draw.random()
            if event < 0.1:
                cores[0] = start()
            elif event < 0.25:
                cores[0].cache.catch_up()
                cores[0].mirroring.flush()
            elif event < 0.3:
                shutil.rmtree(mirror, ignore_errors=True)
                cores[1].mirroring.look()
                cores[0].mirroring.look()
            for newest in ask(cores[0], RECENT_CHANGES, limit=1).changes:
                version = ask(cores[1], VERSION, id=newest.id, sha=newest.commit[:9])
                history = ask(cores[1], HISTORY, id=newest.id)
                assert version.sha == history.history[0].sha == newest.commit
                named |= {history.head, *(one.sha for one in history.history)}
        cores[1].mirroring.flush()
    git(mirror, "fsck", "--strict")
    assert len(named) > 20
    assert named <= set(commits_in(mirror))


def test_a_redaction_replaces_the_pending_commits(home):
    secret = "quillwort-4471-heron"
    with ThreadServer(home) as server:
        put(server, node("dec-a", body=secret))
        edit(server, "dec-a", "Untitled", "Titled")
        old = server.get("/v1/nodes/dec-a/history")["head"]
        server.post("/v1/admin/redactions", {"text": secret})
        with FileLock(home / "graph.lock"):
            new = [one["sha"] for one in server.get("/v1/nodes/dec-a/history")["history"]]
            assert server.request("GET", f"/v1/nodes/dec-a/history/{old}").status == 404
            assert not any(secret in server.get(f"/v1/nodes/dec-a/history/{sha}")["patch"] for sha in new)
        exported_and_mirrored(server)
    assert set(new) <= set(commits_in(home / "graph.git"))


@pytest.mark.slow
def test_two_servers_name_the_same_commits_and_git_makes_them_after_both_are_killed(home):
    with ThreadServer(home) as first:
        put(first, node("task-a"))
    named = []
    with FileLock(home / "graph.lock"), ExitStack() as stack:
        servers = [ForkedServer(home, first.token) for _ in range(2)]
        for server in servers:
            stack.callback(server.stop, signal.SIGKILL)
        for status in ("open", "active", "abandoned", "open"):
            servers.reverse()
            set_status(servers[0], "task-a", status)
            sha = servers[0].get("/v1/changes?limit=1")["changes"][0]["commit"]
            assert f"+status: {status}\n" in servers[1].get(f"/v1/nodes/task-a/history/{sha}")["patch"]
            named.insert(0, sha)
    assert not set(named) & set(commits_in(home / "graph.git"))
    with ThreadServer(home, first.token) as server:
        exported_and_mirrored(server)
    assert commits_in(home / "graph.git")[:4] == named
