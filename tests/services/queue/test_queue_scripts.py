import pytest

from loreboard.services.queue.scripts import REST_SECONDS
from tests.support import node, schema
from tests.support.clocked_home import Home, by_id, person

ERROR = "queue_signals_error"


@pytest.fixture
def core(home, monkeypatch):
    """`core.calls` counts the batches sent to a team's code."""
    with Home(home) as opened:
        call_each, opened.calls = opened.scripts.call_each, 0

        def counted(code, function, calls):
            opened.calls += bool(function)
            return call_each(code, function, calls)

        monkeypatch.setattr(opened.scripts, "call_each", counted)
        yield opened


def signals_hook(body):
    code = f"export function queueSignals(node, {{neighbors, signals}}) {{ {body} }}"
    return schema("schema-bug", '{"node_type": "bug", "queueable": true}', code=code)


def policy(body):
    return schema("schema-policy", "{}", code=f"export function rank(items) {{ {body} }}")


def test_numbers_under_new_names_join_the_signals_and_the_score(core):
    body = "return {size: node.body.length / 8, links: neighbors.length, heat: 99, no: '1', nor: true, nan: 0 / 0}"
    core.store(signals_hook(body), node("bug-a", body="x"), node("task-b"))
    item = core.items()["bug-a"]
    assert item["score"] == 0.13
    assert item["signals"] == core.items()["task-b"]["signals"] | {"size": 0.125, "links": 0}
    assert item["why"] == "size +0.125"


def test_a_script_runs_again_only_when_its_input_changes(core):
    body = "return {seen: neighbors.join().length + 100 * signals.front + 1000 * node.body.length}"
    core.store(signals_hook(body), node("bug-a", "mentions task-z"), node("task-b"))

    def seen(viewer="ann"):
        return core.items(viewer)["bug-a"]["signals"]["seen"]

    assert seen() == 0
    core.store(node("task-c"))
    assert (seen(), core.calls) == (0, 1)
    core.store(node("task-b", "mentions bug-a"))
    assert seen() == len("task-b")
    core.store(node("task-z"), node("task-b", "supersedes task-z"), node("task-c", "mentions bug-a"))
    assert seen() == len("task-c,task-z")
    core.store(node("task-c"), node("bug-a", body="x"), actor=person("ann"))
    assert (seen(), seen("bo")) == (1100, 1000)


def test_one_nodes_throw_or_runaway_costs_the_others_nothing(core):
    body = "if (node.id == 'bug-04') for (;;); if (node.id == 'bug-09') throw Error('no size'); return {size: 1}"
    core.store(signals_hook(body), *(node(f"bug-{number:02}") for number in range(12)))
    items = core.items()
    assert "time limit" in items.pop("bug-04")["signals"][ERROR]
    assert "no size" in items.pop("bug-09")["signals"][ERROR]
    assert [item["score"] for item in items.values()] == [1] * 10
    calls = core.calls
    assert ERROR in core.items()["bug-04"]["signals"]
    assert core.calls == calls


def test_code_that_always_runs_away_rests_until_later_or_until_it_is_mended(core):
    core.store(signals_hook("for (;;);"), *(node(f"bug-{number}") for number in range(50)))
    for number in range(3):
        core.store(node(f"bug-new-{number}"))
        assert all("time limit" in item["signals"][ERROR] for item in core.items().values())
    assert (calls := core.calls) <= 3
    core.time += REST_SECONDS
    core.items()
    assert calls < core.calls <= calls + 3
    core.store(signals_hook("return {size: 1}"))
    assert {item["score"] for item in core.items().values()} == {1}


@pytest.mark.parametrize(
    ("body", "score", "failed"),
    [("", 0, False), ("return [1]", 0, True), ("return {a: 1e308, b: 1e308}", 2e9, False)],
)
def test_odd_signals_never_break_the_queue(core, body, score, failed):
    core.store(signals_hook(body), node("bug-a"))
    item = core.items()["bug-a"]
    assert (item["score"], ERROR in item["signals"]) == (score, failed)


@pytest.mark.parametrize("answer", ["[{id: last, score: 7.5}, {id: 'x', score: 1}]", "{[last]: 7.5, 'task-a': null}"])
def test_a_policy_sees_every_item_and_replaces_the_scores_it_names(core, answer):
    core.store(
        policy(f"const last = items.at(-1).why && items.at(-1).id; return {answer}"),
        *(node(f"task-{name}", priority=priority) for name, priority in zip("abc", ["p1", "p2", "p3"], strict=True)),
    )
    for _ in range(2):
        queue = core.queue(limit=2)
        assert [(item["id"], item["score"]) for item in queue["items"]] == [("task-c", 7.5), ("task-a", 6)]
        assert queue["policy"] == {"id": "schema-policy", "applied": True}
    assert core.calls == 1
    core.store(node("task-d"))
    assert next(iter(core.items())) == "task-d"


@pytest.mark.parametrize(
    ("body", "cause"), [("throw Error('oops')", "oops"), ("return 3", "must return"), ("for (;;);", "time limit")]
)
def test_a_failing_policy_leaves_the_default_scores(core, body, cause):
    core.store(policy(body))
    for number in range(6):
        core.store(node("task-a", priority="p1", title=number))
        queue = core.queue()
        assert (by_id(queue)["task-a"]["score"], queue["policy"]["applied"]) == (6, False)
        assert cause in queue["policy"]["error"]
    if cause == "time limit":
        assert core.calls <= 3
