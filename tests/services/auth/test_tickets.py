import os
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlsplit

import pytest

from loreboard.errors import Unauthorized
from loreboard.runtime.core import Core
from loreboard.services.auth import tickets
from loreboard.settings import Settings
from tests.support import failure, new_member, node, put
from tests.support.commands import mint
from tests.support.lenses import ids, lens, render, workspace
from tests.support.servers import ThreadServer

MINE = "/v1/lens/lens-my-work/render"


@pytest.fixture(scope="module", autouse=True)
def work(server, bo):
    put(server, node("task-bos", "assigned person-bo", title="Mend the gate"), node("dec-private"))


def share(server, token, lens_id="lens-my-work", **fields):
    return server.request("POST", f"/v1/lens/{lens_id}/ticket", fields, token=token)


def with_cookie(server, path, ticket, token=""):
    return server.request("GET", path, token=token, headers={"Cookie": f"spor_render_ticket={ticket}"})


def test_a_link_from_another_site_opens_in_a_browser_until_its_token_is_revoked(server, bo, browser):
    minted = server.post("/v1/me/tokens", {}, token=bo)
    url = share(server, minted["token"]).json()["url"]
    with browser.new_context() as context:
        page = context.new_page()
        page.goto("data:text/html," + quote(f'<a href="{url}">open</a>'))
        page.click("a")
        page.wait_for_url(f"{server.url}/shared/*")
        assert "Mend the gate" in page.inner_text("body")
        [cookie] = context.cookies()
        assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Lax", urlsplit(page.url).path)
        assert page.reload().status == 200
        server.request("DELETE", f"/v1/me/tokens/{minted['hash_prefix']}", token=bo)
        assert page.reload().status == 401


def test_a_ticket_opens_one_lens_as_its_sharer_and_nothing_else(server, bo):
    ticket = share(server, bo).json()["ticket"]
    moved = server.request("GET", f"{MINE}?ticket={ticket}&format=json", token="")
    assert (moved.status, moved.headers["location"]) == (302, f"{MINE}?format=json")
    assert ids(with_cookie(server, f"{MINE}?format=json&viewer=person-admin", ticket).json()) == ["task-bos"]
    assert ids(with_cookie(server, f"{MINE}?format=json", ticket, server.token).json()) == []
    for path in ("/v1/lens/lens-open-work/render", "/v1/lenses", "/v1/nodes/task-bos", "/api/boards"):
        assert with_cookie(server, f"{path}?ticket={ticket}", ticket).status == 401
    assert server.request("GET", MINE, token=ticket).status == 401
    assert with_cookie(server, MINE, bo).status == 401


def test_a_holder_cannot_change_the_params(server, bo):
    assert failure(share(server, bo, "lens-lineage")) == (422, "invalid_node")
    ticket = share(server, bo, "lens-lineage", params={"focus": "task-bos"}).json()["ticket"]
    path = "/v1/lens/lens-lineage/render?format=json"
    for extra in ("", "&focus=task-bos", "&utm_source=mail"):
        assert ids(with_cookie(server, path + extra, ticket).json())[0] == "task-bos"
    assert failure(with_cookie(server, f"{path}&focus=dec-private", ticket)) == (403, "forbidden")


def test_a_ticket_lasts_a_week_by_default_and_never_past_its_token(server, bo):
    shared = share(server, bo).json()
    assert timedelta(days=6) < datetime.fromisoformat(shared["exp"]) - datetime.now(UTC) <= timedelta(days=7)
    later = datetime.fromisoformat(shared["exp"]).timestamp() + 2
    with Core(Settings(home=server.home), clock=lambda: later) as core, pytest.raises(Unauthorized):
        tickets.admit(core, shared["ticket"], "lens-my-work")
    brief = server.post("/v1/me/tokens", {"expires": "1d"}, token=bo)
    cut = share(server, brief["token"], expires="30d").json()
    assert (cut["exp"], cut["ends_with_token"], shared["ends_with_token"]) == (brief["expires"], True, False)
    for expires in ("31d", "0d", "2020-01-01", "soon"):
        assert failure(share(server, bo, expires=expires)) == (422, "invalid_node")


def test_sharing_needs_a_person_and_a_lens(server, bo):
    assert failure(share(server, mint(server.home, "person-nobody"))) == (422, "no_person")
    assert failure(share(server, bo, "lens-typo")) == (404, "not_found")


def test_tickets_are_limited_and_their_sharer_can_end_them(server, bo):
    token, others = new_member(server, "keen"), share(server, bo).json()["ticket"]
    made = [share(server, token, params={"project": n or ""}).json() for n in range(tickets.TICKETS_PER_TOKEN)]
    assert failure(share(server, token)) == (409, "conflict")
    assert server.request("DELETE", "/v1/lens/lens-my-work/ticket", token=token).json()["tickets_revoked"] == len(made)
    assert [with_cookie(server, MINE, one).status for one in (made[-1]["ticket"], others)] == [401, 200]


def test_behind_a_proxy_the_link_is_public_and_the_cookie_secure(home):
    with ThreadServer(home, env={**os.environ, "LOREBOARD_PUBLIC_URL": "https://kb.example.test"}) as server:
        url = share(server, server.token).json()["url"]
        assert url.startswith(f"https://kb.example.test{MINE}?ticket=")
        moved = server.request("GET", url.removeprefix("https://kb.example.test"), token="")
        assert "Secure" in moved.headers["set-cookie"]


def test_a_holder_gets_in_every_format_only_what_the_lens_draws(server, bo):
    hidden = {"title": "Hidden title", "project": "hidden-project", "milestone": "spring", "status": "open"}
    query = {"select": {"milestone": "spring"}}
    put(
        server,
        node("task-hidden-id", summary="Hidden summary", **hidden),
        lens("lens-columns", query, {"as": "table", "columns": ["milestone", "status"]}),
        lens("lens-labels", query, {"as": "list", "label": "{milestone}"}),
        workspace("workspace-shared", {"lens": "lens-columns"}),
    )
    assert b"Hidden summary" in render(server, "lens-columns").content
    for lens_id in ("lens-columns", "workspace-shared", "lens-labels"):
        ticket = share(server, bo, lens_id).json()["ticket"]
        for form in ("json", "text", "html"):
            shown = with_cookie(server, f"/v1/lens/{lens_id}/render?format={form}", ticket).content
            assert b"spring" in shown
            undrawn = [b"Hidden title", b"hidden-project"]
            undrawn += [] if lens_id == "lens-labels" else [b"Hidden summary", b"task-hidden-id"]
            assert [one for one in undrawn if one in shown] == []
        assert render(server, lens_id, "html", token=bo).content.startswith(shown.partition(b"<footer")[0])
