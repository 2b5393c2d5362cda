"""Saving or restoring after a teammate has changed the same node or card."""

from playwright.sync_api import expect

from benchmarks.board_client import BoardClient
from tests.support import edit, node, put, read
from tests.support.browser import MARKUP, assert_inert, assert_usable

expect.set_options(timeout=15_000)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def retype(page, old, new):
    box = page.locator("#editor textarea")
    assert old in box.input_value()
    box.fill(box.input_value().replace(old, new))


def test_a_restore_is_refused_over_an_edit_that_the_page_did_not_show(page, server, bo):
    put(server, node("dec-ttl", body="Ten."))
    edit(server, "dec-ttl", "Ten", "Sixty")
    page.goto("/nodes/dec-ttl/history")
    edit(server, "dec-ttl", "Sixty", "Ninety", token=bo)
    press(page, "Restore this version")
    expect(page.get_by_role("alert")).to_contain_text("has changed")
    assert "Ninety" in read(server, "dec-ttl")["raw"]


def test_a_save_keeps_a_teammates_paragraph_and_retraction(page, server, bo):
    put(server, node("dec-both", body="One.\n\nTwo."))
    page.goto("/nodes/dec-both/edit")
    retype(page, "One.", "Mine.")
    edit(server, "dec-both", "Two.", "Two.\n\nTheirs.", token=bo)
    server.post("/v1/nodes/dec-both/retract", {"reason": "Wrong"}, token=bo)
    press(page, "Save")
    expect(page.locator("#retracted")).to_contain_text("Wrong")
    expect(page.locator(".toasts")).to_contain_text("Merged with a change by Bo")
    assert read(server, "dec-both")["raw"].endswith("Mine.\n\nTwo.\n\nTheirs.\n")


def test_only_overlaps_are_asked_about_and_a_choice_covers_only_what_was_shown(page, server, bo):
    put(server, node("dec-clash", title="Old", body="One.\n\nTwo."))
    page.goto("/nodes/dec-clash/edit")
    retype(page, "title: Old", "title: Mine")
    retype(page, "One.", "My one.")
    for old, new in (("title: Old", "title: Theirs"), ("One.", MARKUP), ("Two.", "Their two.")):
        edit(server, "dec-clash", old, new, token=bo)
    press(page, "Save")
    expect(page.locator("#overlaps legend")).to_have_text(["title", "body"])
    assert_inert(page)
    assert_usable(page)
    page.get_by_label("Keep mine").first.check()
    page.get_by_label("Keep both").check()
    edit(server, "dec-clash", "title: Theirs", "title: Later", token=bo)
    press(page, "Save with these choices")
    expect(page.locator("#overlaps")).to_contain_text("Later")
    page.get_by_label("Keep theirs").first.check()
    press(page, "Save with these choices")
    expect(page.get_by_role("heading", level=1)).to_have_text("Later")
    assert read(server, "dec-clash")["raw"].endswith(f"{MARKUP}\n\nMy one.\n\nTheir two.\n")


def test_a_card_is_merged_and_comes_back_from_removal_only_when_asked(page, server):
    board = BoardClient(server)
    board.upsert({"id": "c", "card_data": {"n": 3, "mine": 1, "theirs": 1}})
    here = f"/boards/{board.id}/cards/c"
    page.goto(f"{here}/edit")
    retype(page, "n: 3", "n: 555")
    retype(page, "mine: 1", "mine: 2")
    board.patch("c", n=777, theirs=2)
    press(page, "Save card")
    expect(page.locator("#overlaps legend")).to_have_text(["card_data.n"])
    assert_usable(page)
    page.get_by_label("Keep mine").check()
    press(page, "Save with these choices")
    page.wait_for_url(f"**{here}")
    assert server.get(f"/api{here}")["card_data"] == {"n": 555, "mine": 2, "theirs": 2}

    page.goto(f"{here}/edit")
    retype(page, "mine: 2", "mine: 3")
    board.patch("c", theirs=3)
    board.tool("manage.remove-card", card_id="c")
    press(page, "Save card")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert server.request("GET", f"/api{here}").status == 404
    press(page, "Save, and put it back")
    page.wait_for_url(f"**{here}")
    assert server.get(f"/api{here}")["card_data"] == {"n": 555, "mine": 3, "theirs": 3}


def test_a_new_card_replaces_one_with_its_id_only_when_asked(page, server):
    board = BoardClient(server)
    board.upsert({"id": "c", "card_data": {"n": 3}})
    page.goto(f"/boards/{board.id}/new")
    page.locator("#editor textarea").fill("id: c\ncard_data: {m: 4}")
    press(page, "Save card")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    press(page, "Replace it")
    page.wait_for_url("**/cards/c")
    assert server.get(f"{board.path}/cards/c")["card_data"] == {"m": 4}
