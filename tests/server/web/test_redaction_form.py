from playwright.sync_api import expect

from tests.support import node, put, read
from tests.support.browser import assert_usable, signed_in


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
