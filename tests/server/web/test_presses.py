"""A press acts once, and only on what the person saw."""

import pytest
from playwright.sync_api import expect

from benchmarks.board_client import BoardClient
from tests.server.web.test_board import Board, card, element, saved
from tests.support import edit, node, put, read
from tests.support.browser import PHONE, Presser, signed_in
from tests.support.workflows import Run, approval

expect.set_options(timeout=15_000)


def todos(server, page):
    """Open a board with four to-dos, and return it with a function that reads them."""
    todo = {
        "id": "c",
        "card_data": {"items": [{"text": text, "done": False} for text in "abcd"]},
        "view": {"elements": [{"kind": "todo", "data": {"bind": "card_data.items", "writeTo": "card_data.items"}}]},
    }
    board = BoardClient(server)
    board.upsert(todo)
    page.goto(f"/boards/{board.id}")
    expect(page.locator("#link")).to_have_text("Live")
    return board, lambda: server.get(f"{board.path}/cards/c")["card_data"]["items"]


def test_a_double_click_approves_one_gate(server, bo, page):
    run = Run.of(server, bo, "wf-gates", approval("first"), approval("second", "first"))
    page.goto(f"/runs/{run.id}")
    Presser(page).twice(page.get_by_role("button", name="Approve"))
    assert [one["step"] for one in run.read()["approvals"]] == ["second"]
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#run-heading .status")).to_have_text("succeeded")


def test_a_double_click_does_not_reach_into_the_next_page(server, page):
    put(server, node("dec-ttl", body="Ten."))
    edit(server, "dec-ttl", "Ten", "Sixty")
    page.goto("/nodes/dec-ttl/history")
    Presser(page).twice(page.get_by_role("button", name="Restore this version"))
    assert "Ten." in read(server, "dec-ttl")["raw"]


@pytest.mark.parametrize("is_touch", [False, True])
def test_a_double_press_deletes_one_todo_and_quick_ticks_all_count(server, browser, is_touch):
    with signed_in(browser, server, **({"has_touch": True, "viewport": PHONE} if is_touch else {})) as page:
        _, items = todos(server, page)
        presser, press = Presser(page), page.touchscreen.tap if is_touch else page.mouse.click
        presser.twice(page.get_by_label("Delete a"), press)
        assert [one["text"] for one in items()] == list("bcd")
        spots = [presser.middle(box) for box in page.get_by_role("checkbox").all()]
        with presser.stopped_clock():
            for spot in spots:
                press(*spot)
                presser.settle()
        expect(page.get_by_text("3 of 3 done")).to_be_visible()


def test_what_slides_under_the_pointer_takes_no_press(server, page):
    board, items = todos(server, page)
    presser = Presser(page)
    spot = presser.middle(page.get_by_label("Delete b"))
    with presser.stopped_clock():
        board.patch("c", items=items()[1:])
        expect(page.get_by_label("Delete a")).to_have_count(0)
        page.mouse.click(*spot)
    assert presser.writes == []


def test_a_double_click_that_dismisses_a_warning_does_not_reach_what_it_covered(server, page):
    put(server, node("dec-covered"))
    page.goto("/nodes/dec-covered")
    page.evaluate("""async () => {
      const { toast } = await import(document.querySelector("script").src.replace("shell", "forms"));
      toast("Mind this", { isWarning: true });
      const { x, y } = document.querySelector(".toasts button").getBoundingClientRect();
      const { style } = document.querySelector("#retract button");
      Object.assign(style, { position: "fixed", left: `${x}px`, top: `${y}px` });
    }""")
    assert Presser(page).twice(page.get_by_label("Dismiss the warning"), writes=False) == ([], [])


def test_a_held_enter_acts_once(server, page):
    put(server, node("task-held", project="held"))
    page.goto("/?project=held")
    presser = Presser(page)
    page.get_by_role("button", name="Claim").focus()
    for _ in range(3):
        page.keyboard.down("Enter")
        expect(page.get_by_role("button", name="Release")).to_be_visible()
        presser.settle()
        presser.pass_time(1000)
    assert len(presser.writes) == 1


def test_enter_saves_a_form_again_straight_after_its_last_save(server, page):
    board = Board(server, card("c", {"v": ""}, element("notes")))
    notes, presser = board.open(page)("c"), Presser(page)
    with presser.stopped_clock():
        for text in ("One", "Two"):
            notes.get_by_role("textbox").fill(text)
            saved(page, lambda: notes.get_by_role("button", name="Save").press("Enter"))
            presser.settle()
    assert board.data("c")["v"] == "Two"


@pytest.mark.parametrize("how", ["click", "slow click", "key"])
def test_a_single_press_that_is_not_taken_says_so(server, page, how):
    board = Board(server, card("c", {"v": [{"name": "a", "n": 1}]}, element("editable-table")))
    board.open(page)
    presser, button = Presser(page), page.get_by_label("Delete row 1")
    presser.middle(button)
    with presser.stopped_clock():
        if how == "slow click":
            page.mouse.down()
        board.patch("c", card_data={"v": [{"name": "a", "n": 2}]})
        expect(page.get_by_label("n, row 1")).to_have_value("2")
        if how == "click":
            page.mouse.down()
        if how == "key":
            button.press("Enter")
        else:
            page.mouse.up()
        expect(page.locator(".toasts")).to_contain_text("press again")
    assert presser.writes == []


def test_ctrl_enter_on_reject_does_not_approve(server, bo, page):
    me = server.get("/v1/me")["person"]
    put(server, node("dec-doubted", f"review-requested {me}"), token=bo)
    page.goto("/nodes/dec-doubted")
    page.get_by_role("button", name="Review", exact=True).click()
    page.get_by_role("button", name="Request changes").press("Control+Enter")
    expect(page.locator(".toasts")).to_have_text("Not approved")
