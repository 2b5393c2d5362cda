import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from benchmarks.board_client import BoardClient
from loreboard.server.web.diagram_layout import lay_out
from loreboard.server.web.starters import STARTERS
from tests.support.browser import signed_in
from tests.support.commands import mint
from tests.support.servers import ThreadServer


@pytest.fixture(scope="module")
def feed():
    """A source that answers with how many times it has been asked."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            listener.asked += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"asked": "%d times"}' % listener.asked)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.asked = 0
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield listener
        listener.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ThreadServer(tmp_path_factory.mktemp("home"), options=["--allow-host", "127.0.0.1"]) as running:
        yield running


def step(server, name, text, token=None, **more):
    return server.request("POST", f"/boards/default/draft/{name}", {"text": text, **more}, token=token)


def test_only_the_button_fetches_and_nothing_changes_the_board(browser, server, feed):
    board = BoardClient(server)
    source = {"bindTo": "feed", "outputFile": "f", "urls": {"url": f"http://127.0.0.1:{feed.server_port}/old"}}
    view = {"elements": [{"kind": "text", "data": {"bind": "fetched_sources.feed.asked"}}]}
    board.upsert({"id": "fed", "source_defs": [source], "view": view})
    before = board.settled()["cardDefinitions"]
    with signed_in(browser, server) as page:
        page.goto(f"/boards/{board.id}/cards/fed/edit")
        box, drawn = page.get_by_role("textbox", name="Definition"), page.locator(".elements")
        box.fill(box.input_value().replace("/old", "/new"))
        expect(page.get_by_text("from before your change")).to_be_visible()
        expect(drawn).to_have_text("1 times")
        page.get_by_role("button", name="Fetch sources").click()
        expect(drawn).to_have_text("2 times")
        box.fill(box.input_value() + "meta: {title: Retitled}\n")
        expect(page.get_by_role("heading", name="Retitled")).to_be_visible()
        expect(drawn).to_have_text("2 times")
    assert (feed.asked, board.snapshot()["cardDefinitions"]) == (2, before)


@pytest.mark.parametrize("name", STARTERS)
def test_each_starter_is_valid(server, name):
    assert b"This card is valid" in step(server, "preview", STARTERS[name][1]).content


@pytest.mark.parametrize(
    "card",
    [
        [],
        {},
        {"id": ""},
        {"id": "a/b"},
        *(
            {"id": "x", key: odd}
            for odd in (None, 7, [None, {}], {"elements": [7]})
            for key in ("card_data", "view", "source_defs", "series")
        ),
    ],
)
def test_any_draft_gets_a_preview(server, card):
    assert step(server, "preview", json.dumps(card)).status == 200


def test_a_save_changes_no_id_and_replaces_no_card_unasked(server):
    assert step(server, "save", "id: once").json() == {"id": "once", "revision": 1}
    assert step(server, "save", "id: once").status == 409
    assert re.search(b"must stay", step(server, "save", "id: other", card_id="once", revision=1).content)
    assert step(server, "preview", "id: once", tried="[]").status == 422


def test_a_read_only_token_may_preview_but_not_fetch_or_save(server):
    token = mint(server.home, "person-admin", "--read-only")
    assert [step(server, name, "id: no", token).status for name in ("preview", "fetch", "save")] == [200, 403, 403]


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=30))
def test_boxes_never_overlap_and_each_link_joins_its_own(links):
    layout = lay_out(12, links, 70)
    for one, other in combinations(range(12), 2):
        assert layout.column[one] != layout.column[other] or abs(layout.middle[one] - layout.middle[other]) > 69.9
    for link, route in zip(links, layout.routes, strict=True):
        assert {route[0], route[-1]} == set(link)
        if all(source < target for source, target in links):
            assert layout.column[link[0]] < layout.column[link[1]]
