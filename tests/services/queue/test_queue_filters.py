import pytest

from tests.support import call_tool, failure, node, put
from tests.support.clocked_home import Home, by_id


@pytest.fixture
def core(home):
    with Home(home) as opened:
        yield opened


def test_pages_cover_the_ranking_once_and_each_counts_all_of_it(core):
    core.store(*(node(f"task-{n:03}", project="web") for n in range(230)), node("issue-z", "blocks task-000"))
    pages = [core.queue(limit=500, offset=offset) for offset in (0, 100, 200, 9999)]
    assert [(page["returned_count"], page["truncated"], page["next_offset"]) for page in pages] == [
        (100, True, 100),
        (100, True, 200),
        (31, False, None),
        (0, False, None),
    ]
    order = [name for page in pages for name in by_id(page)]
    assert order == ["issue-z", *(f"task-{n:03}" for n in range(1, 230)), "task-000"]
    for page in pages:
        assert (page["total_count"], page["counts_by_type"]) == (231, {"issue": 1, "task": 230})
        assert page["counts_by_project"] == {"(none)": 1, "web": 230}
        assert page["counts_by_suggest"] == {"blocked": 1, "do": 230}
    assert core.queue(limit=0)["next_offset"] is None


def test_types_are_picked_by_commas_repeats_or_lists_and_exclusion_wins(server):
    put(server, node("task-a"), node("issue-a"), node("inc-a"))
    for query, expected in {
        "type=task,Issue": {"task-a", "issue-a"},
        "type=task&type=incident&exclude_type=task": {"inc-a"},
        "type=&exclude_type=issue&offset=&assignee=": {"task-a", "inc-a"},
        "type=unheard-of": set(),
    }.items():
        assert set(by_id(server.get(f"/v1/queue?{query}"))) == expected
    result = call_tool(
        server, "my_queue", {"types": ["task", "issue", "incident"], "exclude_types": ["incident"], "limit": 1}
    )
    assert list(by_id(result.structured_content)) == ["issue-a"]
    assert "offset 1" in result.content[0].text
    for offset in ("-1", "next", "9" * 30):
        assert failure(server.request("GET", f"/v1/queue?offset={offset}")) == (422, "invalid_node")


def test_an_assignees_work_is_what_they_are_assigned_or_steward_with_the_same_signals(core):
    core.store(
        node("person-ann", "stewards issue-kept"),
        node("issue-kept", "relates-to art-gone"),
        node("task-mine", "assigned person-ann"),
        node("task-theirs", "assigned person-bo", "blocks task-mine"),
        *(node(f"task-n{n}") for n in range(40)),
    )
    core.get_node("task-theirs")
    everything, mine = core.items(), core.items(assignee="me")
    assert mine == {name: everything[name] for name in ("issue-kept", "task-mine")}
    assert list(core.items(assignee="person-bo")) == ["task-theirs"]
    assert core.items(assignee="person-nobody") == {}


def test_an_assignees_first_page_is_a_full_one_unless_limited(core):
    core.store(*(node(f"task-n{n}", "assigned person-ann") for n in range(30)))
    assert [core.queue(assignee="me", limit=limit)["returned_count"] for limit in (None, 20)] == [30, 20]


def test_side_lists_hold_own_questions_unsorted_captures_and_requested_reviews(core):
    core.store(
        node("question-mine", "routed-to person-bo", asker="person-ann"),
        node("question-over", asker="person-ann", status="answered"),
        node("question-theirs", asker="person-bo"),
        node("cap-raw"),
        node("cap-sorted", status="merged"),
        node("spec-due", "review-requested person-ann"),
        node("spec-seen", "review-requested person-ann", "reviewed-by person-ann"),
        node("spec-dropped", "review-requested person-ann", status="abandoned"),
        node("spec-other", "review-requested person-bo"),
    )
    queue = core.queue(limit=0, type="task")
    assert [[(one["id"], one["routed_to"]) for one in queue[name]] for name in ("asked", "pending", "reviews")] == [
        [("question-mine", "person-bo")],
        [("cap-raw", None)],
        [("spec-due", None)],
    ]
