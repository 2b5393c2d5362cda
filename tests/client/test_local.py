"""The local channel, its user, and the typed client in both modes."""

import platform
import re
import subprocess
import sys
from contextlib import closing

import pytest

from loreboard.client import Client
from loreboard.client.local import Local
from loreboard.client.upkeep import UPKEEP_LOCK
from loreboard.disk import locked
from loreboard.errors import Invalid, NotReady
from loreboard.model.api.people import LIST_PEOPLE
from loreboard.model.api.tokens import MINT_TOKEN
from tests.support import ROOT, git, node
from tests.support.servers import ThreadServer
from tests.support.terminal import Terminal

# Runs its argument, then prints the settings. By default, glibc stops mapping blocks of a size that it has freed.
PRINT_TUNING = """
import ctypes, gc, sys
frozen, no_huge_pages = gc.get_freeze_count(), ctypes.CDLL(None).prctl(42, 0, 0, 0, 0)
exec(sys.argv[1])
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
libc.free(ctypes.c_void_p(libc.malloc(30 << 20)))
blocks = [libc.malloc(25 << 20) for _ in range(4)]
is_mapped = bool(ctypes.c_size_t.from_address(blocks[-1] - 8).value & 2)
print(gc.isenabled(), gc.get_freeze_count() > frozen, is_mapped, libc.prctl(42, 0, 0, 0, 0) > no_huge_pages)
"""


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    made = Terminal(tmp_path)
    (made.user / ".gitconfig").write_text("[user]\nname = Zoë Example\nemail = zoe@example.test\n", encoding="utf-8")
    monkeypatch.chdir(made.cwd)
    for name, value in {**made.env, "XDG_CONFIG_HOME": str(made.user)}.items():
        monkeypatch.setenv(name, value)
    return made


def tended(home):
    with locked(home / UPKEEP_LOCK, 100) as lock:
        assert lock is not None


@pytest.mark.parametrize("remote", [False, True])
def test_the_documented_example_runs(server, tmp_path, remote):
    page = (ROOT / "docs/guides/client.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    terminal = Terminal(tmp_path, server if remote else None)
    done = subprocess.run([sys.executable, "-c", example], env=terminal.env, cwd=terminal.cwd, capture_output=True)
    assert (done.stdout.split(), done.stderr) == ([b"done", b"not_found"], b"")


@pytest.mark.parametrize("remote", [False, True])
def test_the_named_methods_give_their_models_in_both_modes(server, terminal, remote):
    with Client(server.url, server.token) if remote else Client(home=terminal.home) as graph:
        assert all(one.ok for one in graph.put([node("dec-z", title="Zebra stripes"), node("task-z")]).results)
        assert graph.link("task-z", "mentions", "dec-z").revision == graph.get("task-z").revision
        assert graph.search("zebra").hits[0].id == "dec-z"
        assert "dec-z" in graph.brief(root_id="task-z").node_ids
        assert graph.ask("Why?", idempotency_key="k") == graph.ask("Why?", idempotency_key="k")
        assert graph.claim("task-z").lease.by == graph.whoami().person
        graph.release("task-z")
        graph.retract("dec-z", "Wrong.")
        assert len(re.findall(r'"sha":"[0-9a-f]{40}"', graph.history("dec-z").model_dump_json())) == 2
        with pytest.raises(Invalid, match="no field projct"):
            graph.queue(projct="shop")


def test_the_local_user_is_made_by_a_write_owns_the_home_and_is_its_first_admin(terminal):
    with Client() as graph:
        assert graph.queue(assignee="me").items == graph.call(LIST_PEOPLE).people == []
        graph.put([node("task-mine")])
        graph.claim("task-mine")
        me = graph.whoami()
    assert (me.person, me.email, me.is_admin) == ("person-zoe-example", "zoe@example.test", True)
    assert "Zoë Example" in git(terminal.home / "graph.git", "log", "-1").decode()
    (terminal.user / ".gitconfig").unlink()
    with ThreadServer(terminal.home) as server:
        assert server.get("/v1/me") == me.model_dump()
        assert [item["id"] for item in server.get("/v1/queue?assignee=me")["items"]] == ["task-mine"]


def test_a_named_person_works_without_git_and_bad_settings_are_named(terminal, monkeypatch, caplog):
    monkeypatch.setenv("PATH", str(terminal.cwd))
    monkeypatch.setenv("LOREBOARD_PERSON", "person-ada")
    with Client() as graph:
        assert graph.ask("Who am I?").asker == "person-ada"
        assert graph.call(MINT_TOKEN, person="person-ada").token
    # The module's server has lost git too, and says so from its own thread.
    assert not [record for record in caplog.records if record.threadName == "MainThread"]
    for name in ("LOREBOARD_PERSON", "LOREBOARD_ROOT_ID"):
        monkeypatch.setenv(name, "Not An Id")
        with pytest.raises(Invalid, match=name), Client() as graph:
            graph.whoami()


@pytest.mark.sqlite_only
def test_a_fail_fast_channel_leaves_making_and_indexing_to_the_background(terminal):
    with pytest.raises(NotReady):
        Local(terminal.home, fail_fast=True)
    tended(terminal.home)
    with closing(Local(terminal.home, fail_fast=True)) as channel:
        for batch in range(3):
            channel.send("POST /v1/nodes", {"nodes": [node(f"dec-{batch}-{n}", title="Zebra") for n in range(100)]})
        with pytest.raises(NotReady):
            channel.send("POST /v1/digest", {"query": "zebra"})
        assert not (terminal.home / "graph.git").exists()
    tended(terminal.home)
    with closing(Local(terminal.home, fail_fast=True)) as channel:
        assert channel.send("GET /v1/search", {"q": "zebra"})["hits"]
        status = channel.send("GET /v1/status", {})
    assert (status["node_count"], status["mirror"]["lag"]) == (300, 0)


def test_whoever_first_served_the_home_is_its_local_user(tmp_path):
    terminal = Terminal(tmp_path)
    with ThreadServer(terminal.home):
        assert "person-admin" in terminal.run("whoami").stdout


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is tuned")
def test_our_commands_tune_the_collector_and_allocator_and_an_embedded_client_does_not(terminal):
    def tuning_after(code):
        command = [sys.executable, "-c", PRINT_TUNING, code]
        done = subprocess.run(command, env=terminal.env, capture_output=True, text=True, check=True)
        return [word == "True" for word in done.stdout.split()[-4:]]

    embedded = f"from loreboard.client import Client\nwith Client(home={str(terminal.home)!r}) as c: c.search('seats')"
    assert tuning_after(embedded) == [True, False, False, False]
    assert tuning_after(f"gc.disable()\n{embedded}") == [False, False, False, False]
    command = "from loreboard.__main__ import main\nsys.argv[1:], sys.exit = ['whoami'], id\nmain()"
    assert tuning_after(command)[:3] == [True, True, True]
