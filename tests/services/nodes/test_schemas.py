import pytest

from tests.support import (
    activate,
    add_edge,
    edges_of,
    edit,
    failure,
    new_member,
    node,
    put,
    read,
    schema,
    set_status,
    try_put,
    write_graph,
)
from tests.support.commands import loreboard, mint


def status_of(server, node_id):
    return read(server, node_id)["frontmatter"].get("status")


def test_a_schema_is_inert_until_another_person_activates_it(server, bo):
    payload = '{"node_type": "risk", "prefix": "risk-", "status": {"allowed": ["open", "Closed"]}}'
    put(server, schema("schema-risk", payload, status="active"), token=bo)
    assert status_of(server, "schema-risk") == "proposed"
    assert "unknown node type" in try_put(server, node("risk-a"))["message"]
    # Neither a detour nor someone else's stamp on the header hides who wrote the body.
    assert set_status(server, "schema-risk", "retired", bo).status == 200
    assert add_edge(server, "schema-risk", "mentions", "person-bo").status == 200
    for status in ("active", "ACTIVE", ""):
        assert failure(set_status(server, "schema-risk", status, bo)) == (409, "transition_denied")
    assert set_status(server, "schema-risk", "active", mint(server.home, "person-unbound")).status == 409
    assert set_status(server, "schema-risk", "active").status == 200
    assert try_put(server, node("risk-a"))["ok"]
    assert [set_status(server, "risk-a", status).status for status in ("closed", "done")] == [200, 409]


def test_the_author_of_an_imported_proposal_cannot_approve_it(server, tmp_path):
    token = new_member(server, "ann")
    text = schema("schema-anns", '{"node_type": "idea"}', status="proposed", author="Ann <ann@example.test>")
    loreboard(server.home, "import", write_graph(tmp_path, text))
    assert edit(server, "person-ann", "email: ann@", "email: other@", token)["ok"]
    assert set_status(server, "schema-anns", "active", token).status == 409
    assert set_status(server, "schema-anns", "active").status == 200


def test_editing_an_active_schema_returns_it_to_proposed(server, bo):
    activate(server, bo, schema("schema-goal", '{"node_type": "goal"}'))
    assert edit(server, "schema-goal", "Untitled", "Goals", bo)["ok"]
    assert status_of(server, "schema-goal") == "active"
    assert edit(server, "schema-goal", '"goal"}', '"goal", "always_on": true}')["ok"]
    assert status_of(server, "schema-goal") == "proposed"
    assert set_status(server, "schema-goal", "active").status == 409
    current = read(server, "schema-goal")
    sneaked = current["raw"].replace("proposed", "active").replace("true", "false")
    assert try_put(server, sneaked, bo, if_exists="update", revision=current["revision"])["code"] == "transition_denied"
    assert set_status(server, "schema-goal", "active", bo).status == 200


def test_a_graph_schema_replaces_a_built_in_type_whole(server, bo):
    activate(
        server,
        bo,
        schema("schema-issue-a", '{"node_type": "issue", "prefix": "bug-"}', version="2026.03.02.10"),
    )
    activate(
        server,
        bo,
        schema("schema-issue-b", '{"node_type": "issue", "prefix": "old-"}', version="2026.03.02.9"),
    )
    assert "bug-" in try_put(server, node("issue-a"))["message"]
    put(server, node("bug-a", type="issue"))
    assert set_status(server, "bug-a", "resolved").status == 200


def test_a_graphs_edge_type_brings_its_aliases_and_inverse(server, bo):
    payload = '{"edge_type": "measures", "aliases": ["gauges", "blocks"], "inverse_label": "measured-by"}'
    activate(server, bo, schema("schema-measures", payload))
    put(server, node("art-goal"), node("art-dial"), node("art-metric", "gauges art-goal", "blocks art-goal"))
    add_edge(server, "art-dial", "measured-by", "art-metric")
    assert edges_of(server, "art-metric") == ["measures art-goal", "blocks art-goal", "measures art-dial"]


def test_a_type_leaves_and_rejoins_search_with_its_schema(server, bo):
    def found():
        return "inc-volcano" in server.post("/v1/digest", {"query": "volcano ash grounded flights"})["node_ids"]

    put(server, node("inc-volcano", title="Volcano ash grounded flights"))
    assert found()
    activate(server, bo, schema("schema-quiet", '{"node_type": "incident", "traversable": false}'))
    assert not found()
    set_status(server, "schema-quiet", "retired")
    assert found()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (schema("schema-x", '{"node_type": "schema"}'), "cannot be redefined"),
        (schema("schema-x", '{"node_type": "x"'), "Invalid JSON"),
        (schema("schema-x", '{"edge_type": "x", "weight": 3}'), "weight"),
        (schema("schema-x", '{"node_type": "x"}', version="2026.13.01.1"), "schema_version"),
        (node("schema-x", kind="node-schema", schema_version="2026.01.01.1"), "fenced json block"),
    ],
    ids=range(5),
)
def test_a_broken_schema_is_refused_with_the_cause(server, text, cause):
    assert cause in try_put(server, text)["message"]


def test_runs_are_not_written_through_the_node_routes(server):
    assert try_put(server, node("run-by-hand"))["code"] == "transition_denied"
