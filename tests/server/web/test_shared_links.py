"""Shared links as their holders meet them in a browser, and how links and sign-ins end as the clock moves."""

import pytest
from playwright.sync_api import expect

from loreboard.services.auth import sessions
from tests.support import failure, new_member, node, put
from tests.support.browser import assert_usable, signed_in
from tests.support.servers import ThreadServer
from tests.support.workflows import Run, task

expect.set_options(timeout=15_000)
DAY = 86_400
BROWSER = {"Accept": "text/html,*/*;q=0.8"}


@pytest.fixture
def clocked(home):
    """A server of the test's own, whose clock it may move."""
    with ThreadServer(home) as server:
        yield server


@pytest.fixture
def stranger(browser):
    with browser.new_context() as context:
        yield context


def share(server, token=None, lens_id="lens-my-work", **fields):
    return server.post(f"/v1/lens/{lens_id}/ticket", fields, token=token)


def opened(context, url):
    page = context.new_page()
    page.goto(url)
    return page


def assert_ended(page):
    assert page.reload().status == 401
    expect(page.get_by_role("heading")).to_have_text("This link does not work")


def test_two_links_to_one_lens_each_keep_their_own_view(server, bo, stranger):
    put(server, node("task-oak", "assigned person-bo", title="Oak", project="wood"))
    put(server, node("task-tin", "assigned person-bo", title="Tin", project="metal"))
    put(server, node("task-elm", "assigned person-admin", title="Elm", project="wood"))
    # They differ in their params, or only in who shared them.
    links = {"Oak": (bo, "wood"), "Tin": (bo, "metal"), "Elm": (server.token, "wood")}
    urls = {title: share(server, token, params={"project": name})["url"] for title, (token, name) in links.items()}
    tabs = {title: opened(stranger, url) for title, url in urls.items()}
    for title, tab in tabs.items():
        tab.reload()
        expect(tab.locator(".item .title")).to_have_text(title)
        assert "spor_tkt_" not in tab.url

    server.request("DELETE", "/v1/lens/lens-my-work/ticket")
    assert_ended(tabs["Elm"])
    assert tabs["Oak"].reload().status == 200


def test_the_address_that_a_link_leads_to_opens_only_with_that_link(server, bo):
    first, second = share(server, bo), share(server, bo)
    path = server.request("GET", first["url"].removeprefix(server.url), token="", headers=BROWSER).headers["Location"]
    cookies = [{"Cookie": f"spor_render_ticket={secret}"} for secret in (first["ticket"], second["ticket"], bo)]
    replies = [server.request("GET", path, token="", headers=cookie) for cookie in (*cookies, {})]
    assert [reply.status for reply in replies] == [200, 401, 401, 401]
    assert b"another browser" in replies[-1].content


def test_a_dead_link_is_a_page_for_a_browser_and_an_error_for_a_program(clocked):
    tokens = {name: new_member(clocked, name) for name in ("expired", "unshared", "revoked", "gone")}
    links = [share(clocked, token, expires="1d" if name == "expired" else "7d") for name, token in tokens.items()]
    clocked.request("DELETE", "/v1/lens/lens-my-work/ticket", token=tokens["unshared"])
    prefix = clocked.get("/v1/me/tokens", token=tokens["revoked"])["tokens"][0]["hash_prefix"]
    clocked.request("DELETE", f"/v1/admin/tokens/{prefix}")
    clocked.request("DELETE", "/v1/admin/people/person-gone")
    clocked.move_clock(DAY)
    for link in links:
        path = link["url"].removeprefix(clocked.url)
        page = clocked.request("GET", path, token="", headers=BROWSER)
        assert (page.status, page.headers["Content-Type"]) == (401, "text/html; charset=utf-8")
        assert page.headers["Referrer-Policy"] == "no-referrer"
        assert b"Ask whoever shared it" in page.content
        assert failure(clocked.request("GET", path, token="")) == (401, "unauthorized")
        assert failure(clocked.request("GET", f"{path}&format=json", token="", headers=BROWSER))[0] == 401
    assert failure(clocked.request("GET", "/v1/lens/lens-typo/render", headers=BROWSER)) == (404, "not_found")


def test_a_link_states_its_real_end_and_ends_then(browser, clocked, stranger):
    brief = clocked.post("/v1/me/tokens", {"expires": "2d"})
    with signed_in(browser, clocked, brief["token"]) as page:
        page.goto("/lenses/lens-my-work")
        page.get_by_role("button", name="Share").click()
        page.get_by_label("The link lasts").select_option("30 days")
        page.get_by_role("button", name="Make a link").click()
        dialog = page.get_by_role("dialog", name="Your link")
        expect(dialog.locator("time")).to_have_attribute("datetime", brief["expires"])
        expect(dialog.get_by_text("sooner than you asked")).to_be_visible()
        assert_usable(page)
        link = page.locator("#secret").inner_text()
    held = opened(stranger, link)
    expect(held.locator("footer time")).to_have_attribute("datetime", brief["expires"])
    clocked.move_clock(2 * DAY - 3600)
    assert held.reload().status == 200
    clocked.move_clock(3600)
    assert_ended(held)
    assert_usable(held)
    assert held.goto(link).status == 401
    expect(held.get_by_role("main")).to_contain_text("Ask whoever shared it")


def test_a_sign_in_link_ends_after_fifteen_minutes(clocked):
    early, late = (f"/sign-in?code={sessions.admin_link(clocked.core)}" for _ in range(2))
    clocked.move_clock(10 * 60)
    assert clocked.request("GET", early, token="").status == 303
    clocked.move_clock(5 * 60)
    refused = clocked.request("GET", late, token="")
    assert (refused.status, refused.headers["Set-Cookie"]) == (401, None)
    assert b"has expired" in refused.content


@pytest.mark.parametrize(("token_days", "days"), [(365, 30), (2, 2)])
def test_a_session_ends_after_thirty_days_or_with_its_token_and_open_pages_say_so(browser, clocked, token_days, days):
    run = Run.of(clocked, new_member(clocked, "bo"), "wf-long", task("one"))
    clocked.post("/api/boards", {"id": "wall"})
    with signed_in(browser, clocked, clocked.post("/v1/me/tokens", {"expires": f"{token_days}d"})["token"]) as page:
        clocked.move_clock(days * DAY - 3600)
        board = opened(page.context, "/boards/wall")
        expect(board.locator("#link")).to_have_text("Live", timeout=60_000)
        assert page.goto(f"/runs/{run.id}").url.endswith(run.id)
        clocked.move_clock(3600)
        for tab in (page, board):
            expect(tab.locator("#offline")).to_contain_text("signed out", timeout=60_000)
        page.reload()
        page.get_by_label("Personal token").fill(clocked.token)
        page.keyboard.press("Enter")
        page.wait_for_url(f"**/runs/{run.id}")
        expect(board.locator("#link")).to_have_text("Live", timeout=60_000)
