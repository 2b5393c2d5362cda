import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.board_client import BoardClient
from tests.support import read
from tests.support.browser import MARKUP, assert_inert, assert_usable, signed_in
from tests.support.commands import mint
from tests.support.servers import ThreadServer

expect.set_options(timeout=15_000)

# An id cannot hold a slash.
ODD_ID = "a #b?<img src=x onerror=alert(1)>"


def counter(card_id="seats", n=3, **more):
    return {
        "id": card_id,
        "card_data": {"n": n},
        "provides": [{"bindTo": card_id, "ref": "card_data.n"}],
        "view": {"elements": [{"kind": "metric", "data": {"bind": "card_data.n"}}]},
        **more,
    }


@pytest.fixture
def board(server):
    return BoardClient(server)


def test_the_list_says_how_to_get_cards_then_creates_a_board_and_shows_its_health(page, server):
    page.goto("/boards")
    expect(page.get_by_text("loreboard board load")).to_be_visible()
    page.get_by_role("button", name="New board").click()
    page.locator("#new-board").get_by_label("Name").fill(MARKUP)
    page.locator("#new-board").get_by_label("Letters, digits").fill("default")
    page.get_by_role("button", name="Create board").click()
    expect(page.get_by_role("alert")).to_contain_text("already exists")
    page.locator("#new-board").get_by_label("Letters, digits").fill("spring")
    page.get_by_role("button", name="Create board").click()
    page.wait_for_url("**/boards/spring")
    spring = BoardClient(server, "spring")
    spring.upsert(counter(), {"id": "lonely", "requires": ["nothing"]})
    spring.settled()
    page.goto("/boards")
    expect(page.get_by_role("listitem").filter(has_text="spring")).to_contain_text(
        re.compile(r"2 cards\s+1 missing a token\s+1 up to date")
    )
    assert_inert(page)
    assert_usable(page)


def test_the_wiring_shows_missing_tokens_and_cycles_and_follows_the_board(page, board):
    board.upsert(counter(), {"id": ODD_ID, "meta": {"title": MARKUP}, "requires": ["seats", MARKUP]})
    board.upsert({"id": "hen", "requires": ["egg"]}, {"id": "egg", "requires": ["hen"]})
    page.goto(f"/boards/{board.id}/wiring")
    expect(page.locator(".notice.danger")).to_contain_text("egg → hen → egg")
    expect(page.locator(".diagram g.box")).to_contain_text("no card provides this")
    assert_inert(page)
    assert_usable(page)
    board.upsert({"id": "egg"})
    expect(page.locator(".diagram .danger")).to_have_count(0)
    page.locator(".diagram a.warning").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    page.get_by_role("link", name="See the wiring").click()
    expect(page.locator(".diagram a")).to_have_count(2)


def test_a_large_board_is_drawn_in_part_and_any_card_can_be_traced(page, board):
    board.upsert(*({"id": f"c{n:03}", "requires": [f"c{n - 1:03}"] * (n > 0)} for n in range(130)))
    page.goto(f"/boards/{board.id}/wiring")
    expect(page.get_by_text("too much to draw whole")).to_be_visible()
    page.get_by_label("Card or token").fill("c129")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="Trace c129").click()
    expect(page.locator(".diagram .focus")).to_be_in_viewport()


def test_a_chat_without_a_handler_says_so_and_keeps_half_typed_text(page, board):
    board.upsert(counter(meta={"title": MARKUP}, compute=[{"bindTo": "bad", "expr": f"$error('{MARKUP}')"}]))
    page.goto(f"/boards/{board.id}/cards/seats")
    expect(page.locator("#cards .notice")).to_contain_text(MARKUP)
    expect(page.get_by_text("no chat handler")).to_be_visible()
    box = page.get_by_role("textbox", name="Message")
    box.fill("half a tho")
    board.request("POST", "/cards/seats/chats", {"text": f"**Bold** {MARKUP}", "files": [{"name": MARKUP}]})
    expect(page.locator(".said .prose strong")).to_have_text("Bold")
    board.patch("seats", n=41)
    expect(page.locator("#cards .view")).to_contain_text("41")
    expect(box).to_be_focused()
    board.tool("setstate.chat-processing-started", card_id="seats")
    expect(page.get_by_text("Working on a reply")).to_be_visible()
    page.reload()
    expect(box).to_have_value("half a tho")
    page.get_by_label("Attach", exact=True).set_input_files(
        {"name": f"{ODD_ID}.txt", "mimeType": "text/plain", "buffer": b"hi"}
    )
    box.press("Control+Enter")
    expect(page.locator(".said[data-role=user]").get_by_role("link")).to_have_text(f"{ODD_ID}.txt")
    expect(box).to_have_value("")
    assert_inert(page)
    assert_usable(page)


def test_a_handlers_reply_arrives_without_a_reload(browser, home):
    handler = shlex.join([sys.executable, str(Path(__file__).parents[3] / "examples" / "chat_handler.py")])
    with (
        ThreadServer(home, env={**os.environ, "LOREBOARD_CHAT_HANDLER": handler}) as server,
        signed_in(browser, server) as page,
    ):
        BoardClient(server, "default").upsert(counter())
        page.goto("/boards/default/cards/seats")
        page.get_by_role("textbox", name="Message").fill("How many?")
        page.get_by_role("button", name="Send").click()
        expect(page.locator(".said[data-role=assistant]")).to_contain_text("chat handler")
        expect(page.locator("#thinking")).to_have_count(0)


@pytest.mark.parametrize(("name", "kind"), [("page.html", "text/html"), ("picture.svg", "image/svg+xml")])
def test_an_uploaded_page_is_only_ever_downloaded(page, board, name, kind):
    content = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    board.upsert(counter())
    page.goto(f"/boards/{board.id}/cards/seats")
    page.get_by_label("Upload").set_input_files({"name": name, "mimeType": kind, "buffer": content})
    href = page.locator("#files").get_by_role("link", name=name).get_attribute("href")
    with page.expect_download() as download, page.expect_response(f"**{href.partition('?')[0]}*") as response:
        page.evaluate("href => location.assign(href)", href)
    assert download.value.path().read_bytes() == content
    assert response.value.headers["content-security-policy"].startswith("sandbox;")
    assert page.url.endswith("/cards/seats")


def test_a_card_is_recorded_restored_removed_and_brought_back(page, board, server):
    board.upsert(counter(n=111), counter(n=222))
    page.goto(f"/boards/{board.id}/cards/seats")
    page.get_by_role("textbox", name="Note").fill("We paused the rollout")
    page.get_by_role("button", name="Record").click()
    node_id = page.locator("#recorded a[href]").get_attribute("href").removeprefix("/nodes/")
    assert "222" in read(server, node_id)["raw"]
    page.get_by_role("button", name="Restore revision 1").click()
    expect(page.locator("#cards .view")).to_contain_text("111")
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("took this card off the board")).to_be_visible()
    page.get_by_role("link", name="Revision 2").click()
    expect(page.get_by_text("What it changed")).to_be_visible()
    assert_usable(page)
    page.get_by_role("button", name="Restore revision 2").click()
    expect(page.locator("#cards .view")).to_contain_text("222")


def test_the_editor_previews_with_the_boards_values_and_keeps_text_that_is_refused(page, board):
    board.upsert(counter(n=21))
    page.goto(f"/boards/{board.id}/new")
    box, preview = page.get_by_role("textbox", name="Definition"), page.locator("#preview")
    expect(preview).to_contain_text("This card is valid")
    box.fill("id: [")
    expect(preview).to_contain_text("not YAML")
    text = f"id: twice\nmeta: {{title: '{MARKUP}'}}\nrequires: [seats]\n"
    text += "compute: [{bindTo: n, expr: requires.seats * 2}]\n"
    box.fill(text + "colour: red")
    expect(preview.locator(".elements")).to_contain_text("42")
    page.get_by_role("button", name="Save card").click()
    expect(page.get_by_role("alert")).to_contain_text("additional properties")
    expect(box).to_have_value(text + "colour: red")
    assert_inert(page)
    assert_usable(page)
    page.reload()
    expect(box).to_have_value(text + "colour: red")
    page.get_by_role("button", name="Discard it").click()
    expect(box).to_have_value(re.compile("id: budget"))
    box.fill(text)
    page.get_by_role("button", name="JSON").click()
    expect(box).to_have_value(re.compile('"id": "twice"'))
    box.press("Control+Enter")
    expect(page.locator("#cards .view")).to_contain_text("42")


def test_a_read_only_token_gets_no_controls(browser, server, board):
    board.upsert(counter())
    with signed_in(browser, server, mint(server.home, "person-admin", "--read-only")) as page:
        page.goto(f"/boards/{board.id}/cards/seats")
        expect(page.locator("main").locator("form, textarea, input, [data-refresh]")).to_have_count(0)
