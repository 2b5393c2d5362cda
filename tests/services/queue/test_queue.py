import json

import pytest

from loreboard.model.api.queue import SIDE_LIST_ENTRIES
from loreboard.store import activity
from tests.support import activate, add_edge, call_tool, failure, node, outside_data, put, read, schema, set_status
from tests.support.clocked_home import DAY, Home, by_id


@pytest.fixture
def core(home):
    with Home(home) as opened:
        yield opened


def scores(queue):
    return [(item["id"], item["score"]) for item in queue["items"]]


def test_scores_equal_those_published_for_the_sample_graph(tmp_path):
    cases = [case for case in json.loads(outside_data("graphs/expected.json").read_bytes()) if case["kind"] == "queue"]
    assert len(cases) == 3
    for case in cases:
        given = case["input"]
        with Home(tmp_path / case["case"], given["now"]) as core:
            files = outside_data(f"graphs/{case['graph']}/nodes").iterdir()
            core.store(*(path.read_text(encoding="utf-8") for path in files))
            viewer = given.get("viewer", "person-ann")
            # The samples give front apart from heat, which real work never does.
            hour = int(core.time // 3600)
            counts = {
                activity.Key(node_id, hour, whose): count
                for name, whose in (("activity", ""), ("front", viewer))
                for node_id, count in given.get(name, {}).items()
            }
            if counts:
                with core.database.writing() as connection:
                    activity.add(connection, counts, flush=1, keep_from=0)
            queue = core.queue(viewer.removeprefix("person-"), project=given.get("project"), limit=given.get("limit"))
        assert all(item.pop("why") for item in queue["items"])
        assert {key: queue[key] for key in ("items", "count", "muted") if key in queue} == case["expected"]


def test_a_resolved_task_leaves_the_queue_until_its_resolver_is_withdrawn(server):
    put(server, node("task-region", status="open", project="geo"), node("dec-region", status="active"))
    assert list(by_id(server.get("/v1/queue?project=geo"))) == ["task-region"]
    add_edge(server, "dec-region", "resolves", "task-region")
    assert server.get("/v1/queue?project=geo")["count"] == 0
    set_status(server, "dec-region", "rejected")
    assert list(by_id(server.get("/v1/queue?project=geo"))) == ["task-region"]


def test_reads_and_writes_raise_heat_but_only_own_writes_raise_front(server, bo):
    put(server, node("task-warm", project="hot"), token=bo)
    read(server, "task-warm")
    server.post("/v1/digest", {"root": "task-warm"})
    for token, front in [(bo, 1), (None, 0), (bo, 1)]:
        [item] = server.get("/v1/queue?project=hot", token=token)["items"]
        assert (item["signals"]["heat"], item["signals"]["front"]) == (2, front)


def test_the_tool_adds_a_view_and_a_text_that_stands_alone(server):
    put(server, node("task-tool", title="Oil it", status="open", project="shed"), node("question-tool", project="shed"))
    result = call_tool(server, "my_queue", {"project": "shed", "limit": "5"})
    payload = result.structured_content
    view = payload.pop("view")
    assert payload | {"generated_at": ""} == server.get("/v1/queue?project=shed") | {"generated_at": ""}
    assert (view["kind"], view["as"], view["count"], view["params"]) == ("view", "list", 2, {"project": "shed"})
    [listing] = view["children"]
    assert listing["kind"] == "list"
    shown = {child["id"]: child for child in listing["children"]}
    assert list(shown) == list(by_id(payload))
    keys = "kind id type title label summary status tone project score suggest why"
    assert set(shown["task-tool"]) == set(keys.split())
    assert (shown["task-tool"]["label"], shown["task-tool"]["tone"]) == ("Oil it", "queued")
    assert "[do] task-tool — Oil it" in result.content[0].text
    assert by_id(payload)["task-tool"]["why"] in result.content[0].text
    assert "Open questions:\n- question-tool" in result.content[0].text


def test_a_proposed_schema_waits_for_approval_and_then_queues_its_type(server, bo):
    text = schema("schema-chore", '{"node_type": "chore", "prefix": "chore-", "queueable": true}', date="2001-01-01")
    put(server, text, token=bo)
    item = by_id(server.get("/v1/queue?limit=100"))["schema-chore"]
    assert (item["score"], item["suggest"]) == (8, "approve")
    set_status(server, "schema-chore", "active")
    put(server, node("chore-sweep"))
    listed = by_id(server.get("/v1/queue?limit=100"))
    assert "chore-sweep" in listed
    assert "schema-chore" not in listed


def test_an_endless_script_leaves_a_note_and_the_queue_still_answers(server, bo):
    code = "export function queueSignals() { for (;;); }"
    activate(server, bo, schema("schema-spin", '{"node_type": "spin", "queueable": true}', code=code))
    put(server, node("spin-top", project="toys"))
    [item] = server.get("/v1/queue?project=toys")["items"]
    assert "time limit" in item["signals"]["queue_signals_error"]


def test_limits_may_be_blank_zero_or_huge_but_not_nonsense(server):
    put(server, *(node(f"task-many-{number}", project="many") for number in range(25)))
    for limit, sent in [("", 20), ("0", 0), ("9" * 30, 25)]:
        queue = server.get(f"/v1/queue?project=many&limit={limit}")
        assert (len(queue["items"]), queue["count"]) == (sent, 25)
    for query in ("limit=-1", "limit=few", "project=" + "x" * 500):
        assert failure(server.request("GET", f"/v1/queue?{query}")) == (422, "invalid_node")
    assert server.get("/v1/queue?project=nowhere")["items"] == []


def test_an_empty_graph_has_an_empty_queue(core):
    empty = {"items": [], "count": 0, "questions": [], "findings": [], "generated_at": "2026-03-02T12:00:00Z"}
    empty |= {"total_count": 0, "offset": 0, "returned_count": 0, "truncated": False, "next_offset": None}
    empty |= {"counts_by_type": {}, "counts_by_project": {}, "counts_by_suggest": {}}
    assert core.queue() == empty | {"asked": [], "pending": [], "reviews": []}


def test_a_deadline_adds_urgency_as_it_nears_and_passes(core):
    dates = {"far": "2026-04-02", "near": "2026-03-18", "today": "2026-03-02", "late": "2025-01-01", "bad": "soon"}
    core.store(*(node(f"task-{name}", needed_by=day) for name, day in dates.items()))
    items = core.items()
    assert {name[5:]: (item["signals"].get("needed_by_days"), item["score"]) for name, item in items.items()} == {
        "late": (-426, 5),
        "today": (-1, 3.07),
        "near": (15, 1.5),
        "far": (30, 0),
        "bad": (None, 0),
    }
    assert items["task-today"]["why"] == "needed by 2026-03-02 (today)"


def test_wake_dates_and_mutes_end_at_midnight(core):
    core.store(
        node("person-ann", queue_mute="[task-muted@2026-03-03, task-typo@never, task-asleep]"),
        node("task-asleep", wake="2026-03-03"),
        *(node(f"task-{name}", wake="whenever") for name in ("muted", "typo")),
    )
    queue = core.queue()
    assert (list(by_id(queue)), queue["dormant"], queue["muted"]) == (["task-typo"], 1, 1)
    core.time += DAY / 2
    queue = core.queue()
    assert (list(by_id(queue)), queue.get("dormant"), queue["muted"]) == (["task-muted", "task-typo"], None, 1)
    assert "woke on 2026-03-03" in core.items("bo")["task-asleep"]["why"]


def test_scopes_mutes_and_archives_follow_aliases_and_groups(core):
    core.store(
        node("proj-fleet"),
        node("repo-ferry", "grouped-under proj-fleet", slugs="[boat, ferry]"),
        node("repo-tug", "grouped-under proj-fleet", slugs="[tug]"),
        node("repo-raft", "grouped-under proj-fleet", slugs="[raft]", status="archived"),
        node("person-bo", queue_mute="[ferry]"),
        *(node(f"task-{slug}", project=slug) for slug in ("boat", "ferry", "tug", "raft", "other")),
    )

    def seen(viewer="ann", **fields):
        queue = core.queue(viewer, **fields)
        return [name[5:] for name in by_id(queue)], queue.get("archived"), queue.get("muted")

    assert seen() == (["boat", "ferry", "other", "tug"], 1, None)
    assert seen(project="ferry") == seen(project="repo-ferry") == (["boat", "ferry"], None, None)
    assert seen(project="proj-fleet") == (["boat", "ferry", "tug"], 1, None)
    assert seen(project="raft") == (["raft"], None, None)
    assert seen("bo") == (["other", "tug"], 1, 2)


def test_a_blocked_item_ranks_below_its_blocker_and_both_say_why(core):
    core.store(
        node("task-gate", "blocks task-big", project="api"),
        node("task-big", project="web", priority="p1", priority_by="Ann", date="2025-01-01"),
    )
    queue = core.queue()
    assert scores(queue) == [("task-gate", 3), ("task-big", 2.99)]
    assert [item["why"] for item in queue["items"]] == [
        "blocks 1 live node, with work in web",
        "priority p1 (set by Ann); blocked by task-gate; 425 days old",
    ]
    assert scores(core.queue(project="web")) == [("task-big", 6)]


def test_side_lists_hold_what_is_for_the_viewer_or_anyone_whatever_the_limit(core):
    core.store(
        node("question-mine", "routed-to person-ann", project="web", date="2020-01-01"),
        node("question-theirs", "routed-to person-bo"),
        node("question-web", project="web", date="2026-03-01"),
        node("question-loose"),
        node("question-done"),
        node("dec-answer", "answers question-done"),
        node("find-mine", "routed-to person-bo", "routed-to person-ann"),
        node("find-over", status="resolved"),
    )
    queue = core.queue(limit=1)
    assert [(one["id"], one["routed_to"]) for one in queue["questions"] + queue["findings"]] == [
        ("question-mine", "person-ann"),
        ("question-loose", None),
        ("question-web", None),
        ("find-mine", "person-ann"),
    ]
    assert [one["id"] for one in core.queue(project="api")["questions"]] == ["question-mine", "question-loose"]
    core.store(*(node(f"question-n{number}") for number in range(SIDE_LIST_ENTRIES)))
    queue = core.queue()
    assert (len(queue["questions"]), queue["more_questions"]) == (SIDE_LIST_ENTRIES, 3)
    assert queue["questions"][0]["id"] == "question-mine"


def test_a_run_that_has_gone_cold_rises_and_one_at_an_approval_asks_for_it(core):
    def run(name, day, *kinds):
        steps = {f"step-{number}": {"status": "ready", "kind": kind} for number, kind in enumerate(kinds)}
        body = f"```json\n{json.dumps({'reducer_state': {'status': 'running', 'steps': steps}})}\n```"
        return node(f"run-{name}", status="running", date=day, body=body)

    core.store(run("cold", "2026-01-31", *["task"] * 7), run("fresh", "2026-02-27", "approval"))
    cold, fresh = core.items().values()
    assert (cold["signals"]["run_cold"], cold["signals"]["run_inflight_stale"], cold["score"]) == (4.2, 5, 10.2)
    assert (cold["suggest"], fresh["suggest"], fresh["score"]) == ("do", "approve", 1)
    assert "run_inflight_stale" not in fresh["signals"]


def test_workflows_queue_while_proposed_and_runs_while_unfinished(core):
    core.store(
        *(node(f"wf-{status}", status=status) for status in ("proposed", "active", "retired")),
        *(node(f"run-{status}", status=status) for status in ("held", "succeeded", "failed", "cancelled")),
    )
    items = core.items()
    assert {name: (item["score"], item["suggest"]) for name, item in items.items()} == {
        "run-held": (8, "do"),
        "wf-proposed": (0, "approve"),
    }
    assert items["run-held"]["signals"]["run_held"] == 8
    assert "run_cold" not in items["run-held"]["signals"]
