"""Recording a card's values as a node."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.board_client import BoardClient
from loreboard import limits
from loreboard.cards.views import fenced
from loreboard.model.nodefile import body_of, first_json
from tests.support import activate, call_tool, edges_of, new_member, node, put, read, schema
from tests.support.servers import ThreadServer
from tests.support.sources import source_card

CARD = {
    "id": "rollout",
    "meta": {"title": "Error rate"},
    "card_data": {"errors": 12, "calls": 400},
    "compute": [
        {"bindTo": "rate", "expr": "100 * card_data.errors / card_data.calls"},
        {"bindTo": "good", "expr": "card_data.calls - card_data.errors"},
    ],
    "view": {"elements": [{"kind": "metric", "label": "Failing, %", "data": {"bind": "computed_values.rate"}}]},
}


@pytest.fixture
def board(server):
    board = BoardClient(server)
    board.upsert(CARD)
    return board


def record(board, card_id="rollout", token=None, **fields):
    return board.request("POST", f"/cards/{card_id}/record", {"note": "Seen.", **fields}, token=token)


def values(stored):
    return json.loads(first_json(body_of(stored["raw"])))


def test_a_record_keeps_the_note_the_numbers_and_where_they_came_from(server, board):
    put(server, node("task-ship", project="shop"))
    note = "We paused the canary rollout of the kiosk firmware."
    made = record(board, note=note, type="decision", mentions=["task-ship"], revision=1).json()
    board.patch("rollout", errors=0)
    stored = read(server, made["id"])
    header = stored["frontmatter"]
    assert (header["board"], header["card"], header["card_revision"]) == (board.id, "rollout", "1")
    assert (header["type"], header["title"], header["project"]) == ("decision", note, "shop")
    assert header["recorded_at"].startswith(header["date"])
    assert (stored["revision"], edges_of(server, made["id"])) == (made["revision"], ["mentions task-ship"])
    assert values(stored) == {"card": "Error rate", "shown": {"Failing, %": 3}, "computed": {"good": 388}}
    assert made["id"] in server.post("/v1/digest", {"query": "why was the canary rollout paused?"})["node_ids"]


def test_both_tools_record(server, board):
    assert board.tool("manage.record-card", cardId="rollout", note="By the board's tool.")["id"].startswith("art-")
    result = call_tool(server, "record_card", {"board": board.id, "card_id": "rollout", "note": "By an agent."})
    made = json.loads(result.content[0].text)
    assert read(server, made.get("data", made)["id"])["frontmatter"]["authored_via"] == "mcp"


def test_a_record_that_cannot_be_right_is_refused_and_writes_nothing(server, board):
    viewer = server.post("/v1/admin/tokens", {"person": "person-admin", "read_only": True})["token"]
    board.upsert({"id": "leaky", "card_data": {"key": server.token}})
    before = server.get("/v1/status")["node_count"]
    assert record(board, revision=7).status == 409
    assert (record(board, "none").status, record(board, mentions=["task-none"]).status) == (404, 404)
    assert [record(board, note=note).status for note in (" \n", "x" * 4097, "a\0b")] == [400] * 3
    assert (record(board, token=viewer).status, record(board, "leaky").status) == (403, 400)
    assert server.get("/v1/status")["node_count"] == before


def test_stale_values_are_called_stale(server, board):
    board.upsert(source_card(graph={"node": "task-gone"}))
    board.settled()
    stored = read(server, record(board, "card").json()["id"])
    assert (stored["frontmatter"]["values_stale"], "They were stale" in stored["raw"]) == ("true", True)
    assert "there is no node" in values(stored)["errors"][0]


@pytest.mark.parametrize("card_id", ["rows", "-- '", "ø"])
def test_large_and_awkward_values_stay_text_within_the_limit(server, board, card_id):
    rows = [{"n": number, "text": "```\n---\n<b>ø</b>"} for number in range(3000)]
    board.upsert({"id": card_id, "meta": {"title": "a\nstatus: done"}, "card_data": {"rows": rows}})
    made = board.tool("manage.record-card", card_id=card_id, note="å" * 2048, title="b\ntype: norm")
    stored = read(server, made["id"])
    kept = values(stored)["card_data"]["rows"]
    assert (kept[0], kept[-1]) == (rows[0], f"[loreboard cut {3001 - len(kept)} of 3000 items]")
    assert (stored["frontmatter"]["type"], stored["frontmatter"]["card"]) == ("artifact", card_id)
    assert len(body_of(stored["raw"]).encode()) <= limits.BODY_BYTES


@given(
    st.recursive(st.text(max_size=20) | st.integers(0, 9), lambda inner: st.lists(inner, max_size=4)),
    st.integers(1, 400),
)
def test_any_values_fit_their_room(value, copies):
    block = fenced({"shown": {"rows": [value] * copies, **{str(n): value for n in range(copies)}}}, 3000)
    assert len(block.encode()) <= 3000
    assert json.loads(first_json(block))["shown"]


def test_a_record_takes_the_prefix_that_a_team_gives_its_type(tmp_path):
    with ThreadServer(tmp_path / "home") as server:
        renaming = schema("schema-decision", '{"node_type": "decision", "prefix": "adr-"}')
        activate(server, new_member(server, "ana"), renaming)
        board = BoardClient(server)
        board.upsert(CARD)
        assert record(board, type="decision").json()["id"].startswith("adr-rollout-")
