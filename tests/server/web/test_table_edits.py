"""Editing a board's tables, to-dos and forms while others do."""

import random

import pytest
from playwright.sync_api import expect

from tests.server.web.test_board import Board, card, element, saved
from tests.support.browser import Presser, assert_usable, signed_in

A, B, C = ({"name": name, "n": 1, "m": 1} for name in "abc")


def table(server, rows, *more, **options):
    return Board(server, card("c", {"v": rows}, element("editable-table", **options), *more))


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    saved(page, lambda: page.keyboard.press("Enter"))


def press(page, name):
    saved(page, page.get_by_role("button", name=name, exact=True).click)


@pytest.mark.parametrize(
    ("theirs", "after"),
    [
        ({"card_data": {"v": [C, A, B | {"m": 2}]}}, [C, A, B | {"m": 2, "n": 5}]),
        ({"edit": {"path": "card_data.v", "index": 1, "merge": {"name": "z"}}}, [A, B | {"name": "z", "n": 5}, C]),
        ({"edit": {"path": "card_data.v", "index": 0, "remove": True}}, [B | {"n": 5}, C]),
        ({"card_data": {"v": [A, B | {"n": 5}]}}, [A, B | {"n": 5}]),
        ({"card_data": {"v": [A, B | {"n": 7}]}}, {"theirs": {"n": 7}}),
        ({"card_data": {"v": [A, B | {"name": "z"}, C]}}, {"gone": True}),
        ({"card_data": {"v": [A, C]}}, {"gone": True}),
    ],
)
def test_an_edit_is_carried_from_the_revision_that_was_seen(server, theirs, after):
    board = table(server, [A, B, C])
    board.patch("c", **theirs)
    reply = board.patch("c", edit={"path": "card_data.v", "seen": 1, "index": 1, "was": B, "merge": {"n": 5}})
    if isinstance(after, list):
        assert board.data("c")["v"] == after
    else:
        assert reply.status == 409
        assert after.items() <= reply.json().items()


def test_a_cell_edit_holds_beside_a_teammates_and_a_clash_shows_both(server, page):
    board = table(server, [A, B, C])
    board.open(page)
    page.get_by_label("n, row 2").fill("5")
    board.patch("c", card_data={"v": [B | {"n": 7, "m": 2}, C]})
    expect(page.get_by_label("m, row 1")).to_have_value("2")
    saved(page, lambda: page.keyboard.press("Enter"))
    expect(page.get_by_role("alert").locator("p")).to_contain_text(["Not saved", "Theirs says: 7", "Yours says: 5"])
    assert_usable(page)
    press(page, "Keep mine")
    assert board.data("c")["v"] == [B | {"n": 5, "m": 2}, C]
    page.get_by_label("n, row 1").fill("6")
    board.patch("c", card_data={"v": [C, A]})
    expect(page.locator("[data-gone]")).to_have_count(1)
    saved(page, lambda: page.keyboard.press("Enter"))
    assert board.data("c")["v"] == [C, A]
    press(page, "Add it again")
    assert board.data("c")["v"] == [C, A, B | {"n": 6, "m": 2}]


def test_a_form_field_does_not_overwrite_a_teammates(server, page):
    board = Board(server, card("c", {"v": A}, element("form")))
    board.open(page)
    page.get_by_label("name", exact=True).fill("mine")
    board.patch("c", card_data={"v": A | {"name": "theirs", "m": 2}})
    expect(page.get_by_label("m", exact=True)).to_have_value("2")
    page.get_by_label("m", exact=True).fill("3")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Theirs says: theirs")
    press(page, "Use theirs")
    assert board.data("c")["v"] == A | {"name": "theirs", "m": 3}


def test_a_failed_cell_stays_marked_and_a_retry_applies_once(server, page):
    board = table(server, [A, B], element("todo", "todo"))
    board.open(page)
    page.route("**/api/**", lambda route: route.abort(), times=1)
    enter(page, "n, row 1", "5")
    enter(page, "n, row 2", "6")
    expect(page.get_by_label("n, row 1")).to_have_attribute("aria-invalid", "true")
    press(page, "Try again")
    expect(page.locator(".card").locator("[role=alert], [aria-invalid]")).to_have_count(0)
    page.route("**/api/**", lambda route: (route.fetch(), route.abort()), times=1)
    enter(page, "New item", "once")
    press(page, "Try again")
    assert board.data("c") == {"v": [A | {"n": 5}, B | {"n": 6}], "todo": [{"text": "once", "done": False}]}


def test_an_empty_table_takes_numbers_and_an_emptied_one_keeps_its_columns_and_offers_undo(server, page):
    board = Board(server, card("c", {"v": [A | {"id": 2**60 + 1}]}, element("editable-table")))
    board.open(page)
    press(page, "Delete row 1")
    expect(page.locator("th")).to_have_text(["name", "n", "m", "id"])
    press(page, "Undo")
    assert board.data("c")["v"] == [A | {"id": 2**60 + 1}]
    board = table(server, [], columns=["code", "n"])
    board.open(page)
    page.get_by_text("Add a row").click()
    page.get_by_label("code", exact=True).fill("007")
    enter(page, "n", "12")
    assert board.data("c")["v"] == [{"code": "007", "n": 12}]


def test_a_file_chosen_during_an_upload_is_kept_and_a_resent_message_appears_once(server, page):
    board, held = table(server, [A]), []
    page.goto(f"/boards/{board.id}/cards/c")
    page.route("**/files", lambda route: held.append(route), times=1)
    for name in "ab":
        page.locator("#upload").set_input_files({"name": name, "mimeType": "text/plain", "buffer": b"x"})
    while not held:
        page.evaluate("0")
    held[0].continue_()
    expect(page.locator("#files a[download]")).to_have_text(["b", "a"])
    page.route("**/chats", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_label("Message", exact=True).fill("Hello")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_label("Message", exact=True)).to_have_value("")
    assert len(server.get(f"{board.api}/cards/c/chats?all-turns=true")["messages"]) == 1


def test_two_browsers_and_an_agent_lose_no_acknowledged_edit(browser, server, page):
    chance = random.Random(17)
    rows = {name: {"name": name, "x": "", "y": ""} for name in "abcd"}
    board, outcomes = table(server, list(rows.values())), set()
    with signed_in(browser, server) as other:
        pages = [page, other]
        for one in pages:
            board.open(one)
        for step in range(20):
            # Both people start typing, the agent rewrites the table, and then they save in either order.
            revision, begun = server.get(f"{board.api}/cards/c/history")["revision"], []
            for number, one in enumerate(pages):
                expect(one.locator(".card")).to_have_attribute("data-revision", str(revision))
                name, field, text = chance.choice(list(rows)[:3]), chance.choice("xy"), f"p{number}-{step}"
                one.locator(f"tr:not([data-gone]):has([value='{name}']) [data-field={field}]").fill(text)
                begun.append((one, name, field, rows[name][field], text))
            deed, name = chance.choice(["edit", "replace", "shuffle"]), chance.choice(list(rows)[:3])
            if deed == "edit":
                rows[name][chance.choice("xy")] = f"agent-{step}"
            elif deed == "replace":
                del rows[name]
                rows = {f"r{step}": {"name": f"r{step}", "x": "", "y": ""}} | rows
            else:
                rows = dict(chance.sample(list(rows.items()), len(rows)))
            assert board.patch("c", card_data={"v": list(rows.values())}, revision=revision).status == 200
            for one, name, field, was, text in chance.sample(begun, 2):
                with one.expect_response(lambda response: response.request.method == "PATCH") as sent:
                    one.keyboard.press("Enter")
                outcome = "Discard" if name not in rows else "saved" if rows[name][field] == was else "Use theirs"
                outcomes.add(outcome)
                assert sent.value.ok == (outcome == "saved")
                if sent.value.ok:
                    rows[name][field] = text
                else:
                    expect(one.get_by_role("alert")).to_contain_text(f"Yours says: {text}")
                    one.get_by_role("button", name=outcome).press("Enter")
                assert board.data("c")["v"] == list(rows.values())
    assert outcomes == {"saved", "Discard", "Use theirs"}


@pytest.mark.parametrize("label", ["name, row 1", "Notes"])
@pytest.mark.parametrize("is_saved_at_once", [True, False])
def test_a_value_typed_back_while_its_change_is_being_saved_is_kept(server, page, label, is_saved_at_once):
    data = {"v": [A], "note": "a"}
    board = Board(server, card("c", data, element("editable-table"), element("notes", "note")))
    board.open(page)
    box, held = page.get_by_label(label, exact=True), []
    key = "Control+Enter" if label == "Notes" else "Enter"
    page.route(f"**{board.api}/cards/c", lambda route: held.append(route), times=1)
    box.fill("oops")
    with page.expect_request(f"**{board.api}/cards/c"):
        box.press(key)
    box.fill("a")
    if is_saved_at_once:
        box.press(key)
    # The stream tells of the change before its reply arrives.
    reply = held[0].fetch()
    expect(page.locator("[data-was*=oops]")).to_have_count(1)
    held[0].fulfill(response=reply)
    Presser(page).settle()
    expect(box).to_have_value("a")
    if not is_saved_at_once:
        box.press(key)
    expect(page.locator("[data-was*=oops]")).to_have_count(0)
    assert board.data("c") == data
