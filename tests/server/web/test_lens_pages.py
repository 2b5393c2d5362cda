import re

import pytest
from playwright.sync_api import expect

from tests.support import failure, node, put, read, set_status
from tests.support.browser import MARKUP, assert_inert, assert_usable, signed_in
from tests.support.lenses import ids, lens, view, workspace

TASKS = {"select": {"type": "task", "project": "$project?"}}
DROP = {"id": "drop", "label": f"Drop {MARKUP}", "on": {"status": "open"}, "set": {"status": "abandoned"}}
RANK = {"id": "rank", "label": "Rank", "set": {"priority": "$level"}, "confirm": True}
SCRIPT = "<script>fetch('/v1/me/tokens', {method: 'POST'})</script>"


@pytest.fixture(scope="module", autouse=True)
def graph(server):
    tasks = [node(f"task-{name}", title=name.title(), status="open", project="shop") for name in ("cart", "tax", "fee")]
    custom = f"export function render() {{ return `{SCRIPT}{MARKUP} ${{typeof fetch}}`; }}"
    shown = [{"lens": f"lens-{kind}"} for kind in ("list", "table", "custom", "lineage")]
    results = put(
        server,
        *tasks,
        node("task-odd", "derived-from task-cart", title=MARKUP, summary=MARKUP, status="open", project="bank"),
        lens("lens-list", TASKS, {"as": "list"}, actions=[DROP, RANK], title=MARKUP, summary=MARKUP),
        lens("lens-table", TASKS, {"as": "table", "columns": ["status", "title", "x shell"]}, actions=[DROP]),
        lens("lens-custom", TASKS, {"as": "custom"}, code=custom),
        lens("lens-any", {}, actions=[DROP | {"on": {}}, {"id": "odd", "label": "Odd", "set": {"a\ntype": "norm"}}]),
        workspace("workspace-all", *shown, {"lens": "lens-open-work", "span": 2}, columns=2),
    )
    assert {one["status"] for one in results} == {"created"}, results


def act(server, lens_id, action, node_id):
    return server.request("POST", f"/v1/lens/{lens_id}/actions/{action}", {"node": node_id})


def test_the_catalog_leads_to_a_workspace_that_draws_every_kind_of_view(page, server):
    page.goto("/lenses")
    assert put(server, page.locator("#example").text_content())[0]["status"] == "created"
    assert_inert(page)
    assert_usable(page)
    page.get_by_role("link", name="Desk").click()
    expect(page.locator("pre.custom")).to_have_text(f"{SCRIPT}{MARKUP} undefined")
    expect(page.locator(".lens .error")).to_contain_text("missing param focus")
    for place in (".stack > .item", "table", ".lanes"):
        expect(page.locator(f".lens {place}").get_by_role("link", name="Cart")).to_have_attribute(
            "href", "/nodes/task-cart"
        )
    assert page.locator(".shell").count() == 1
    assert_inert(page)
    assert_usable(page)


def test_a_lens_asks_for_its_params_and_says_what_is_wrong_with_one(page):
    assert page.goto("/lenses/lens-lineage").status == 200
    page.get_by_label("Focus").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot be drawn")
    assert_inert(page)
    page.get_by_label("Focus").fill("task-cart")
    page.keyboard.press("Enter")
    expect(page.locator(".branches ul .title")).to_have_text(MARKUP)
    assert page.goto("/lenses/lens-nowhere").status == 404


def test_an_action_updates_its_node_with_the_params_of_the_view(page, server):
    page.goto("/lenses/lens-list?level=p1")
    item = page.locator(".item", has_text="task-tax")
    item.get_by_role("button", name="Rank").click()
    expect(page.get_by_role("status")).to_contain_text("Updated task-tax")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    item.get_by_role("button", name="Drop").click()
    expect(item.get_by_role("button", name="Drop")).to_have_count(0)
    header = read(server, "task-tax")["frontmatter"]
    assert (header["status"], header["priority"]) == ("abandoned", "p1")


def test_an_action_is_refused_where_it_does_not_apply(server):
    set_status(server, "task-fee", "active")
    assert failure(act(server, "lens-list", "drop", "task-fee")) == (409, "conflict")
    assert failure(act(server, "lens-list", "rank", "task-fee"))[0] == 422
    assert failure(act(server, "lens-any", "odd", "task-fee"))[0] == 422
    assert failure(act(server, "lens-any", "drop", server.get("/v1/me")["person"]))[0] == 403
    for missing in (("lens-no", "drop", "task-fee"), ("lens-list", "no", "task-fee"), ("lens-list", "drop", "task-no")):
        assert failure(act(server, *missing))[0] == 404
    assert read(server, "task-fee")["frontmatter"]["status"] == "active"


def test_a_shared_link_shows_the_view_until_sharing_stops(page, browser):
    page.goto("/lenses/lens-table?project=shop")
    page.get_by_role("button", name="Share").click()
    page.get_by_role("button", name="Make a link").click()
    expect(page.locator("#secret")).to_have_text(re.compile(r"\?ticket="))
    link = page.locator("#secret").inner_text()
    page.get_by_role("button", name="Done").click()
    expect(page.locator("#secret")).to_be_empty()
    with browser.new_context() as stranger:
        seen = stranger.request.get(link).text()
        assert ("Cart" in seen, "onerror" in seen, "<form" in seen) == (True, False, False)
        page.get_by_role("button", name="Share").click()
        page.get_by_role("button", name="Stop sharing").click()
        expect(page.get_by_role("status")).to_contain_text("have ended")
        assert stranger.request.get(link).status == 401


def test_the_standalone_page_cannot_act_with_the_session(browser, server):
    with browser.new_context(base_url=server.url) as context:
        context.request.post("/sign-in", form={"token": server.token}, max_redirects=0)
        page, before = context.new_page(), server.get("/v1/me/tokens")["count"]
        assert page.goto("/v1/lens/workspace-all/render").status == 200
        assert page.locator("script, form, a, meta[name=csrf]").count() == 0
        assert_inert(page)
        # Even a script that got in could send nothing, and the cookie alone would not be enough.
        assert page.evaluate("fetch('/lenses').then(() => 'sent', () => 'blocked')") == "blocked"
        assert context.request.post("/v1/me/tokens", data={}).status == 403
        assert server.get("/v1/me/tokens")["count"] == before


def test_a_read_only_session_is_offered_no_act(browser, server):
    with signed_in(browser, server, server.post("/v1/me/tokens", {"read_only": True})["token"]) as page:
        page.goto("/lenses/lens-list")
        assert page.get_by_role("main").get_by_role("button").all_inner_texts() == ["Show"]


def test_a_lens_follows_a_change_three_edges_away(server):
    blocked = lens("lens-blocked", {"select": {"lifecycle": "blocked"}})
    put(server, blocked, node("task-last"), node("task-a", "blocks task-last"), node("dec-a", "resolves task-a"))
    assert ids(view(server, "lens-blocked")) == []
    put(server, node("dec-b", "supersedes dec-a"))
    assert ids(view(server, "lens-blocked")) == ["task-last"]
