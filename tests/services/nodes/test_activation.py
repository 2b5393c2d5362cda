"""Whoever activates a schema or workflow approves the version that they read."""

import pytest

from tests.support import call_tool, edit, failure, put, read, schema, set_status, try_put
from tests.support.workflows import task, workflow


def proposal(kind, name):
    """Return a node whose definition holds the word "first"."""
    if kind == "wf":
        return workflow(f"wf-{name}", task("first"))
    return schema(f"schema-{name}", f'{{"node_type": "{name}", "description": "first"}}')


def status_of(server, node_id):
    return read(server, node_id)["frontmatter"]["status"]


@pytest.mark.parametrize("kind", ["schema", "wf"])
def test_no_path_activates_a_version_that_was_edited_after_it_was_read(server, bo, kind):
    node_id = put(server, proposal(kind, "swapped"), token=bo)[0]["id"]
    seen, path = read(server, node_id), f"/v1/nodes/{node_id}"
    assert edit(server, node_id, "first", "second", bo)["ok"]
    stale = {"revision": seen["revision"]}
    for body in ({"status": "active"}, {"status": ""}, {"status": "active", **stale}):
        assert failure(server.request("POST", f"{path}/status", body)) == (409, "conflict")
    assert call_tool(server, "set_status", {"id": node_id, "status": "active"}).is_error
    assert failure(server.request("POST", f"{path}/review", {"approve": True, **stale})) == (409, "conflict")
    assert try_put(server, seen["raw"].replace("proposed", "active"), if_exists="update", **stale)["code"] == "conflict"
    assert status_of(server, node_id) == "proposed"

    current = {"id": node_id, "status": "active", "revision": read(server, node_id)["revision"]}
    assert call_tool(server, "set_status", current, token=bo).is_error
    assert not call_tool(server, "set_status", current).is_error
    assert status_of(server, node_id) == "active"


def test_a_client_that_sends_no_revision_activates_the_only_version_that_waits(server, bo):
    put(server, proposal("wf", "plain"), token=bo)
    assert edit(server, "wf-plain", "Untitled", "A better title", bo)["ok"]
    assert set_status(server, "wf-plain", "active").status == 200
    assert edit(server, "wf-plain", "first", "second", bo)["ok"]
    assert status_of(server, "wf-plain") == "proposed"
    assert set_status(server, "wf-plain", "active").status == 200


def test_a_version_that_was_edited_while_it_waited_can_be_put_as_active_or_rejected(server, bo):
    for name in ("wanted", "unwanted"):
        put(server, proposal("wf", name), token=bo)
        assert edit(server, f"wf-{name}", "first", "second", bo)["ok"]
    assert edit(server, "wf-wanted", "proposed", "active")["ok"]
    assert set_status(server, "wf-unwanted", "rejected").status == 200
    assert (status_of(server, "wf-wanted"), status_of(server, "wf-unwanted")) == ("active", "rejected")
