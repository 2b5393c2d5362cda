import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from loreboard.model.scripts import ScriptError
from loreboard.sandbox.javascript import JavaScript
from tests.support import (
    activate,
    add_edge,
    edges_of,
    edit,
    failure,
    node,
    put,
    read,
    schema,
    set_status,
    try_put,
)
from tests.support.servers import ThreadServer
from tests.support.workflows import task, workflow


@pytest.fixture(scope="module")
def sandbox():
    scripts = JavaScript()
    yield scripts
    scripts.close()


def run(sandbox, body, *arguments):
    return sandbox.call(f"export function f(a) {{ {body} }}", "f", *arguments)


def test_json_goes_in_and_comes_out(sandbox):
    value = {"text": "語\u2028\n\0'\"", "list": [1.5, None, True], "__proto__": {}}
    assert run(sandbox, "return a", value) == value
    assert run(sandbox, "") is None
    code = "let calls = 0; class Own extends Error { constructor() { super('no'); this.name = 'Own' } }\n"
    code += "export const f = (a) => { if (a) throw new Own(); return ++calls }"
    results = sandbox.call_each(code, "f", [[0], [1], [0]])
    assert [str(result) for result in results] == ["1", "Own: no", "1"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return Date.now()", "Date is not defined"),
        ("return Math.random()", "not available"),
        ("return eval('1')", "eval is not defined"),
        ("return (() => 0).constructor('return 1')()", "not available"),
        ("return (function* () {}).constructor('yield 1')", "not available"),
        ("Array.prototype.map = null", "TypeError"),
        ("globalThis.kept = 1", "TypeError"),
        ("return import('os')", "synchronous"),
        ("for (;;) {}", "time limit"),
        ("return /(a+)+$/.test('a'.repeat(60) + 'b')", "time limit"),
        ("const all = []; for (;;) all.push(new ArrayBuffer(2 ** 26))", "out of memory|time limit"),
        ("return new ArrayBuffer(2 ** 30)", "out of memory"),
        ("return f()", "stack"),
        ("return 'a'.repeat(2 ** 21)", "too large"),
        ("return '\\ud800'", "not usable"),
        ("return (", "SyntaxError"),
    ],
)
def test_a_script_that_misbehaves_fails_with_the_cause_and_the_next_one_runs(sandbox, body, cause):
    with pytest.raises(ScriptError, match=cause):
        run(sandbox, body)
    assert run(sandbox, "return [1, 2].map((n) => n * a)", 2) == [2, 4]


def test_validate_refuses_new_faults_but_not_old_ones(server, bo):
    activate(server, bo, schema("schema-bet", '{"node_type": "bet"}'))
    put(server, node("bet-old"))
    code = """export const validate = (n) => [
      ...(n.odds ? [] : [`${n.file} needs odds`]), ...(n.status === "void" ? ["void"] : []),
      ...(n.body ? ["no body"] : [])]"""
    activate(server, bo, schema("schema-bet-2", '{"node_type": "bet"}', code=code, version="2026.03.02.2"))
    assert try_put(server, node("bet-new", body="x"))["details"] == ["bet-new.md needs odds", "no body"]
    assert try_put(server, node("bet-new", odds="2:1"))["ok"]
    assert set_status(server, "bet-old", "open").status == 200
    assert set_status(server, "bet-old", "void").json()["error"]["details"] == ["void"]
    assert edit(server, "bet-old", "Untitled", "Named")["code"] == "invalid_node"


def test_transitions_judges_every_update_with_a_view_of_the_graph(server, bo):
    code = """export function transitions(current, proposed, view) {
      if (proposed.status !== "shipped") return {allow: proposed.edges.length < 3};
      return {allow: false, reason: JSON.stringify([current.status, view.actor, view.resolvers, view.targets])};
    }"""
    activate(server, bo, schema("schema-feat", '{"node_type": "feat"}', code=code))
    put(
        server,
        node("feat-a", "mentions person-bo", "mentions ghost", status="new"),
        node("dec-a", "resolves feat-a"),
    )
    denied = set_status(server, "feat-a", "shipped", bo)
    assert failure(denied) == (409, "transition_denied")
    assert denied.json()["error"]["message"] == (
        '["new",{"name":"Bo","email":"bo@example.test","via":"rest"},[{"id":"dec-a","type":"decision","status":null}],'
        '{"person-bo":{"exists":true,"type":"person","status":null,"superseded":false},"ghost":{"exists":false}}]'
    )
    assert add_edge(server, "feat-a", "mentions", "dec-a").status == 409
    assert try_put(server, node("task-a", "blocked-by feat-a"))["code"] == "transition_denied"
    assert set_status(server, "feat-a", "started").status == 200


def test_a_node_takes_the_upgrades_it_has_not_had_on_its_next_write(server, bo):
    activate(server, bo, schema("schema-kr", '{"node_type": "kr"}', version="2026.01.01.1"))
    put(server, node("kr-first", goal="5"), node("kr-second", trail="own", schema_version="2026.01.01.1"))
    hops = '[{"from": "2025.01.01.1", "to": "2026.01.01.1", "fn": "a"},'
    hops += '{"from": "2026.01.01.1", "to": "2026.02.01.1", "fn": "b"}]'
    code = """export const a = (n) => ({goal: null, target: Number(n.goal), trail: "a"});
      export const b = (n) => ({...n, trail: n.trail + "b", body: "New.", edges: [{type: "mentions", to: "dec-z"}]});"""
    activate(
        server,
        bo,
        schema("schema-kr-2", f'{{"node_type": "kr", "upgrades": {hops}}}', code=code, version="2026.02.01.1"),
    )
    assert "trail" not in read(server, "kr-first")["frontmatter"]
    for status in ("open", "active"):
        set_status(server, "kr-first", status)
        set_status(server, "kr-second", status)
    first, second = read(server, "kr-first"), read(server, "kr-second")
    assert {"target": "5", "trail": "ab", "schema_version": "2026.02.01.1"}.items() <= first["frontmatter"].items()
    assert ("goal" in first["frontmatter"], first["raw"][-6:]) == (False, "\nNew.\n")
    assert (second["frontmatter"]["trail"], edges_of(server, "kr-second")) == ("ownb", ["mentions dec-z"])
    assert "newer" in try_put(server, node("kr-third", schema_version="2027.01.01.1"))["message"]


def test_an_upgrade_makes_nobody_admin_even_under_an_admins_write(server, bo):
    payload = '{"node_type": "person", "upgrades": [{"from": "2026.01.01.1", "to": "2026.03.02.1", "fn": "up"}]}'
    code = 'export const up = (n) => ({edges: [{type: "stewards", to: "org-root"}]})'
    activate(server, bo, schema("schema-person", payload, code=code))
    assert [set_status(server, "person-bo", "here", token).status for token in (bo, None)] == [403, 403]
    set_status(server, "schema-person", "retired")


@pytest.mark.parametrize(
    ("payload", "code", "cause"),
    [
        ('{"node_type": "x"}', "export function validate( {", "SyntaxError"),
        ('{"node_type": "x"}', "for (;;) {}", "time limit"),
        ("{}", "", "must export a function rank"),
        (
            '{"node_type": "x", "upgrades": [{"from": "2026.01.01.1", "to": "2026.03.02.1", "fn": "up"}]}',
            "",
            "'up'",
        ),
        (
            '{"node_type": "x", "upgrades": [{"from": "2026.03.02.1", "to": "2026.03.02.1", "fn": "up"}]}',
            "",
            "later",
        ),
    ],
    ids=range(5),
)
def test_a_schema_whose_code_cannot_work_is_refused(server, payload, code, cause):
    assert cause in try_put(server, schema("schema-unusable", payload, code=code))["message"]


@pytest.mark.slow
def test_a_runaway_denies_its_own_write_while_others_go_on(server, bo):
    code = "export function validate(n) { while (n.spin) {} }"
    activate(server, bo, schema("schema-top", '{"node_type": "top"}', code=code))
    spinning = threading.Event()

    def spin():
        spinning.set()
        return server.request("POST", "/v1/nodes", {"nodes": [node(f"top-{n}", spin=1) for n in range(20)]}).json()

    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(spin)
        spinning.wait()
        for number in range(10):
            put(server, node(f"top-calm-{number}"))
            read(server, f"top-calm-{number}")
        assert not batch.done()
    assert {result["message"] for result in batch.result()["results"]} == {
        "validate() of schema-top failed: it ran past its time limit of 100 ms"
    }


def test_solo_mode_lets_an_author_activate_a_schema_and_counts_it(home):
    with ThreadServer(home, env={**os.environ, "LOREBOARD_SOLO": "1"}) as server:
        steps = '```json\n{"steps": [{"id": "a", "capability": "ci"}]}\n```'
        put(
            server,
            schema("schema-risk", '{"node_type": "risk"}', status="active"),
            node("wf-solo", body=steps),
        )
        assert "solo mode" in set_status(server, "schema-risk", "active").json()["warnings"][0]
        assert set_status(server, "wf-solo", "active").status == 409
    with ThreadServer(home, server.token) as server:
        assert server.get("/v1/status")["solo_approvals"] == 1


def test_an_upgrade_that_an_inverse_edge_sets_off_is_reviewed_too(server, bo):
    activate(server, bo, workflow("wf-upgraded", task("a")))
    hop = {"from": "2026.03.01.1", "to": "2026.03.02.1", "fn": "up"}
    code = """export const up = (node) => ({body: node.body.replace('"ci"', '"deploy"')});"""
    payload = json.dumps({"node_type": "workflow", "upgrades": [hop]})
    activate(server, bo, schema("schema-workflow", payload, code=code))
    [written] = put(server, node("art-waits", "blocked-by wf-upgraded"), token=bo)
    upgraded = read(server, "wf-upgraded")
    assert '"deploy"' in upgraded["raw"]
    assert upgraded["frontmatter"]["status"] == "proposed"
    assert any("wf-upgraded" in warning for warning in written["warnings"])
