"""Lenses and workspaces, through the server."""

import itertools
import re

import pytest

from loreboard.graph.lenses.catalog import built_in
from tests.support import (
    ROOT,
    add_edge,
    call_tool,
    failure,
    node,
    outside_data,
    put,
    schema,
    try_put,
    write_graph,
)
from tests.support.commands import loreboard
from tests.support.lenses import block, ids, lens, parts, render, view, workspace
from tests.support.servers import ForkedServer, ThreadServer

TASKS = {"select": {"type": "task", "project": "dock"}}
HUB = 700
NUMBERS = itertools.count()
FEATURE = '{"node_type": "feature", "display": {"name": "Feature", "hue": 262, "statuses": {"out": "positive"}}}'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = write_graph(
        tmp_path_factory.mktemp("graph"),
        node("repo-dock", "grouped-under proj-port", slugs="[dock, quay]", title="The dock"),
        node("proj-port"),
        node("task-a", "blocks task-b", project="dock", status="open", priority="p2", tags="[red, blue]", size="3"),
        node("task-b", "derived-from dec-new", project="quay", status="active", priority="p1", date="2026-01-05"),
        node("task-c", project="dock", status="open", labels="[x, y]", date="1999-01-01"),
        node("task-d", project="dock", status="abandoned", date=None),
        node("art-c", "resolves task-c"),
        node("dec-old", "derived-from spec-root", project="dock", date="2026-01-01"),
        node("dec-new", "supersedes dec-old", "governed-by norm-hub", project="dock", date="2026-02-01"),
        node("dec-no", project="dock", status="rejected"),
        node("spec-root"),
        node("norm-hub"),
        node("brief-dock", "derived-from dec-new"),
        *(node(f"inc-{n:03}", "governed-by norm-hub", project="hub", zone=f"z{min(n, 2)}") for n in range(HUB)),
        *(node(f"spec-ring-{n}", f"relates-to spec-ring-{(n + 1) % 3}") for n in range(3)),
        schema("schema-feature", FEATURE),
        schema("schema-odd", '{"node_type": "odd", "display": {"name": "Odd", "hue": "red", "statuses": 3}}'),
        schema("schema-edge-needs", '{"edge_type": "needs", "display": {"forward": "rests on", "reverse": "holds"}}'),
        node("feature-one", "needs odd-one", status="out"),
        node("odd-one", title="Clears \x1b[2J the screen"),
        lens("lens-broken", "{oops"),
    )
    with ThreadServer.on_graph(folder) as running:
        yield running


def saved(server, *blocks, **fields):
    return put(server, lens(f"lens-{next(NUMBERS)}", *blocks, **fields))[0]["id"]


def shown(server, *blocks, **params):
    return view(server, saved(server, *blocks), **params)


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ({}, "abcd"),
        ({"status": ["Open", "active"]}, "abc"),
        ({"status": "open", "priority": None}, "c"),
        ({"tags": "blue"}, "a"),
        ({"labels": ["y", "z"]}, "c"),
        ({"size": 3}, "a"),
        ({"any": [{"priority": "p1"}, {"status": "abandoned"}]}, "bd"),
        ({"or": [{"size": "3"}, {"not": {"status": ["open", "active"]}}]}, "ad"),
        ({"lifecycle": "blocked"}, "b"),
        ({"lifecycle": "done"}, "c"),
        ({"edges.blocks": "task-b"}, "a"),
        ({"project": "proj-port"}, "abcd"),
        ({"status": []}, ""),
        ({"priority": "$p?", "not": {"status": "$s?"}, "any": [{"size": "$p?"}, {"tags": ["$s?", "red"]}]}, "a"),
    ],
)
def test_select_finds_what_its_clause_says(server, select, expected):
    assert ids(shown(server, {"select": TASKS["select"] | select})) == [f"task-{one}" for one in expected]


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"sort": {"by": "priority"}}, "bacd"),
        ({"sort": {"by": "priority", "dir": "desc"}}, "abcd"),
        ({"sort": {"by": "date", "dir": "desc"}, "limit": 2}, "ab"),
        ({"sort": [{"by": "status", "dir": "desc"}, {"by": "date"}]}, "cabd"),
    ],
)
def test_missing_values_sort_last_and_ties_go_by_id(server, more, expected):
    assert ids(shown(server, TASKS | more)) == [f"task-{one}" for one in expected]


def test_named_groups_come_first_even_if_empty_and_none_comes_last(server):
    board = shown(server, TASKS | {"group": {"by": "priority", "order": ["p2", "p0"]}}, {"as": "board"})
    assert [(group["key"], ids(group), group.get("progress")) for group in board["children"]] == [
        ("p2", ["task-a"], {"done": 0, "total": 1}),
        ("p0", [], None),
        ("p1", ["task-b"], {"done": 0, "total": 1}),
        ("(none)", ["task-c", "task-d"], {"done": 1, "total": 1}),
    ]
    [aliases] = shown(server, TASKS, {"group": "project"})["children"]
    assert (aliases["title"], aliases["count"]) == ("The dock", 4)


def test_a_table_has_its_columns_and_a_label_is_a_template(server):
    [table] = shown(server, TASKS, {"as": "table", "columns": ["tags", "nothing"], "label": "{id} — {size}"})[
        "children"
    ]
    assert table["rows"][0]["cells"] == ["red, blue", ""]
    assert table["rows"][0]["item"]["label"] == "task-a — 3"


def test_params_fill_any_value_and_the_title(server):
    query = {"select": {"project": "$where", "type": "task"}, "limit": "$top?", "group": {"by": "$by?"}}
    lens_id = saved(server, query, title="Work in {where}")
    found = view(server, lens_id, where="quay", top=1, stray="x")
    assert (found["title"], found["params"], ids(found)) == ("Work in quay", {"top": "1", "where": "quay"}, ["task-a"])
    assert len(parts(view(server, lens_id, where="quay", by="status"), "group")) == 3
    for params, cause in [({}, "missing param where"), ({"where": "dock", "top": "many"}, "query.limit")]:
        reply = render(server, lens_id, **params)
        assert failure(reply) == (422, "invalid_node")
        assert cause in reply.json()["error"]["message"]


def test_focus_falls_back_on_the_edge(server):
    lens_id = saved(server, {"traverse": {"from": "$focus"}}, None, "focuses-on dec-new")
    assert ids(view(server, lens_id)) == ["dec-new", "dec-old", "norm-hub"]
    assert ids(view(server, lens_id, focus="task-a")) == ["task-a", "task-b"]


def test_my_work_is_the_token_holders_and_no_caller_can_change_that(server, bo):
    assert parts(view(server, "lens-my-work", token=bo), "text")[0]["role"] == "empty"
    for task in ("task-a", "task-c"):
        add_edge(server, task, "assigned", "person-bo")
    mine = view(server, "lens-my-work", token=bo)
    assert (ids(mine), mine["progress"]) == (["task-a"], {"done": 1, "total": 2})
    assert ids(view(server, "lens-my-work", viewer="person-bo")) == []


def test_open_work_and_recent_decisions_go_by_edges_and_follow_writes(server):
    def open_work(project):
        return {item["id"]: item.get("flag") for item in parts(view(server, "lens-open-work", project=project), "item")}

    assert open_work("dock") == {"task-a": None, "task-b": "blocked"}
    assert ids(view(server, "lens-recent-decisions", project="dock")) == ["dec-new"]
    put(server, node("task-x", project="pier"), node("task-y", project="pier"))
    assert open_work("pier") == {"task-x": None, "task-y": None}
    put(server, node("art-x", "resolves task-x"), node("task-z", "supersedes task-y", project="pier"))
    assert open_work("pier") == {"task-z": None}
    put(server, node("art-x2", "supersedes art-x"))
    assert open_work("pier") == {"task-x": None, "task-z": None}


def test_lineage_goes_up_and_down_but_not_sideways(server):
    assert render(server, "lens-lineage", "text", focus="dec-new").content.decode().splitlines()[3:] == [
        "dec-new: Untitled",
        "├─ supersedes dec-old: Untitled [⚠ superseded]",
        "│  └─ derived from spec-root: Untitled",
        "├─ governed by norm-hub: Untitled",
        "└─ led to task-b: Untitled [active, ⚠ blocked]",
        "   └─ blocked by task-a: Untitled [open]",
    ]


@pytest.mark.parametrize("direction", ["out", "in", "both", "lineage"])
def test_a_cycle_ends_in_one_repeat(server, direction):
    tree = shown(server, {"traverse": {"from": "spec-ring-0", "direction": direction, "depth": 20}}, {"as": "tree"})
    assert tree["count"] == 3
    assert [branch.get("repeat", False) for branch in parts(tree, "tree")].count(True) == 1


def test_the_deepest_tree_passes_through_both_doors(server):
    put(server, *(node(f"spec-chain-{n}", f"derived-from spec-chain-{n + 1}") for n in range(25)))
    lens_id = saved(server, {"traverse": {"from": "spec-chain-0", "depth": 20}}, {"as": "tree"})
    assert call_tool(server, "render_lens", {"lens_id": lens_id}).structured_content["node_ids"][-1] == "spec-chain-20"
    assert b"spec-chain-20" in render(server, lens_id, "html").content


def test_a_tree_keeps_the_way_to_what_is_selected(server):
    tree = shown(server, {"traverse": {"from": "task-b", "depth": 3}, "select": {"type": "artifact"}}, {"as": "tree"})
    assert [(one["item"]["id"], one.get("context")) for one in parts(tree, "tree")] == [
        ("task-b", True),
        ("dec-new", True),
        ("dec-old", True),
        ("spec-root", None),
    ]


def test_a_large_view_is_cut_fairly_and_says_so(server):
    hub = view(server, "lens-lineage", focus="norm-hub")
    assert len(ids(hub)) == 500
    assert f"Showing 500 of {hub['count']}" in hub["children"][-1]["text"]
    lens_id = saved(server, {"select": {"project": "hub"}, "group": {"by": "zone", "order": ["z2"]}})
    groups = parts(view(server, lens_id), "group")
    assert [(len(ids(one)), one.get("omitted")) for one in groups] == [(498, HUB - 500), (1, None), (1, None)]
    result = call_tool(server, "render_lens", {"lens_id": lens_id})
    assert (result.structured_content["count"], len(result.structured_content["node_ids"])) == (HUB, 100)
    assert f"Showing 100 of {HUB}" in result.content[0].text
    assert f"Showing 50 of {HUB}" in str(shown(server, {"select": {"project": "hub"}, "group": {"by": "id"}}))


def test_display_hints_apply_and_bad_ones_are_passed_over(server):
    lens_id = saved(server, {"traverse": {"from": "$focus", "direction": "both"}}, {"as": "tree"})
    root, child = parts(view(server, lens_id, focus="feature-one"), "tree")
    assert {"type_name": "Feature", "hue": 262, "tone": "positive"}.items() <= root["item"].items()
    assert (child["label"], child["item"]["type_name"], "hue" in child["item"]) == ("rests on", "Odd", False)
    text = render(server, lens_id, "text", focus="odd-one").content.decode()
    assert "holds feature-one" in text
    assert "\x1b" not in text


def test_matching_items_carry_their_actions_unless_a_param_is_missing(server):
    actions = [
        {"id": "start", "label": "Start", "on": {"priority": "p2"}, "set": {"status": "active"}, "confirm": True},
        {"id": "hand", "label": "Hand over", "set": {"owner": "$to"}},
    ]
    lens_id = saved(server, TASKS, actions=actions)
    first, second, *_ = parts(view(server, lens_id), "item")
    assert (first["actions"], second.get("actions")) == ([{"id": "start", "label": "Start", "confirm": True}], None)
    assert [one["id"] for one in parts(view(server, lens_id, to="bo"), "item")[0]["actions"]] == ["start", "hand"]


def custom(server, statement):
    return saved(server, TASKS, {"as": "custom"}, code=f"export function render(nodes, ctx) {{ {statement} }}")


def test_custom_code_gets_nodes_edges_and_params_and_its_text_is_escaped(server):
    lens_id = custom(server, "return `<i>${nodes.length} ${nodes[0].edges[0].to} ${nodes[0].size} ${ctx.params.x}`")
    assert [part["text"] for part in view(server, lens_id, x="y")["children"]] == ["<i>4 task-b 3 y"]
    assert b"&lt;i&gt;4" in render(server, lens_id, "html").content
    assert "cut at 20,000" in view(server, custom(server, "return 'x'.repeat(30000)"))["children"][1]["text"]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("for (;;);", "time limit"), ("throw new Error('no')", "Error: no"), ("return 1", "must return a string")],
)
def test_failing_custom_code_fails_its_render_with_the_cause(server, statement, cause):
    reply = render(server, custom(server, statement))
    assert failure(reply) == (422, "invalid_node")
    assert cause in reply.json()["error"]["message"]


def test_a_workspace_forwards_params_and_a_failing_slot_fails_alone(server):
    slots = [
        {"lens": "lens-lineage", "title": "Around {at}", "span": 2, "params": {"focus": "$at"}},
        {"lens": "lens-lineage", "params": {"focus": "$other"}},
        {"lens": "lens-broken"},
        {"lens": "lens-gone"},
        {"lens": custom(server, "throw 'no'")},
    ]
    put(server, workspace("workspace-desk", *slots, columns=2))
    desk = view(server, "workspace-desk", at="dec-old")
    good, *bad = desk["children"]
    assert (desk["as"], desk["columns"], good["title"], good["span"]) == ("workspace", 2, "Around dec-old", 2)
    assert ids(good)[0] == "dec-old"
    for slot, cause in zip(bad, ["missing param other", "not JSON", "no lens lens-gone", "failed"], strict=True):
        [error] = slot["children"]
        assert cause in error["text"]
    assert failure(render(server, "lens-broken")) == (422, "invalid_node")


ACTION = {"id": "go", "label": "Go", "set": {"a": 1}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (node("lens-x", body="## query\nprose\n```json\n{}\n```"), "`## query` heading"),
        (lens("lens-x", "[]"), "query: must be an object"),
        (lens("lens-x", "[" * 3000), "not JSON"),
        (lens("lens-x", {"filter": "$x"}), "query.filter: unknown key"),
        (lens("lens-x", {"select": "$x"}), "query.select"),
        (lens("lens-x", {"select": {"a": {"gt": 1}}}), "'a' must be a value"),
        (lens("lens-x", {"select": {"any": [{"a": 1}] * 50}}), "at most 50 conditions"),
        (lens("lens-x", {"traverse": {"from": "a", "depth": 21}}), "query.traverse.depth"),
        (lens("lens-x", {}, {"as": "pie"}), "render.as"),
        (lens("lens-x", {}, {"as": "custom"}), "`## custom` heading"),
        (lens("lens-x", {}, {"as": "custom"}, code="function render() {}"), "must export"),
        (lens("lens-x", {}, actions=[ACTION, ACTION]), "used twice"),
        (lens("lens-x", {}, actions=[ACTION | {"set": {"type": "x"}}]), "may not set id or type"),
        (lens("lens-x", {}, actions=[ACTION | {"set": {"a": []}}]), "actions.0.set.a"),
        (workspace("workspace-x"), "layout.slots"),
        (workspace("workspace-x", {"lens": "lens-a", "span": 3}, columns=4), "layout.slots.0.span"),
        (node("workspace-x", body=block("layout", {"slots": [{"lens": "lens-a"}]})), "needs the edge"),
        (workspace("workspace-x", {"lens": "lens-a"}).replace("to: lens-a", "to: lens-b"), "no slot shows"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(server, text, cause):
    refused = try_put(server, text)
    assert refused["code"] == "invalid_node"
    assert cause in "\n".join(refused["details"])


def test_the_last_block_of_a_name_wins(server):
    put(server, node("lens-twice", body=block("query", "{oops") + block("query", {"select": {"id": "task-a"}})))
    assert ids(view(server, "lens-twice")) == ["task-a"]


def test_the_catalog_comes_without_an_id_and_with_an_unknown_one(server):
    listed = call_tool(server, "render_lens", {})
    catalog, lenses = listed.structured_content["catalog"], listed.structured_content["lenses"]
    assert {*built_in(), "lens-broken"} <= set(lenses)
    assert "lens-lineage: Lineage of a node (params: focus)" in listed.content[0].text
    assert server.get("/v1/lenses") == {"lenses": catalog, "count": len(catalog)}
    unknown = call_tool(server, "render_lens", {"lens_id": "task-a"})
    assert unknown.is_error
    assert (unknown.structured_content["catalog"], unknown.structured_content["lenses"]) == (catalog, lenses)
    assert all(one in unknown.content[0].text for one in lenses)
    reply = render(server, "lens-nope", "text")
    assert (failure(reply), reply.json()["available"]) == ((404, "not_found"), lenses)


def test_the_tool_and_the_route_give_the_same_view_and_text(server):
    result = call_tool(server, "render_lens", {"lens_id": "lens-open-work", "params": '{"project": "dock"}'})
    assert result.structured_content["view"] == view(server, "lens-open-work", project="dock")
    assert result.structured_content["node_ids"] == ["task-a", "task-b"]
    assert f"{result.content[0].text}\n" == render(server, "lens-open-work", "text", project="dock").content.decode()


@pytest.mark.parametrize("params", [{"focus": ["a"]}, {"focus": "x" * 501}, {str(n): n for n in range(33)}])
def test_params_are_few_short_scalars(server, params):
    result = call_tool(server, "render_lens", {"lens_id": "lens-open-work", "params": params})
    assert result.structured_content["error"]["code"] == "invalid_node"


def test_a_token_in_the_address_works_on_this_route_only_and_is_never_repeated(home, capfd):
    with ForkedServer(home) as server:
        token, route = server.token, "/v1/lens/lens-open-work/render"
        expected = {
            f"{route}?token={token}": 200,
            f"{route}?token={token}&format=json&access_token={token}": 422,
            f"{route}?token={token}&format={token}": 422,
            f"{route}?token={token}x": 401,
            f"/v1/lens/{token}/render?token={token}": 422,
            f"/v1/lens/lens-nope/render?token={token}": 404,
            f"/v1/lens/lens-lineage/render?token={token}": 422,
            f"/v1/lenses?token={token}": 401,
            f"/v1/status?token={token}": 401,
            f"/v1/nodes/person-admin?token={token}": 401,
            f"/mcp?token={token}": 401,
        }
        replies = {path: server.request("GET", path, token="") for path in expected}
        server.process.terminate()
        printed = server.process.stdout.read()
    assert {path: reply.status for path, reply in replies.items()} == expected
    assert token not in printed + capfd.readouterr().err
    for reply in replies.values():
        assert token not in f"{reply.headers}{reply.content.decode()}"
        assert reply.headers["Referrer-Policy"] == "no-referrer"
    headers = replies[f"{route}?token={token}"].headers
    assert (headers["Cache-Control"], headers["Content-Type"]) == ("no-store", "text/html; charset=utf-8")
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; style-src 'sha256-")


def test_the_built_in_and_documented_lenses_are_valid_nodes_and_a_stored_one_replaces_them(home):
    manual = (ROOT / "docs/guides/lenses.md").read_text(encoding="utf-8")
    examples = re.findall(r"^````markdown\n(.*?)^````", manual, re.DOTALL | re.MULTILINE)
    with ThreadServer(home) as server:
        assert server.get("/v1/status")["node_count"] == 1
        for written in put(server, *examples):
            assert '"error"' not in render(server, written["id"]).content.decode()
        put(server, *(file.with_fields({"title": "Ours"}).text for file in built_in().values()))
        assert view(server, "lens-open-work")["title"] == "Ours"
        assert not any(entry["built_in"] for entry in server.get("/v1/lenses")["lenses"])
    assert examples


def test_a_token_without_a_person_has_no_viewer(home):
    token = loreboard(home, "token", "mint", "--person", "person-ghost").stdout.strip()
    with ThreadServer(home) as server:
        assert "missing param viewer" in render(server, "lens-my-work", token=token).json()["error"]["message"]


def test_every_lens_and_workspace_of_the_sample_company_renders():
    graph = outside_data("graphs/meridian")
    names = [path.stem for path in (graph / "nodes").iterdir() if path.name.startswith(("lens-", "workspace-"))]
    assert len(names) == 10
    with ThreadServer.on_graph(graph) as server:
        for name in names:
            tree = view(server, name, focus="person-dana")
            assert ids(tree)
            assert parts(tree, "text") == []
            for form in ("html", "text"):
                content = render(server, name, form, focus="person-dana").content.decode()
                assert all(one in content for one in ids(tree)), (name, form)
