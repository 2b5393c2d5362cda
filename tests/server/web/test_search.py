import re

import pytest
from playwright.sync_api import expect

from tests.support import node, put, read
from tests.support.browser import MARKUP, assert_inert, assert_usable

# Playwright's fill lays the page out again after each line.
PASTE = "(box, text) => { box.value = text; box.dispatchEvent(new Event('input', {bubbles: true})) }"
PROMPT = "how long do we hold unpaid seats"


@pytest.fixture(scope="module", autouse=True)
def graph(server):
    put(
        server,
        node("norm-receipts", title="Every charge gets a receipt"),
        node("norm-tone", title="Write plainly"),
        node("dec-first", title="Never hold unpaid seats", project="harbor"),
        node("dec-hold", "supersedes dec-first", "constrained-by norm-receipts", title="Reserve for ten minutes"),
        node("task-postgres", title=f"Upgrade Postgres {MARKUP}", summary=MARKUP, project=MARKUP),
        node("task-poster", title="Print a poster of seats"),
    )


def digest(server, prompt=PROMPT):
    return server.post("/v1/digest", {"query": prompt})


def test_typing_finds_nodes_and_the_keyboard_opens_one(page):
    page.goto("/search")
    page.keyboard.type("post")
    expect(page.locator("#hits li")).to_have_count(2)
    expect(page).to_have_url(re.compile(r"\?q=post$"))
    assert_inert(page)
    second = page.locator("#hits .title a").nth(1).get_attribute("href")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(second)
    page.go_back()
    page.get_by_label("Type", exact=True).select_option("norm")
    expect(page.get_by_text("No node matches")).to_be_visible()


def test_a_slow_reply_never_replaces_a_newer_one(page):
    page.goto("/search")
    held = []
    page.route("**/search/results", lambda route: held.append(route), times=1)
    with page.expect_request("**/search/results"):
        page.locator("[data-search]").fill("receipt")
    with page.expect_event("requestfailed"):
        page.locator("[data-search]").fill("plainly")
    expect(page.locator("#hits .title")).to_have_text(["Write plainly"])


def test_the_digest_is_the_agents_own_with_reasons(page, server):
    page.goto(f"/search?q={PROMPT}")
    assert page.locator("#digest").text_content() == digest(server)["text"]
    for reason in ("Successor of dec-first", "Constrains dec-hold", "Words: hold unpaid seats", "Similarity 0."):
        expect(page.locator("#reasons")).to_contain_text(reason)
    assert_usable(page)
    page.get_by_label("Full briefing").check()
    expect(page.locator("#reasons")).to_contain_text("A standing norm")

    page.goto("/search?q=ok thanks")
    expect(page.get_by_text("It would be told nothing")).to_be_visible()
    long = f"{PROMPT}?\n" + "at line 12: ECONNRESET(4);\n" * 3000
    page.locator("[data-search]").evaluate(PASTE, long)
    expect(page).to_have_url("/search")
    page.reload()
    expect(page.locator("#digest")).to_have_text(digest(server, long)["text"])


def test_one_click_corrects_only_digests_like_this_one_and_can_be_undone(page, server):
    before = digest(server)["node_ids"]
    page.goto(f"/search?q={PROMPT}")
    page.get_by_label("Exclude Every charge").click()
    expect(page.locator("#corrections")).to_contain_text("For prompts that closely match dec-first")
    assert "norm-receipts" not in digest(server)["node_ids"]
    assert "norm-receipts" in digest(server, "receipt")["node_ids"]
    page.get_by_label("Undo corr-dec-first-1").click()
    expect(page.locator("#corrections")).to_have_count(0)
    assert digest(server)["node_ids"] == before

    page.get_by_label("A pin or exclusion applies").select_option("global")
    page.locator("#hits").get_by_label("Pin Print a poster").click()
    expect(page.locator("#reasons li").first).to_contain_text("Pinned by corr-global-1")
    assert read(server, "corr-global-1")["frontmatter"]["authored_via"] == "web"
    page.locator("[data-search]").fill("receipt")
    expect(page.get_by_label("A pin or exclusion applies")).to_have_value("norm-receipts")


def test_excluding_the_top_match_spares_its_own_subject_and_shows_on_its_page(page, server):
    put(server, node("dec-bunker", title="Bunker diesel at night", summary="Refuel while the terminal is closed."))
    prompt = "why is the terminal closed banner showing at night"
    page.goto(f"/search?q={prompt}")
    page.get_by_label("Exclude Bunker diesel").click()
    expect(page.locator("#corrections")).to_contain_text(prompt)
    assert "dec-bunker" not in digest(server, prompt)["node_ids"]
    assert "dec-bunker" in digest(server, "when do we bunker diesel")["node_ids"]
    page.goto("/nodes/dec-bunker")
    assert_usable(page)
    page.get_by_label("Undo corr-dec-bunker-1").click()
    expect(page.locator("#corrections")).to_have_count(0)
    assert "dec-bunker" in digest(server, prompt)["node_ids"]


def test_a_nodes_paths_lead_to_what_governs_them_and_what_a_hook_would_push(page, server):
    rules = [node(f"dec-fare{one}", title=f"Fare rule {one}", paths="[fares]", project="till") for one in "abc"]
    put(server, *rules, node("dec-cents", title="Count in cents", project="till"))
    citations = [{"kind": "file", "place": f"fares/{MARKUP}.py", "nodes": ["dec-cents"]}]
    server.post("/v1/code/till/scan", {"base": "", "head": "a" * 40, "time": 1, "basis": "", "citations": citations})
    page.goto("/nodes/dec-farea")
    page.locator("#code").get_by_role("link", name="fares").click()
    expect(page.locator("#hits li").first).to_contain_text("Stated for fares")
    page.goto("/nodes/dec-cents")
    assert_inert(page)
    assert_usable(page)
    page.locator("#code a").click()
    expect(page.locator("#hits")).to_contain_text("Cited in the file")
    pushed = server.post("/v1/digest", {"files": [citations[0]["place"]], "project": "till", "pushed": True})
    assert page.locator("#pushed pre").text_content() == pushed["text"]
    expect(page.locator("#reasons li", has_text="Linked to the file")).to_have_count(4)
    expect(page.locator("#reasons li", has_text="Linked to the file").get_by_text("pushed")).to_have_count(2)
    assert_inert(page)
    assert_usable(page)
