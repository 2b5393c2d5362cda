"""Recording a card's values as a node."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.board_client import BoardClient
from loreboard import limits
from loreboard.cards.views import fenced
from loreboard.model.nodefile import body_of, first_json
from loreboard.server.web.elements import draw_view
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


ROWS = [{"name": name, "n": n, "cost": 900 + n} for n, name in enumerate("abc")]
DAYS = [{"date": f"2027-01-0{day}", "n": day} for day in (1, 2, 3)]
DATA = {
    "start": {"seats": 2, "plan": "team", "unused": 1},
    "saved": {"seats": 5},
    "rows": ROWS,
    "edited": ROWS[2:],
    "days": DAYS,
    "todo": [{"text": "Tag", "done": True}, "Ship"],
    "draft": "old",
    "notes": "new",
    "choices": {"team": ["web", "api"], "size": [1, 2]},
    "chosen": {"team": "api"},
    "as": {"kind": "table", "data": {"maxRows": 1, "columns": ["n"]}},
    "metric": {"value": 7, "label": "Open", "unused": 1},
}
SEATS = {"properties": {"seats": {"type": "integer"}, "plan": {}}}


@pytest.mark.parametrize(
    ("kind", "options", "shown", "left_out"),
    [
        ("form", {"bind": "start", "writeTo": "saved", "fields": SEATS}, {"seats": 5, "plan": "team"}, None),
        ("form", {"writeTo": "saved"}, {"seats": 5}, None),
        ("filter", {"bind": "choices", "writeTo": "chosen"}, {"team": "api", "size": None}, None),
        ("editable-table", {"bind": "rows", "writeTo": "edited"}, ROWS[2:], None),
        ("editable-table", {"bind": "rows", "writeTo": "empty"}, ROWS, None),
        ("table", {"bind": "rows", "columns": ["n"], "maxRows": 2}, [{"n": 0}, {"n": 1}], "1 more not shown"),
        ("list", {"bind": "start", "maxRows": 1}, {"seats": 2}, "2 more not shown"),
        ("chart", {"bind": "days", "maxRows": 2}, DAYS[1:], "1 earlier not shown"),
        ("todo", {"bind": "rows", "writeTo": "todo", "maxRows": 1}, DATA["todo"][:1], "1 more not shown"),
        ("notes", {"bind": "draft", "writeTo": "notes"}, "new", None),
        ("notes", {}, "new", None),
        ("ref", {"bind": "rows", "viewBind": "as"}, [{"n": 0}], "2 more not shown"),
        ("custom", {"bind": "rows", "maxRows": 1}, ROWS, None),
        ("metric", {"bind": "metric"}, {"value": 7, "label": "Open"}, None),
        ("alert", {"bind": "metric"}, 7, None),
    ],
)
def test_a_record_holds_what_the_page_shows(server, board, kind, options, shown, left_out):
    paths = {key: f"card_data.{options[key]}" for key in ("bind", "writeTo", "viewBind") if key in options}
    element = {"kind": kind, "label": "It", "data": options | paths}
    card = {"id": "c", "card_data": DATA, "view": {"elements": [element]}}
    board.upsert(card)
    kept = values(read(server, record(board, "c").json()["id"]))
    assert (kept["shown"], kept.get("left_out", {}).get("It")) == ({"It": shown}, left_out)
    (listed,) = next(one for one in board.request("GET", "/views").json()["cards"] if one["id"] == "c")["elements"]
    assert (listed["value"], listed["left_out"]) == (shown, left_out or "")
    page = draw_view(card, {"card_data": DATA}, board="b", editable=True)
    assert left_out in page if left_out else "not shown" not in page
    for number in re.findall(r"\b90\d\b", json.dumps(ROWS)):
        assert (number in page) == (number in json.dumps(shown))


def test_a_record_holds_a_failing_step_s_last_good_value_and_the_card_s_notes(server, board):
    board.upsert(CARD | {"view": CARD["view"] | {"features": {"notes": True}}})
    board.patch("rollout", errors="many", notes="Ask Kim")
    stored = read(server, record(board).json()["id"])
    assert values(stored)["shown"] == {"Failing, %": 3, "Notes": "Ask Kim"}
    assert (values(stored)["computed"], stored["frontmatter"]["values_stale"]) == ({"good": 388}, "true")
