"""Seeing and ending OAuth grants, which people know as connectors."""

import httpx2
import pytest

from loreboard.services.oauth.protocol import DEVICE_GRANT
from tests.support import call_tool, failure, new_member
from tests.support.oauth import refresh, refusal, sign_in, works
from tests.support.servers import ThreadServer

DAY = 86_400


def client_of(server):
    return httpx2.Client(base_url=server.url, trust_env=False, timeout=60)


@pytest.fixture
def http(server):
    with client_of(server) as client:
        yield client


def listed(server, token=None, query=""):
    return server.get(f"/v1/connectors{query}", token=token)["connectors"]


def end(server, connector, token=None):
    return server.request("DELETE", f"/v1/connectors/{connector['id']}", token=token)


def test_a_connector_is_listed_once_with_its_app_its_token_and_its_real_end(server, http):
    minted = server.post("/v1/me/tokens", {"label": "laptop", "expires": "2d"}, token=new_member(server, "cy"))
    grant = sign_in(http, minted["token"], read_only="on")
    [connector] = listed(server, refresh(http, grant).json()["access_token"])
    assert (connector["app"], connector["hosts"], connector["read_only"]) == ("Notes", ["localhost"], True)
    assert (connector["person"], connector["name"], connector["token_label"]) == ("person-cy", "Cy", "laptop")
    assert (connector["token_hash_prefix"], connector["expires"]) == (minted["hash_prefix"], minted["expires"])


def test_a_terminals_sign_in_is_a_connector_too(server, http):
    token = new_member(server, "di")
    started = http.post("/oauth/device_authorization", json={"client_id": "spor-cli"}).json()
    http.post("/oauth/device", data={"user_code": started["user_code"], "token": token})
    http.post("/oauth/token", json={"grant_type": DEVICE_GRANT, "device_code": started["device_code"]})
    assert [(one["app"], one["hosts"]) for one in listed(server, token)] == [("spor-cli", [])]


def test_ending_a_connector_ends_its_tokens_and_links_and_nothing_else(server, http):
    token = new_member(server, "eve")
    ended = sign_in(http, token)
    [connector] = listed(server, token)
    kept, link = sign_in(http, token), server.post("/v1/lens/lens-my-work/ticket", {}, token=ended["access_token"])
    assert not call_tool(server, "end_connector", {"id": connector["id"]}, token=token).is_error
    assert (works(http, ended), works(http, kept), http.get(link["url"]).status_code) == (False, True, 401)
    assert refusal(refresh(http, ended)) == "invalid_grant"
    assert len(listed(server, token)) == 1
    assert failure(end(server, connector, token)) == (404, "not_found")


def test_only_an_admin_sees_or_ends_the_connectors_of_others(server, http, bo):
    token = new_member(server, "flo")
    grant = sign_in(http, token)
    [connector] = listed(server, token)
    assert listed(server) == listed(server, bo) == []
    assert failure(server.request("GET", "/v1/connectors?everyone=true", token=bo)) == (403, "forbidden")
    assert failure(end(server, connector, bo)) == (404, "not_found")
    assert failure(end(server, connector, server.post("/v1/me/tokens", {"read_only": True})["token"]))[0] == 403
    assert works(http, grant)
    assert connector in listed(server, query="?everyone=true")
    assert end(server, connector).status == 200
    assert not works(http, grant)


def test_a_connector_that_can_no_longer_act_is_not_listed(home):
    with ThreadServer(home) as server, client_of(server) as http:
        brief, revoked = (server.post("/v1/me/tokens", {"expires": "1d"}) for _ in range(2))
        for token in (server.token, brief["token"], revoked["token"]):
            sign_in(http, token)
        server.request("DELETE", f"/v1/me/tokens/{revoked['hash_prefix']}")
        for days, count in [(0, 2), (1, 1), (88, 1), (1, 0)]:
            server.move_clock(days * DAY)
            assert len(listed(server)) == count
        sign_in(http, server.token)
    with ThreadServer(home, server.token, options=["--public-url", "https://kb.example.test"]) as moved:
        assert listed(moved) == []
