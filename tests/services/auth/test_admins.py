"""Making and unmaking admins."""

import pytest

from tests.support import call_tool, failure, new_member, node, put
from tests.support.replicas import at_once
from tests.support.servers import ThreadServer


@pytest.fixture
def team(home):
    with ThreadServer(home) as server:
        yield server


def set_admin(server, person, admin, token=None):
    return server.request("POST", f"/v1/admin/people/person-{person}/admin", {"admin": admin}, token=token)


def admins(server, token=None):
    return [one["id"] for one in server.get("/v1/admin/people", token=token)["people"] if one["is_admin"]]


def test_only_an_admin_makes_or_unmakes_one_and_a_repeat_changes_nothing(server, bo):
    assert failure(set_admin(server, "bo", True, bo)) == (403, "forbidden")
    assert failure(set_admin(server, "admin", False, bo)) == (403, "forbidden")
    assert [set_admin(server, "bo", True).json()["changed"] for _ in range(2)] == [True, False]
    assert admins(server, bo) == ["person-admin", "person-bo"]
    assert not call_tool(server, "set_admin", {"id": "person-bo", "admin": False}).is_error
    assert set_admin(server, "bo", False).json() == {"id": "person-bo", "is_admin": False, "changed": False}


def test_only_a_person_on_the_team_can_be_made_an_admin(server):
    new_member(server, "left")
    server.request("DELETE", "/v1/admin/people/person-left")
    put(server, node("task-sweep"))
    assert failure(set_admin(server, "left", True)) == (409, "conflict")
    assert failure(set_admin(server, "typo", True)) == (404, "not_found")
    assert failure(server.request("POST", "/v1/admin/people/task-sweep/admin", {"admin": True}))[0] == 404
    assert failure(server.request("POST", "/v1/admin/people/person-admin/admin", {}))[0] == 422


def test_an_admin_cannot_leave_until_another_can_sign_in(team):
    def refusals():
        replies = set_admin(team, "admin", False), team.request("DELETE", "/v1/admin/people/person-admin")
        assert [failure(reply) for reply in replies] == [(409, "conflict")] * 2
        return " ".join(reply.json()["error"]["message"] for reply in replies)

    assert "last admin" in refusals()
    team.post("/v1/admin/people", {"name": "Cy", "email": "cy@example.test", "admin": True})
    team.post("/v1/admin/tokens", {"person": "person-cy", "read_only": True})
    team.post("/v1/admin/tokens", {"person": "person-cy", "expires": "2020-01-01"})
    assert "no other admin has a token" in refusals()
    cy = team.post("/v1/admin/tokens", {"person": "person-cy"})["token"]
    assert set_admin(team, "admin", False).status == 200
    assert admins(team, cy) == ["person-cy"]


@pytest.mark.parametrize("each_other", [True, False])
def test_two_admins_who_step_down_or_unmake_each_other_at_once_leave_one(team, each_other):
    tokens = {"admin": team.token, "bo": new_member(team, "bo")}
    set_admin(team, "bo", True)
    pairs = zip(reversed(tokens) if each_other else tokens, tokens.values(), strict=True)
    replies = at_once(lambda pair: set_admin(team, pair[0], False, pair[1]), pairs)
    assert [reply.status for reply in replies].count(200) == 1
    assert [team.get("/v1/me", token=token)["is_admin"] for token in tokens.values()].count(True) == 1
