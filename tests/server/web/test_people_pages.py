import json
import os
import re
import subprocess
import tomllib

import httpx2
from playwright.sync_api import expect

from loreboard.client.hosts import HOSTS
from tests.support import edges_of, edit, new_member, node, oauth, put, read
from tests.support.browser import MARKUP, assert_inert, assert_usable, signed_in
from tests.support.servers import ThreadServer
from tests.support.workflows import task, workflow


def minted(page):
    page.get_by_role("button", name="Make the token").click()
    expect(page.locator("#secret")).to_have_text(re.compile(r"^spor_pat_"))
    return page.locator("#secret").inner_text()


def test_a_member_mints_a_token_sees_it_once_and_revokes_it(browser, server, bo):
    with signed_in(browser, server, bo, permissions=["clipboard-read", "clipboard-write"]) as page:
        page.goto("/people")
        expect(page.get_by_role("region", name="Team").get_by_role("listitem")).to_have_count(2)
        assert page.get_by_text(re.compile("Offboard|Add a person|Everyone else")).count() == 0
        page.get_by_role("button", name="New token").click()
        page.get_by_label("What it is for").fill(MARKUP)
        page.get_by_label("It lasts").select_option("30 days")
        page.get_by_label("Read-only").check()
        secret = minted(page)
        page.get_by_role("button", name="Copy").click()
        assert page.evaluate("navigator.clipboard.readText()") == secret
        who = server.get("/v1/me", token=secret)
        assert (who["person"], who["read_only"]) == ("person-bo", True)
        page.keyboard.press("Escape")
        expect(page.locator("#secret")).to_be_empty()
        row = page.get_by_role("listitem").filter(has_text="onerror")
        expect(row).to_contain_text("read-only")
        assert secret not in page.content() + page.url + page.request.get("/people").text()
        assert_inert(page)
        row.get_by_role("button", name="Revoke").click()
        expect(row).to_have_count(0)
        assert server.request("GET", "/v1/me", token=secret).status == 401


def test_an_admin_adds_a_person_mints_for_them_and_offboards_them(page, server, bo):
    put(server, node("person-odd", title=MARKUP, email="odd@example.test"))
    page.goto("/people")
    page.get_by_role("button", name="Add a person").click()
    adding = page.get_by_role("dialog")
    adding.get_by_label("Name").fill("Cy")
    adding.get_by_label("E-mail").fill("bo@example.test")
    page.keyboard.press("Enter")
    expect(adding.get_by_role("alert")).to_contain_text("person-bo")
    adding.get_by_label("E-mail").fill("cy@example.test")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="New token for Cy").click()
    secret = minted(page)
    page.get_by_role("button", name="Done").click()
    assert server.get("/v1/me", token=secret)["person"] == "person-cy"
    expect(page.get_by_role("region", name="Everyone else's tokens")).to_contain_text("Cy")
    assert_inert(page)
    assert_usable(page)

    put(server, node("task-cart", "assigned person-cy", status="open"))
    page.get_by_role("button", name="Offboard Cy").click()
    page.get_by_label("Hand their").select_option("person-bo")
    page.get_by_role("dialog").get_by_role("button", name="Offboard").click()
    report = page.get_by_role("dialog", name="Cy is offboarded")
    expect(report).to_contain_text("Ended 1 token")
    expect(report.get_by_role("listitem")).to_have_text("task-cart → person-bo")
    assert edges_of(server, "task-cart") == ["assigned person-bo"]
    assert server.request("GET", "/v1/me", token=secret).status == 401
    report.get_by_role("button", name="Done").click()
    page.get_by_role("button", name="Bring back Cy").click()
    expect(page.get_by_role("button", name="New token for Cy")).to_be_visible()


def test_an_admin_makes_and_unmakes_an_admin_and_steps_down_only_for_a_successor(browser, home):
    with ThreadServer(home) as server, signed_in(browser, server) as page:
        eve = new_member(server, "eve")
        page.goto("/people")
        expect(page.locator("#row-person-admin")).to_contain_text("the only admin")
        expect(page.get_by_role("button", name="Step down")).to_have_count(0)
        for button, is_admin in [("Make admin", True), ("Remove admin", False), ("Make admin", True)]:
            page.get_by_role("button", name=f"{button}: Eve").press("Enter")
            expect(page.locator("#row-person-eve .tag")).to_have_count(int(is_admin))
            expect(page.locator("[aria-busy=true]")).to_have_count(0)
            assert server.get("/v1/me", token=eve)["is_admin"] is is_admin
            page.reload()
        assert_usable(page)
        page.get_by_role("button", name="Step down").click()
        expect(page.get_by_role("button", name="Add a person")).to_have_count(0)
        assert not server.get("/v1/me")["is_admin"]
        assert page.get_by_role("button", name=re.compile("admin")).count() == 0


def test_people_end_their_own_connectors_and_an_admin_ends_anyones(browser, page, server):
    flo = new_member(server, "flo")
    with httpx2.Client(base_url=server.url, trust_env=False) as http:
        notes, odd = (oauth.sign_in(http, flo, oauth.register(http, client_name=name)) for name in ("Notes", MARKUP))
        with signed_in(browser, server, flo) as own:
            own.goto("/people")
            rows = own.get_by_role("region", name="My connectors").get_by_role("listitem")
            expect(rows).to_have_count(2)
            rows.get_by_role("button", name="Disconnect Notes").click()
            expect(rows).to_have_count(1)
        assert (oauth.works(http, notes), oauth.works(http, odd)) == (False, True)
        page.goto("/people")
        row = page.get_by_role("region", name="Everyone else's connectors").get_by_role("listitem")
        expect(row).to_contain_text("Flo")
        assert_inert(page)
        assert_usable(page)
        row.get_by_role("button").click()
        expect(row).to_have_count(0)
        assert not oauth.works(http, odd)


def test_revoking_the_token_in_use_signs_out(browser, server):
    with signed_in(browser, server, new_member(server, "di")) as page:
        page.goto("/people")
        page.get_by_role("listitem").filter(has_text="this browser").get_by_role("button").click()
        page.wait_for_url("**/sign-in")


def test_each_agents_snippet_has_this_address_and_no_token(page, server, tmp_path):
    page.goto("/connect")
    assert_usable(page)

    def snippet(name):
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        assert server.token not in page.content()
        return page.locator("#config").inner_text()

    for key, host in HOSTS.items():
        parse = tomllib.loads if host.file.endswith(".toml") else json.loads
        assert parse(snippet(host.name)) == host.config(f"{server.url}/mcp?tools=daily")
        assert page.locator("pre").first.inner_text() == f"loreboard login {server.url} && loreboard connect {key}"
    assert snippet("Hosted connectors") == f"{server.url}/mcp"
    assert f'SPOR_SERVER="{server.url}"' in snippet("The Spor client")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LOREBOARD_TOKEN": server.token}
    done = subprocess.run(["sh", "-c", snippet("curl")], env=environment, capture_output=True, check=True)
    assert "found" in json.loads(done.stdout)


def test_the_only_admins_edge_is_drawn_as_that_and_has_no_remove_button(page):
    page.goto("/nodes/person-admin")
    expect(page.locator("#edges li")).to_have_text(re.compile(r"The whole team\s+org-root\s+the only admin"))
    expect(page.get_by_role("button", name="Remove person-admin stewards org-root")).to_have_count(0)


def test_the_status_form_activates_only_the_version_on_the_page(page, server, bo):
    put(server, workflow("wf-swapped", task("first")), token=bo)
    page.goto("/nodes/wf-swapped")
    assert edit(server, "wf-swapped", "first", "second", bo)["ok"]
    for shown, status in [("has changed since that revision", "proposed"), ("^Status set$", "active")]:
        page.locator("#status [name=status]").fill("active")
        page.get_by_role("button", name="Set status").click()
        expect(page.get_by_text(re.compile(shown))).to_be_visible()
        assert read(server, "wf-swapped")["frontmatter"]["status"] == status
        page.reload()
