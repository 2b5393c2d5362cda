"""Removing edges, edge attributes, reading in batches, and the list of types."""

import json

import pytest

from tests.support import activate, add_edge, call_tool, edges_of, failure, node, put, read, schema, write_graph
from tests.support.commands import loreboard


def remove(server, node_id, kind, to, token=None):
    return server.request("DELETE", f"/v1/nodes/{node_id}/edges", {"type": kind, "to": to}, token=token)


def test_an_edge_is_removed_by_any_of_its_names_and_twice_is_skipped(server):
    put(server, node("task-b"), node("task-a", "blocks task-b", "relates-to task-b", "mentions task-b"))
    removed = remove(server, "task-b", "blocked-by", "task-a").json()
    assert (removed["status"], removed["id"]) == ("updated", "task-a")
    assert remove(server, "task-b", "blocked-by", "task-a").json()["status"] == "skipped"
    assert not call_tool(server, "remove_edge", {"id": "task-a", "type": "related-to", "to": "task-b"}).is_error
    assert edges_of(server, "task-a") == ["mentions task-b"]
    assert remove(server, "task-a", "blocks", "task-absent").json()["status"] == "skipped"
    assert failure(remove(server, "task-absent", "blocks", "task-a"))[0] == 404
    assert failure(remove(server, "task-a", "blokcs", "task-b"))[0] == 422


def test_the_odd_edges_of_an_imported_file_can_be_removed(server, tmp_path):
    odd = ["blocks task-gone", "Inspired-By task-y", "related-to task-y", "blocked-by task-y", "mentions task-x"]
    loreboard(server.home, "import", write_graph(tmp_path, node("task-x", *odd), node("task-y", "blocks task-x")))
    for edge in odd:
        assert remove(server, "task-x", *edge.replace("related", "relates").split()).json()["status"] == "updated"
    assert edges_of(server, "task-x") == edges_of(server, "task-y") == []


def test_only_an_admin_removes_a_stewards_edge_to_the_root(server, bo):
    put(server, node("person-cy", "stewards org-root"), node("task-rooted", "stewards org-root"))
    for holder in ("person-cy", "task-rooted"):
        assert failure(remove(server, holder, "stewards", "org-root", bo)) == (403, "forbidden")
        assert edges_of(server, holder) == ["stewards org-root"]
        assert remove(server, holder, "stewards", "org-root").json()["status"] == "updated"


def test_attrs_replace_an_edges_set_and_stay_when_left_out(server, bo):
    put(server, node("task-attrs"))
    plain = {"type": "assigned", "to": "person-bo"}

    def send(attrs):
        status = server.post("/v1/nodes/task-attrs/edges", {**plain, "attrs": attrs})["status"]
        return status, read(server, "task-attrs")["frontmatter"]["edges"]

    assert send({"profile": "a", "lane": "b"}) == ("updated", [{**plain, "profile": "a", "lane": "b"}])
    assert send({"lane": "b", "profile": "a"})[0] == "skipped"
    assert add_edge(server, "task-attrs", "assigned", "person-bo").json()["status"] == "skipped"
    assert send({"profile": "c"}) == ("updated", [{**plain, "profile": "c"}])
    assert send({}) == ("updated", [plain])
    for attrs in ({"to": "org-root"}, {"a": "b}\nstatus: done"}, {"a": ""}, dict.fromkeys("abcdefghi", "x")):
        assert failure(server.request("POST", "/v1/nodes/task-attrs/edges", {**plain, "attrs": attrs}))[0] == 422


def test_a_review_edge_replaces_the_others_to_that_person(server, bo):
    activate(server, bo, schema("schema-reviewed", json.dumps({"edge_type": "reviewed-by"})))
    put(server, node("art-draft", "review-requested person-bo", "review-requested person-admin"))
    add_edge(server, "art-draft", "reviewed-by", "person-bo")
    assert edges_of(server, "art-draft") == ["review-requested person-admin", "reviewed-by person-bo"]
    assert add_edge(server, "art-draft", "reviewed-by", "person-bo").json()["status"] == "skipped"


def test_a_batch_is_read_in_order_a_page_at_a_time(server):
    ids = [f"dec-page-{number}" for number in range(20, 0, -1)]
    put(server, *(node(one, body="word " * 1500) for one in ids))
    pages = [server.post("/v1/nodes/batch", {"ids": [*ids, "dec-absent", ids[0]]})]
    while pages[-1]["truncated"]:
        pages.append(server.post("/v1/nodes/batch", {"cursor": pages[-1]["next_cursor"]}))
    assert [one for page in pages for one in page["returned_ids"]] == ids
    assert [page["missing_ids"] for page in pages] == [["dec-absent"], [], [], []]
    assert pages[0]["nodes"][0] == read(server, ids[0])
    assert pages[-1]["next_cursor"] is None


@pytest.mark.parametrize(
    "body", [{}, {"ids": ["a"] * 101}, {"ids": [1]}, {"cursor": "é"}, {"cursor": "e30="}, {"ids": ["a"], "cursor": "x"}]
)
def test_a_malformed_batch_is_refused(server, body):
    assert failure(server.request("POST", "/v1/nodes/batch", body))[0] == 422


def test_the_schema_lists_built_in_types_and_a_graphs_own(server, bo):
    code = "export function validate(node) { return []; }"
    risk = {"node_type": "risk", "prefix": "risk-", "status": {"allowed": ["open", "gone"], "terminal": ["gone"]}}
    activate(server, bo, schema("schema-risk", json.dumps(risk), code=code))
    activate(server, bo, schema("schema-eases", json.dumps({"edge_type": "eases", "aliases": ["blocks"]})))
    reply = server.get("/v1/schema")
    nodes, edges = ({one["type"]: one for one in reply[key]} for key in ("node_types", "edge_types"))
    assert [nodes[name]["source"] for name in ("task", "schema", "risk")] == ["seed", "native", "graph"]
    assert (nodes["task"]["prefix"], nodes["task"]["terminal"]) == (["task-"], ["abandoned", "done"])
    assert (nodes["risk"]["inert"], nodes["risk"]["hooks"]) == (["gone"], ["validate"])
    assert "code" not in nodes["risk"]
    assert (edges["blocks"]["inverse_label"], edges["blocks"]["weight_default"]) == ("blocked-by", False)
    assert (edges["eases"]["schema_id"], edges["eases"]["weight_default"]) == ("schema-eases", True)
    assert "blocks" in reply["alias_collisions"][0]
    [one] = server.get("/v1/schema?type=risk&code=1")["node_types"]
    assert one["code"]["validate"].strip() == code
    assert failure(server.request("GET", "/v1/schema?type=tsak"))[0] == 404
    text = call_tool(server, "schema", {}).content[0].text
    assert all(f"- {name} (" in text for name in [*nodes, *edges])
    assert len(text) < 6000
    assert code in call_tool(server, "schema", {"type": "risk", "code": True}).content[0].text
