"""Who a node names as its author, and whether it is marked as a machine's."""

import os
import subprocess

import pytest

from tests.support import activate, add_edge, call_tool, edit, forked, node, put, read, schema, set_status, write_graph
from tests.support.commands import loreboard
from tests.support.terminal import Terminal

BO = "Bo <bo@example.test>"


def act(server, verb, node_id, token=None, **body):
    reply = server.request("POST", f"/v1/nodes/{node_id}/{verb}", body, token=token)
    assert reply.status < 300, reply.content
    return reply.json()


def stamp(server, node_id):
    header = read(server, node_id)["frontmatter"]
    return header.get("author"), header.get("authored_via")


def captured(server, text, token):
    return call_tool(server, "capture", {"text": text}, token=token).structured_content["ids"][0]


def test_only_a_change_of_text_changes_the_author_and_history_names_who_did_the_rest(server, bo):
    task = captured(server, "TODO: repaint the walrus gangway", bo)
    act(server, "claim", task)
    act(server, "release", task)
    act(server, "priority", task, priority="p1")
    act(server, "status", task, status="active")
    act(server, "commits", task, repo="shop", sha="9f1c2ab")
    add_edge(server, task, "mentions", "person-bo")
    put(server, node("task-waits-for-paint", f"blocked-by {task}"))
    act(server, "retract", task)
    act(server, "restore", task)
    assert edit(server, task, "status: active", "status: open\npaths: src/deck.py\nconfirmed: 2026-03-02")["ok"]
    assert stamp(server, task) == (BO, "capture")
    assert "machine·capture" in server.post("/v1/digest", {"query": "repaint the walrus gangway"})["text"]
    history = server.get(f"/v1/nodes/{task}/history")["history"]
    assert [one["actor_name"] for one in history] == ["Admin"] * 10 + ["Bo"]


@pytest.mark.parametrize("part", ["title", "summary", "body"])
def test_new_words_name_their_writer_and_restoring_the_old_ones_names_theirs(server, bo, part):
    [first] = put(server, node(f"dec-words-{part}", **{part: "Before"}), token=bo)
    edit(server, first["id"], "Before", "After")
    assert stamp(server, first["id"]) == ("Admin", "rest")
    act(server, "restore", first["id"], version=first["revision"])
    assert stamp(server, first["id"]) == (BO, "rest")


def test_a_client_can_neither_forge_nor_strip_the_stamp(server, bo):
    decision = captured(server, "Decision: the otter ferry sails hourly", bo)
    for old, new in [(BO, "Cy"), (f"author: {BO}\n", ""), ("authored_via: capture", "Authored_Via: web\nAUTHOR: Cy")]:
        assert edit(server, decision, old, new)["ok"]
        assert stamp(server, decision) == (BO, "capture")
    told = call_tool(server, "capture", {"text": "Decision: paint hulls teal", "source": "terminal"}, token=bo)
    assert told.is_error or stamp(server, told.structured_content["ids"][0]) == (BO, "capture")


def test_a_node_that_was_imported_without_an_author_gains_none(server, tmp_path):
    loreboard(server.home, "import", write_graph(tmp_path, node("task-anonymous")))
    act(server, "claim", "task-anonymous")
    assert edit(server, "task-anonymous", "type: task", "type: task\nauthor: Cy")["ok"]
    assert stamp(server, "task-anonymous") == (None, None)


def test_a_sorted_capture_keeps_the_author_of_its_text(server, bo):
    put(server, node("cap-puffins", body="Puffins nest on pier two."), token=bo)
    assert stamp(server, act(server, "triage", "cap-puffins", type="artifact")["note"]) == (BO, "rest")


def test_neither_approving_a_schema_nor_its_upgrade_changes_an_author(server, bo):
    activate(server, bo, schema("schema-memo", '{"node_type": "memo"}'))
    put(server, node("memo-old"), token=bo)
    hop = '{"from": "2026.03.02.1", "to": "2026.03.03.1", "fn": "up"}'
    code = "export const up = () => ({title: 'Upgraded', author: 'Cy'})"
    payload = f'{{"node_type": "memo", "upgrades": [{hop}]}}'
    activate(server, bo, schema("schema-memo-2", payload, code=code, version="2026.03.03.1"))
    set_status(server, "memo-old", "filed")
    assert read(server, "memo-old")["frontmatter"]["title"] == "Upgraded"
    assert stamp(server, "memo-old") == stamp(server, "schema-memo-2") == (BO, "rest")


def test_an_agents_status_change_is_listed_for_review_though_the_author_stays(server, bo):
    put(server, node("task-listed"))
    act(server, "keep", "task-listed")
    call_tool(server, "set_status", {"id": "task-listed", "status": "abandoned"}, token=bo)
    newest = server.get("/v1/agent-writes")["writes"][0]
    assert (newest["id"], newest["by"], newest["via"]) == ("task-listed", "Bo", "mcp")
    assert stamp(server, "task-listed") == ("Admin", "rest")


@pytest.mark.parametrize(("is_remote", "via"), [(False, "terminal"), (True, "rest")])
def test_add_is_marked_as_a_machines_only_without_a_terminal(server, tmp_path, is_remote, via):
    terminal = Terminal(tmp_path, server if is_remote else None)
    keyboard, device = os.openpty()
    with os.fdopen(keyboard, "rb"), os.fdopen(device, "rb") as stdin:
        command = forked.command("add", "Decision: gannets ride free")
        subprocess.run(command, stdin=stdin, env=terminal.env, cwd=terminal.cwd, check=True, capture_output=True)
    [scripted] = terminal.json("add", "Decision: kiosks take coins")["ids"]
    found = [terminal.json("get", one)["frontmatter"]["authored_via"] for one in ("dec-gannets-ride-free", scripted)]
    assert found == [via, "capture"]
