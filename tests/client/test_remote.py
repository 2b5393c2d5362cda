"""The remote channel against servers that misbehave, and the saved login."""

import json
import re
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from email.utils import formatdate

import pytest

from loreboard import errors
from loreboard.client.remote import Remote
from loreboard.client.target import Target, find_target
from tests.support import node, put
from tests.support.fake_server import reply, stand_in
from tests.support.terminal import Terminal


def sent(url, route="GET /v1/me", fields=None, token="secret", **options):
    with closing(Remote(Target(None, url, token))) as remote:
        return remote.send(route, fields or {}, **options)


def failed(*arguments, **options):
    with pytest.raises(errors.LoreError) as caught:
        sent(*arguments, **options)
    return caught.value


def test_both_envelopes_come_back_as_the_errors_they_were(server):
    put(server, node("dec-a"))
    stale = failed(server.url, "POST /v1/nodes/{id}/restore", {"id": "dec-a", "revision": "0" * 40}, server.token)
    assert (type(stale), stale.revision) == (errors.Conflict, server.get("/v1/nodes/dec-a")["revision"])
    board = failed(server.url, "POST /api/boards", {"id": []}, server.token)
    assert (type(board), board.status, board.code) == (errors.Invalid, 400, "invalid_node")
    assert len(failed(server.url, "POST /v1/nodes/{id}/edges", {"id": "dec-a"}, server.token).details) == 2
    assert "loreboard login" in failed(server.url).message
    for kind in (one for one in errors.LoreError.__subclasses__() if one.__module__ == errors.__name__):
        body = {"error": {"code": kind.code, "message": "m", "details": ["d"]}, "available": ["x"]}
        with stand_in(lambda _, kind=kind, body=body: reply(kind.status, body)) as mock:
            error = failed(mock.url)
        error.message = error.message.partition(" (run")[0]
        assert (type(error), error.envelope()) == (kind, body)


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"\x00\xffgarbage\r\n",
        reply(200, b"<html>Sign in</html>"),
        reply(200, b"[" * 100_000),
        reply(404, {"error": {"code": 1}}),
        reply(502, b"<html>"),
        reply(307, b"", Location="/elsewhere"),
        b'HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\n{"a": 1}',
        b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n{}",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n",
    ],
    ids=lambda answer: repr(answer[:24]),
)
def test_what_is_no_reply_of_ours_is_unreachable_and_is_asked_once(answer):
    with stand_in(lambda _: answer) as mock:
        assert type(failed(mock.url)) is errors.Unreachable
    assert len(mock.seen) == 1


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_the_deadline_ends_a_reply_that_drips_for_ever(start):
    over = threading.Event()

    def drip(request):
        request.wfile.write(start)
        while not over.wait(0.02):
            request.wfile.write(b" ")

    with stand_in(drip) as mock:
        assert "timed out" in failed(mock.url, seconds=0.2).message
        over.set()


def test_queries_are_spelt_for_the_server_on_one_connection_and_retry_after_is_read():
    with stand_in(lambda _: reply(200, {})) as mock, closing(Remote(Target(None, mock.url, "t"))) as remote:
        for _ in range(2):
            remote.send("GET /v1/x/{id}", {"id": "é ?", "on": True, "type": ["a", "b"], "none": None, "no": []})
        assert {(one.path, one.port) for one in mock.seen} == {
            ("/v1/x/%C3%A9%20%3F?on=true&type=a%2Cb", mock.seen[0].port)
        }
        for asked in ("90", formatdate(time.time() + 90, usegmt=True)):
            mock.answer = lambda _, asked=asked: reply(429, b"slow down", Retry_After=asked)
            assert 60 < failed(mock.url).seconds <= 90


def test_a_bad_address_or_token_is_refused_without_being_repeated(tmp_path, monkeypatch):
    for url in ("kb.example.test", "ftp://x", "https://me:secret@x", "https://x:port", "https://[", "https://a b"):
        assert "must be like" in (message := failed(url).message)
        assert "secret" not in message
    assert "secret" not in failed("http://127.0.0.1", token="secret\nx").message
    monkeypatch.setenv("LOREBOARD_HOME", str(tmp_path))
    monkeypatch.setenv("LOREBOARD_SERVER", "http://kb.example.test")
    with pytest.raises(errors.Invalid, match="plain http"):
        Remote(find_target())
    for name, value in (("LOREBOARD_ALLOW_HTTP", "1"), ("SPOR_SERVER", "http://kb.example.test/")):
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            Remote(find_target()).close()


def test_https_goes_by_the_proxy_and_trusts_a_named_authority(tmp_path, monkeypatch):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext".split()
    command = ["openssl", *options, "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    with stand_in(lambda _: reply(200, {"a": 1}), context) as mock:
        url = mock.url.replace("http:", "https:")
        assert "SSL_CERT_FILE" in failed(url).message
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        assert sent(url) == {"a": 1}
    with stand_in(lambda _: reply(407, b"")) as proxy:
        monkeypatch.setenv("https_proxy", proxy.url.replace("//", "//me:pw@"))
        monkeypatch.setenv("no_proxy", "")
        assert "407" in failed("https://kb.example.test").message
    [seen] = proxy.seen
    assert (seen.path, seen.headers["Proxy-Authorization"]) == ("kb.example.test:443", "Basic bWU6cHc=")
    assert "Authorization" not in seen.headers


def test_a_device_login_is_private_renews_once_for_many_and_is_revoked(server, tmp_path, monkeypatch):
    terminal = Terminal(tmp_path)
    with subprocess.Popen(["loreboard", "login", server.url], env=terminal.env, stderr=subprocess.PIPE) as process:
        code = re.search(r"code (\S+)\.", process.stderr.readline().decode())[1]
        assert server.request("POST", "/oauth/device", {"user_code": code, "token": server.token}).status == 200
    file = terminal.home / "login.json"
    assert (process.returncode, file.stat().st_mode & 0o777) == (0, 0o600)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"token": "spor_oat_expired"}))
    monkeypatch.setenv("LOREBOARD_HOME", str(terminal.home))

    def token_used(remote):
        with closing(remote):
            assert remote.send("GET /v1/me", {})["person"] == "person-admin"
            return json.loads(file.read_text())["token"]

    with ThreadPoolExecutor(6) as pool:
        [token] = set(pool.map(token_used, [Remote(find_target()) for _ in range(6)]))
    terminal.run("logout")
    assert not file.exists()
    assert server.request("GET", "/v1/me", token=token).status == 401


def test_a_pasted_token_is_checked_first_and_a_damaged_login_is_named(server, tmp_path):
    terminal = Terminal(tmp_path)
    terminal.run("login", server.url, "--token", "-", stdin="wrong\n", status=1)
    assert server.token not in terminal.run("login", server.url, "--token", server.token, status=2).stderr
    assert "no saved login" in terminal.run("logout").stdout
    assert "as Admin" in terminal.run("login", server.url + "/", "--token", "-", stdin=f"{server.token}\r\n").stdout
    (terminal.home / "login.json").write_text("[1")
    assert "login.json is damaged" in terminal.run("outbox", status=1).stderr
    terminal.run("logout")
    assert "empty" in terminal.run("outbox").stdout


def test_a_saved_login_is_not_given_the_spor_clients_token(server, tmp_path):
    terminal = Terminal(tmp_path)
    terminal.run("login", server.url, "--token", "-", stdin=server.token)
    assert "person-admin" in terminal.run("whoami", SPOR_TOKEN="for-another-server").stdout
