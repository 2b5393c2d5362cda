"""Whichever way a person comes to be marked as offboarded, the mark and their access agree."""

import pytest

from loreboard.errors import Conflict
from loreboard.model.api.leases import CLAIM
from loreboard.model.api.nodes import PUT_NODES
from loreboard.model.api.people import OFFBOARD_PERSON
from loreboard.runtime.core import Core
from loreboard.services.auth import access, identity
from loreboard.services.dispatch import perform
from loreboard.services.queue import leases
from loreboard.settings import Settings
from tests.support import activate, edit, failure, new_member, node, put, schema, set_status


def mark(server, person):
    assert edit(server, person, "date:", "offboarded: 2026-01-01\ndate:")["ok"]


def test_a_mark_written_by_hand_stops_tokens_and_tickets(server):
    token = new_member(server, "cy")
    ticket = server.post("/v1/lens/lens-my-work/ticket", {}, token=token)["ticket"]
    mark(server, "person-cy")
    assert failure(server.request("GET", "/v1/me", token=token)) == (401, "unauthorized")
    assert server.request("GET", f"/v1/lens/lens-my-work/render?ticket={ticket}", token="").status == 401


def test_someone_marked_by_hand_returns_with_no_tokens_or_leases(server):
    token = new_member(server, "di")
    put(server, node("task-dis", status="open"))
    server.post("/v1/nodes/task-dis/claim", {}, token=token)
    mark(server, "person-di")
    back = server.post("/v1/admin/people", {"id": "person-di"})
    assert (back["returning"], back["tokens"]) == (True, 0)
    assert server.request("GET", "/v1/me", token=token).status == 401
    assert server.request("POST", "/v1/nodes/task-dis/claim", {}).status == 200


def test_a_claim_that_offboarding_overtakes_leaves_no_lease(home):
    with Core(Settings(home=home)) as core:
        under_way = access.authenticate(core, identity.enrol(core, "person-ed", name="Ed").token, "rest")
        perform(core, under_way, PUT_NODES, {"nodes": [node("task-a", status="open")]})
        perform(core, identity.OPERATOR, OFFBOARD_PERSON, {"id": "person-ed"})
        with pytest.raises(Conflict, match="offboarded"):
            perform(core, under_way, CLAIM, {"id": "task-a"})
        assert leases.live(core) == []


def test_an_upgrade_offboards_nobody_even_under_an_admins_write(server, bo):
    payload = '{"node_type": "person", "upgrades": [{"from": "2026.01.01.1", "to": "2026.03.02.1", "fn": "up"}]}'
    code = 'export const up = (n) => ({offboarded: "2026-01-01"})'
    activate(server, bo, schema("schema-person", payload, code=code))
    assert set_status(server, "person-admin", "here").status == 403
    assert server.get("/v1/me")["is_admin"]
    set_status(server, "schema-person", "retired")
