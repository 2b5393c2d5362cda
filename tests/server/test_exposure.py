import os
import re
import ssl
import sys

import httpx2
import pytest

from benchmarks.board_client import BoardClient
from loreboard.runtime.core import Core
from loreboard.server.app import create_app
from loreboard.services.dispatch import operations
from loreboard.settings import Settings
from tests.support import ROOT, failure
from tests.support.certificates import self_signed
from tests.support.commands import loreboard, mint
from tests.support.servers import ForkedServer, ThreadServer

PUBLIC = re.compile(r"/healthz|/openapi\.json|/\.well-known/oauth-.*|/oauth/.*|/sign-in|/static/.*")


@pytest.fixture(scope="module")
def routes(tmp_path_factory):
    """Every method and path that the application has, with its parameters filled in."""
    with Core(Settings(home=tmp_path_factory.mktemp("routes"))) as core:
        found = create_app(core).routes
    return [
        (method, re.sub(r"{\w+}", "default", route.path))
        for route in found
        for method in sorted((route.methods or {"GET", "POST", "DELETE"}) - {"HEAD"})
    ]


def test_every_route_refuses_a_missing_revoked_or_expired_token_and_admin_routes_a_member(server, bo, routes):
    revoked = server.post("/v1/admin/tokens", {"person": "person-admin"})
    server.request("DELETE", f"/v1/admin/tokens/{revoked['hash_prefix']}")
    dead = ["", revoked["token"], mint(server.home, "person-admin", "--expires", "2020-01-01")]
    private = [(method, path) for method, path in routes if not PUBLIC.fullmatch(path)]
    assert len(private) > 80
    assert len({path for _, path in routes if PUBLIC.fullmatch(path)}) <= 16
    replies = [(route, server.request(*route, token=token)) for route in private for token in dead]
    let_in = [
        route
        for route, reply in replies
        if reply.status != 401 and not reply.headers.get("Location", "").startswith("/sign-in")
    ]
    assert let_in == []

    admin = [(method, path) for method, path in routes if path.startswith("/v1/admin/")]
    assert len(admin) == sum(operation.admin for operation in operations())
    for route in [*admin, ("GET", "/v1/export?history=1")]:
        assert failure(server.request(*route, token=bo)) == (403, "forbidden")


def test_a_foreign_host_or_origin_is_refused_on_every_door(server):
    for path in ("/v1/me", "/api/boards", "/mcp"):
        assert server.request("GET", path, headers={"Host": "rebound.example"}).status == 421
        assert server.request("GET", path, headers={"Host": "localhost@rebound.example"}).status == 421
        for origin in ("https://elsewhere.example", "null", "http://localhost.elsewhere.example"):
            assert server.request("GET", path, headers={"Origin": origin}).status == 403
    local = server.request("GET", "/v1/me", headers={"Host": "localhost:1", "Origin": "http://localhost:6274"})
    assert (local.status, local.headers["Access-Control-Allow-Origin"]) == (200, None)


def test_a_public_url_admits_its_host_and_listed_origins(home):
    env = {**os.environ, "LOREBOARD_ALLOW_ORIGINS": "https://wall.example.test"}
    with ThreadServer(home, env=env, options=["--public-url", "HTTPS://KB.example.test:443/"]) as server:
        for origin in ("https://kb.example.test", "https://wall.example.test"):
            reply = server.request("GET", "/v1/me", headers={"Host": "kb.example.test", "Origin": origin})
            assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (200, "*")
        assert server.request("GET", "/v1/me", headers={"Host": "other.example.test"}).status == 421
        challenge = server.request("POST", "/mcp", token="").headers["WWW-Authenticate"]
        assert 'resource_metadata="https://kb.example.test/.well-known/oauth-protected-resource/mcp"' in challenge


def test_it_serves_tls_itself_and_external_programs_still_reach_it(home, tmp_path):
    certificate, key = self_signed(tmp_path)
    handler = ROOT / "examples" / "chat_handler.py"
    env = {**os.environ, "LOREBOARD_CHAT_HANDLER": f"{sys.executable} {handler}"}
    with (
        ThreadServer(home, env=env, options=["--tls-cert", certificate, "--tls-key", key]) as server,
        httpx2.Client(
            base_url=f"{server.url}/api/boards/default",
            verify=ssl.create_default_context(cafile=certificate),
            headers={"Authorization": f"Bearer {server.token}"},
            trust_env=False,
        ) as client,
    ):
        card = {"card_id": "a", "candidate_card_content": {"id": "a"}}
        client.post("/mcp", json={"tool": "manage.upsert-card", "args": card}).raise_for_status()
        with client.stream("GET", "/sse?clientId=c") as events:
            lines = events.iter_lines()
            next(lines)
            client.post("/cards/a/chats/subscribe-sse", json={"clientId": "c"}).raise_for_status()
            client.post("/cards/a/actions", json={"actionType": "chat-send", "payload": {"text": "Hi", "turn": "1"}})
            assert any('"assistant"' in line for line in lines)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "0.0.0.0"], "--tls-cert and --tls-key, or --public-url"),
        (["--host", "0.0.0.0", "--public-url", "http://localhost"], "not a loopback address"),
        (["--public-url", "http://kb.example.test"], "--public-url: give https://host"),
        (["--public-url", "https://kb.example.test/sub"], "no path"),
        (["--tls-cert", __file__], "--tls-key: give it together"),
        (["--tls-cert", __file__, "--tls-key", __file__], "PEM certificate"),
    ],
    ids=range(6),
)
def test_an_unsafe_or_broken_exposure_is_refused_with_the_fix(home, options, cause):
    refused = loreboard(home, "serve", *options, check=False)
    assert refused.returncode == 1
    assert cause in refused.stderr


def test_each_token_has_its_own_rate_limit_on_every_door(home):
    env = {**os.environ, "LOREBOARD_RATE_LIMIT": "3"}
    with ThreadServer(home, env=env) as server, BoardClient(server, "default").events() as events:
        assert [server.request("GET", "/v1/me").status for _ in range(3)] == [200, 200, 429]
        assert failure(server.request("POST", "/mcp", {})) == (429, "rate_limited")
        assert 1 <= int(server.request("GET", "/api/boards").headers["Retry-After"]) <= 20
        other = BoardClient(server, "default")
        server.token = mint(home, "person-admin")
        other.upsert({"id": "a"})
        events.until(kind="card_refreshed")


def test_guessing_tokens_is_slowed_without_locking_out_the_address(home):
    with ThreadServer(home) as server:
        replies = [server.request("GET", "/v1/me", token=f"spor_pat_{number}") for number in range(45)]
        assert [replies[0].status, replies[25].status, replies[-1].status] == [401, 401, 429]
        assert int(replies[-1].headers["Retry-After"]) >= 1
        assert server.request("GET", "/v1/me").status == 200


def test_routes_that_are_left_out_say_so_unless_the_client_expects_a_404(server):
    for route in [("POST", "/v1/nodes/task-a/readiness"), ("GET", "/v1/program/task-a"), ("POST", "/v1/merge")]:
        assert failure(server.request(*route)) == (501, "unimplemented")
    for path in ("/v1/me/org-choices", "/v1/agents", "/v1/agents/a/capabilities"):
        assert failure(server.request("GET", path)) == (404, "not_found")


def test_no_secret_reaches_the_log(home, tmp_path, capfd):
    # The model command fails, and the server logs what it printed.
    (tmp_path / "secret").write_text(token := mint(home, "person-admin", "--admin"), encoding="utf-8")
    command = f"sh -c 'cat {tmp_path / 'secret'} >&2; exit 1'"
    env = {**os.environ, "LOREBOARD_MODEL_API": "command", "LOREBOARD_MODEL_COMMAND": command}
    with ForkedServer(home, token, env=env) as server:
        assert server.request("POST", f"/v1/capture?token={token}", {"text": "We decided."}).status == 503
    logged = capfd.readouterr().err
    assert "(withheld)" in logged
    assert token[-30:] not in logged
