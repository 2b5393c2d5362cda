"""OAuth through the whole application, in this process so that the tests can move its clock."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.testclient import TestClient

from loreboard.runtime.core import Core
from loreboard.server.app import create_app
from loreboard.services.auth import identity
from loreboard.services.oauth.protocol import DEVICE_GRANT, GRANT_TYPES
from loreboard.settings import Settings
from loreboard.store import oauth
from tests.support import node
from tests.support.oauth import (
    CALLBACK,
    answer,
    asking,
    bearer,
    exchange,
    new_code,
    refresh,
    refusal,
    register,
    sign_in,
    works,
)
from tests.support.servers import ForkedServer, ThreadServer

PUBLIC = "https://kb.example.test"
DAY = 86400


@contextmanager
def opened(home, public_url=PUBLIC):
    clock = SimpleNamespace(now=time.time())
    with Core(Settings(home=home, public_url=public_url), lambda: clock.now) as core:
        identity.first_admin(core)
        yield SimpleNamespace(core=core, clock=clock, app=create_app(core))


def visitor(site, address, base=PUBLIC):
    """Its requests arrive as a proxy sends them: plain HTTP, with the public Host."""
    return TestClient(site.app, base.replace("https", "http"), follow_redirects=False, client=(address, 1))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture
def http(site, request):
    """Each test comes from an address of its own, so that its failures throttle no other."""
    return visitor(site, request.node.name)


@pytest.fixture
def token(site):
    return identity.enrol(site.core, "person-admin").token


def rows(site, table):
    with site.core.database.reading() as connection:
        return connection.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar()


def can_write(http, grant):
    sent = {"nodes": [node("dec-signed-in")], "if_exists": "skip"}
    status = http.post("/v1/nodes", json=sent, headers=bearer(grant["access_token"])).status_code
    assert status in (200, 403)
    return status == 200


def start_device(http):
    return http.post("/oauth/device_authorization", json={"client_id": "spor-cli", "resource": PUBLIC}).json()


def poll(http, started):
    return http.post("/oauth/token", json={"grant_type": DEVICE_GRANT, "device_code": started["device_code"]})


def test_discovery_names_the_public_url(http):
    for path in ("", "/mcp"):
        resource = http.get(f"/.well-known/oauth-protected-resource{path}").json()
        assert (resource["resource"], resource["authorization_servers"]) == (f"{PUBLIC}/mcp", [PUBLIC])
    metadata = http.get("/.well-known/oauth-authorization-server").json()
    assert metadata["issuer"] == PUBLIC
    assert metadata["code_challenge_methods_supported"] == ["S256"]
    assert metadata["client_id_metadata_document_supported"]
    endpoints = [url for name, url in metadata.items() if name.endswith("_endpoint")]
    assert len(endpoints) == 5
    assert all(url.startswith(f"{PUBLIC}/oauth/") for url in endpoints)


def test_consent_gives_a_code_for_tokens_that_act_as_the_person(site, http, token):
    client = register(http, token_endpoint_auth_method="client_secret_post")
    given = answer(http.post("/oauth/authorize", data=asking(client, token=f" {token}\n", resource=f"{PUBLIC}/mcp")))
    assert (given["state"], given["iss"]) == ("a b&c", PUBLIC)
    reply = exchange(http, client, given["code"], resource=f"{PUBLIC}/")
    grant = reply.json()
    assert (grant["token_type"], grant["expires_in"], reply.headers["cache-control"]) == (
        "Bearer",
        30 * DAY,
        "no-store",
    )
    assert http.get("/v1/me", headers=bearer(grant["access_token"])).json()["person"] == "person-admin"
    assert can_write(http, grant)
    assert not works(http, {"access_token": grant["refresh_token"]})
    stored = b"".join(path.read_bytes() for path in site.core.settings.home.glob("loreboard.db*"))
    for secret in (token, given["code"], grant["access_token"], grant["refresh_token"][:60]):
        assert secret[-32:].encode() not in stored
    assert grant["refresh_token"][-32:].encode() not in stored


def test_the_consent_page_shows_who_asks_as_text_and_cannot_be_framed(http):
    client = register(http, "https://app.example.test/cb", client_name="<b>Notes\u202e</b>")
    page = http.get("/oauth/authorize", params=asking(client, redirect_uri="", state='"><i>'))
    assert "&lt;b&gt;Notes&lt;/b&gt;" in page.text
    assert "<b>app.example.test</b>" in page.text
    assert "<i>" not in page.text
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert (page.headers["cache-control"], page.headers["referrer-policy"]) == ("no-store", "same-origin")


def test_denying_needs_no_token_and_keeps_the_callbacks_query(http):
    uri = "https://app.example.test/cb?team=7"
    reply = http.post("/oauth/authorize", data=asking(register(http, uri), redirect_uri=uri, decision="deny"))
    assert answer(reply) == {"team": "7", "error": "access_denied", "state": "a b&c", "iss": PUBLIC}


def test_only_a_personal_token_in_the_form_approves(http, token):
    fields, grant = asking(register(http)), sign_in(http, token)
    for wrong in ("", "spor_pat_" + "0" * 64, grant["access_token"], grant["refresh_token"]):
        reply = http.post("/oauth/authorize", data={**fields, "token": wrong})
        assert reply.status_code == 401
        assert not wrong or wrong not in reply.text
    for path in ("/v1/me/tokens", "/v1/admin/tokens"):
        assert (
            http.post(path, json={"person": "person-admin"}, headers=bearer(grant["access_token"])).status_code == 403
        )
    assert http.post("/oauth/authorize", params={"token": token}, data=fields).status_code == 401


def test_a_grant_is_read_only_by_choice_or_by_its_token(http, token):
    reader = http.post("/v1/me/tokens", json={"read_only": True}, headers=bearer(token)).json()["token"]
    for grant in (sign_in(http, token, read_only="on"), sign_in(http, reader)):
        assert works(http, grant)
        assert not can_write(http, grant)
        assert not can_write(http, refresh(http, grant).json())


@pytest.mark.parametrize(
    ("registered", "asked", "passes"),
    [
        (CALLBACK, "http://localhost:49200/cb", True),
        (CALLBACK, "http://localhost:49200/other", False),
        (CALLBACK, "http://localhost.example.test/cb", False),
        (CALLBACK, "http://user@localhost/cb", False),
        (CALLBACK, "http://localhost/cb#x", False),
        (CALLBACK, "http://localhost/cb?x=1", False),
        ("http://[::1]:80/cb", "http://[::1]:81/cb", True),
        ("http://127.0.0.1:33418", "http://127.0.0.1:5/", True),
        ("https://app.example.test/cb", "https://app.example.test:8443/cb", False),
        ("cursor://anysphere.cursor-mcp/oauth/callback", "cursor://anysphere.cursor-mcp/oauth/callback", True),
        ("com.example.app:/done", "com.example.app:/done", True),
    ],
)
def test_a_redirect_must_match_but_for_a_loopback_port(http, token, registered, asked, passes):
    client = register(http, registered)
    reply = http.post("/oauth/authorize", data=asking(client, redirect_uri=asked, token=token))
    if passes:
        assert reply.headers["location"].startswith(f"{asked}?code=")
        assert works(http, exchange(http, client, answer(reply)["code"], redirect_uri=asked).json())
    else:
        assert (reply.status_code, reply.headers.get("location")) == (400, None)


def test_unsafe_or_oversized_registrations_are_refused(http):
    unsafe = ["JavaScript:alert(1)", " java\nscript:1", "data:text/html,x", "file:///x", "ms-msdt:/id", "ws://a.test/"]
    unsafe += ["http://app.example.test/", "https://a@b.test/", "https://a.test/#", "https://a.test/" + "x" * 600]
    for uris in [*([uri] for uri in unsafe), [CALLBACK] * 11, None]:
        expected = "invalid_redirect_uri" if uris else "invalid_client_metadata"
        assert refusal(http.post("/oauth/register", json={"redirect_uris": uris})) == expected
    assert refusal(http.post("/oauth/register", content="{")) == "invalid_client_metadata"
    assert refusal(http.post("/oauth/register", json={"client_name": "x" * 20_000}), 413)
    assert http.post("/oauth/register", data={"redirect_uris": CALLBACK}).json()["redirect_uris"] == [CALLBACK]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": ""}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": f"{PUBLIC}.example.test/mcp"}, "invalid_target"),
        ({"resource": [PUBLIC, f"{PUBLIC}/v1"]}, "invalid_target"),
        ({"resource": f"{PUBLIC}/v1?/mcp"}, "invalid_target"),
        ({"resource": f"{PUBLIC}/mcp?tools=graph#part"}, "invalid_target"),
    ],
)
def test_a_bad_request_goes_back_to_a_local_client_but_to_no_site_unasked(http, fields, error):
    uri = "https://app.example.test/cb"
    client = register(http, CALLBACK, uri)
    given = answer(http.get("/oauth/authorize", params=asking(client, **fields)))
    assert (given["error"], given["state"], given["iss"]) == (error, "a b&c", PUBLIC)
    page = http.get("/oauth/authorize", params=asking(client, redirect_uri=uri, **fields))
    assert page.status_code == 400
    assert f'href="{uri}?error={error}' in page.text


@pytest.mark.parametrize("path", ["/mcp?tools=graph", "/mcp/?tools=daily,boards", "/mcp?tools=daily%2Cboards"])
def test_an_address_that_chooses_tools_is_our_resource(http, token, path):
    client, resource = register(http), f"{PUBLIC}{path}"
    code = new_code(http, client, token, resource=resource)
    assert works(http, exchange(http, client, code, resource=resource).json())


def test_a_code_works_once_for_its_own_client_and_a_replay_ends_the_grant(http, token):
    client = register(http)
    code = new_code(http, client, token)
    for wrong in ({"code_verifier": "w" * 43}, {"client_id": register(http)}, {"redirect_uri": f"{CALLBACK}2"}):
        assert refusal(exchange(http, client, code, **wrong)) == "invalid_grant"
    assert refusal(exchange(http, client, code, resource="https://other.example.test/mcp")) == "invalid_target"
    grant = exchange(http, client, code).json()
    assert refusal(exchange(http, client, code, code_verifier="w" * 43)) == "invalid_grant"
    assert works(http, grant)
    assert refusal(exchange(http, client, code)) == "invalid_grant"
    assert not works(http, grant)
    assert refusal(refresh(http, grant)) == "invalid_grant"


def test_codes_and_tokens_expire(site, http, token):
    client = register(http)
    code, grant, idle = new_code(http, client, token), sign_in(http, token), sign_in(http, token)
    site.clock.now += 600
    assert refusal(exchange(http, client, code)) == "invalid_grant"
    site.clock.now += 30 * DAY
    assert not works(http, grant)
    grant = refresh(http, grant).json()
    site.clock.now += 60 * DAY
    assert refusal(refresh(http, idle)) == "invalid_grant"
    assert works(http, refresh(http, grant).json())


def test_a_quick_replay_of_a_refresh_token_is_refused_and_a_late_one_ends_the_grant(site, http, token):
    first = sign_in(http, token)
    assert refusal(refresh(http, first, client_id="another")) == "invalid_grant"
    winner = refresh(http, first).json()
    for seconds in (0.1, 59):
        site.clock.now += seconds
        assert refusal(refresh(http, first)) == "invalid_grant"
        assert works(http, winner)
    site.clock.now += 2
    assert refusal(refresh(http, first)) == "invalid_grant"
    assert not works(http, winner)
    assert refusal(refresh(http, winner)) == "invalid_grant"


def test_endless_refreshing_keeps_few_rows_and_still_knows_the_oldest_replay(site, http, token):
    first = grant = sign_in(http, token)
    before = rows(site, "derived_tokens")
    for _ in range(40):
        site.clock.now += 2
        grant = refresh(http, grant).json()
    assert rows(site, "derived_tokens") - before <= 30
    assert works(http, grant)
    assert refusal(refresh(http, first)) == "invalid_grant"
    assert not works(http, grant)


def test_one_of_many_refreshes_wins_across_processes(home):
    with ThreadServer(home) as one, ForkedServer(home) as two, httpx2.Client(base_url=one.url, trust_env=False) as http:
        sent = {"grant_type": "refresh_token", "refresh_token": sign_in(http, one.token)["refresh_token"]}
        with ThreadPoolExecutor(12) as pool:
            replies = list(pool.map(lambda server: server.request("POST", "/oauth/token", sent), [one, two] * 6))
        assert sorted(reply.status for reply in replies) == [200] + [400] * 11
        [winner] = [reply.json() for reply in replies if reply.status == 200]
        assert works(http, refresh(http, winner).json())


@pytest.mark.parametrize("how", ["revoked", "expired"])
def test_everything_ends_with_the_personal_token(site, http, token, how):
    personal, client = identity.enrol(site.core, "person-admin", expires="1d"), register(http)
    site.clock.now += DAY - 100
    grant, code = sign_in(http, personal.token), new_code(http, client, personal.token)
    device = start_device(http)
    http.post("/oauth/device", data={"user_code": device["user_code"], "token": personal.token})
    assert grant["expires_in"] == 100
    assert works(http, grant)
    if how == "revoked":
        assert http.delete(f"/v1/admin/tokens/{personal.hash_prefix}", headers=bearer(token)).status_code == 200
    else:
        site.clock.now += 100
    assert not works(http, grant)
    for reply in (refresh(http, grant), exchange(http, client, code), poll(http, device)):
        assert refusal(reply) == "invalid_grant"


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_revoking_either_token_ends_its_grant_and_no_other(http, token, kind):
    client = register(http)
    grant, other = sign_in(http, token, client), sign_in(http, token, client)
    assert refusal(http.post("/oauth/revoke", data={"token": grant[kind]}, auth=("another", ""))) == "invalid_grant"
    for _ in range(2):
        assert http.post("/oauth/revoke", data={"token": grant[kind]}, auth=(client, "")).status_code == 200
    assert not works(http, grant)
    assert refusal(refresh(http, grant)) == "invalid_grant"
    assert refusal(http.post("/oauth/revoke", data={"token": token})) == "unsupported_token_type"
    assert works(http, other)


def test_a_grant_is_no_good_under_another_public_url(site, http, token):
    grant, base = sign_in(http, token), "https://copy.example.test"
    with opened(site.core.settings.home, base) as copy:
        elsewhere = visitor(copy, "anyone", base)
        assert not works(elsewhere, grant)
        assert refusal(refresh(elsewhere, grant)) == "invalid_grant"
    assert works(http, grant)


def test_floods_fill_no_table_and_evict_no_client_in_use(home, monkeypatch):
    for name, most in {
        "IDLE_CLIENTS": 6,
        "IDLE_CLIENTS_PER_ADDRESS": 3,
        "DEVICES": 6,
        "DEVICES_PER_ADDRESS": 3,
    }.items():
        monkeypatch.setattr(oauth, name, most)
    with opened(home) as site:
        http, token = visitor(site, "person"), identity.enrol(site.core, "person-admin").token
        live, lapsed = register(http), register(http)
        sign_in(http, token, live)
        http.post("/oauth/revoke", data={"token": sign_in(http, token, lapsed)["access_token"]})
        site.clock.now += 601
        fresh, device = register(http), start_device(http)

        def flood(addresses):
            for address in addresses:
                site.clock.now += 1
                register(visitor(site, address))
                start_device(visitor(site, address))
            return [http.get("/oauth/authorize", params=asking(one)).status_code for one in (live, lapsed, fresh)]

        assert flood(["one"] * 10) == [200, 200, 200]
        assert refusal(poll(http, device)) == "authorization_pending"
        assert flood(map(str, range(10))) == [200, 200, 400]
        assert (rows(site, "oauth_clients"), rows(site, "oauth_devices")) == (7, 6)


def test_past_the_limit_a_token_loses_the_grant_renewed_longest_ago(site, http, token, monkeypatch):
    monkeypatch.setattr(oauth, "GRANTS_PER_TOKEN", 2)
    busy, idle = sign_in(http, token), sign_in(http, token)
    site.clock.now += 1
    busy, newest = refresh(http, busy).json(), sign_in(http, token)
    assert [works(http, grant) for grant in (busy, idle, newest)] == [True, False, True]


def test_a_device_waits_slows_down_and_is_approved_once(site, http, token):
    started = start_device(http)
    assert (started["verification_uri"], started["expires_in"], started["interval"]) == (
        f"{PUBLIC}/oauth/device",
        900,
        5,
    )
    for seconds, error in [
        (0, "authorization_pending"),
        (1, "slow_down"),
        (5, "slow_down"),
        (15, "authorization_pending"),
    ]:
        site.clock.now += seconds
        assert refusal(poll(http, started)) == error
    typed = {"user_code": started["user_code"].lower().replace("-", " ")}
    assert started["user_code"] in http.get("/oauth/device", params=typed).text
    assert http.post("/oauth/device", data={**typed, "token": "wrong"}).status_code == 401
    assert http.post("/oauth/device", data={**typed, "token": token}).status_code == 200
    assert http.post("/oauth/device", data={**typed, "decision": "deny"}).status_code == 404
    grant = poll(http, started).json()
    assert refusal(poll(http, started)) == "invalid_grant"
    assert can_write(http, refresh(http, grant).json())


def test_an_answer_that_is_sent_twice_is_reported_as_it_was_the_first_time(http, token):
    allowed, denied = start_device(http), start_device(http)
    allow, deny = ({"user_code": one["user_code"], "token": token} for one in (allowed, denied))
    for _ in range(2):
        assert "can now work" in http.post("/oauth/device", data=allow).text
        assert "no access" in http.post("/oauth/device", data=deny | {"decision": "deny"}).text
    assert works(http, poll(http, allowed).json())
    assert "can now work" in http.post("/oauth/device", data=allow).text
    assert refusal(poll(http, allowed)) == "invalid_grant"
    for other in (deny, allow | {"read_only": "on"}):
        assert "used or expired" in http.post("/oauth/device", data=other).text


def test_a_device_is_told_when_it_is_denied_or_too_late(site, http, token):
    denied, late = start_device(http), start_device(http)
    http.post("/oauth/device", data={"user_code": denied["user_code"], "decision": "deny"})
    assert refusal(poll(http, denied)) == "access_denied"
    site.clock.now += 900
    assert http.post("/oauth/device", data={"user_code": late["user_code"], "token": token}).status_code == 404
    assert refusal(poll(http, late)) == "expired_token"
    foreign = {"client_id": "spor-cli", "resource": "https://other.example.test"}
    assert refusal(http.post("/oauth/device_authorization", data=foreign)) == "invalid_target"


@pytest.mark.parametrize("secret", ["token", "user_code", "refresh_token"])
def test_many_failures_throttle_their_address(site, http, token, secret):
    fields, started = asking(register(http), grant_type="refresh_token"), start_device(http)
    path = {"token": "authorize", "user_code": "device", "refresh_token": "token"}[secret]
    replies = [http.post(f"/oauth/{path}", data={**fields, secret: f"wrong{number}"}) for number in range(45)]
    assert replies[0].status_code != 429
    assert int(next(reply for reply in replies if reply.status_code == 429).headers["retry-after"]) > 0
    assert works(http, sign_in(http, token))
    assert visitor(site, "elsewhere").get(started["verification_uri_complete"]).status_code == 200


@settings(max_examples=120)
@given(
    st.sampled_from("authorize token revoke register device device_authorization".split()),
    st.dictionaries(
        st.sampled_from([*asking(""), *"grant_type code token refresh_token user_code resource redirect_uris".split()]),
        st.text() | st.sampled_from([*GRANT_TYPES, "http://[", "x://", 7, None, {}, [[]], ["a:b"]]),
    ),
)
@pytest.mark.slow
def test_no_input_is_a_server_error(site, path, fields):
    http = visitor(site, str(fields))
    assert http.post(f"/oauth/{path}", json={**asking(register(http)), **fields}).status_code < 500
