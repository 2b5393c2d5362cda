"""What a board's page says of values that cannot be trusted."""

import threading
import time

import pytest
from playwright.sync_api import expect

from benchmarks.board_client import BoardClient
from tests.support.browser import assert_usable
from tests.support.servers import ThreadServer
from tests.support.sources import MockSource, source_card

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ThreadServer(tmp_path_factory.mktemp("home"), options=["--allow-host", "127.0.0.1"]) as running:
        yield running


def card(card_id, expr, *requires, **more):
    return {
        "id": card_id,
        "requires": list(requires),
        "compute": [{"bindTo": "v", "expr": expr}],
        "provides": [{"bindTo": card_id, "ref": "computed_values.v"}],
        "view": {"elements": [{"kind": "metric", "data": {"bind": "computed_values.v"}}]},
        **more,
    }


def test_a_verdict_is_marked_while_its_source_is_overdue_and_withdrawn_when_it_has_no_data(page, server, monkeypatch):
    board, held = BoardClient(server), threading.Event()
    with MockSource() as source:
        source.serve("/old", [])
        fetching = source_card(urls={"url": source.url + "/{{r}}"}, projections={"r": "card_data.r"}, refreshEvery=600)
        board.upsert(
            card("failures", "$count(fetched_sources.it)", card_data={"r": "old"}, source_defs=fetching["source_defs"]),
            card("verdict", 'requires.failures = 0 ? "ship" : "hold"', "failures"),
        )
        page.goto(f"/boards/{board.id}")
        verdict = page.locator("[data-card=verdict]")
        expect(verdict.locator(".view")).to_contain_text("ship")

        source.serve("/old", [], held=held)
        monkeypatch.setattr(server.core, "clock", lambda: time.time() + 700)
        expect(verdict).to_contain_text("Upstream, in failures: Fetching it is overdue")
        expect(verdict.locator(".top .tag")).to_have_text("Stale")
        held.set()
        expect(verdict.locator(".top .tag")).to_have_count(0)

        board.patch("failures", r="missing")
        expect(verdict).to_contain_text("Waiting for failures")
        expect(verdict).to_contain_text("HTTP 404")
        expect(verdict).to_contain_text("No data yet")
        expect(verdict).not_to_contain_text("ship")
        assert_usable(page)


def test_a_copy_gets_its_own_tokens_and_a_second_provider_is_shown_as_a_conflict(page, server):
    board = BoardClient(server)
    board.upsert(card("seats", "3"), card("user", "requires.seats", "seats"))
    for copy_id in ("seats-copy", "seats-copy-2"):
        page.goto(f"/boards/{board.id}/cards/seats")
        page.get_by_role("link", name="Duplicate").click()
        expect(page.locator("#preview")).to_contain_text("This card is valid")
        page.get_by_role("button", name="Save card").click()
        expect(page.locator(f"[data-card={copy_id}]")).to_be_visible()
    assert board.settled()["dataObjectsByToken"].keys() == {"seats", "seats_copy", "seats_copy_2", "user"}

    page.goto(f"/boards/{board.id}/cards/seats-copy/edit")
    box = page.get_by_role("textbox", name="Definition")
    box.fill(box.input_value().replace("seats_copy", "seats"))
    expect(page.locator("#preview")).to_contain_text("The card seats already provides seats")
    page.get_by_role("button", name="Save card").click()
    page.wait_for_url(lambda url: not url.endswith("/edit"))
    page.goto(f"/boards/{board.id}")
    expect(page.locator("[data-card=user]")).to_contain_text("seats is provided by seats, seats-copy")
    expect(page.locator(".card .tag", has_text="Conflict")).to_have_count(3)
    assert_usable(page)
    board.tool("manage.deprecate", card_id="seats-copy")
    expect(page.locator(".card .tag", has_text="Conflict")).to_have_count(0)
