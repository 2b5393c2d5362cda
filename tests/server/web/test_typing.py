"""Nothing that a person types is lost, and nothing that the server tells them is dropped."""

from playwright.sync_api import expect

from benchmarks.board_client import BoardClient
from tests.support import edit, node, put, read
from tests.support.browser import assert_usable
from tests.support.workflows import Run, task

expect.set_options(timeout=15_000)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def sign_in(page, token):
    """As in another tab."""
    assert page.request.post("/sign-in", form={"token": token}, max_redirects=0).status == 303


def test_what_is_typed_or_chosen_while_a_form_is_in_flight_stays(page, server):
    put(server, node("task-ranked", project="flight"))
    page.goto("/?project=flight")
    box, held = page.locator("#capture textarea"), []
    page.route("**/v1/**", lambda route: held.append(route) if len(held) < 2 else route.continue_())
    box.fill("Decision: ship on Mondays.")
    page.get_by_label("Priority of").select_option("p3")
    box.press("Control+Enter")
    page.keyboard.type("TODO: tell support")
    page.get_by_label("Priority of").select_option("p1")
    while len(held) < 2:
        page.evaluate("0")
    for route in held:
        route.continue_()
    expect(page.locator("[data-filed]")).to_contain_text("Filed as decision")
    expect(page.locator("#queue")).to_contain_text("Priority p1")
    expect(box).to_have_value("TODO: tell support")
    page.reload()
    expect(box).to_have_value("TODO: tell support")


def test_a_paste_past_the_limit_is_kept_whole_and_not_sent(page):
    page.goto("/new")
    box, text = page.locator("#capture textarea"), "word " * 900
    box.focus()
    page.keyboard.insert_text(text)
    expect(box).to_have_value(text)
    assert "4000" in box.evaluate("box => box.validationMessage").replace(",", "")


def test_a_dialogs_text_outlasts_signing_in_again_and_is_sent_only_as_its_author(page, server, bo):
    put(server, node("task-late", project="late"))
    page.goto("/?project=late")
    box = page.get_by_label("What was done")
    press(page, "Resolve")
    box.fill("A long account.")
    page.context.clear_cookies()
    press(page, "Resolve")
    expect(page.get_by_role("alert")).to_contain_text("signed out")
    sign_in(page, bo)
    press(page, "Resolve")
    expect(page.get_by_role("alert")).to_contain_text("someone else")
    page.reload()
    expect(box).to_have_value("")

    sign_in(page, server.token)
    page.reload()
    press(page, "Resolve")
    expect(box).to_have_value("A long account.")
    sign_in(page, server.token)
    press(page, "Resolve")
    expect(page.locator("#work-task-late")).to_have_count(0)
    assert "A long account" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_chat_draft_is_shown_only_to_who_typed_it(page, server, bo):
    board = BoardClient(server)
    board.upsert({"id": "c", "card_data": {}})
    page.goto(f"/boards/{board.id}/cards/c")
    page.locator("#message").fill("Between us")
    for token, shown in ((bo, ""), (server.token, "Between us")):
        sign_in(page, token)
        page.reload()
        expect(page.locator("#message")).to_have_value(shown)


def test_text_to_redact_is_never_kept_as_a_draft(page, server):
    put(server, node("dec-secret"))
    page.goto("/nodes/dec-secret/history")
    page.get_by_text("Redact a secret").click()
    page.get_by_label("Text to erase").fill("hunter2")
    assert "hunter2" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_warnings_outlast_a_redirect_and_stay_until_dismissed(page, server):
    put(server, node("dec-warned", body="One."))
    page.clock.install()
    page.goto("/nodes/dec-warned/edit")
    box, messages = page.get_by_label("Node file"), page.locator(".toasts")
    box.fill(box.input_value().replace("date: 2026-03-02\n", ""))
    press(page, "Save")
    page.wait_for_url("**/nodes/dec-warned")
    page.clock.fast_forward(600_000)
    expect(messages).to_contain_text("date was missing")
    assert_usable(page)
    messages.get_by_role("button").click()
    expect(messages).to_be_empty()

    edit(server, "dec-warned", "One.", "Two.")
    server.post("/v1/nodes/dec-warned/retract", {})
    page.goto("/nodes/dec-warned/history")
    press(page, "Restore this version")
    expect(page.locator(".edition")).to_have_count(5)
    expect(messages).to_contain_text("makes it count again")


def test_starting_someone_elses_task_says_that_they_hold_it(page, server, bo):
    put(server, node("task-taken", status="open"))
    server.post("/v1/nodes/task-taken/claim", {}, token=bo)
    page.goto("/nodes/task-taken")
    page.locator("#status select").select_option("active")
    press(page, "Set status")
    expect(page.locator(".toasts")).to_contain_text("Bo")
    assert read(server, "task-taken")["frontmatter"]["status"] == "active"


def test_a_run_over_its_limit_says_why(page, server, bo):
    Run.of(server, bo, "wf-few", task("a"), concurrency=2)
    Run(server, "wf-few")
    page.goto("/runs")
    page.get_by_role("button", name="Start").click()
    press(page, "Start the run")
    expect(page.get_by_role("alert")).to_contain_text("at its limit of 2 unfinished runs")
