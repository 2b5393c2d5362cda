import json

import pytest

from tests.support import (
    activate,
    call_tool,
    edit,
    failure,
    node,
    put,
    read,
    schema,
    set_status,
    try_put,
    untar,
    write_graph,
)
from tests.support.commands import loreboard
from tests.support.servers import ThreadServer


def act(server, verb, node_id, token=None, **body):
    return server.request("POST", f"/v1/nodes/{node_id}/{verb}", body, token=token)


def digest(server, **body):
    return server.post("/v1/digest", body)["text"]


def queued(server, project):
    return {item["id"]: item for item in server.get(f"/v1/queue?project={project}")["items"]}


@pytest.mark.parametrize("mode", ["digest", "full"])
def test_a_retracted_node_is_in_no_digest_whatever_brought_it_there(server, mode):
    wrong = [f"{prefix}-{mode}" for prefix in ("dec-hit", "norm-rule", "art-pinned", "dec-near")]
    root = f"dec-root-{mode}"
    put(
        server,
        node(root, f"constrained-by {wrong[3]}", title=f"Zeppelin {mode} mooring"),
        node(wrong[0], title=f"Zeppelin {mode} mooring masts"),
        node(wrong[1], f"relates-to {root}"),
        node(wrong[2]),
        node(wrong[3]),
        node(f"corr-{mode}", target=root, pin=f"[{wrong[2]}]", body="Mind the wind."),
    )
    requests = [{"query": f"zeppelin {mode} mooring", "mode": mode}, {"root": root, "mode": mode}]
    assert all(name in digest(server, **request) for name in wrong for request in requests)
    for name in wrong:
        assert act(server, "retract", name).status == 200
    texts = [digest(server, **request) for request in requests]
    assert [name for name in wrong for text in texts if name in text] == []
    assert failure(server.request("POST", "/v1/digest", {"root": wrong[0], "mode": mode})) == (422, "invalid_node")
    assert "Mind the wind" in texts[0]
    act(server, "retract", f"corr-{mode}")
    assert "Mind the wind" not in digest(server, **requests[0])
    act(server, "restore", wrong[0])
    assert wrong[0] in digest(server, **requests[0])


def test_a_retracted_nodes_edges_stop_counting_until_that_is_undone(server):
    put(
        server,
        *(node(name, project="edges") for name in ("task-old", "question-open", "task-waits")),
        node("task-wrong", "supersedes task-old", "answers question-open", "blocks task-waits", project="edges"),
    )
    before = queued(server, "edges")
    assert (before.keys(), before["task-waits"]["suggest"]) == ({"task-wrong", "task-waits"}, "blocked")
    assert not call_tool(server, "retract_node", {"id": "task-wrong", "reason": "Made\nup: #4"}).is_error
    after = queued(server, "edges")
    assert (after.keys(), after["task-waits"]["suggest"]) == ({"task-old", "question-open", "task-waits"}, "do")
    assert read(server, "task-wrong")["retracted"]["reason"] == "Made up: #4"
    for tool in ("get_node", "node_history"):
        assert "⚠ RETRACTED by" in call_tool(server, tool, {"id": "task-wrong"}).content[0].text
    assert act(server, "retract", "task-wrong").json()["status"] == "skipped"
    assert failure(act(server, "claim", "task-wrong")) == (409, "conflict")
    assert "task-wrong" not in str(server.get("/v1/analytics?project=edges"))
    assert not call_tool(server, "restore_node", {"id": "task-wrong"}).is_error
    assert queued(server, "edges").keys() == before.keys()
    assert "retracted" not in read(server, "task-wrong")["raw"]


def test_a_lens_lists_a_retracted_node_only_if_it_asks_for_that_status(server):
    queries = {
        "all": {"select": {"project": "lensed"}},
        "not": {"select": {"project": "lensed", "not": {"status": "done"}}},
        "asks": {"select": {"project": "lensed", "any": [{"status": ["Retracted"]}]}},
        "walk": {"traverse": {"from": "dec-sound", "direction": "both", "depth": 3}},
    }
    put(
        server,
        node("dec-unsound", project="lensed"),
        *(node(name, "relates-to dec-unsound", project="lensed") for name in ("dec-sound", "dec-yonder")),
        *(node(f"lens-{name}", body=f"## query\n\n```json\n{json.dumps(one)}\n```") for name, one in queries.items()),
    )
    act(server, "retract", "dec-unsound")
    shown = {name: call_tool(server, "render_lens", {"lens_id": f"lens-{name}"}) for name in queries}
    assert {name: reply.structured_content["node_ids"] for name, reply in shown.items()} == {
        "all": ["dec-sound", "dec-yonder"],
        "not": ["dec-sound", "dec-yonder"],
        "asks": ["dec-unsound"],
        "walk": ["dec-sound"],
    }
    act(server, "retract", "lens-all")
    assert {"lens-all", "lens-not"} & {one["id"] for one in server.get("/v1/lenses")["lenses"]} == {"lens-not"}
    assert "lens-all is retracted" in call_tool(server, "render_lens", {"lens_id": "lens-all"}).content[0].text


def test_a_retraction_survives_export_and_import(server, tmp_path):
    put(server, node("dec-travels", title="Quokka ferry timetable"))
    act(server, "retract", "dec-travels", reason="No such ferry")
    text = untar(server.request("GET", "/v1/export").content)["nodes/dec-travels.md"].decode()
    with ThreadServer.on_graph(write_graph(tmp_path, text)) as other:
        assert read(other, "dec-travels")["retracted"] == read(server, "dec-travels")["retracted"]
        assert digest(other, query="quokka ferry timetable") == ""


def test_a_briefing_stops_spreading_what_was_retracted(server):
    body = "Intro.\n\n- Use floats (dec-floats),\n  always.\n- Round every\n  price upwards.\n- See dec-floats-not."
    put(
        server,
        node("dec-floats"),
        node("dec-rounding", title="Round every price upwards"),
        node("dec-source"),
        node("brief-till", "derived-from dec-source", body=body),
    )
    act(server, "retract", "dec-floats")
    act(server, "retract", "dec-rounding")
    assert server.get("/v1/briefing/till")["body"].startswith("Intro.\n\n- See dec-floats-not.\n\n⚠")
    act(server, "retract", "dec-source")
    assert server.get("/v1/briefing/till")["body"].startswith("⚠ brief-till is withheld")
    act(server, "retract", "brief-till")
    assert not server.get("/v1/briefing/till")["found"]


def test_a_version_is_restored_by_its_commit_or_revision_unless_the_node_has_moved_on(server):
    [first] = put(server, node("dec-back", body="First."))
    edit(server, "dec-back", "First.", "Second.")
    second, oldest = server.get("/v1/nodes/dec-back/history")["history"]
    assert failure(act(server, "restore", "dec-back", version=oldest["revision"], revision=first["revision"]))[0] == 409
    assert act(server, "restore", "dec-back", version=oldest["revision"], revision=second["revision"]).status == 200
    assert "First." in read(server, "dec-back")["raw"]
    server.request("GET", "/v1/export")
    history = server.get("/v1/nodes/dec-back/history")["history"]
    assert history[0]["message"].startswith("Restore dec-back")
    assert act(server, "restore", "dec-back", version=history[1]["short"]).status == 200
    assert "Second." in read(server, "dec-back")["raw"]
    assert [act(server, "restore", "dec-back", version=bad).status for bad in ("zz", "0" * 40)] == [422, 404]
    assert act(server, "restore", "dec-back").json()["status"] == "skipped"


def test_retracting_and_restoring_get_round_no_authority(server, bo):
    admin = server.get("/v1/me")["person"]
    assert [act(server, "retract", admin, token).status for token in (bo, None)] == [403, 403]
    assert act(server, "retract", "person-bo", bo).status == 403
    assert try_put(server, node("person-sly", "stewards org-root", retracted="yes"), bo)["code"] == "forbidden"
    put(server, node("task-gated", status="open"))
    act(server, "retract", "task-gated", bo)
    assert failure(set_status(server, "task-gated", "done", bo)) == (409, "transition_denied")
    assert "Bo" in read(server, "task-gated")["retracted"]["by"]

    locked = 'export function transitions() { return {allow: false, reason: "Sealed"}; }'
    activate(server, bo, schema("schema-deed", '{"node_type": "deed", "prefix": "deed-"}', code=locked))
    put(server, node("deed-one"))
    assert [act(server, "retract", "deed-one", token).status for token in (bo, None)] == [409, 200]
    active = read(server, "schema-deed")["revision"]
    for how in ({}, {"version": active}):
        act(server, "retract", "schema-deed", bo)
        assert act(server, "restore", "schema-deed", bo, **how).status == 200
        assert read(server, "schema-deed")["frontmatter"]["status"] == "proposed"


def test_resolving_writes_the_note_sets_the_status_ends_the_lease_and_can_be_repeated(server):
    wanted = {"task-r": "done", "issue-r": "resolved", "question-r": "answered", "inc-r": "resolved"}
    put(server, *(node(name, project="resolving") for name in wanted), node("dec-r"))
    act(server, "claim", "task-r")
    for name, status in wanted.items():
        first, again = (act(server, "resolve", name, reason="It was the cache.").json() for _ in range(2))
        assert (first["node_status"], again["status"], again["note"]) == (status, "skipped", first["note"])
        [edge] = read(server, first["note"])["frontmatter"]["edges"]
        assert edge == {"type": "answers" if name == "question-r" else "resolves", "to": name}
    assert queued(server, "resolving") == {}
    assert "still has the status done" in act(server, "retract", "art-resolution-task-r-1").json()["warnings"][0]
    set_status(server, "task-r", "open")
    assert "lease_by" not in queued(server, "resolving")["task-r"]
    assert [act(server, "resolve", *one, reason=why).status for *one, why in (("task-r", " "), ("dec-r", "x"))] == [
        422,
        409,
    ]


def test_retracting_a_triaged_node_also_stops_the_capture_it_came_from(server):
    [pending] = server.post("/v1/capture", {"text": "Narwhal lifeboats"})["ids"]
    assert act(server, "triage", pending, type="person").status == 422
    filed = act(server, "triage", pending, type="artifact").json()["note"]
    assert act(server, "triage", pending, type="artifact").status == 409
    assert filed in digest(server, query="narwhal deck lifeboats")
    act(server, "retract", filed)
    assert "narwhal" not in digest(server, query="narwhal deck lifeboats")


def test_a_refused_resolution_leaves_no_note(server, bo):
    code = 'export function transitions() { return {allow: false, reason: "Never"}; }'
    activate(
        server, bo, schema("schema-chore", '{"node_type": "chore", "prefix": "chore-", "queueable": true}', code=code)
    )
    put(server, node("chore-one"))
    assert failure(act(server, "resolve", "chore-one", reason="Done.")) == (409, "transition_denied")
    assert server.request("GET", "/v1/nodes/art-resolution-chore-one-1").status == 404


def test_a_task_that_an_import_closes_and_reopens_has_lost_its_lease(server, tmp_path):
    put(server, node("task-imported", project="imports"))
    act(server, "claim", "task-imported")
    for status in ("abandoned", "open"):
        folder = write_graph(tmp_path, node("task-imported", project="imports", status=status))
        loreboard(server.home, "import", folder, "--update", "--force")
    assert "lease_by" not in queued(server, "imports")["task-imported"]


def test_a_kept_write_stays_off_the_list_until_an_agent_writes_again(server, bo):
    def listed():
        return {write["id"]: write for write in server.get("/v1/agent-writes?limit=100")["writes"]}

    [written] = put(server, node("dec-kept", body="One."), token=bo)
    seen = listed()["dec-kept"]
    assert (seen["by"], seen["via"], seen["created"]) == ("Bo", "rest", True)
    assert act(server, "keep", "dec-kept").status == 200
    assert "dec-kept" not in listed()
    assert read(server, "dec-kept")["revision"] == written["revision"]
    edit(server, "dec-kept", "One.", "Two.", bo)
    act(server, "keep", "dec-kept", seq=seen["seq"])
    assert not listed()["dec-kept"]["created"]
    assert act(server, "keep", "dec-nothing").status == 404
