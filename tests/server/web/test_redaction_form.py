import re

from playwright.sync_api import expect

from benchmarks.board_client import BoardClient
from tests.support import node, put, read
from tests.support.browser import assert_usable, signed_in
from tests.support.redaction import redact


def test_an_admin_counts_and_then_erases_from_the_history_page(browser, page, server, bo):
    put(server, node("dec-leak", title="Use hunter2-horse", body="It is hunter2-horse."))
    with signed_in(browser, server, bo) as member:
        member.goto("/nodes/dec-leak/history")
        expect(member.locator(".edition")).to_have_count(1)
        expect(member.locator("#redact")).to_have_count(0)
    page.goto("/nodes/dec-leak/history")
    page.get_by_text("Redact a secret").click()
    page.get_by_label("Text to erase").fill("hunter2-horse")
    page.get_by_role("button", name="Show what holds it").click()
    expect(page.locator("#redact")).to_contain_text("node versions: 1")
    assert "hunter2" in read(server, "dec-leak")["raw"]
    assert_usable(page)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase for good").click()
    expect(page.locator("main")).to_contain_text("revoke it")
    assert "hunter2" not in page.content()
    page.get_by_role("link", name="dec-leak").click()
    expect(page.locator(".edition").first).to_contain_text("Redaction 1")
    assert "hunter2" not in page.content()


def test_a_draft_outlasts_its_page_but_not_a_redaction(page, server):
    put(server, node("dec-drafted", body="Ask Zuqa Okonkwo."))
    BoardClient(server, "default").upsert({"id": "talk", "card_data": {}})
    boxes = {"/nodes/dec-drafted/edit": "textarea[name=file]", "/boards/default/cards/talk": "textarea[name=text]"}
    for path, box in boxes.items():
        page.goto(path)
        page.fill(box, page.input_value(box) + "Zuqa Okonkwo knows more.")
        page.reload()
        expect(page.locator(box)).to_have_value(re.compile("knows more"))
    assert redact(server, "Zuqa Okonkwo").status == 200
    page.goto("/search")
    expect(page.locator(".toasts")).to_contain_text("drafts were discarded")
    assert "Zuqa" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
