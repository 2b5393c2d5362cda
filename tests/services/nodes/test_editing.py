"""Changing some fields of a node, and capturing work with its place in the plan."""

import pytest

from tests.support import edges_of, failure, new_member, node, put, read


def edit(server, node_id, **fields):
    return server.request("POST", f"/v1/nodes/{node_id}/edit", fields)


def capture(server, text, **context):
    return server.request("POST", "/v1/capture", {"text": text, "context": context})


@pytest.fixture(scope="module", autouse=True)
def graph(server):
    new_member(server, "kim")
    put(server, *(node(name, status="open") for name in ("task-one", "task-two", "task-kept")))


def test_an_edit_changes_only_what_it_names_and_can_clear_it(server):
    put(
        server,
        node("task-edited", "child-of task-one", "relates-to task-one", body="Text.", custom="x", assignees="Lee"),
    )
    fields = {"title": "New\nstatus: done", "parent": "task-two", "assignee": "kim", "wake": "2030-01-01"}
    assert edit(server, "task-edited", **fields).json()["status"] == "updated"
    assert edit(server, "task-edited", **fields).json()["status"] == "skipped"
    stored = read(server, "task-edited")
    assert stored["frontmatter"].items() >= {"title": "New status: done", "custom": "x", "wake": "2030-01-01"}.items()
    assert stored["raw"].endswith("Text.\n")
    assert edges_of(server, "task-edited") == ["relates-to task-one", "child-of task-two", "assigned person-kim"]
    edit(server, "task-edited", parent="none", assignee="", wake="")
    assert edges_of(server, "task-edited") == ["relates-to task-one"]
    assert {"wake", "assignees"}.isdisjoint(read(server, "task-edited")["frontmatter"])


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"title": ""}, 422),
        ({"body": "x" * 9000}, 422),
        ({"needed_by": "soon"}, 422),
        ({"priority": "p9"}, 422),
        ({"add_labels": ["[x]"]}, 422),
        ({"body": "ghp_" + "a1B2c3D4e5F6" * 3}, 422),
        ({"parent": "task-kept"}, 422),
        ({"parent": "task-missing"}, 404),
        ({"assignee": "nobody"}, 404),
        ({"status": "done"}, 409),
        ({"revision": "0" * 40}, 409),
    ],
)
def test_a_refused_edit_stores_none_of_its_fields(server, fields, status):
    before = read(server, "task-kept")["revision"]
    assert failure(edit(server, "task-kept", summary="Changed.", **fields))[0] == status
    assert read(server, "task-kept")["revision"] == before


def test_one_text_under_two_parents_is_two_tasks(server):
    def added(parent, **more):
        return capture(server, "Write the tests", parent=parent, **more).json()["ids"][0]

    first, second = added("task-one"), added("task-two")
    assert first != second
    assert added("task-one", labels=["qa"]) == first
    assert read(server, first)["frontmatter"].items() >= {"type": "task", "labels": "qa"}.items()


@pytest.mark.parametrize(
    "context",
    [
        {"parent": "task-missing"},
        {"blocks": "task-one", "blocked_by": ["task-one"]},
        {"blocked_by": ["task-one", "task-missing"]},
        {"labels": ["'x"]},
        {"priority": "0"},
    ],
)
def test_a_capture_that_cannot_be_planned_stores_nothing(server, context):
    before = server.get("/v1/status")["node_count"], read(server, "task-one")["revision"]
    assert failure(capture(server, "TODO: paint the shed", **context))[0] in (404, 409, 422)
    assert (server.get("/v1/status")["node_count"], read(server, "task-one")["revision"]) == before
