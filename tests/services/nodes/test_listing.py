"""Listing nodes by their fields, and the tree below one."""

from urllib.parse import urlencode

import pytest

from tests.support import add_edge, failure, new_member, node, put, read


def listed(server, token=None, **filters):
    return server.get("/v1/nodes?" + urlencode(filters), token=token)


def ids(server, token=None, **filters):
    return [one["id"] for one in listed(server, token, **filters)["nodes"]]


@pytest.fixture(scope="module")
def kim(server):
    token = new_member(server, "kim")
    put(server, node("task-a", "assigned person-kim", project="shop", status="open", labels="[ui, Pay]"), token=token)
    put(
        server,
        node("task-b", "child-of task-a", project="shop", status="active", priority="p1", assignees="Lee", labels="ui"),
        node("task-c", project="shop", status="open", issue_type="epic", date="2026-04-01", opened_by="lee"),
        node("task-d", project="shop", status="abandoned"),
        node("task-e", project="shop", status="open"),
        node("dec-old", project="shop", status="active"),
        node("dec-new", "supersedes dec-old", "resolves task-e", project="shop", status="active"),
        node("norm-wrong", project="shop"),
    )
    server.post("/v1/nodes/norm-wrong/retract", {})
    return token


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, "task-c dec-new task-a task-b"),
        ({"work": "true", "sort": "priority"}, "task-b task-c task-a"),
        ({"sort": "id", "status": "closed"}, "dec-old task-d task-e"),
        ({"sort": "updated", "status": "any,retracted", "limit": 2}, "norm-wrong dec-new"),
        ({"type": "decision,norm"}, "dec-new"),
        ({"type": "epic"}, "task-c"),
        ({"status": "open"}, "task-c task-a"),
        ({"status": "Active"}, "dec-new task-b"),
        ({"status": "superseded,resolved"}, "dec-old task-e"),
        ({"status": "retracted"}, "norm-wrong"),
        ({"label": "ui"}, "task-a task-b"),
        ({"label": "UI,pay"}, "task-a"),
        ({"priority": "p1"}, "task-b"),
        ({"assignee": "me"}, "task-a"),
        ({"assignee": "kim,lee"}, "task-a task-b"),
        ({"assignee": "none", "work": "true"}, "task-c"),
        ({"author": "me"}, "task-a"),
        ({"author": "person-kim"}, "task-a"),
        ({"author": "kim@example.test,Lee"}, "task-c task-a"),
        ({"parent": "task-a"}, "task-b"),
        ({"parent": "none", "type": "task"}, "task-c task-a"),
    ],
)
def test_each_filter_and_order(server, kim, filters, expected):
    assert ids(server, kim, project="shop", **filters) == expected.split()


def test_a_nodes_state_finds_it(server, kim):
    for one in listed(server, project="shop", status="any,retracted")["nodes"]:
        assert one["id"] in ids(server, project="shop", status=one["state"])


@pytest.mark.parametrize("filters", ["type=tsak", "status=in_progress", "priority=1", "sort=size", "offset=-1"])
def test_an_unknown_value_is_refused(server, filters):
    assert failure(server.request("GET", f"/v1/nodes?{filters}"))[0] == 422


def test_pages_hold_each_node_once_while_nodes_are_edited(server):
    names = [f"task-paged-{number:02}" for number in range(25)]
    for half in (names[1::2], names[::2]):
        put(server, *(node(name, project="paged") for name in half))
        listed(server, limit=0)
    seen, offset = [], 0
    while offset is not None:
        page = listed(server, project="paged", limit=10, offset=offset)
        seen, offset = seen + [one["id"] for one in page["nodes"]], page["next_offset"]
        assert page["total"] == 25
        server.post(f"/v1/nodes/{names[-1]}/edit", {"title": f"After {offset}"})
    assert seen == names


def test_the_list_follows_each_write(server):
    put(server, node("task-moving", project="moving", labels="one"), node("dec-ender"))
    assert ids(server, label="one") == ["task-moving"]
    server.post("/v1/nodes/task-moving/edit", {"add_labels": ["two"], "remove_labels": ["ONE"]})
    assert (ids(server, label="one"), ids(server, label="two")) == ([], ["task-moving"])
    add_edge(server, "dec-ender", "resolves", "task-moving")
    assert ids(server, label="two") == []


def test_a_tree_expands_shared_work_once_and_counts_what_it_leaves_out(server):
    children = [node(f"task-leaf-{number:02}", "child-of task-root", status="open") for number in range(1, 33)]
    put(server, node("task-root"), *children, node("task-leaf-00", "child-of task-root", status="abandoned"))
    tree = read(server, "task-root")["tree"]
    assert (tree[0]["id"], len(tree), tree[-1]["more"]) == ("task-leaf-01", 31, 3)
    put(
        server,
        node("task-top"),
        node("task-x", "child-of task-top"),
        node("task-y", "child-of task-top", "blocks task-x"),
        node("task-z", "blocks task-y"),
    )
    lines = [(one["depth"], one["relation"], one["id"]) for one in read(server, "task-top")["tree"]]
    assert lines == [(1, "child", "task-x"), (2, "blocker", "task-y"), (1, "child", "task-y"), (2, "blocker", "task-z")]


def test_an_imported_records_own_name_leads_to_its_node(server):
    put(server, node("task-shop-bd-x7", source_id="bd-X7.1"))
    assert "task-shop-bd-x7" in server.request("GET", "/v1/nodes/bd-x7.1").json()["error"]["message"]
