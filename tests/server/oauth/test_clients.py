"""Real clients against a real server: the official MCP client, a browser, nginx, and a client's own web site."""

import asyncio
import json
import os
import queue
import shutil
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from loreboard.services.oauth.protocol import DEVICE_GRANT
from tests.support.browser import Presser
from tests.support.certificates import self_signed
from tests.support.oauth import CALLBACK, asking, sign_in, works
from tests.support.servers import ForkedServer, ThreadServer

NGINX = """
daemon off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};
    location / {{
      proxy_pass {upstream}; proxy_http_version 1.1;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $remote_addr;
      proxy_set_header X-Forwarded-Proto $scheme;
    }}
  }}
}}
"""


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def publisher(certificate):
    """A client's web site. `pages` maps a path to its status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            status, headers, body = site.pages[self.path]
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.socket = context.wrap_socket(site.socket, server_side=True)
        site.pages, site.asked, site.url = {}, [], f"https://localhost:{site.server_port}"
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory, certificate, publisher):
    allowed = {"SSL_CERT_FILE": str(certificate[0]), "LOREBOARD_ALLOW_HOSTS": f"localhost:{publisher.server_port}"}
    with ForkedServer(tmp_path_factory.mktemp("home"), env={**os.environ, **allowed}) as running:
        yield running


@pytest.fixture
def http(server):
    with httpx2.Client(base_url=server.url, trust_env=False) as client:
        yield client


@pytest.fixture
def page(browser):
    with browser.new_context(ignore_https_errors=True) as context:
        opened, refused = context.new_page(), []
        opened.on("console", lambda message: "Content Security Policy" in message.text and refused.append(message.text))
        yield opened
        assert refused == []


@contextmanager
def behind_nginx(folder, certificate):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)("needs nginx on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        url = f"https://127.0.0.1:{port}"
        with ThreadServer(folder / "home", options=["--public-url", url]) as server:
            config = NGINX.format(port=port, certificate=certificate[0], key=certificate[1], upstream=server.url)
            (folder / "nginx.conf").write_text(config, encoding="utf-8")
            # nginx takes over the sockets that this variable lists, so early requests wait for it.
            with subprocess.Popen(
                [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"],
                env={"NGINX": f"{listener.fileno()};"},
                pass_fds=[listener.fileno()],
            ) as proxy:
                try:
                    yield url, server.token
                finally:
                    proxy.terminate()


def publish(site, path, headers=None, **fields):
    document = {"client_id": site.url + path, "client_name": "Field Notes", "redirect_uris": [CALLBACK], **fields}
    site.pages[path] = 200, headers or {}, json.dumps(document)
    return site.url + path


def connect(page, url, token, certificate, **options):
    """Sign the official client in, call a tool, refresh, and call it again. Return the consent page's text."""
    opened, trusted = queue.Queue(), ssl.create_default_context(cafile=certificate[0])

    def web(**more):
        return httpx2.AsyncClient(verify=trusted, trust_env=False, timeout=30, **more)

    async def open_url(address):
        opened.put(address)

    async def session():
        auth = BrowserAuth("Notes", open_url=open_url, http_client_factory=web, **options)
        async with (
            asyncio.timeout(60),
            web(auth=auth) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            before, account = await client.call_tool("get_node", {"id": "person-admin"}), auth.for_server(f"{url}/mcp")
            first = await account.get_access_token()
            await account.refresh()
            assert await account.get_access_token() != first
            return before, await client.call_tool("get_node", {"id": "person-admin"})

    # Playwright holds this thread's event loop.
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(asyncio.run, session())
        running.add_done_callback(lambda _: opened.put(None))
        page.goto(opened.get(timeout=60) or running.result())
        assert page.url.startswith(f"{url}/oauth/authorize?")
        shown = page.inner_text("main")
        page.get_by_label("Your personal token").fill(token)
        page.get_by_role("button", name="Allow").click()
        for result in running.result():
            assert not result.is_error
            assert "person-admin" in result.content[0].text
    assert opened.get(timeout=5) is None
    return shown


def test_the_official_client_signs_in_directly(page, server, certificate):
    assert "Connect Notes?" in connect(page, server.url, server.token, certificate)


def test_the_official_client_signs_in_through_nginx(page, tmp_path, certificate):
    with behind_nginx(tmp_path, certificate) as (url, token):
        assert "Connect Notes?" in connect(page, url, token, certificate)


def test_the_official_client_signs_in_with_a_metadata_document(page, server, certificate, publisher):
    url = publish(publisher, "/official.json", redirect_uris=["http://127.0.0.1/cimd/callback"])
    shown = connect(page, server.url, server.token, certificate, client_metadata_url=url)
    assert "Connect Field Notes?" in shown
    assert f"published by localhost:{publisher.server_port}" in shown


def test_a_document_is_cached_unless_it_says_not_to_be(http, server, publisher):
    for path, headers, fetches in [("/kept.json", {}, 1), ("/fresh.json", {"Cache-Control": "no-store"}, 2)]:
        client = publish(publisher, path, headers)
        assert http.get("/oauth/authorize", params=asking(client)).status_code == 200
        assert works(http, sign_in(http, server.token, client))
        assert publisher.asked.count(path) == fetches


def test_an_unfit_document_is_refused_with_the_reason(http, publisher):
    publisher.pages["/moved"] = 302, {"Location": publish(publisher, "/target.json")}, ""
    publisher.pages["/text"] = 200, {}, "hello"
    unlisted = publish(publisher, "/unlisted.json").replace("localhost", "127.0.0.1")
    reasons = {
        f"{publisher.url}/moved": "answered 302",
        f"{publisher.url}/text": "not JSON",
        f"{publisher.url}/a/../text": "plain https URL",
        f"{publisher.url}/text".replace("https", "http"): "plain https URL",
        unlisted: "private or local address",
        publish(publisher, "/other.json", client_id="https://app.example.test/c"): "its own address",
        publish(publisher, "/large.json", padding="x" * 20_000): "more than 16384 bytes",
        publish(publisher, "/unsafe.json", redirect_uris=["javascript:1"]): "scheme is unsafe",
        publish(publisher, "/keyed.json", token_endpoint_auth_method="private_key_jwt"): "must be none",
    }
    for client, reason in reasons.items():
        reply = http.get("/oauth/authorize", params=asking(client))
        assert reply.status_code == 400
        assert reason in reply.text
    assert not {"/target.json", "/unlisted.json"} & set(publisher.asked)


def test_a_person_approves_a_device_in_the_browser_after_a_slip(page, http, server):
    started = http.post("/oauth/device_authorization", json={"client_id": "spor-cli", "resource": server.url}).json()
    page.goto(started["verification_uri"])
    page.get_by_role("textbox").fill(started["user_code"].lower())
    page.keyboard.press("Enter")
    page.get_by_label("Read-only").check()
    page.get_by_label("Your personal token").fill("spor_pat_mistyped")
    page.keyboard.press("Enter")
    assert "unknown, revoked or expired" in page.get_by_role("alert").inner_text()
    page.get_by_label("Your personal token").fill(server.token)
    page.keyboard.press("Enter")
    page.get_by_text("can now read, and not write").wait_for()
    polled = http.post("/oauth/token", json={"grant_type": DEVICE_GRANT, "device_code": started["device_code"]})
    assert works(http, polled.json())


def test_a_double_click_on_allow_answers_the_client_once(page, server, publisher):
    client = publish(publisher, "/twice.json", redirect_uris=[f"{publisher.url}/cb"])
    page.goto(f"{server.url}/oauth/authorize?{httpx2.QueryParams(asking(client, redirect_uri=''))}")
    page.get_by_label("Your personal token").fill(server.token)
    # An empty answer leaves the page in place, as a slow one does.
    page.route("**/oauth/authorize", lambda route: route.fulfill(status=204))
    first, second = Presser(page).twice(page.get_by_role("button", name="Allow"))
    assert (len(first), second) == (1, [])


def test_the_deny_button_reaches_the_client_with_no_token(page, server, publisher):
    publisher.pages["/favicon.ico"] = 404, {}, ""
    client = publish(publisher, "/denied.json", redirect_uris=[f"{publisher.url}/cb"])
    query = httpx2.QueryParams(error="access_denied", state="s", iss=server.url)
    publisher.pages[f"/cb?{query}"] = 200, {"Content-Type": "text/plain"}, "Back at the app"
    page.goto(f"{server.url}/oauth/authorize?{httpx2.QueryParams(asking(client, redirect_uri='', state='s'))}")
    page.get_by_role("button", name="Deny").click()
    assert page.get_by_text("Back at the app").inner_text() == "Back at the app"
