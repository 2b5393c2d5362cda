import json
import re

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.board_client import BoardClient
from loreboard.cards.cut import RESULT_BYTES, cut, holds_cut_mark
from tests.support import call_tool, with_mcp

CARD = {"id": "feed", "source_defs": [{"bindTo": "q", "outputFile": "q.json", "mock": "quotes"}]}
LIVE, CANDIDATE = {"card_id": "feed"}, {"candidate_card_content": CARD}
CALLS = {
    "discover.source-kinds": {},
    "manage.upsert-card": LIVE | CANDIDATE,
    "manage.read-card": LIVE,
    "manage.upload-card-file": LIVE | {"file_name": "a.txt", "text": "tide"},
    "inspect.file-contents": LIVE | {"file_idx": 0},
    "inspect.board-runtime-status": {},
    "inspect.card-definition-and-runtime": LIVE,
    "stage-ai-response-and-any-attachments": LIVE | {"text": "Done", "turn-id": "t1"},
    "inspect.chat-messages-on-cards": LIVE,
    "preflight.validate-candidate-card-definition": CANDIDATE,
    "preflight.materialize-candidate-card": CANDIDATE | {"mock_requires": {}, "mock_fetched_sources": {}},
    "preflight.probe-single-source-in-candidate-card": CANDIDATE | {"source_idx": 0},
    "preflight.run-single-source-in-candidate-card": CANDIDATE | {"source_idx": 0},
    "preflight.run-single-source-in-live-card": LIVE | {"source_idx": 0, "mock_requires": {}},
    "preflight.run-one-cycle-with-candidate-card": CANDIDATE,
    "manage.deprecate": LIVE,
}


def listed(server, query=""):
    return with_mcp(server, lambda client: client.list_tools(), path=f"/mcp{query}").tools


def test_all_sixteen_tools_answer_on_their_endpoint(server):
    board = BoardClient(server)
    assert len(CALLS) == 16
    for tool, args in CALLS.items():
        if tool == "inspect.file-contents":
            assert board.request("POST", "/mcp-raw", {"tool": tool, "args": args}).content == b"tide"
        else:
            assert board.try_tool(tool, **args).json().get("status") == "success", tool


def test_all_sixteen_tools_answer_on_mcp_under_underscore_names(server):
    board = BoardClient(server)

    async def use(client):
        names = {tool.name for tool in (await client.list_tools()).tools}
        for tool, args in CALLS.items():
            assert (name := re.sub("[.-]", "_", tool)) in names
            assert not (await client.call_tool(name, {"board": board.id, **args})).is_error, tool

    with_mcp(server, use)


def test_a_client_can_list_one_half_of_the_tools(server):
    whole, graph, boards = (
        {one.name for one in listed(server, query)} for query in ("", "?tools=graph", "?tools=boards")
    )
    assert (graph | boards, graph & boards) == (whole, set())
    assert "query_graph" in graph
    assert {"list_boards", "create_board", *(re.sub("[.-]", "_", tool) for tool in CALLS)} <= boards


def test_the_whole_tool_list_is_at_most_40_kb(server):
    tools = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in listed(server)]
    assert len(orjson.dumps(tools)) <= 40 * 1024


def test_a_big_card_is_cut_on_mcp_alone_and_cannot_be_saved_so(server):
    board = BoardClient(server)
    card = {"id": "big", "card_data": {"rows": [{"n": n, "name": f"row {n}"} for n in range(5000)], "unit": "kg"}}
    board.upsert(card)
    names = {"board": board.id, "card_id": "big"}
    text = call_tool(server, "manage_read_card", names).content[0].text
    [short] = json.loads(text)
    *rows, mark = short["card_data"]["rows"]
    assert RESULT_BYTES * 0.9 < len(text) <= RESULT_BYTES
    assert (rows, short["card_data"]["unit"]) == (card["card_data"]["rows"][: len(rows)], "kg")
    assert mark == f"[loreboard cut {5000 - len(rows)} of 5000 items]"
    for tool, field in (("manage_upsert_card", "candidate_card_content"), ("manage_patch_card", "patch")):
        refused = call_tool(server, tool, {**names, field: short})
        assert refused.is_error
        assert "manage_patch_card" in refused.content[0].text
    assert board.tool("manage.read-card", card_id="big") == [card]
    assert not call_tool(server, "manage_patch_card", {**names, "patch": '{"card_data": {"unit": "g"}}'}).is_error
    assert board.tool("manage.read-card", card_id="big")[0]["card_data"] == card["card_data"] | {"unit": "g"}


@pytest.mark.parametrize(
    ("big", "unit"), [("蜂\n" * 50_000, "characters"), (dict.fromkeys(map(str, range(50_000)), 1), "keys")], ids="ab"
)
def test_the_largest_part_is_cut_and_its_neighbours_are_not(big, unit):
    small = {"rows": list(range(1000)), "note": "x" * 5000}
    short = cut({"big": big, **small})
    assert small.items() <= short.items()
    assert f"of {len(big)} {unit}]" in json.dumps(short["big"])


_TEXT = st.builds(lambda text, times: text * times, st.text(max_size=5), st.integers(0, 200))
_VALUES = st.recursive(
    st.none() | st.floats(allow_nan=False) | _TEXT,
    lambda inner: st.lists(inner).map(lambda items: items * 3) | st.dictionaries(_TEXT, inner),
    max_leaves=20,
)


@given(_VALUES, st.integers(200, 3000))
def test_a_value_is_untouched_if_it_fits_and_marked_if_not(value, room):
    short = cut(value, room)
    assert len(orjson.dumps(short)) <= room
    assert (short is value) == (len(orjson.dumps(value)) <= room) != holds_cut_mark(short)
