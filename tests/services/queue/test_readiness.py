"""Parents, blockers and cycles, through each kind of write."""

import json

import pytest

from loreboard.model.api.leases import CLAIM, SET_STATUS
from loreboard.model.api.taking import CLAIM_NEXT
from loreboard.services.dispatch import perform
from loreboard.services.queue import ranking
from tests.support import add_edge, call_tool, edges_of, edit, failure, node, put, set_status, try_put, write_graph
from tests.support.clocked_home import DAY, Home, person
from tests.support.terminal import Terminal


@pytest.fixture
def core(home):
    with Home(home) as opened:
        opened.store(*map(node, ["person-ann", "person-bo", "task-a"]))
        yield opened


def taken(core, who):
    item = perform(core, person(who), CLAIM_NEXT, {}).item
    return item and item.id


CLOSERS = {
    "status": lambda server, epic: set_status(server, epic, "abandoned").json(),
    "file": lambda server, epic: edit(server, epic, "status: open", "status: abandoned"),
    "resolve": lambda server, epic: server.post(f"/v1/nodes/{epic}/resolve", {"reason": "Shipped."}),
    "retract": lambda server, epic: server.post(f"/v1/nodes/{epic}/retract", {}),
    "note": lambda server, epic: try_put(server, node(f"art-{epic}", f"resolves {epic}")),
    "edge": lambda server, epic: add_edge(server, f"{epic}-next", "supersedes", epic).json(),
    "capture": lambda server, epic: server.post(
        "/v1/capture", {"text": "TODO: rebuild the checkout from scratch", "context": {"supersedes": epic}}
    ),
}


@pytest.mark.parametrize("way", CLOSERS)
def test_closing_a_parent_names_its_open_children_once(server, way):
    epic = f"task-epic-{way}"
    children = node(f"{epic}-1", f"child-of {epic}"), node(f"{epic}-2", f"child-of {epic}", status="abandoned")
    put(server, node(epic, status="open"), node(f"{epic}-next"), *children)
    warnings = [one for one in CLOSERS[way](server, epic)["warnings"] if "child" in one]
    assert warnings == [f"{epic} is closed, but still has the open child {epic}-1"]
    assert not set_status(server, epic, "abandoned").json().get("warnings")


def test_claiming_work_that_is_not_ready_succeeds_and_says_why(server, tmp_path):
    put(server, node("task-top"), node("task-gate", "blocks task-top"), node("task-leaf", "child-of task-top"))
    warning = "task-leaf is not ready: its parent task-top is blocked or put off"
    assert warning in Terminal(tmp_path, server).run("claim", "task-leaf").stderr
    assert warning in set_status(server, "task-leaf", "active").json()["warnings"]
    told = call_tool(server, "claim", {"id": "task-top"}).content[0].text
    assert "warning: task-top is not ready: blocked by task-gate; waits for its open child task-leaf" in told
    assert "warnings" not in server.post("/v1/nodes/task-gate/claim", {})


def test_started_work_stays_with_its_assignee_after_the_lease_lapses(core):
    assert taken(core, "ann") == "task-a"
    core.time += DAY
    assert core.items("bo")["task-a"]["suggest"] == "do"
    perform(core, person("ann"), SET_STATUS, {"id": "task-a", "status": "active"})
    core.time += DAY
    assert (taken(core, "bo"), core.items("bo")["task-a"]["suggest"]) == (None, "blocked")
    assert core.items("bo", assignee="person-ann")["task-a"]["suggest"] == "do"
    assert perform(core, person("bo"), CLAIM_NEXT, {"assignee": "person-ann"}).item is None
    assert taken(core, "ann") == "task-a"
    core.time += DAY
    [warning] = perform(core, person("bo"), CLAIM, {"id": "task-a"}).warnings
    assert "already in progress with" in warning


def test_work_that_is_blocked_just_after_the_ranking_is_not_handed_out(core, monkeypatch):
    rank = ranking.ready

    def rank_then_block(*arguments):
        items = list(rank(*arguments))
        core.store(node("task-first", "blocks task-a"))
        return items

    monkeypatch.setattr(ranking, "ready", rank_then_block)
    assert taken(core, "ann") == "task-first"


def test_every_kind_of_write_refuses_a_cycle_and_changes_nothing(server):
    put(server, node("task-z"), node("task-y", "blocks task-z"), node("task-x", "blocks task-y", "blocks task-w"))
    refused = add_edge(server, "task-z", "blocks", "task-x")
    assert failure(refused)[0] == 422
    assert "task-z blocks task-x, task-x blocks task-y, task-y blocks task-z" in refused.json()["error"]["message"]
    for source, kind, to in ("x", "blocked-by", "z"), ("z", "child-of", "x"), ("x", "parent-of", "y"):
        assert "cycle" in add_edge(server, f"task-{source}", kind, f"task-{to}").json()["error"]["message"]
    assert "cycle" in try_put(server, node("task-w", "blocks task-x"))["message"]
    assert "cycle" in try_put(server, node("task-v", "blocked-by task-z", "blocks task-x"))["message"]
    assert "cycle" in edit(server, "task-y", "to: task-z", "to: task-x")["message"]
    assert (edges_of(server, "task-y"), edges_of(server, "task-z")) == (["blocks task-z"], [])
    server.post("/v1/nodes/task-y/retract", {})
    assert add_edge(server, "task-z", "blocks", "task-x").status == 200
    assert failure(server.request("POST", "/v1/nodes/task-y/restore", {}))[0] == 422


@pytest.mark.parametrize("is_remote", [False, True])
def test_an_imported_cycle_is_kept_and_named(server, tmp_path, is_remote):
    terminal = Terminal(tmp_path, server if is_remote else None)
    folder = write_graph(tmp_path / "graph", node("task-p", "blocks task-q"), node("task-q", "blocks task-p"))
    for command in "validate", "import":
        done = terminal.run(command, str(folder))
        assert (done.stdout + done.stderr).count("task-p blocks task-q, task-q blocks task-p") == 1
    assert terminal.run("link", "task-p", "relates-to", "task-q").stdout.startswith("linked")


@pytest.mark.parametrize("is_remote", [False, True])
def test_an_import_that_closes_a_parent_names_the_children_that_it_leaves_open(server, tmp_path, is_remote):
    terminal, folder = Terminal(tmp_path, server if is_remote else None), tmp_path / "graph"
    children = [f"task-m-{number}" for number in (1, 2)]
    write_graph(folder, node("task-m"), *(node(one, "child-of task-m") for one in children))
    terminal.run("import", str(folder))
    write_graph(folder, node("task-m", status="done"), node("task-m-2", "child-of task-m", status="done"))
    done = terminal.run("import", str(folder), "--update")
    assert (done.stdout + done.stderr).count("task-m is closed, but still has the open child task-m-1\n") == 1


@pytest.mark.parametrize(("status", "named"), [("open", 1), ("closed", 0)])
def test_a_trackers_cycle_is_named_while_its_tasks_are_open(server, tmp_path, status, named):
    issues = [
        {"id": "a", "title": "A", "status": status},
        {
            "id": "b",
            "title": "B",
            "dependencies": [{"depends_on_id": "a", "type": one} for one in ("blocks", "parent-child")],
        },
    ]
    text = "\n".join(map(json.dumps, issues))
    report = Terminal(tmp_path, server).json("import", "-", "--project", status, stdin=text)
    assert sum("a cycle keeps" in warning["cause"] for warning in report["warnings"]) == named


def test_leaving_a_parent_names_the_cycle_that_it_closes(server):
    put(server, node("task-leave-top"), node("task-leave-sub", "child-of task-leave-top"))
    put(server, node("task-leave-last", "child-of task-leave-top", "blocks task-leave-top"))
    put(server, node("task-leave-first", "child-of task-leave-top", "blocks task-leave-last"))

    def move(parent):
        return server.post("/v1/nodes/task-leave-last/edit", {"parent": parent})["warnings"]

    assert move("task-leave-sub") == []
    (warning,) = move("none")
    assert "task-leave-last blocks task-leave-top" in warning
    assert server.post("/v1/nodes/task-leave-last/edit", {"title": "Still editable"})["status"] == "updated"
