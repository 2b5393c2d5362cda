"""Arranging a board's cards in the page, and looking after boards, removed cards and files."""

import pytest
from playwright.sync_api import expect

from benchmarks.board_client import BoardClient
from loreboard.services.boards import folders
from tests.services.boards.test_housekeeping import order, own_templates, revisions, said, say, stored, upload
from tests.support import node, put
from tests.support.browser import MARKUP, PHONE, assert_inert, assert_usable, signed_in
from tests.support.commands import mint

expect.set_options(timeout=15_000)


def card(card_id, title=""):
    view = {"elements": [{"kind": "metric", "data": {"bind": "card_data.n"}}]}
    return {"id": card_id, "meta": {"title": title or card_id.upper()}, "card_data": {"n": 1}, "view": view}


@pytest.fixture
def board(server):
    made = BoardClient(server)
    made.upsert(*map(card, "abc"))
    return made


def visit(page, board):
    page.goto(f"/boards/{board.id}")
    expect(page.locator("#link")).to_have_text("Live")


def expect_order(page, wanted):
    expect(page.locator("#cards h2")).to_have_text(list(wanted.upper()))


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def hold(page, grip, across, down):
    x, y = centre(page.locator(grip))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + across, y + down, steps=4)


def test_dragging_moves_and_resizes_a_card_for_everyone_and_keeps_an_edit_made_meanwhile(page, board):
    other = page.context.new_page()
    visit(other, board)
    visit(page, board)
    column = page.locator("#cards").bounding_box()["width"] / 12
    hold(page, "[data-card=a] [data-move]", 7 * column, 20)
    expect(page.locator("#drop-marker")).to_be_visible()
    board.patch("a", n=7)
    expect(page.locator("[data-card=a].dragged .figure")).to_have_text("7")
    page.mouse.up()
    expect_order(other, "bca")
    expect(page.locator("#arranged")).to_contain_text("Saved. A: position 3 of 3")
    expect(page.locator("#arranging")).to_be_hidden()

    hold(page, "[data-card=b] [data-resize]", 2 * column, 180)
    page.mouse.up()
    expect(other.locator("[data-card=b][data-columns='6'][data-height='3']")).to_be_visible()
    expect(page.locator("[data-card=b][data-columns='6']:not([style*=columns])")).to_be_visible()
    assert (order(board), stored(board, "a")["card_data"]) == ("bca", {"n": 7})

    board.tool("manage.place-card", card_id="a", after="")
    expect_order(page, "abc")


def test_the_keyboard_moves_and_resizes_a_card_in_one_revision_and_says_so(page, board):
    visit(page, board)
    handle = page.get_by_role("button", name="Move or resize A")
    handle.press("Enter")
    expect(handle).to_have_attribute("aria-pressed", "true")
    assert_usable(page)
    for key in ("ArrowRight", "ArrowDown", "ArrowRight", "ArrowLeft", "Shift+ArrowRight", "Shift+ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#arranged")).to_have_text("A: position 2 of 3, 5 of 12 columns, at least 200 pixels high.")
    board.patch("a", n=7)
    expect(page.locator("[data-card=a] .figure")).to_have_text("7")
    page.keyboard.press("Enter")
    expect(page.locator("[data-card=a][data-columns='5'][data-height='2']")).to_be_visible()
    expect(handle).to_be_focused()
    assert (order(board), revisions(board)["a"]) == ("bac", 3)

    page.get_by_role("button", name="Move or resize C").press("Enter")
    page.keyboard.press("ArrowLeft")
    expect_order(page, "bca")
    page.keyboard.press("Escape")
    expect_order(page, "bac")
    expect(page.locator("#arranged")).to_contain_text("Cancelled")


def test_on_a_phone_buttons_move_a_card_and_a_failed_move_goes_back(browser, server, board):
    with signed_in(browser, server, viewport=PHONE, has_touch=True) as page:
        visit(page, board)
        for outcome in ("saved", "failed"):
            if outcome == "failed":
                page.route("**/place", lambda route: route.abort())
            page.get_by_role("button", name="Move or resize A").tap()
            expect(page.get_by_role("button", name="Wider")).to_be_hidden()
            page.get_by_role("button", name="Later").tap()
            page.get_by_role("button", name="Save").tap()
            told = ("#arranged", "Saved") if outcome == "saved" else ("#arrange-trouble", "A is back as it was")
            expect(page.locator(told[0])).to_contain_text(told[1])
        expect_order(page, "bac")
        assert order(board) == "bac"


def test_a_read_only_person_is_offered_no_change(browser, server, board):
    upload(board, "a", "notes.txt", "x")
    board.tool("manage.deprecate", card_id="c")
    with signed_in(browser, server, mint(server.home, "person-admin", "--read-only")) as page:
        for path in ("/boards", *(f"/boards/{board.id}{rest}" for rest in ("", "/removed", "/cards/a"))):
            page.goto(path)
            assert page.locator("main :is([data-move], [data-resize], [data-api], [data-opens])").count() == 0


def test_a_board_is_renamed_archived_and_brought_back_while_others_watch(page, board):
    other = page.context.new_page()
    visit(other, board)
    visit(page, board)
    page.get_by_role("button", name="Rename or archive").click()
    assert_usable(page)
    page.get_by_role("textbox", name="Name").fill(MARKUP)
    page.get_by_role("button", name="Rename", exact=True).press("Enter")
    expect(other.locator("h1")).to_have_text(MARKUP)
    page.get_by_role("button", name="Rename or archive").press("Enter")
    page.get_by_role("button", name="Archive", exact=True).press("Enter")
    expect(other.locator("#archived")).to_contain_text("This board is archived")
    expect(other.locator("[data-move], [data-refresh]")).to_have_count(0)
    expect_order(other, "abc")

    page.goto("/boards")
    assert_inert(page)
    page.get_by_role("button", name=f"Bring back {MARKUP}").click()
    expect(other.locator("[data-move]")).to_have_count(3)
    expect(other.locator("#archived")).to_have_count(0)


def test_a_removed_card_is_restored_with_its_chat_and_a_file_is_deleted(page, board):
    board.upsert(card("b", MARKUP))
    upload(board, "b", "one.txt", "1")
    upload(board, "b", "two.txt", "2")
    say(board, "b", "Hello")
    board.tool("manage.remove-card", card_id="b")
    page.goto(f"/boards/{board.id}/removed")
    assert_usable(page)
    assert_inert(page)
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_text("No removed cards")).to_be_visible()
    assert said(board, "b") == ["Hello"]

    page.goto(f"/boards/{board.id}/cards/b")
    page.get_by_role("button", name="Delete one.txt").click()
    expect(page.locator("#files li a")).to_have_text(["two.txt"])


def test_a_board_is_created_from_a_template(page, tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_TEMPLATES", own_templates(tmp_path))
    page.goto("/boards")
    page.get_by_role("button", name="Use the picnic template").click()
    assert_usable(page)
    dialog = page.get_by_role("dialog")
    dialog.locator("[name=id]").fill("picnic")
    dialog.get_by_label("Where").fill("The beach")
    dialog.get_by_label("Where").press("Enter")
    expect(page.locator("[data-card=greeting] .words")).to_have_text("The beach")


def test_rows_from_the_graph_link_to_their_nodes_and_say_what_was_left_out(page, server):
    titles = ["Twin", "Twin", "Alone", "Last"]
    put(server, *(node(f"task-row-{n}", title=title, status="open") for n, title in enumerate(titles)))
    select = {"select": {"type": "task"}, "sort": {"by": "id"}, "limit": 3}

    def rows(card_id, graph, expr):
        return {
            "id": card_id,
            "source_defs": [{"bindTo": "g", "outputFile": "g.json", "graph": graph}],
            "compute": [{"bindTo": "rows", "expr": f"[fetched_sources.g{expr}]"}],
            "view": {"elements": [{"kind": "table", "data": {"bind": "computed_values.rows", "columns": ["Work"]}}]},
        }

    board = BoardClient(server)
    board.upsert(
        rows("bare", select, '.{"Work": title}'),
        rows("keyed", select, '.{"Work": title, "node": id}'),
        rows("queue", {"queue": {"limit": 2}}, '.items.{"Work": title}'),
        rows("whole", {"queue": {"limit": 9}}, '.items.{"Work": title}'),
    )
    visit(page, board)
    expect(page.locator("[data-card=bare] td a")).to_have_attribute("href", "/nodes/task-row-2")
    expect(page.locator("[data-card=keyed] td a").nth(1)).to_have_attribute("href", "/nodes/task-row-1")
    expect(page.locator("[data-card=bare]")).to_contain_text("Only the first 3 matches")
    expect(page.locator("[data-card=queue]")).to_contain_text("Only 2 of the queue's 4 items")
    expect(page.locator("[data-card=whole] tbody tr")).to_have_count(4)
    expect(page.locator("[data-card=whole]")).not_to_contain_text("Only")
