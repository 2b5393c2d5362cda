from datetime import UTC, datetime, timedelta

import pytest

from loreboard.errors import Forbidden
from loreboard.runtime.core import Core
from loreboard.services.auth import access
from loreboard.services.auth.tokens import TOKENS_PER_PERSON
from loreboard.services.dispatch import operations, perform
from loreboard.settings import Settings
from tests.support import call_tool, failure, new_member, node
from tests.support.commands import mint


@pytest.fixture(scope="module")
def core(server):
    with Core(Settings(home=server.home)) as opened:
        yield opened


def own(server, token, **fields):
    return server.request("POST", "/v1/me/tokens", fields, token=token)


def signed_in(core, token):
    """Return the access token of a grant made from a personal token."""
    with core.database.writing() as connection:
        parent = access.hash_of(token)
        return access.issue(
            core, connection, "access", parent=parent, family=parent, audience="", seconds=600, read_only=False
        )


def test_a_member_mints_lists_and_revokes_their_own_tokens(server, bo):
    reply = own(server, bo, label="laptop", person="person-admin")
    minted = reply.json()
    assert (reply.status, minted["person"], minted["last_used"]) == (201, "person-bo", None)
    assert datetime.fromisoformat(minted["expires"]) - datetime.fromisoformat(minted["created"]) == timedelta(days=365)
    server.get("/v1/me", token=minted["token"])
    listed = server.get("/v1/me/tokens", token=bo)["tokens"]
    assert {one["person"] for one in listed} == {"person-bo"}
    [laptop] = [one for one in listed if one["label"] == "laptop"]
    assert datetime.fromisoformat(laptop["last_used"]) <= datetime.now(UTC)
    path = f"/v1/me/tokens/{minted['hash_prefix']}"
    assert failure(server.request("DELETE", path)) == (404, "not_found")
    assert server.request("DELETE", path, token=bo).json()["revoked"]
    assert server.request("GET", "/v1/me", token=minted["token"]).status == 401


def test_bad_options_and_unbound_tokens_are_refused(server, bo):
    for wrong in ({"expires": "366d"}, {"expires": "soon"}, {"label": "x" * 201}, {"label": "a\nb"}, {"label": bo}):
        refused = own(server, bo, **wrong)
        assert failure(refused) == (422, "invalid_node")
        assert bo.encode() not in refused.content
    unbound = mint(server.home, "person-nobody")
    for method, path in [("GET", ""), ("POST", ""), ("DELETE", "/0123456789ab")]:
        assert failure(server.request(method, f"/v1/me/tokens{path}", token=unbound)) == (403, "forbidden")


def test_a_person_has_a_limited_number_of_tokens(server):
    token = new_member(server, "many")
    last = [own(server, token) for _ in range(TOKENS_PER_PERSON - 1)][-1].json()
    assert failure(own(server, token)) == (409, "conflict")
    server.request("DELETE", f"/v1/me/tokens/{last['hash_prefix']}", token=token)
    assert [own(server, token, expires="2020-01-01").status for _ in range(3)] == [201] * 3
    assert server.get("/v1/me/tokens", token=token)["count"] == TOKENS_PER_PERSON


def test_a_sign_in_mints_nothing_and_ends_with_its_personal_token(server, core):
    minted = own(server, server.token).json()
    grant = signed_in(core, minted["token"])
    assert server.get("/v1/me", token=grant)["is_admin"]
    for path in ("/v1/me/tokens", "/v1/admin/tokens"):
        assert failure(server.request("POST", path, {"person": "person-admin"}, token=grant)) == (403, "forbidden")
    assert server.request("DELETE", f"/v1/admin/tokens/{minted['hash_prefix']}").json()["oauth_grants_revoked"] == 1
    assert server.request("GET", "/v1/me", token=grant).status == 401


def test_a_read_only_token_is_refused_by_every_writing_operation(server, core):
    token = mint(server.home, "person-admin", "--read-only", "--label", "wall")
    me = server.get("/v1/me", token=token)
    assert (me["read_only"], me["is_admin"], me["org"]) == (True, True, "local")
    for secret in (token, signed_in(core, token)):
        actor = access.authenticate(core, secret, "rest")
        for operation in (one for one in operations() if one.writes):
            with pytest.raises(Forbidden, match="read-only"):
                perform(core, actor, operation, {})
    assert failure(server.request("POST", "/v1/nodes", {"nodes": [node("dec-no")]}, token=token)) == (403, "forbidden")
    assert call_tool(server, "put_node", {"node": node("dec-no")}, token=token).is_error
    assert server.request("POST", "/v1/digest", {"query": "anything"}, token=token).status == 200


def test_both_routes_mint_read_only_tokens(server, bo):
    by_admin = server.post("/v1/admin/tokens", {"person": "person-bo", "read_only": True})
    for minted in (by_admin, own(server, bo, read_only=True).json()):
        assert failure(own(server, minted["token"], read_only=True)) == (403, "forbidden")
