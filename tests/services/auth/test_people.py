import json
from concurrent.futures import ThreadPoolExecutor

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
    try_put,
    write_graph,
)
from tests.support.commands import loreboard, mint
from tests.support.servers import ThreadServer
from tests.support.workflows import Run, task


def add(server, **fields):
    return server.request("POST", "/v1/admin/people", fields)


def offboard(server, person, token=None, **fields):
    return server.request("DELETE", f"/v1/admin/people/{person}", fields, token=token)


def works(server, token):
    return server.request("GET", "/v1/me", token=token).status == 200


def head(server):
    return server.request("GET", "/v1/export").headers["x-substrate-head"]


def test_a_person_gets_an_id_from_their_name_and_roles_grant_nothing(server):
    added = add(server, name="Zoë: O'Neil #1", email="zoe@example.test", roles=["admin", "on call"])
    assert (added.status, added.json()["id"]) == (201, "person-zoe-o-neil-1")
    assert add(server, name="Zoë: O'Neil #1", email="zoe2@example.test").json()["id"] == "person-zoe-o-neil-1-2"
    assert add(server, name="李雷", email="li@example.test").status == 201
    listed = {one["id"]: one for one in server.get("/v1/admin/people")["people"]}["person-zoe-o-neil-1"]
    assert (listed["name"], listed["roles"], listed["is_admin"]) == ("Zoë: O'Neil #1", ["admin", "on call"], False)


@pytest.mark.parametrize(
    "wrong",
    [
        {"name": " "},
        {"name": "x" * 201},
        {"name": "a\x1b[2Jb"},
        {"email": ""},
        {"email": "no address"},
        {"email": "a@b\nstatus: x"},
        {"id": "ada"},
        {"id": "person-A B"},
        {"roles": ["a], b"]},
    ],
)
def test_bad_details_are_refused(server, wrong):
    assert failure(add(server, **{"name": "Ada", "email": "ada@example.test", **wrong})) == (422, "invalid_node")


def test_an_id_or_address_belongs_to_one_person(server, bo):
    assert failure(add(server, name="Other", email="BO@example.test")) == (409, "conflict")
    assert failure(add(server, name="Bo", email="bo@example.test")) == (409, "conflict")
    assert failure(add(server, id="person-bo", name="Bo", email="new@example.test")) == (409, "conflict")


def test_offboarding_ends_access_and_hands_everything_over_but_admin(server):
    token, heir = new_member(server, "cy"), new_member(server, "di")
    put(server, node("spec-area"), node("task-open", "assigned person-cy"), node("task-leased"))
    put(server, node("task-over", "assigned person-cy", status="abandoned"))
    for target in ("spec-area", "org-root"):
        add_edge(server, "person-cy", "stewards", target)
    question = server.post("/v1/questions", {"text": "Why so?", "mentions": ["spec-area"]})["id"]
    server.post("/v1/nodes/task-leased/claim", {}, token=token)
    second = server.post("/v1/me/tokens", {}, token=token)["token"]
    ticket = server.post("/v1/lens/lens-my-work/ticket", {}, token=token)["ticket"]

    done = offboard(server, "person-cy", reassign="person-di").json()
    assert (done["tokens_revoked"], done["admin_removed"], done["leases_released"]) == (2, True, ["task-leased"])
    assert done["assignments"] == [{"id": "task-leased", "to": "person-di"}, {"id": "task-open", "to": "person-di"}]
    assert not works(server, token)
    assert not works(server, second)
    assert server.request("GET", f"/v1/lens/lens-my-work/render?ticket={ticket}", token="").status == 401
    assert (edges_of(server, "person-cy"), edges_of(server, "person-di")) == ([], ["stewards spec-area"])
    assert edges_of(server, "task-over") == ["assigned person-cy"]
    assert [one["id"] for one in server.get("/v1/queue", token=heir)["questions"]] == [question]
    assert "routed-to person-cy" not in edges_of(server, question)
    assert server.request("POST", "/v1/nodes/task-leased/claim", {}, token=heir).status == 200

    before = head(server)
    assert offboard(server, "person-cy", reassign="person-di").json()["changed"] is False
    assert head(server) == before


def test_without_a_successor_work_is_dropped_and_questions_find_another_steward(server):
    put(server, node("spec-shared"), node("spec-own"), node("task-eds", "assigned person-ed"))
    put(
        server,
        node("person-ed", "stewards spec-shared", "stewards spec-own"),
        node("person-fa", "stewards spec-shared"),
    )
    shared, own = (
        server.post("/v1/questions", {"text": text, "mentions": [about]})["id"]
        for text, about in (("Quux?", "spec-shared"), ("Xyzzy?", "spec-own"))
    )
    done = offboard(server, "person-ed").json()
    assert done["rerouted"] == [{"id": shared, "to": "person-fa"}, {"id": own, "to": None}]
    assert (edges_of(server, "task-eds"), edges_of(server, own)) == ([], ["mentions spec-own"])


def test_offboarding_hands_over_review_requests_and_releases_claimed_steps(server, bo):
    token = new_member(server, "ola")
    put(server, node("dec-waits", "review-requested person-ola"), node("dec-seen", "reviewed-by person-ola"))
    run = Run.of(server, bo, "wf-olas", task("build"), task("lint"))
    assert run.send("steps/build/claim", token).status == 200
    lease = run.claim("lint")
    done = offboard(server, "person-ola", reassign="person-bo").json()
    assert done["reviews"] == [{"id": "dec-waits", "to": "person-bo"}]
    assert done["steps_released"] == [{"run_id": run.id, "step": "build"}]
    assert [one["id"] for one in server.get("/v1/queue", token=bo)["reviews"]] == ["dec-waits"]
    assert list(run.work()) == ["build"]
    assert run.complete("lint", lease).status == 200
    assert run.do("build")["state"]["status"] == "succeeded"


def test_a_second_try_hands_over_what_the_first_dropped(server, bo):
    new_member(server, "quin")
    put(server, node("spec-pias"), node("person-pia", "stewards spec-pias", "stewards org-root"))
    put(server, *(node(f"task-{name}", "assigned person-pia") for name in ("left", "taken")))
    put(server, node("dec-pias", "review-requested person-pia", "review-requested person-bo"))
    put(server, node("question-pias", "routed-to person-pia", status="open"))
    first = loreboard(server.home, "person", "offboard", "person-pia").stdout
    assert "review of dec-pias: dropped" in first
    assert "loreboard person offboard person-pia --reassign PERSON" in first
    assert offboard(server, "person-pia").json()["changed"] is False
    add_edge(server, "task-taken", "assigned", "person-bo")

    done = offboard(server, "person-pia", reassign="person-quin").json()
    moved = [one["id"] for kind in ("stewardships", "assignments", "rerouted", "reviews") for one in done[kind]]
    assert moved == ["spec-pias", "task-left", "question-pias", "dec-pias"]
    assert edges_of(server, "person-quin") == ["stewards spec-pias"]
    assert edges_of(server, "task-left") == ["assigned person-quin"]
    assert edges_of(server, "question-pias") == ["routed-to person-quin"]
    assert edges_of(server, "dec-pias") == ["review-requested person-bo", "review-requested person-quin"]
    assert not any("dropped_edges" in read(server, one)["raw"] for one in ("person-pia", "task-left"))
    assert offboard(server, "person-pia", reassign="person-bo").json()["changed"] is False


def test_no_write_leaves_the_team_without_an_admin(home, tmp_path):
    unlink = "/v1/nodes/person-admin/edges?type=stewards&to=org-root"
    with ThreadServer(home) as server:
        assert failure(server.request("DELETE", unlink)) == (409, "conflict")
        for old, new in [("to: org-root", "to: org-other"), ("date:", "offboarded: 2026-01-01\ndate:")]:
            assert "would leave no admin" in edit(server, "person-admin", old, new)["message"]
        folder = write_graph(tmp_path / "graph", node("person-admin"))
        assert "would leave no admin" in loreboard(home, "import", folder, "--update", "--force", check=False).stderr
        assert server.get("/v1/me")["is_admin"]
        add(server, name="Max", email="max@example.test", admin=True)
        assert server.request("DELETE", unlink).status == 200


def test_only_adding_a_person_again_lets_them_back_in(server, bo):
    old = new_member(server, "gus")
    add_edge(server, "person-gus", "stewards", "org-root")
    offboard(server, "person-gus")
    assert failure(server.request("POST", "/v1/admin/tokens", {"person": "person-gus"})) == (409, "conflict")
    assert loreboard(server.home, "token", "mint", "--person", "person-gus", "--admin", check=False).returncode == 1
    assert edit(server, "person-gus", "offboarded:", "was:", bo)["code"] == "forbidden"
    assert failure(add(server, name="Someone else", email="gus@example.test")) == (409, "conflict")
    back = add(server, name="Gus", email="gus@example.test").json()
    assert (back["id"], back["returning"], back["is_admin"]) == ("person-gus", True, False)
    assert works(server, server.post("/v1/admin/tokens", {"person": "person-gus"})["token"])
    assert not works(server, old)


def test_a_person_marked_by_hand_cannot_unmark_themselves_and_can_still_be_offboarded(server):
    token = new_member(server, "hal")
    assert edit(server, "person-hal", "date:", "offboarded: 2026-01-01\ndate:", token)["code"] == "forbidden"
    assert edit(server, "person-hal", "date:", "offboarded: 2026-01-01\ndate:")["ok"]
    assert not works(server, token)
    assert offboard(server, "person-hal").json()["tokens_revoked"] == 1


def test_a_bad_successor_changes_nothing(server):
    token = new_member(server, "ivy")
    put(server, node("person-gone"))
    offboard(server, "person-gone")
    for successor in ("person-ivy", "person-gone", "person-typo"):
        assert failure(offboard(server, "person-ivy", reassign=successor)) == (422, "invalid_node")
    assert failure(server.request("DELETE", "/v1/admin/people/person-ivy?reassign=person-typo"))[0] == 422
    assert failure(offboard(server, "person-typo")) == (404, "not_found")
    assert works(server, token)


def test_stray_lines_in_their_own_node_do_not_protect_a_person(server):
    token = new_member(server, "jo")
    stray = "dropped_edges: a], '[b\noffboarded:\nedges:\noffboarded:\n- x: y, type: stewards, to: org-root\ndate:"
    assert edit(server, "person-jo", "date:", stray, token)["ok"]
    assert offboard(server, "person-jo").status == 200
    assert read(server, "person-jo")["frontmatter"]["offboarded"]
    assert edges_of(server, "person-jo") == []


def test_a_token_without_a_person_node_can_be_offboarded(server):
    token = mint(server.home, "person-unbound")
    assert offboard(server, "person-unbound").json()["tokens_revoked"] == 1
    assert not works(server, token)


def test_what_the_edge_limit_refuses_is_kept_for_another_try(server):
    put(server, node("spec-kept"), node("person-kim", "stewards spec-kept"), node("person-free"))
    put(server, node("person-full", *(f"relates-to dec-{number}" for number in range(40))))
    refused = loreboard(server.home, "person", "offboard", "person-kim", "--reassign", "person-full", check=False)
    assert refused.returncode == 1
    assert "refused: spec-kept" in refused.stdout
    assert server.post("/v1/questions", {"text": "Plugh?", "mentions": ["spec-kept"]})["routed_to"] is None
    again = offboard(server, "person-kim", reassign="person-free").json()
    assert again["stewardships"] == [{"id": "spec-kept", "to": "person-free"}]


def test_no_schema_can_keep_a_person_in(home):
    frozen = "export function transitions() { return {allow: false, reason: 'frozen'} }"
    with ThreadServer(home) as server:
        token = new_member(server, "lee")
        add_edge(server, "person-lee", "stewards", "org-root")
        put(server, node("task-frozen", "assigned person-lee"), node("issue-loose", "assigned person-lee"))
        for kind in ("person", "task"):
            activate(server, token, schema(f"schema-{kind}", json.dumps({"node_type": kind}), code=frozen))
        done = offboard(server, "person-lee").json()
        assert done["refused"] == [{"id": "task-frozen", "reason": "frozen"}]
        assert (edges_of(server, "person-lee"), edges_of(server, "issue-loose")) == ([], [])
        assert not works(server, token)


def test_an_admin_is_always_left_over_rest_even_in_a_race(home):
    with ThreadServer(home) as server, ThreadPoolExecutor() as pool:
        assert failure(offboard(server, "person-admin")) == (409, "conflict")
        add(server, name="Max", email="max@example.test", admin=True)
        other = server.post("/v1/admin/tokens", {"person": "person-max"})["token"]
        replies = pool.map(offboard, [server] * 2, ["person-admin", "person-max"], [other, server.token])
        assert [reply.status for reply in replies].count(200) == 1
        assert works(server, other) != works(server, server.token)


def test_the_commands_work_beside_a_running_server(server):
    person = loreboard(server.home, "person", "add", "--name", "Nia", "--email", "nia@example.test").stdout.strip()
    token = server.post("/v1/admin/tokens", {"person": person})["token"]
    assert try_put(server, node("task-nias", f"assigned {person}"), token)["ok"]
    done = loreboard(server.home, "person", "offboard", person, process=True)
    assert "assignment of task-nias: dropped" in done.stdout
    assert not works(server, token)
    [row] = [line for line in loreboard(server.home, "person", "list").stdout.splitlines() if person in line]
    assert "offboarded" in row


def test_a_graph_whose_first_admin_has_left_still_gets_one(home, tmp_path):
    loreboard(home, "import", write_graph(tmp_path / "graph", node("person-admin", offboarded="2026-01-01")))
    with ThreadServer(home) as server:
        assert server.get("/v1/me")["is_admin"]
