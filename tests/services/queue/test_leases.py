from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from threading import Barrier

import pytest
from sqlalchemy import select

from loreboard.errors import Conflict, LeaseLost, NoPerson
from loreboard.graph.queue.leases import LEASE_MS, MAX_MS, RESERVATION_MS
from loreboard.model.api.leases import CLAIM, EXTEND, RENEW, RESERVE
from loreboard.services.dispatch import perform
from loreboard.services.queue import leases
from loreboard.store.leases import task_leases
from tests.support import (
    activate,
    add_edge,
    call_tool,
    edges_of,
    edit,
    failure,
    new_member,
    node,
    put,
    read,
    schema,
    set_status,
)
from tests.support.clocked_home import Home, by_id, person
from tests.support.servers import ForkedServer, ThreadServer

CONFLICT, LOST = (409, "conflict"), (409, "lease_lost")


def act(server, verb, node_id, token=None, **body):
    return server.request("POST", f"/v1/nodes/{node_id}/{verb}", body, token=token)


@pytest.fixture
def task(server, request):
    node_id = "task-" + request.node.name.replace("_", "-")[5:60].strip("-")
    put(server, node(node_id, status="open", project=node_id))
    return node_id


@pytest.fixture
def core(home):
    with Home(home) as opened:
        opened.store(*map(node, ["person-ann", "person-bo", "task-a", "task-b"]))
        yield opened


def do(core, operation, who="ann", node_id="task-a", **fields):
    """Return the reply, and how long the lease has left."""
    reply = perform(core, person(who), operation, {"id": node_id, **fields})
    return reply, reply.lease.expires - core.time * 1000


def test_a_claim_assigns_once_and_keeping_it_commits_nothing(server, bo, task):
    first = act(server, "claim", task, bo).json()
    lease = first["lease"]
    assert (first["ok"], first["status"], first["edge"]) == (True, "claimed", "updated")
    assert (lease["node_id"], lease["by"], lease["by_name"], lease["session"]) == (task, "person-bo", "Bo", None)
    assert round(datetime.fromisoformat(lease["expires_at"]).timestamp() * 1000) == lease["expires"]
    revision = read(server, task)["revision"]
    again = act(server, "claim", task, bo).json()
    assert (again["edge"], again["lease"]["claimed_at"]) == ("skipped", lease["claimed_at"])
    kept = [act(server, verb, task, bo, ms=5).json()["status"] for verb in ("renew", "reserve", "extend")]
    assert kept == ["renewed", "reserved", "extended"]
    assert (read(server, task)["revision"], edges_of(server, task)) == (revision, ["assigned person-bo"])
    assert [act(server, "release", task, bo).json()["edge"] for _ in range(2)] == ["updated", "skipped"]
    assert edges_of(server, task) == []
    assert act(server, "claim", task).status == 200


def test_others_are_told_who_holds_a_task_and_change_nothing(server, bo, task):
    until = act(server, "claim", task, bo).json()["lease"]["expires_at"]
    for verb, expected in {
        "claim": CONFLICT,
        "release": CONFLICT,
        "renew": LOST,
        "reserve": LOST,
        "extend": LOST,
    }.items():
        reply = act(server, verb, task, ms=5)
        assert failure(reply) == expected
        assert f"held by Bo until {until}" in reply.json()["error"]["message"]
    assert edges_of(server, task) == ["assigned person-bo"]


def test_a_claim_without_a_session_is_bound_by_the_first_renewal_that_names_one(server, task):
    act(server, "claim", task)
    assert act(server, "renew", task, session="one").json()["lease"]["session"] == "one"
    assert failure(act(server, "renew", task, session="two")) == LOST
    for verb, session in [("claim", "two"), ("claim", ""), ("release", "two")]:
        assert failure(act(server, verb, task, session=session)) == CONFLICT
    assert act(server, "renew", task).json()["lease"]["session"] == "one"
    assert act(server, "release", task).json()["edge"] == "updated"


@pytest.mark.parametrize("session", ["", "next"])
def test_a_reservation_is_for_any_session_of_its_person_only(core, session):
    do(core, CLAIM, session="ended")
    reply, left = do(core, RESERVE, session="ended")
    assert reply.grace_window_ms == left == RESERVATION_MS
    core.time += 86_400
    with pytest.raises(Conflict, match="reserved by"):
        do(core, CLAIM, "bo")
    reply, left = do(core, CLAIM, session=session)
    assert (reply.lease.state, reply.lease.session, left) == ("in_progress", session or None, LEASE_MS)


def test_extending_is_capped_and_nothing_shortens_a_running_lease(core):
    do(core, CLAIM)
    assert do(core, EXTEND, ms=1)[1] == LEASE_MS
    reply, left = do(core, EXTEND, ms=10**30)
    assert (reply.capped_to_max, reply.claim_ttl_max_ms, left) == (True, MAX_MS, MAX_MS)
    assert do(core, RENEW)[1] == do(core, CLAIM)[1] == MAX_MS


def test_a_lapsed_lease_is_lost_and_pruned(core):
    do(core, CLAIM)
    do(core, CLAIM, node_id="task-b")
    core.time += LEASE_MS / 1000
    with pytest.raises(LeaseLost):
        do(core, RENEW)
    assert len(core.items("bo")) == 2
    do(core, CLAIM, "bo")
    with core.database.reading() as connection:
        assert [row[:2] for row in connection.execute(select(task_leases))] == [("task-a", "person-bo")]


def test_a_token_without_a_person_node_cannot_claim(core):
    with pytest.raises(NoPerson):
        do(core, CLAIM, "ghost")


def test_all_of_one_persons_leases_can_be_dropped(core):
    do(core, CLAIM)
    do(core, CLAIM, "bo", "task-b")
    with core.database.writing() as connection:
        assert leases.release_all(core, connection, "person-ann") == ["task-a"]
    assert [lease.node_id for lease in leases.live(core)] == ["task-b"]


@pytest.mark.slow
def test_one_of_twelve_wins_across_two_servers_and_keeps_it_after_a_restart(home):
    def race(node_id, entrants):
        start = Barrier(len(entrants))

        def enter(number):
            start.wait(30)
            token, session = entrants[number]
            return act((one, two)[number % 2], "claim", node_id, token, session=session)

        with ThreadPoolExecutor(len(entrants)) as pool:
            replies = list(pool.map(enter, range(len(entrants))))
        assert sorted(reply.status for reply in replies) == [200] + [409] * 11
        [lease] = [reply.json()["lease"] for reply in replies if reply.status == 200]
        assert edges_of(one, node_id) == [f"assigned {lease['by']}"]
        return lease

    with ThreadServer(home) as one, ForkedServer(home, one.token) as two:
        people = [(new_member(one, f"p{number}"), "") for number in range(12)]
        agents = [(one.token, f"agent-{number}") for number in range(12)]
        for number in range(4):
            put(one, node(f"task-p{number}"), node(f"task-a{number}", *["assigned person-admin"][: number % 2]))
            race(f"task-p{number}", people)
            lease = race(f"task-a{number}", agents)
    with ThreadServer(home, one.token) as again:
        assert failure(act(again, "claim", "task-a3", session="late")) == CONFLICT
        assert act(again, "renew", "task-a3", session=lease["session"]).status == 200


def test_only_open_work_can_be_claimed_and_bad_input_is_refused(server, task):
    put(server, node("task-over", status="abandoned"), node("task-old"), node("task-solved"))
    put(server, node("task-new", "supersedes task-old"), node("dec-fix", "resolves task-solved"))
    causes = {"task-over": "abandoned", "task-old": "task-new", "task-solved": "dec-fix", "dec-fix": "not work"}
    for node_id, cause in causes.items():
        reply = act(server, "claim", node_id)
        assert failure(reply) == CONFLICT
        assert cause in reply.json()["error"]["message"]
    assert failure(act(server, "claim", "task-nowhere")) == (404, "not_found")
    for body in [{"session": "x" * 201}, {"session": "a\nb"}, {"session": 5}, {"session": server.token}]:
        assert failure(act(server, "claim", task, **body)) == (422, "invalid_node")
    for body in [{}, {"ms": 0}, {"ms": "soon"}]:
        assert failure(act(server, "extend", task, **body)) == (422, "invalid_node")


def test_a_lease_does_not_come_back_when_closed_work_is_reopened(server, bo, task):
    put(server, node("dec-closer", status="active"))
    ways = [
        lambda: (set_status(server, task, "abandoned"), set_status(server, task, "open")),
        lambda: (edit(server, task, "status: open", "status: abandoned"), set_status(server, task, "open")),
        lambda: (add_edge(server, "dec-closer", "resolves", task), set_status(server, "dec-closer", "rejected")),
    ]
    for close_and_reopen in ways:
        assert act(server, "claim", task, bo).status == 200
        close_and_reopen()
        assert failure(act(server, "renew", task, bo)) == LOST


def test_making_a_task_active_claims_it_but_never_fails_for_that(server, bo, task):
    reply = set_status(server, task, "active", bo).json()
    assert (reply["lease"]["by"], reply["revision"]) == ("person-bo", read(server, task)["revision"])
    assert "lease" not in set_status(server, task, "open").json()
    result = call_tool(server, "set_status", {"id": task, "status": "active"})
    lease = result.structured_content["lease"]
    assert (result.is_error, lease["error"], lease["holder"]) == (False, "conflict", "person-bo")
    assert "held by Bo" in result.content[0].text
    assert (read(server, task)["frontmatter"]["status"], edges_of(server, task)) == ("active", [])
    assert task in [item["id"] for item in server.get("/v1/queue?assignee=me", token=bo)["items"]]
    put(server, node("dec-plain"))
    assert "lease" not in set_status(server, "dec-plain", "active").json()


def test_the_tools_claim_and_release_for_a_session(server, task):
    assert f"{task} is held by" in call_tool(server, "claim", {"id": task, "session": "one"}).content[0].text
    assert call_tool(server, "claim", {"id": task, "session": "two"}).is_error
    assert call_tool(server, "release", {"id": task, "session": "one"}).structured_content["edge"] == "updated"


def test_the_queue_hides_what_others_hold_unless_asked_for_an_assignee(server, bo, task):
    def seen(token, query=""):
        queue = server.get(f"/v1/queue?project={task}{query}", token=token)
        return by_id(queue).get(task, {}).get("lease_state"), queue["count"], queue.get("leased"), queue.get("reserved")

    act(server, "claim", task, bo, session="one")
    shown = ("in_progress", 1, None, None)
    assert seen(None) == seen(bo, "&session=two") == (None, 0, 1, None)
    assert (
        seen(bo) == seen(bo, "&session=one") == seen(bo, "&assignee=me") == seen(None, "&assignee=person-bo") == shown
    )
    [item] = server.get(f"/v1/queue?project={task}", token=bo)["items"]
    assert (item["lease_by"], item["lease_by_name"], item["lease_session"]) == ("person-bo", "Bo", "one")
    act(server, "reserve", task, bo)
    assert (seen(None), seen(bo, "&session=two")) == ((None, 0, None, 1), ("reserved", 1, None, None))


def test_a_priority_is_stamped_and_clearing_it_takes_the_stamps(server, bo, task):
    def stamps():
        return {key: value for key, value in read(server, task)["frontmatter"].items() if key.startswith("priority")}

    assert [act(server, "priority", task, bo, priority="P1").json()["status"] for _ in "12"] == ["updated", "skipped"]
    found = stamps()
    assert datetime.fromisoformat(found.pop("priority_at")).tzinfo
    assert found == {"priority": "p1", "priority_by": "Bo <bo@example.test>", "priority_via": "rest"}
    assert "set by Bo" in server.get(f"/v1/queue?project={task}")["items"][0]["why"]
    for word in ("", "none", "clear"):
        call_tool(server, "set_priority", {"id": task, "priority": "p2"})
        assert stamps()["priority_via"] == "mcp"
        act(server, "priority", task, priority=word)
        assert stamps() == {}
    act(server, "priority", task, priority="p2")
    refused = call_tool(server, "set_priority", {"id": task, "priority": "p0"})
    assert (refused.is_error, stamps()["priority"]) == (True, "p2")
    assert "use p1, p2, p3, or none" in refused.content[0].text
    for body in [{}, {"priority": "urgent"}]:
        assert failure(act(server, "priority", task, **body)) == (422, "invalid_node")


def test_a_task_at_the_edge_limit_can_be_claimed_reviewed_and_still_edited(server, bo):
    put(server, node("task-crowded", *(f"mentions dec-{number}" for number in range(40))))
    assert act(server, "claim", "task-crowded", bo).json()["edge"] == "updated"
    assert add_edge(server, "task-crowded", "review-requested", "person-admin").status == 200
    assert (
        act(server, "review", "task-crowded", approve=True, revision=read(server, "task-crowded")["revision"]).status
        == 200
    )
    assert edit(server, "task-crowded", "Untitled", "Crowded")["ok"]
    assert edges_of(server, "task-crowded")[40:] == ["assigned person-bo", "reviewed-by person-admin"]
    assert failure(add_edge(server, "task-crowded", "mentions", "person-bo")) == (422, "invalid_node")


def test_a_capture_at_the_edge_limit_can_be_filed(server):
    put(server, node("cap-crowded", *(f"mentions dec-{number}" for number in range(40))))
    assert "derived-from cap-crowded" in edges_of(
        server, act(server, "triage", "cap-crowded", type="task").json()["note"]
    )


def test_a_lease_does_not_revive_when_its_task_is_closed_and_reopened_from_two_edges_away(server, bo, task):
    put(server, node("dec-far-new", "supersedes dec-far-old"), node("dec-far-old", f"resolves {task}"))
    assert act(server, "claim", task, bo).status == 200
    set_status(server, "dec-far-new", "rejected")
    set_status(server, "dec-far-new", "active")
    assert failure(act(server, "renew", task, bo)) == LOST
    assert act(server, "claim", task).status == 200


def test_a_lease_does_not_revive_when_a_schema_closes_and_reopens_its_task(server, bo):
    activate(server, bo, schema("schema-chore", '{"node_type": "chore", "queueable": true}'))
    put(server, node("chore-sweep"))
    assert act(server, "claim", "chore-sweep", bo).status == 200
    for status in ("rejected", "active"):
        assert set_status(server, "schema-chore", status).status == 200
    assert failure(act(server, "renew", "chore-sweep", bo)) == LOST


def test_a_claim_made_at_a_page_lasts_two_days_whatever_an_agent_renews(home):
    with Home(home) as core:
        core.store(node("person-ann"), node("task-slow", status="open"))
        end = perform(core, person("ann", "web"), CLAIM, {"id": "task-slow"}).lease.expires_at
        perform(core, person("ann"), RENEW, {"id": "task-slow", "session": "hook"})
        core.time += MAX_MS / 1000 - 1
        assert core.items()["task-slow"]["lease_expires_at"] == end
        core.time += 2
        assert "lease_by" not in core.items()["task-slow"]
