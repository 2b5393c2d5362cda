"""People can reach every node: by pages and filters in Search, in a lens, and on its project's page."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import new_member, node, put
from tests.support.browser import MARKUP, assert_inert, assert_usable

DECISIONS = {f"Fare rule {number}" for number in range(230)}


@pytest.fixture(scope="module", autouse=True)
def graph(server):
    fares = [node(f"dec-fare-{title.split()[-1]}", title=title, project="harbor") for title in DECISIONS]
    for start in range(0, len(fares), 50):
        put(server, *fares[start : start + 50])
    put(
        server,
        node("dec-old", title="Fare rule of old", project="harbor"),
        node("dec-new", "supersedes dec-old", title="Tickets", project="dock"),
        node("dec-wrong", title="Fare mistake", project="harbor"),
        node("norm-utc", title="Store times in UTC"),
        node("norm-ropes", title="Coil the ropes", project="harbor"),
        node("norm-cranes", title="Oil the cranes", project="dock"),
        node("task-done", title="Paint the pier", project="harbor", status="done"),
        node("task-odd", title=MARKUP, summary=MARKUP, project=MARKUP, labels=f"[{MARKUP[:28]}]"),
    )
    server.post("/v1/nodes/dec-wrong/retract", {"reason": "It was never decided."})
    gate = node("task-gate", title="Mend the fare gate", project="harbor", labels="[urgent]")
    put(server, gate, token=new_member(server, "bo"))


def titles_on_all_pages(page, titles, next_page):
    seen = []
    while True:
        seen += titles.all_inner_texts()
        if not next_page.count():
            return seen
        first = titles.first.inner_text()
        next_page.click()
        expect(titles.first).not_to_have_text(first)


@pytest.mark.parametrize("words", ["", "fare rule"])
def test_search_pages_through_every_match_once(page, words):
    page.goto(f"/search?type=decision&project=harbor&status=current&q={words}")
    seen = titles_on_all_pages(page, page.locator("#hits .title a"), page.get_by_role("button", name="Next"))
    assert sorted(seen) == sorted(DECISIONS)
    expect(page.locator("#hits [role=status]")).to_have_text("230 found")
    page.reload()
    expect(page.locator("#hits nav")).to_contain_text("221–230")
    page.goto(page.url.replace("page=12", "page=999"))
    expect(page.locator("#hits nav")).to_contain_text("221–230")


def test_search_filters_by_status_label_and_author_and_reaches_retracted_nodes(page):
    titles = page.locator("#hits .title a")
    page.goto("/search?q=fare&page=3")
    for field, choice, title in [
        ("Status", "retracted", "Fare mistake"),
        ("Status", "superseded", "Fare rule of old"),
        ("Label", "urgent", "Mend the fare gate"),
        ("Author", "Bo", "Mend the fare gate"),
    ]:
        page.get_by_label(field, exact=True).select_option(label=choice)
        expect(titles).to_have_text([title])
        page.get_by_label(field, exact=True).select_option("")
        expect(titles).to_have_count(20)
    assert_inert(page)
    assert_usable(page)


def test_a_lens_pages_through_all_its_nodes(page):
    page.goto("/lenses/lens-recent-decisions?project=harbor")
    seen = titles_on_all_pages(page, page.locator(".cell-title"), page.get_by_role("link", name="Next"))
    assert sorted(seen) == sorted(DECISIONS)
    expect(page.get_by_text("Page 2 of 2")).to_be_visible()


def test_a_project_has_a_page_of_its_rules_decisions_work_and_changes(page):
    page.goto("/projects")
    expect(page.get_by_role("row", name="harbor")).to_have_text(re.compile(r"harbor\s*1\s*230\s*1"))
    assert_inert(page)
    assert_usable(page)
    page.get_by_role("link", name="harbor").click()
    expect(page.locator("#rules .title")).to_have_text(["Coil the ropes", "Store times in UTC"])
    expect(page.locator("#work .title")).to_have_text(["Mend the fare gate"])
    expect(page.locator("#changes li").first).to_contain_text("added by Bo")
    expect(page.locator("#changes .retracted")).to_contain_text("Fare mistake")
    page.locator("#decisions").get_by_role("link", name="Next").click()
    expect(page.locator("#decisions nav")).to_contain_text("11–20 of 230")
    assert_usable(page)
    page.goto("/projects")
    page.get_by_role("link", name="onerror").click()
    expect(page.locator("#work li")).to_have_count(1)
    assert_inert(page)
    assert page.goto("/projects/nowhere").status == 404
