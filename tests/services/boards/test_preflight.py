import json
import re
import threading
from functools import reduce
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args

import pytest

from benchmarks.board_client import BoardClient
from loreboard.cards.format import ElementKind
from tests.support import ROOT, call_tool, outside_data
from tests.support.servers import ThreadServer

VALIDATE = "preflight.validate-candidate-card-definition"
MATERIALIZE = "preflight.materialize-candidate-card"
PROBE = "preflight.probe-single-source-in-candidate-card"
RUN = "preflight.run-single-source-in-candidate-card"
RUN_LIVE = "preflight.run-single-source-in-live-card"
CYCLE = "preflight.run-one-cycle-with-candidate-card"

NO_VIEW = {"layout": None, "features": None, "elements": []}
MARKET = {"bindTo": "market", "outputFile": "market.json", "mock": "quotes"}
BROKEN = {"bindTo": "broken", "outputFile": "broken.json", "mock": "no-such-fixture"}


@pytest.fixture(scope="module")
def board(server):
    return BoardClient(server)


def materialize(board, card, requires=None, fetched=None):
    mocks = {"mock_requires": requires or {}, "mock_fetched_sources": fetched or {}}
    return board.tool(MATERIALIZE, candidate_card_content=card, **mocks)


def refusal(board, tool, **args):
    reply = board.try_tool(tool, **args)
    assert reply.status == 400
    return reply.json()["error"]


def with_sources(*sources, **fields):
    return {"id": "tide", "card_data": {}, "source_defs": list(sources), **fields}


def test_the_smallest_card_is_valid_and_offers_its_data(board):
    card = {"id": "tide", "card_data": {"height": 3}, "compute": [], "provides": [], "view": {}}
    shown = {"cardId": "tide", "ok": True, "provides_outputs": {"tide": {"height": 3}}, "rendered_view": NO_VIEW}
    assert board.tool(VALIDATE, candidate_card_content=card) == {"cardId": "tide", "isValid": True, "issues": []}
    assert materialize(board, card) == {**shown, "computed_values": {}, "errors": []}
    assert board.tool(CYCLE, candidate_card_content=card, mock_requires={}) == {**shown, "issues": []}


def test_materialize_computes_from_mocks_and_names_each_broken_step(board):
    steps = {"sum": "requires.a + fetched_sources.broken", "bad": "$error('no tide')", "unparsed": "1 +", "gone": "x"}
    card = with_sources(BROKEN, compute=[{"bindTo": name, "expr": text} for name, text in steps.items()], stray=1)
    card["provides"] = [{"bindTo": name, "ref": f"computed_values.{name}"} for name in steps]
    data = materialize(board, card, {"a": 2}, {"broken": 3})
    assert (data["ok"], data["computed_values"], data["provides_outputs"]) == (False, {"sum": 5}, {"sum": 5})
    assert [error["bindTo"] for error in data["errors"]] == ["bad", "unparsed"]
    assert "no tide" in data["errors"][0]["error"]


def test_a_view_resolves_its_paths_and_keeps_hidden_elements(board):
    elements = [
        {"id": "top", "kind": "table", "label": "Top", "data": {"bind": "card_data.rows", "maxRows": 2}},
        {"kind": "metric", "visible": "card_data.zero", "data": {"bind": "card_data.rows.length"}},
        {"kind": "text", "visible": "card_data.empty", "data": {"bind": "card_data.none"}},
        {"kind": "ref", "visible": "card_data.missing", "data": {"bind": "card_data.rows.9"}},
    ]
    view = {"layout": "stack", "features": {}, "elements": elements}
    card = {"id": "tide", "card_data": {"rows": [4, 5, 6], "zero": 0, "empty": [], "none": None}, "view": view}
    assert materialize(board, card)["rendered_view"] == view | {
        "elements": [
            {"id": "top", "kind": "table", "label": "Top", "visible": True, "resolved": [4, 5]},
            {"id": "element-1", "kind": "metric", "visible": False, "resolved": 3},
            {"id": "element-2", "kind": "text", "visible": True, "resolved": None},
            {"id": "element-3", "kind": "ref", "visible": False},
        ]
    }


def test_a_source_is_probed_and_run_without_being_validated(board):
    args = {"candidate_card_content": with_sources({"bindTo": "market", "mock": "quotes"}), "source_idx": 0}
    probed, ran = (board.tool(tool, **args, mock_projections={}) for tool in (PROBE, RUN))
    assert (probed["bindTo"], probed["reachable"], "result" in probed) == ("market", True, False)
    assert probed["latencyMs"] >= 0
    assert ran["result"]["quoteResponse"]["result"]
    assert ran == {"bindTo": "market", "ok": True, "result": ran["result"], "issues": []}


def test_a_source_that_cannot_work_refuses_a_probe_and_fails_a_run(board):
    args = {"candidate_card_content": with_sources(BROKEN), "source_idx": 0}
    assert "no-such-fixture" in refusal(board, PROBE, **args)
    ran = board.tool(RUN, **args)
    assert (ran["ok"], ran["result"], "no-such-fixture" in ran["issues"][0]) == (False, None, True)


def test_bad_requests_name_their_cause(board):
    card = {"candidate_card_content": with_sources(MARKET)}
    deep = reduce(lambda inner, _: {"a": inner}, range(300), {})
    assert refusal(board, MATERIALIZE, **card) == "MCP tool requires mock_requires"
    assert refusal(board, MATERIALIZE, **card, mock_requires={}) == "MCP tool requires mock_fetched_sources"
    assert refusal(board, RUN_LIVE, card_id="tide", source_idx=0) == "MCP tool requires mock_requires"
    assert refusal(board, RUN_LIVE, card_id="ebb", source_idx=0, mock_requires={}) == 'Card "ebb" not found'
    assert refusal(board, RUN, **card, source_idx=4) == "sourceIdx 4 out of range (card has 1 source(s))"
    assert "out of range" in refusal(board, PROBE, **card, source_idx=-1)
    assert "mock_requires: must NOT be nested" in refusal(board, CYCLE, **card, mock_requires=deep)
    assert "must NOT be nested" in refusal(board, CYCLE, candidate_card_content={"id": "tide", "card_data": deep})
    assert BoardClient(board.server, "nowhere").try_tool(VALIDATE, **card).status == 404


def test_a_cycle_lists_validation_then_fetch_then_projection_then_compute_issues(board):
    steps = [{"bindTo": "bad", "expr": "$error('no')"}, {"bindTo": "ok", "expr": "$exists(fetched_sources.market)"}]
    sources = {**MARKET, "projections": {"port": "requires.port"}}, BROKEN
    card = with_sources(*sources, compute=steps, provides=[{"bindTo": "ok", "ref": "computed_values.ok"}], meta=1)
    data = board.tool(CYCLE, candidate_card_content=card)
    subjects = [issue.partition(":")[0] for issue in data["issues"] if not issue.startswith("source ")]
    assert subjects == ["/meta", "broken", "market.port", "bad"]
    assert 'market.port: Projection "port" resolved to undefined' in data["issues"]
    assert (data["ok"], data["provides_outputs"]) == (False, {"ok": True})


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"path": self.path}).encode())


def test_projections_reach_real_fetches_of_allowed_hosts_only(home, board):
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        host = f"127.0.0.1:{site.server_port}"
        source = {"bindTo": "tide", "outputFile": "tide", "urls": {"url": f"http://{host}/" + "{{day}}/{{port}}"}}
        source["projections"] = {"day": "card_data.day", "port": "requires.port"}
        provides = [{"bindTo": "path", "ref": "fetched_sources.tide.path"}]
        card = with_sources(source, card_data={"day": "mon"}, requires=["port"], provides=provides)
        args = {"candidate_card_content": card, "card_id": "tide", "source_idx": 0, "mock_requires": {"port": "oban"}}
        with ThreadServer(home, options=("--allow-host", host)) as server:
            allowed = BoardClient(server)
            allowed.upsert(card)
            assert allowed.tool(RUN, **args, mock_projections={"port": "wick"})["result"] == {"path": "/mon/wick"}
            assert allowed.tool(RUN_LIVE, **args)["result"] == {"path": "/mon/oban"}
            assert allowed.tool(CYCLE, **args)["provides_outputs"] == {"path": "/mon/oban"}
        assert "--allow-host" in board.tool(RUN, **args)["issues"][0]
        site.shutdown()


def test_preflight_changes_nothing(server):
    board = BoardClient(server)
    card = with_sources(MARKET, series=[{"bindTo": "trend", "ref": "card_data.height"}], card_data={"height": 1})
    board.upsert(card)

    def state():
        return re.sub(r'age_ms": \d+', "", json.dumps(board.settled()))

    before = state()
    args = {"card_id": "tide", "source_idx": 0, "mock_requires": {}, "mock_fetched_sources": {}}
    for tool in (VALIDATE, MATERIALIZE, PROBE, RUN, CYCLE):
        board.tool(tool, candidate_card_content={**card, "card_data": {"height": 2}}, **args)
    assert board.tool(RUN_LIVE, **args)["result"]["quoteResponse"]
    assert state() == before


def test_the_guides_examples_work_in_preflight_and_on_a_board(server):
    board = BoardClient(server)
    found = board.tool("discover.source-kinds")
    assert {"version", "commonSourceFields"} <= found.keys()
    assert {"mock", "sqlite", "urls"} <= found["sourceKinds"].keys()
    assert tuple(found["cardGuide"]["elementKinds"]) == get_args(ElementKind)
    orders, spend = found["cardGuide"]["examples"]
    tokens = board.tool(CYCLE, candidate_card_content=orders)["provides_outputs"]
    tried = board.tool(CYCLE, candidate_card_content=spend, mock_requires=tokens)
    assert (tried["issues"], tried["provides_outputs"]) == ([], {"spend": 55})
    assert all(element["resolved"] for element in tried["rendered_view"]["elements"])
    board.upsert(orders, spend)
    assert board.settled()["dataObjectsByToken"]["spend"] == 55


def test_an_mcp_client_reads_the_whole_guide_and_may_send_a_card_as_text(server, board):
    found = call_tool(server, "discover_source_kinds", {})
    assert "loreboard cut" not in found.content[0].text
    assert "cardGuide" in found.content[0].text
    result = call_tool(server, "preflight_validate_candidate_card_definition", {"candidate_card_content": '{"id":"a"}'})
    assert '"isValid":true' in result.content[0].text


def test_the_manuals_example_works(board):
    page = (ROOT / "docs/reference/cards.md").read_text(encoding="utf-8")
    card = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    data = board.tool(CYCLE, candidate_card_content=card, mock_requires={"flats": [{"rent": 900}, {"rent": 1100}]})
    assert (data["issues"], data["provides_outputs"]) == ([], {"income": 1800})
    assert [kind for kind in get_args(ElementKind) if f"`{kind}`" not in page] == []


def test_published_example_cards_are_valid_and_give_their_expected_values(board):
    folder = outside_data("cards")
    cards = {path.name: json.loads(path.read_bytes()) for path in folder.glob("card*.json")}
    assert [board.tool(VALIDATE, candidate_card_content=card)["issues"] for card in cards.values()] == [[]] * 3
    for case in json.loads((folder / "expected.json").read_bytes()):
        data = materialize(board, cards[case["card"]], case["mock_requires"], case["mock_fetched_sources"])
        assert (data["errors"], data["computed_values"]) == ([], case["computed_values"])
