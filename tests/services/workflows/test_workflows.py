"""Workflows and their runs, through the server."""

import json
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.support import (
    ROOT,
    activate,
    add_edge,
    call_tool,
    edit,
    failure,
    node,
    put,
    read,
    set_status,
    try_put,
    write_graph,
)
from tests.support.commands import loreboard, mint
from tests.support.servers import ForkedServer, ThreadServer
from tests.support.workflows import Run, approval, task, workflow

AWS_KEY = "AKIA" + "ABCDEFGHIJKLMNOP"


def try_start(server, workflow_id, inputs=None):
    return server.request("POST", f"/v1/workflows/{workflow_id}/run", {"inputs": inputs})


def test_the_documented_workflow_runs_from_build_to_ship(server, bo):
    page = (ROOT / "docs/guides/workflows.md").read_text(encoding="utf-8")
    [text] = re.findall(r"^````markdown\n(.*?)^````", page, re.DOTALL | re.MULTILINE)
    activate(server, bo, text)
    run = Run(server, "wf-release", {"ref": "v1.2"})
    assert run.started["workflow_version"] == read(server, "wf-release")["revision"]
    assert run.started["state"] == {
        "status": "running",
        "steps": {"build": "ready", "signoff": "pending", "ship": "pending"},
    }
    assert run.work()["build"]["inputs"] == {"ref": "v1.2"}
    run.do("build", result={"image": "shop:7", "green": True}, log="compiled")

    assert run.work() == {}
    assert [item["step"] for item in run.read()["approvals"]] == ["signoff"]
    assert "waiting for approval of signoff" in read(server, run.id)["frontmatter"]["summary"]
    run.do("signoff")
    assert run.work()["ship"]["inputs"] == {"image": "shop:7", "zone": "north"}
    assert run.do("ship")["state"]["status"] == "succeeded"

    record, me = run.read(), server.get("/v1/me")["person"]
    assert (record["status"], record["project"], record["initiator"]) == ("succeeded", "shop", me)
    assert record["lineage"] == [{"type": "performs", "to": "wf-release"}]
    assert record["state"]["steps"]["signoff"]["completed_by"] == me
    assert record["timestamps"].keys() == {"started_at", "last_event_at"}
    stored = read(server, run.id)
    assert (stored["revision"], stored["frontmatter"]["authored_via"]) == (record["revision"], "workflow")
    assert "compiled" not in stored["raw"]
    assert [(entry["step"], entry["log"]) for entry in run.journal("?step=build")["entries"]] == [("build", "compiled")]


def test_a_workflow_runs_only_as_a_second_person_saw_it(server, bo):
    put(server, workflow("wf-review", task("a"), header={"status": "active"}), token=bo)
    assert failure(try_start(server, "wf-review")) == (409, "not_ready")
    assert set_status(server, "wf-review", "retired", bo).status == 200
    for status in ("active", ""):
        assert failure(set_status(server, "wf-review", status, bo)) == (409, "transition_denied")
    assert set_status(server, "wf-review", "active").status == 200
    run = Run(server, "wf-review")

    assert edit(server, "wf-review", '"ci"', '"deploy"', bo)["ok"]
    assert read(server, "wf-review")["frontmatter"]["status"] == "proposed"
    assert failure(try_start(server, "wf-review")) == (409, "not_ready")
    assert run.work()["a"]["capability"] == "ci"
    assert run.do("a")["state"]["status"] == "succeeded"
    assert run.read()["workflow_version"] == run.started["workflow_version"]


def test_only_the_engine_writes_a_run(server, bo):
    run = Run.of(server, bo, "wf-guarded", task("a"))
    assert try_put(server, node("run-forged", status="running"))["code"] == "transition_denied"
    assert edit(server, run.id, '"ready"', '"succeeded"')["code"] == "transition_denied"
    assert failure(set_status(server, run.id, "succeeded")) == (409, "transition_denied")
    assert failure(add_edge(server, run.id, "mentions", "wf-guarded")) == (409, "transition_denied")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (node("wf-bad"), "needs a fenced json block"),
        (node("wf-bad", body="```json\n{oops\n```"), "is not JSON"),
        (node("wf-bad", body="```json\n" + "[" * 500 + "]" * 500 + "\n```"), "nested at most 32"),
        (workflow("wf-bad"), "at least 1 item"),
        (workflow("wf-bad", *(task(f"s{n}") for n in range(51))), "at most 50 items"),
        (workflow("wf-bad", task("a"), task("a")), "more than one step has the id a"),
        (workflow("wf-bad", task("a/b")), "steps.0.id"),
        (workflow("wf-bad", task("a", "b")), "needs 'b', which is not a step"),
        (workflow("wf-bad", task("a", "b"), task("b", "a")), "cycle: a -> b -> a"),
        (workflow("wf-bad", {"id": "a"}), "needs a capability"),
        (workflow("wf-bad", task("a", need=["b"])), "steps.0.need"),
        (workflow("wf-bad", task("a", when={"any": 1})), "any takes a list of clauses"),
        (workflow("wf-bad", task("a", when={"green": True})), "a path starts with"),
        (workflow("wf-bad", task("a"), task("b", inputs={"x": "${steps.a.result}"})), "add it to needs"),
        (workflow("wf-bad", task("a"), concurrency=0), "concurrency"),
        (workflow("wf-bad", task("a"), route="}{("), "does not load"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_faulty_workflow_is_refused_with_the_cause(server, text, cause):
    refusal = try_put(server, text)
    assert refusal["code"] == "invalid_node"
    assert cause in " ".join(refusal["details"])


def test_what_has_no_effect_earns_a_warning(server):
    text = workflow("wf-doubt", task("a", inputs={"x": "${input.ref} ${inputs.zone} ${HOME}"}), trigger={"on": "push"})
    warnings = " ".join(try_put(server, text)["warnings"])
    assert all(part in warnings for part in ("'trigger' is kept", "'${input.ref}'", "'inputs.zone'"))
    assert "HOME" not in warnings


def test_bad_inputs_and_unknown_ids_are_named(server, bo):
    run = Run.of(server, bo, "wf-inputs", task("a"), inputs={"ref": {"required": True}}, given={"ref": 0, "reff": 1})
    assert run.started["warnings"] == ["wf-inputs declares no input 'reff'"]
    for inputs, cause in [
        ({}, "inputs.ref"),
        ([1], "inputs"),
        ({"ref": "x" * 40_000}, "the limit is 32768"),
        ({"ref": json.loads("[" * 300 + "]" * 300)}, "nested"),
        ({"ref": f"key:\n{AWS_KEY}"}, "credential"),
    ]:
        reply = try_start(server, "wf-inputs", inputs)
        assert failure(reply) == (422, "invalid_node")
        assert cause in reply.json()["error"]["message"]
        assert AWS_KEY.encode() not in reply.content
    for reply in [
        try_start(server, "wf-none"),
        try_start(server, run.id),
        server.request("GET", "/v1/runs/wf-inputs"),
        server.request("GET", "/v1/runs/run-none/journal"),
        run.send("steps/b/claim"),
    ]:
        assert failure(reply) == (404, "not_found")
    assert failure(run.complete("a", run.claim("a"), "skipped")) == (422, "invalid_node")


def test_the_tool_starts_a_run(server, bo):
    activate(server, bo, workflow("wf-tool", task("a"), inputs={"ref": {"required": True}}))
    result = call_tool(server, "run_workflow", {"workflow_id": "wf-tool", "inputs": '{"ref": "v2"}'})
    run_id = result.structured_content["run_id"]
    assert f"started {run_id}" in result.content[0].text
    assert "- a: ready" in result.content[0].text
    assert server.get(f"/v1/runs/{run_id}")["inputs"] == {"ref": "v2"}
    assert call_tool(server, "run_workflow", {"workflow_id": "wf-tool", "inputs": {"ref": 10**30}}).is_error


def test_work_is_filtered_oldest_first_and_writes_nothing(server, bo):
    first = Run.of(server, bo, "wf-list", task("a", capability="paint"), task("b", capability="sand"))
    second = Run(server, "wf-list")
    first.claim("b")
    revision = first.read()["revision"]
    listed = server.get("/v1/work?capability=paint%2Csand")
    assert [(item["run_id"], item["step"]) for item in listed["work"]] == [
        (first.id, "a"),
        (second.id, "a"),
        (second.id, "b"),
    ]
    cut = server.get("/v1/work?capability=paint&limit=1")
    assert (cut["count"], cut["more"]) == (1, 1)
    assert first.read()["revision"] == revision


def race(calls):
    gate = Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: (gate.wait(), call())[1], calls))


@pytest.mark.slow
def test_racing_callers_on_two_servers_get_one_lease_and_one_slot(server, bo):
    activate(server, bo, workflow("wf-race", task("build"), concurrency=1))
    with ForkedServer(server.home, server.token) as other:
        servers = [server, other] * 6
        starts = race([lambda one=one: try_start(one, "wf-race") for one in servers])
        assert Counter(reply.status for reply in starts) == {200: 1, 409: 11}
        [run_id] = [reply.json()["run_id"] for reply in starts if reply.status == 200]
        step = f"/v1/runs/{run_id}/steps/build"
        claims = race([lambda one=one: one.request("POST", f"{step}/claim", {}) for one in servers])
        assert [failure(reply) for reply in claims if reply.status != 200] == [(409, "not_ready")] * 11
        verdict = {"lease": 1, "status": "succeeded"}
        race([lambda one=one: one.post(f"{step}/complete", verdict) for one in servers])
        assert len(other.get(f"/v1/runs/{run_id}/journal")["entries"]) == 1


def test_an_expired_lease_frees_the_step_and_uses_no_retry(server, bo):
    run = Run.of(server, bo, "wf-expiry", task("a", lease_ms=1))
    lease = run.claim("a")
    revision = run.read()["revision"]
    deadline = time.monotonic() + 10
    while not run.work():
        assert time.monotonic() < deadline
    assert (run.statuses(), run.read()["revision"]) == ({"a": "ready"}, revision)
    assert failure(run.complete("a", lease)) == (409, "lease_expired")
    assert run.claim("a") == lease + 1
    assert run.state()["steps"]["a"]["failures"] == 0


def test_a_verdict_counts_once_and_only_from_the_claimant(server, bo):
    run = Run.of(server, bo, "wf-retry", task("a", retries=1), task("b", "a"), task("c"))
    other, lease = run.claim("c"), run.claim("a")
    assert failure(run.complete("a", lease, token=bo)) == (403, "forbidden")
    assert failure(run.complete("a", other)) == (409, "lease_expired")
    for _ in range(2):
        assert run.complete("a", lease, "failed").json()["state"]["steps"]["a"] == "ready"
    assert failure(run.complete("a", lease)) == (409, "outcome_conflict")

    assert run.do("a", "failed")["state"] == {
        "status": "failed",
        "halt_reason": "step a failed 2 times",
        "steps": {"a": "failed", "b": "cancelled", "c": "cancelled"},
    }
    assert run.complete("a", lease, "failed").status == 200
    assert failure(run.complete("c", other)) == (409, "lease_expired")
    assert len(run.journal()["entries"]) == 2


def test_when_skips_a_step_and_what_follows_goes_on(server, bo):
    run = Run.of(
        server,
        bo,
        "wf-when",
        task("a"),
        task("no", "a", when={"steps.a.result.green": False}),
        task("yes", "a", when={"steps.a.result.tags": ["x", "y"], "steps.a.result.gone": None}),
        task("either", "no", when={"any": [{"run.id": "other"}, {"steps.no.status": "skipped"}]}),
    )
    run.do("a", result={"green": True, "tags": ["y", "z"]})
    assert run.statuses() == {"a": "succeeded", "no": "skipped", "yes": "ready", "either": "ready"}


def test_placeholders_keep_types_and_are_filled_once(server, bo):
    inputs = {
        "whole": "${steps.a.result}",
        "item": ["${steps.a.result.list.1}"],
        "text": "${run.id}: ${steps.a.result.list} ${inputs.sly}",
        "kept": "${HOME} $${inputs.sly}",
    }
    run = Run.of(server, bo, "wf-fill", task("a"), task("b", "a", inputs=inputs), given={"sly": "${run.id}"})
    run.do("a", result={"list": [1, None]})
    assert run.work()["b"]["inputs"] == {
        "whole": {"list": [1, None]},
        "item": [None],
        "text": f"{run.id}: [1,null] ${{run.id}}",
        "kept": "${HOME} ${inputs.sly}",
    }


@pytest.mark.parametrize(
    ("name", "result", "cause"),
    [("absent", {}, "${steps.a.result.x} has no value"), ("large", {"x": "y" * 50_000}, "more than 98304 bytes")],
    ids=["absent", "large"],
)
def test_inputs_that_cannot_be_filled_fail_the_run(server, bo, name, result, cause):
    step = task("b", "a", inputs={"x": "${steps.a.result.x}" * 2}, retries=3)
    state = Run.of(server, bo, f"wf-{name}", task("a"), step).do("a", result=result)["state"]
    assert (state["status"], state["steps"]["b"]) == ("failed", "failed")
    assert cause in state["halt_reason"]


def test_any_text_survives_in_inputs_and_results(server, bo):
    text = '\\`\n```\n---\nstatus: failed\r\n```json\n"\0\u2028語'
    steps = task("a"), task("b", "a", inputs={"both": ["${inputs.x}", "${steps.a.result}"]})
    run = Run.of(server, bo, "wf-text", *steps, given={"x": text})
    run.do("a", result={text: text}, log=text)
    assert run.work()["b"]["inputs"] == {"both": [text, {text: text}]}
    assert run.journal()["entries"][0]["log"] == text
    assert run.send("cancel", reason=text).json()["status"] == "cancelled"
    assert read(server, run.id)["raw"].split("\n---\n")[1].count("```") == 2


def test_a_large_result_is_journaled_and_still_readable_by_later_steps(server, bo):
    result = {"image": "shop:8", "report": "x" * 600_000}
    last = task("c", "b", inputs={"image": "${steps.a.result.image}"}, when={"steps.b.result.image": "shop:8"})
    route = "return view.result.image ? null : {halt: 'cut'}"
    run = Run.of(server, bo, "wf-big", task("a"), task("b", "a"), last, route=route)
    run.do("a", result=result, log="early\n" + "line\n" * 50_000 + "late")
    run.do("b", result=result)
    assert run.state()["steps"]["a"]["result"] == {"truncated": True}
    assert run.work()["c"]["inputs"] == {"image": "shop:8"}
    run.do("c", result={"image": 1})

    page = run.journal()
    assert [entry["result"] for entry in page["entries"]] == [result, result]
    assert page["entries"][0]["log"].split("\n") == ["line"] * 999 + ["late"]
    rest = run.journal(f"?after={page['next']}")
    assert ([entry["step"] for entry in rest["entries"]], "next" in rest) == (["c"], False)


def test_a_verdict_is_accepted_without_what_cannot_be_stored(server, bo):
    run = Run.of(server, bo, "wf-leak", task("a"), task("b"), task("c"))
    done = run.do("a", result={"ok": 1, "key": f"is\n{AWS_KEY}", server.token: 2}, log=f"one\nuse {AWS_KEY}\nthree")
    assert len(done["warnings"]) == 2
    key = ["-----BEGIN " + "PRIVATE KEY-----", "Q" * 64, "R" * 64]
    run.do("b", result=key, log="\n".join(key))
    assert run.do("c", result=json.loads("[" * 400 + "]" * 400))["state"]["status"] == "succeeded"

    entries = run.journal()["entries"]
    assert entries[0]["result"]["ok"] == 1
    assert entries[0]["log"].split("\n")[::2] == ["one", "three"]
    kept = json.dumps([entries, read(server, run.id)])
    assert not any(secret in kept for secret in (AWS_KEY, server.token, "RRRR"))


def test_an_approval_needs_a_person_and_is_suggested_by_the_queue(server, bo):
    run = Run.of(server, bo, "wf-approve", approval("ok"), task("ship", "ok"))
    suggested = {item["id"]: item["suggest"] for item in server.get("/v1/queue?limit=100")["items"]}
    assert suggested[run.id] == "approve"
    assert failure(run.send("steps/ok/claim", token=mint(server.home, "person-nobody"))) == (403, "forbidden")
    assert failure(run.send("steps/ship/claim")) == (409, "not_ready")
    lease = run.send("steps/ok/claim", token=bo).json()["lease"]["generation"]
    assert run.complete("ok", lease, "failed", token=bo).json()["state"]["halt_reason"] == "person-bo rejected ok"


def test_a_rerun_starts_all_that_came_after_it_again(server, bo):
    route = "return view.step == 'test' && view.status == 'failed' ? {rerun: ['build']} : null"
    steps = task("build"), approval("ok", "build"), task("test", "build"), task("docs", "build")
    run = Run.of(server, bo, "wf-loop", *steps, route=route)
    run.do("build")
    run.do("ok")
    docs = run.claim("docs")
    run.do("test", "failed")
    assert run.statuses() == {"build": "ready", "ok": "pending", "test": "pending", "docs": "pending"}
    assert run.work()["build"]["iteration"] == 1
    assert failure(run.send("steps/build/claim", iteration=0)) == (409, "not_ready")
    assert failure(run.complete("docs", docs)) == (409, "lease_expired")


def test_a_loop_ends_after_25_reruns(server, bo):
    run = Run.of(server, bo, "wf-forever", task("a"), route="return {rerun: ['a']}")
    assert [run.do("a")["state"]["status"] for _ in range(26)] == ["running"] * 25 + ["failed"]


def test_route_can_skip_and_halt_but_a_skip_opens_no_way_round_an_approval(server, bo):
    route = "return view.step == 'lint' ? {skip: ['lint', 'pack']} : {halt: `no ${run.inputs.why}`}"
    steps = task("lint"), approval("ok"), task("pack", "ok"), task("ship", "pack")
    run = Run.of(server, bo, "wf-skip", *steps, route=route, given={"why": "Fridays"})
    run.do("lint", "failed")
    assert run.statuses() == {"lint": "skipped", "ok": "ready", "pack": "skipped", "ship": "pending"}
    assert run.do("ok")["state"]["halt_reason"] == "no Fridays"


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        ("throws", "throw new Error('boom')", "boom"),
        ("spins", "for (;;) {}", "time limit"),
        ("strays", "return {skip: ['nope']}", "'nope', which is not a step"),
        ("babbles", "return 7", "must return null"),
    ],
)
def test_a_failing_route_holds_the_run_until_a_person_resumes_it(server, bo, name, code, cause):
    route = f"if (view.step == 'a') {{ {code} }} return view.step == 'b' ? {{skip: ['c']}} : null"
    run = Run.of(server, bo, f"wf-{name}", task("a"), task("b"), task("c"), task("d", "a"), route=route)
    lease = run.claim("b")
    state = run.do("a")["state"]
    assert (state["status"], state["steps"]["a"]) == ("held", "succeeded")
    assert cause in state["halt_reason"]
    assert run.work() == {}
    assert failure(run.send("steps/c/claim")) == (409, "not_ready")
    assert run.complete("b", lease).json()["state"]["status"] == "held"

    assert run.send("resume").json()["status"] == "running"
    assert run.statuses() == {"a": "succeeded", "b": "succeeded", "c": "skipped", "d": "ready"}
    assert failure(run.send("resume")) == (409, "conflict")


def test_cancelling_frees_a_place_for_another_run(server, bo):
    longest = "wf-" + "a" * 66 + "-" + "b" * 21
    run = Run.of(server, bo, longest, task("a"), concurrency=1)
    lease = run.claim("a")
    refused = try_start(server, longest)
    assert (failure(refused), refused.json()["error"]["details"]) == ((409, "conflict"), [run.id])
    assert failure(run.send("cancel", reason=AWS_KEY)) == (422, "invalid_node")
    for _ in range(2):
        assert run.send("cancel", token=bo, reason="stuck").json()["state"]["halt_reason"] == "stuck (person-bo)"
    assert failure(run.complete("a", lease)) == (409, "lease_expired")

    second = Run(server, longest)
    assert second.id != run.id
    assert re.fullmatch(r"(?=.{1,91}$)run(-[a-z0-9]+)+", second.id)
    second.do("a")
    assert failure(second.send("cancel")) == (409, "conflict")


def test_imported_runs_can_be_read_and_cancelled_and_ours_go_on(server, bo, tmp_path):
    ours = Run.of(server, bo, "wf-moved", task("a"), task("b", "a", inputs={"x": "${steps.a.result}"}))
    ours.do("a", result=5)
    foreign = '{"workflow_version": 3, "reducer_state": {"steps": {"a": {"status": "ready"}, "b": [], "c": "claimed"}}}'
    deep = '{"reducer_state": {"steps": ' + "[" * 900 + "]" * 900 + "}}"
    bodies = [f"```json\n{block}\n```" for block in (foreign, deep, "[1]", "{oops")]
    texts = [node(f"run-old-{n}", "performs wf-old", status="running", body=body) for n, body in enumerate(bodies)]
    unknown = node("wf-theirs", status="active", body='```json\n{"steps": {"a": {"uses": "x"}}}\n```')
    old = workflow("wf-old", task("a"), concurrency=4, header={"status": "active"})
    write_graph(tmp_path / "graph", *texts, unknown, old, read(server, ours.id)["raw"])
    loreboard(tmp_path / "home", "import", tmp_path / "graph")

    with ThreadServer(tmp_path / "home") as moved:
        assert [item["inputs"] for item in moved.get("/v1/work")["work"]] == [{"x": 5}]
        assert moved.get("/v1/queue")["count"] == 5
        records = [moved.get(f"/v1/runs/run-old-{n}") for n in range(4)]
        assert {record["state"]["status"] for record in records} == {"running"}
        assert (records[0]["workflow_version"], records[0]["state"]["steps"]["a"]) == ("3", {"status": "ready"})
        assert failure(moved.request("POST", "/v1/runs/run-old-0/steps/a/claim", {})) == (409, "not_ready")
        assert failure(try_start(moved, "wf-theirs")) == (422, "invalid_node")
        assert failure(try_start(moved, "wf-old")) == (409, "conflict")
        assert moved.post("/v1/runs/run-old-0/cancel", {})["status"] == "cancelled"
        assert try_start(moved, "wf-old").status == 200


def test_a_lease_may_be_sent_back_as_the_claim_gave_it(server, bo):
    run = Run.of(server, bo, "wf-whole-lease", task("a"))
    lease = run.send("steps/a/claim").json()["lease"]
    assert failure(run.complete("a", {"claimant": lease["claimant"]})) == (422, "invalid_node")
    assert run.complete("a", lease).json()["state"]["status"] == "succeeded"
