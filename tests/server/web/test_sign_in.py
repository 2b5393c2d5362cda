import re

import pytest
from playwright.sync_api import expect

from tests.support import failure
from tests.support.browser import assert_usable, signed_in
from tests.support.servers import ForkedServer


def session_cookie(server, token=None):
    reply = server.request("POST", "/sign-in", f"token={token or server.token}".encode(), token="")
    return reply.headers["Set-Cookie"].partition(";")[0]


def test_a_pasted_token_leads_to_the_page_that_was_asked_for_until_sign_out(browser, server):
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.goto("/?project=a%20b")
        page.get_by_label("Personal token").fill("spor_pat_wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("unknown, revoked or expired")
        assert_usable(page)
        page.get_by_label("Personal token").fill(f" {server.token} ")
        page.keyboard.press("Enter")
        expect(page).to_have_url(f"{server.url}/?project=a%20b")
        [cookie] = context.cookies()
        assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
        assert server.token not in cookie["value"]

        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_url(f"{server.url}/sign-in")
        assert context.cookies() == []
        kept = {"Cookie": f"{cookie['name']}={cookie['value']}"}
        assert server.request("GET", "/", token="", headers=kept).headers["Location"] == "/sign-in"


def test_the_printed_link_signs_in_once(browser, home):
    with ForkedServer(home) as server, browser.new_context() as first, browser.new_context() as second:
        link = server.process.stdout.readline().split()[-1]
        page = first.new_page()
        page.goto(link)
        expect(page.get_by_role("banner")).to_contain_text("Admin")
        assert page.url == f"{server.url}/"
        page = second.new_page()
        page.goto(link)
        expect(page.get_by_role("alert")).to_contain_text("has been used")


def test_a_team_server_logs_a_link_only_at_its_first_start(home):
    printed = []
    for _ in range(2):
        with ForkedServer(home, options=["--public-url", "https://kb.example.test"]) as server:
            server.request("GET", "/healthz")
            server.process.terminate()
            printed.append(server.process.stdout.read())
    assert "https://kb.example.test/sign-in?code=" in printed[0]
    assert printed[1] == ""


def test_the_cookie_alone_neither_writes_nor_reads_the_api(server):
    cookie = {"Cookie": session_cookie(server)}
    csrf = re.search(
        r'name="csrf" content="(\w+)"', server.request("GET", "/", token="", headers=cookie).content.decode()
    )
    for forged in ({}, {"X-CSRF-Token": "é"}, {"Sec-Fetch-Site": "same-site", "Origin": "http://localhost:9"}):
        assert failure(server.request("POST", "/v1/me/tokens", {}, token="", headers=cookie | forged))[0] == 403
        assert server.request("POST", "/api/boards", {"id": "x"}, token="", headers=cookie | forged).status == 403
        assert server.request("GET", "/v1/me", token="", headers=cookie | forged).status == 403
    for use, status in (("document", 200), ("script", 403)):
        own = cookie | {"Sec-Fetch-Site": "same-origin", "Sec-Fetch-Dest": use}
        assert server.request("GET", "/v1/me", token="", headers=own).status == status
    meant = cookie | {"X-CSRF-Token": csrf[1]}
    assert server.request("POST", "/v1/me/tokens", {}, token="", headers=meant).status == 201
    assert server.request("POST", "/mcp", {}, token="", headers=meant).status == 401
    assert server.request("GET", "/v1/me", token=cookie["Cookie"].partition("=")[2]).status == 401


def test_another_site_cannot_sign_its_visitor_in(server):
    reply = server.request(
        "POST", "/sign-in", f"token={server.token}".encode(), headers={"Sec-Fetch-Site": "same-site"}
    )
    assert (reply.status, reply.headers["Set-Cookie"]) == (403, None)


@pytest.mark.parametrize(
    "wanted", ["//elsewhere.example", "/%5Celsewhere.example", "https://elsewhere.example", "/%09/x"]
)
def test_signing_in_never_leads_to_another_site(server, wanted):
    assert server.request("POST", "/sign-in", f"token={server.token}&next={wanted}".encode()).headers["Location"] == "/"


def test_a_session_ends_with_its_token(browser, server):
    minted = server.post("/v1/me/tokens", {"read_only": True})
    with signed_in(browser, server, minted["token"]) as page:
        page.goto("/")
        expect(page.get_by_role("banner")).to_contain_text("read-only")
        assert server.request("DELETE", f"/v1/me/tokens/{minted['hash_prefix']}").json()["oauth_grants_revoked"] == 0
        page.reload()
        expect(page).to_have_url(f"{server.url}/sign-in")


def test_a_missing_page_says_so(page):
    assert page.goto("/no/such/page").status == 404
    expect(page.get_by_role("heading")).to_have_text("Not found")
    assert_usable(page)
