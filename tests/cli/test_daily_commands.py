"""The daily commands, as a person and a script use them."""

import json
import os
import pty
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from rich.cells import cell_len

from tests.support import ROOT, git, node, put, read, untar, write_graph
from tests.support.monitoring import eventually
from tests.support.terminal import Terminal

EXAMPLE_BOARD = ROOT / "examples" / "board"
WIDE = "座席を十分間だけ確保する" * 8
GRAPH = [
    node("dec-seat-hold", title="Hold unpaid seats for ten minutes", project="shop", status="active"),
    node("dec-wide", title=f"[bold]{WIDE}", project="other", body="plain \x1b]0;title\x07 \x9b31m text"),
    node("task-migrate", "blocks task-launch", title="Land the migration", project="shop", status="open"),
    node("task-launch", title="Launch", project="shop", status="open", priority="p1"),
]


@pytest.fixture(scope="module")
def remote(server, tmp_path_factory):
    put(server, *GRAPH)
    return Terminal(tmp_path_factory.mktemp("remote"), server)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    terminal = Terminal(folder)
    terminal.run("import", write_graph(folder / "graph", *GRAPH))
    return terminal


@pytest.fixture(params=["remote", "local"])
def terminal(request):
    return request.getfixturevalue(request.param)


def on_a_screen(terminal, *arguments, **env):
    ours, theirs = pty.openpty()
    command = ["loreboard", *arguments]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, cwd=terminal.cwd, env=terminal.env | env) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return process.returncode, shown.decode()


def offered(terminal, line):
    words = line.split(" ")
    done = terminal.run(_LOREBOARD_COMPLETE="bash_complete", COMP_WORDS=line, COMP_CWORD=str(len(words) - 1))
    assert done.stderr == ""
    return [row.partition(",")[2] for row in done.stdout.split()]


def test_a_task_is_taken_finished_and_traced(terminal):
    assert terminal.run("next").stdout.splitlines()[2].split() == ["task-launch", "p1", "blocked", "Launch"]
    assert terminal.run("next", "--claim").stdout.startswith("claimed task-migrate until 2")
    assert "nothing to take" in terminal.run("next", "--claim", status=3).stderr
    assert terminal.run("done", "task-migrate", stdin="Ran it.").stdout.startswith("task-migrate is done; the note")
    changed = terminal.run("history", "task-migrate", "--diff").stdout
    assert "+status: done" in changed
    assert "+  - {type: assigned" in changed


def test_a_decision_is_added_found_and_retracted(terminal):
    text = "Decision: we dropped the nightly export because it doubled storage."
    [added] = terminal.json("add", stdin=text)["ids"]
    assert added in terminal.run("brief").stdout
    assert terminal.run("search", "nightly").stdout.splitlines()[1].split()[:3] == [added, "active", "shop"]
    terminal.run("retract", added, "It", "came", "back")
    shown = terminal.run("get", added)
    assert text in shown.stdout
    assert "It came back" in shown.stderr


def test_the_other_commands_reach_their_routes(remote, server):
    assert "dec-seat-hold" in remote.run("brief", "how long are unpaid seats held?").stdout
    assert "task-migrate" in remote.json("brief", "task-launch")["node_ids"]
    assert "dec-seat-hold" in remote.run("brief", "unpaid-seats").stdout
    asked = remote.json("ask", "Why ten minutes?", "--about", "dec-seat-hold")
    assert asked["project"] == "shop"
    assert "is answered" in remote.run("done", asked["id"], "Cards time out then.").stdout
    assert asked["id"] in remote.run("history", "--since", "an hour ago").stdout
    assert "lens-lineage" in remote.run("lens").stdout
    assert "task-migrate" in remote.run("lens", "lens-lineage", "focus=task-launch").stdout
    assert server.url in remote.run("whoami").stdout


def test_a_node_file_is_stored_and_replaced_only_at_its_revision(remote, server):
    first = remote.json("add", "--file", "-", stdin="\ufeff" + node("task-file", project="files"))["results"][0]
    second = node("task-file", title="Second", project="files")
    assert "--revision" in remote.run("add", "--file", "-", stdin=second, status=1).stderr
    remote.run("add", "--file", "-", "--revision", first["revision"], stdin=second)
    assert remote.json("claim", "task-file", "--session", "a")["lease"]["session"] == "a"
    remote.run("claim", "task-file", "--session", "b", status=1)
    remote.run("release", "task-file")
    remote.run("revert", "task-file", first["revision"])
    assert read(server, "task-file")["frontmatter"]["title"] == "Untitled"


def test_twelve_callers_get_twelve_items_and_none_that_is_blocked_or_held(remote, server, bo):
    free = [f"task-race-{number}" for number in range(12)]
    put(
        server,
        *(node(one, project="race") for one in free),
        *(node(f"task-waits-{number}", project="race", priority="p1") for number in range(30)),
        node("task-held", *(f"blocks task-waits-{number}" for number in range(30)), project="race"),
        node("question-race", project="race", priority="p1"),
        node("task-stale", "relates-to dec-gone", project="race", priority="p1"),
    )
    server.post("/v1/nodes/task-held/claim", {}, token=bo)

    def take(number):
        return server.post("/v1/queue/claim", {"project": "race"}, token=bo if number % 2 else None)

    with ThreadPoolExecutor(14) as pool:
        replies = list(pool.map(take, range(14)))
    assert sorted(reply["item"]["id"] for reply in replies if reply["item"]) == sorted(free)
    assert remote.json("next", "--claim", "--project", "race", status=3)["status"] == "empty"
    assert remote.json("next", "--claim", "--project", "race", "--type", "question")["item"]["id"] == "question-race"


def test_processes_on_one_home_take_different_items(tmp_path):
    terminal = Terminal(tmp_path)
    terminal.run("import", write_graph(tmp_path / "graph", *(node(f"task-{n}", project="shop") for n in range(3))))
    with ThreadPoolExecutor(3) as pool:
        taken = pool.map(lambda _: terminal.json("next", "--claim", process=True)["item"]["id"], range(3))
    assert sorted(taken) == ["task-0", "task-1", "task-2"]


def test_next_says_why_a_strange_folder_has_no_work(remote, tmp_path):
    (tmp_path / "stray").mkdir()
    said = remote.run("next", cwd=tmp_path / "stray").stderr
    assert "No node belongs to stray" in said
    assert "--all finds" in said


def test_blame_takes_a_ref_or_a_sha(remote, server, tmp_path):
    git(tmp_path, "init", "-q")
    git(tmp_path, "-c", "user.name=A", "-c", "user.email=a@example.test", "commit", "--allow-empty", "-qm", "Hold")
    sha = git(tmp_path, "rev-parse", "HEAD").decode().strip()
    assert "no node links" in remote.run("blame", "HEAD", cwd=tmp_path, status=1).stderr
    server.post("/v1/nodes/dec-seat-hold/commits", {"repo": "shop", "sha": sha})
    for name, folder in (("HEAD", tmp_path), (sha[:5], tmp_path), (sha[:8], None)):
        assert "dec-seat-hold" in remote.run("blame", name, cwd=folder).stdout


def test_a_board_shows_its_values_or_says_that_no_server_computed_them(remote, local, server):
    local.run("board", "load", "release", EXAMPLE_BOARD)
    assert "No server has computed 3 cards" in local.run("board", "show", "release").stderr
    card = {
        "id": "cost",
        "card_data": {"rows": [{"item": "seat", "price": 600}]},
        "compute": [
            {"bindTo": "total", "expr": "$sum(card_data.rows.price) * 2"},
            {"bindTo": "bad", "expr": "1 + 'a'"},
        ],
        "view": {
            "elements": [
                {"kind": "metric", "label": "Total", "data": {"bind": "computed_values.total"}},
                {"kind": "table", "data": {"bind": "card_data.rows"}},
            ]
        },
    }
    arguments = {"card_id": "cost", "candidate_card_content": card}
    server.post("/api/boards/default/mcp", {"tool": "manage.upsert-card", "args": arguments})
    eventually(lambda: server.get("/api/boards/default/views")["cards"][0]["computed"])
    shown = remote.run("board", "show").stdout
    assert "Total: 1200\nitem  price\nseat  600\n" in shown
    assert "error: cost.bad: " in shown
    assert "default" in remote.run("board", "list").stdout


def test_an_export_is_whole_and_never_mixed_or_sent_to_a_screen(remote, server, tmp_path):
    files = untar(server.request("GET", "/v1/export").content)
    remote.run("export", tmp_path / "graph.tgz")
    remote.run("export", tmp_path / "graph")
    assert untar((tmp_path / "graph.tgz").read_bytes()) == files
    assert {f"nodes/{one.name}": one.read_bytes() for one in (tmp_path / "graph" / "nodes").iterdir()} == files
    remote.run("export", tmp_path / "graph", status=1)
    remote.run("export", tmp_path / "graph.tgz", status=1, LOREBOARD_TOKEN="wrong")
    assert untar((tmp_path / "graph.tgz").read_bytes()) == files
    assert sorted(one.name for one in tmp_path.iterdir()) == ["graph", "graph.tgz"]
    assert on_a_screen(remote, "export")[0] == 2


def test_tables_fit_a_screen_and_are_whole_in_a_pipe(remote):
    assert f"[bold]{WIDE}" in remote.run("search", "dec-wide").stdout
    for columns in (70, 30):
        _, shown = on_a_screen(remote, "search", "dec-wide", COLUMNS=str(columns), NO_COLOR="1")
        assert "[bold]座席" in shown
        assert "\x1b" not in shown
        assert max(map(cell_len, shown.splitlines())) <= columns


def test_users_text_cannot_command_the_terminal(remote, server):
    as_json = remote.run("get", "dec-wide", "--json").stdout
    assert json.loads(as_json) == read(server, "dec-wide")
    shown = as_json + remote.run("get", "dec-wide").stdout + remote.run("blame", "\x1b[2J", status=1).stderr
    assert "plain \\x1b]0;title" in shown
    assert not set(shown) & {"\x1b", "\x07", "\x9b"}


def test_errors_are_envelopes_on_stderr_and_a_closed_pipe_is_quiet(remote):
    for arguments, status, code in ((["get", "dec-none"], 1, "not_found"), (["get"], 2, "usage")):
        done = remote.run(*arguments, "--json", status=status)
        assert (done.stdout, json.loads(done.stderr)["error"]["code"]) == ("", code)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["loreboard", "search"], stdout=writer, stderr=subprocess.PIPE, env=remote.env)
    os.close(writer)
    assert done.stderr == b""


def test_a_write_waits_for_the_server_and_a_claim_does_not(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        away = {"LOREBOARD_SERVER": f"http://127.0.0.1:{deaf.getsockname()[1]}", "LOREBOARD_TOKEN": "t"}
        terminal = Terminal(tmp_path)
        terminal.env |= away
        assert terminal.json("add", "TODO: water the plants", status=4)["status"] == "spooled"
        terminal.run("next", "--claim", status=1)
        assert offered(terminal, "loreboard get dec-") == []
    assert len(list((terminal.home / "outbox").rglob("*.json"))) == 1


def test_the_next_command_delivers_what_waits(remote):
    spool = "from loreboard.client import outbox, target; outbox.spool(target.find_target(), 'POST /v1/capture', {})"
    subprocess.run([sys.executable, "-c", spool.format({"text": "TODO: oil the gangway"})], env=remote.env, check=True)
    done = remote.run("search", "gangway")
    assert "Delivered 1 write" in done.stderr
    assert "task-oil" in done.stdout


def test_a_shell_completes_ids(terminal):
    assert offered(terminal, "loreboard get dec-se") == ["dec-seat-hold"]
    assert offered(terminal, "loreboard lens lens-li") == ["lens-lineage"]
    assert offered(terminal, "loreboard board show de") == ["default"]


def test_help_and_completion_list_the_commands_and_load_no_server(remote):
    assert "\nDaily:\n  search " in remote.run("--help").stdout
    assert "'search'" in remote.run("serch", status=2).stderr
    assert offered(remote, "loreboard se") == ["search", "serve", "secret"]
    assert offered(remote, "loreboard next --cl") == ["--claim"]
    for shell in ("bash", "zsh", "fish"):
        assert f"_LOREBOARD_COMPLETE={shell}_complete" in remote.run("completion", shell).stdout
    for arguments in (["--help"], ["next"], ["board", "list"]):
        loaded = remote.run(*arguments, PYTHONPROFILEIMPORTTIME="1").stderr
        assert not [name for name in ("sqlalchemy", "pydantic", "numpy", "starlette") if name in loaded]
