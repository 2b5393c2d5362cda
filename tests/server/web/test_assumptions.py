"""Giving a decision an assumption, and settling a broken one, in a browser."""

from playwright.sync_api import expect

from benchmarks.board_client import BoardClient
from tests.support import node, put
from tests.support.assumptions import CARD
from tests.support.browser import MARKUP, assert_inert, assert_usable, signed_in
from tests.support.replicas import until

expect.set_options(timeout=15_000)


def test_a_recorded_decision_notices_and_is_confirmed_from_home(browser, server):
    board = BoardClient(server)
    board.upsert(CARD)
    with signed_in(browser, server) as page:
        page.goto(f"/boards/{board.id}/cards/pay")
        page.get_by_role("textbox", name="Note").fill("We roll out")
        page.get_by_label("It assumes that this stays true").select_option(label="ok")
        page.get_by_label("In words").fill(MARKUP)
        page.get_by_role("button", name="Record").click()
        decision = page.locator("#recorded a[href]").get_attribute("href")

        board.patch("pay", failed=35)
        expect(page.locator("#resting")).to_contain_text("False")
        until(lambda: server.get(f"/v1{decision}")["assumption"]["state"] == "broken")
        assert_inert(page)
        assert_usable(page)
        page.goto("/")
        expect(page.locator("#findings")).to_contain_text("for you")
        expect(page.locator("#drift")).to_contain_text('"Failed, %" is 3.5')
        assert_inert(page)
        page.get_by_role("button", name="It still holds").click()
        expect(page.locator("#drift, #findings")).to_have_count(0)
        page.goto(decision)
        expect(page.locator("#assumes")).to_contain_text("False, but confirmed")
        assert_inert(page)


def test_an_older_decision_is_given_an_assumption_and_drops_it(browser, server):
    board = BoardClient(server)
    board.upsert(CARD | {"meta": {"title": "Later"}})
    put(server, node("dec-older"))
    with signed_in(browser, server) as page:
        page.goto("/nodes/dec-older")
        page.get_by_role("link", name="Choose a value").click()
        page.locator("#offers li", has_text="Later").get_by_role("button", name="Assume this").click()
        assert_usable(page)
        page.get_by_role("textbox", name="In words").fill("few payments fail")
        page.keyboard.press("Enter")
        expect(page.locator("#assumes")).to_contain_text("Holds")
        assert_usable(page)
        page.get_by_role("button", name="Drop the assumption").click()
        expect(page.get_by_role("link", name="Choose a value")).to_be_visible()
