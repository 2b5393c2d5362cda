"""Cards that read the graph, and follow it."""

import threading

import pytest

from benchmarks.board_client import BoardClient
from loreboard.errors import SourceFailed
from loreboard.runtime.core import Core
from loreboard.services.boards.sources import graph as source_graph
from loreboard.services.boards.sources.graph import graph_source
from loreboard.settings import Settings
from tests.support import call_tool, node, put, write_graph
from tests.support.commands import loreboard
from tests.support.servers import ThreadServer
from tests.support.sources import MockSource, failure_of, issues_of, live, preflight, result_of, source_card


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ThreadServer(tmp_path_factory.mktemp("home"), options=["--allow-host", "127.0.0.1"]) as running:
        seats = node("dec-seats", title="Hold unpaid seats", summary="Unpaid seats are held for ten minutes.")
        put(running, task("a", "shop", priority="p2"), task("b", "shop", priority="p1"), task("c", "mill"), seats)
        yield running


@pytest.fixture
def board(server):
    return BoardClient(server)


def task(name, project, *edges, **fields):
    return node(f"task-{name}", *edges, project=project, status="open", **fields)


def ids(nodes):
    return [one["id"] for one in nodes]


def shows(board, holds, card_id="card"):
    def has_come(snapshot):
        values = snapshot["cardRuntimeById"][card_id]["computed_values"]
        return "got" in values and holds(values["got"])

    return board.until(has_come)


def runs(snapshot):
    return {one["name"]: one["runtime"]["attempt_count"] for one in snapshot["statusSnapshot"]["cards"]}


def test_each_view_gives_what_its_rest_twin_gives(server, board):
    queue, twin = result_of(board, graph={"queue": {"project": "shop"}}), server.get("/v1/queue?project=shop")
    assert (ids(queue["items"]), queue.keys()) == (["task-b", "task-a"], twin.keys())
    assert queue["items"][0].keys() == twin["items"][0].keys()
    lens = result_of(board, graph={"lens": "lens-open-work", "params": {"project": "mill"}})
    assert lens == server.get("/v1/lens/lens-open-work/render?format=json&project=mill")
    digest = result_of(board, graph={"digest": "unpaid seats"})
    assert digest["found"]
    assert digest == server.post("/v1/digest", {"query": "unpaid seats"})
    assert result_of(board, graph={"node": "dec-seats"}) == server.get("/v1/nodes/dec-seats")
    flow, twin = result_of(board, graph={"analytics": {}}), server.get("/v1/analytics")
    assert flow | {"window": None} == twin | {"window": None}


def test_select_gives_headers_and_takes_templates_params_sort_and_limit(board):
    [header] = result_of(board, {"p": "mill"}, graph={"select": {"type": "task", "project": "{{p}}"}})
    assert {"id": "task-c", "status": "open", "lifecycle": "live", "edges": []}.items() <= header.items()
    optional = {"select": {"id": ["task-a", "task-c"], "project": "$p?"}}
    assert ids(result_of(board, {"p": ""}, graph=optional)) == ["task-a", "task-c"]
    assert ids(result_of(board, {"p": "shop"}, graph=optional)) == ["task-a"]
    assert result_of(board, {"p": "{{q}}", "q": "shop"}, graph=optional) == []
    top = {"select": {"project": "shop"}, "sort": {"by": "priority"}, "limit": "{{n}}"}
    assert ids(result_of(board, {"n": 1}, graph=top)) == ["task-b"]
    assert len(result_of(board, graph={"queue": {"limit": "{{n}}", "type": ["task"]}, "args": {"n": 2}})["items"]) == 2


def test_select_fails_rather_than_leave_nodes_out(home, tmp_path, monkeypatch):
    loreboard(home, "import", write_graph(tmp_path / "graph", *(task(name, "shop") for name in "abc")))
    monkeypatch.setattr(source_graph, "SELECTED_NODES", 2)
    with Core(Settings.model_construct(home=home)) as core, pytest.raises(SourceFailed, match="3 nodes match"):
        source_graph.read_graph(core, graph_source({"select": {}}), {})


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ("queue", "exactly one of: queue, lens"),
        ({"queue": {}, "node": "x"}, "exactly one of"),
        ({"queue": {"projcet": "x"}}, "unknown key"),
        ({"queue": {}, "limit": 3}, "unknown key"),
        ({"queue": {"limit": -1}}, "limit"),
        ({"queue": {"assignee": "me"}}, "no viewer"),
        ({"lens": "lens-x", "params": {"viewer": "person-admin"}}, "no viewer"),
        ({"lens": "lens-x", "params": []}, "params"),
        ({"select": {"edges.assigned": "$viewer"}}, "no viewer"),
        ({"select": {"type": {"a": 1}}}, "must be a value"),
        ({"digest": ""}, "text to look for"),
        ({"node": 3}, "the id of a node"),
        ({"analytics": {"weeks": 0}}, "weeks"),
    ],
)
def test_a_wrong_source_is_refused_with_its_cause(board, graph, cause):
    assert cause in issues_of(board, graph=graph)


def test_what_only_a_read_can_tell_fails_in_preflight(board):
    assert "no viewer" in failure_of(board, graph={"lens": "lens-my-work"})
    assert "no viewer" in failure_of(board, {"who": "me"}, graph={"queue": {"assignee": "{{who}}"}})
    assert "missing param p" in failure_of(board, graph={"select": {"project": "$p"}})
    assert preflight(board, "probe", {"graph": {"node": "dec-seats"}}).json()["data"]["reachable"]
    probed = preflight(board, "probe", {"graph": {"lens": "lens-none"}}).json()["data"]
    assert (probed["reachable"], "there is no lens" in probed["note"]) == (False, True)
    card = source_card(graph={"select": {"project": "mill"}})
    assert board.tool("preflight.run-one-cycle-with-candidate-card", candidate_card_content=card)["ok"]


def test_a_card_sees_nobodys_questions_and_a_claim_shows_without_hiding_the_work(server, board, bo):
    put(server, task("held", "dock"), node("question-mine", "routed-to person-admin", project="dock", status="open"))
    board.upsert(source_card(graph={"queue": {"project": "dock", "type": "task"}}))
    assert live(board)[0]["questions"] == []
    server.post("/v1/nodes/task-held/claim", {}, token=bo)
    shows(board, lambda queue: [one.get("lease_by") for one in queue["items"]] == ["person-bo"])
    server.post("/v1/nodes/task-held/release", {}, token=bo)
    shows(board, lambda queue: [one.get("lease_by") for one in queue["items"]] == [None])


def test_a_cards_reads_are_nobodys_work(server, board):
    put(server, task("cold", "attic"))
    [before] = server.get("/v1/queue?project=attic")["items"]
    for _ in range(5):
        result_of(board, graph={"node": "task-cold"})
    assert server.get("/v1/queue?project=attic")["items"][0]["signals"] == before["signals"]


def test_a_write_reaches_its_cards_alone_and_fetches_no_url(server, board):
    with MockSource() as source:
        card = source_card(graph={"select": {"project": "yard"}})
        web = {"url": source.serve("/rate", 1), "cacheTimeout": 0}
        card["source_defs"].append({"bindTo": "web", "outputFile": "web.json", "urls": web})
        others = [source_card(view, graph={view: {"project": "mill"}}) for view in ("queue", "analytics")]
        board.upsert(*others, card)
        before = runs(board.settled())
        with board.events() as events:
            call_tool(server, "put_node", {"node": task("new", "yard")})
            assert ids(events.until(kind="computed_values", cardId="card")["values"]["got"]) == ["task-new"]
        for number in range(60):
            put(server, task(f"burst-{number}", "yard"))
        after = runs(shows(board, lambda got: len(got) == 61))
        assert (after["queue"], after["analytics"]) == (before["queue"], before["analytics"])
        assert len(source.requests("/rate")) == 1


def test_a_write_during_a_slow_fetch_is_not_missed(server, board):
    with MockSource() as source:
        card, held = source_card(graph={"select": {"project": "pier"}}), threading.Event()
        card["source_defs"].append({"bindTo": "web", "outputFile": "w", "urls": source.serve("/slow", 1, held=held)})
        board.upsert(card)
        source.wait_for("/slow")
        put(server, task("meanwhile", "pier"))
        held.set()
        shows(board, lambda got: ids(got) == ["task-meanwhile"])


def test_a_missing_node_is_an_error_until_it_is_written(server, board):
    board.upsert(source_card(graph={"node": "task-later"}))
    assert "there is no node" in live(board)[1]
    put(server, task("later", "loft"))
    shows(board, lambda got: got["id"] == "task-later")
    assert live(board)[1] == ""


def test_a_card_follows_other_processes_and_what_a_restart_missed(home, tmp_path):
    with ThreadServer(home) as first:
        board = BoardClient(first)
        board.upsert(source_card(graph={"select": {"type": "task"}}))
        loreboard(home, "import", write_graph(tmp_path / "one", task("one", "shop")), process=True)
        shows(board, lambda got: len(got) == 1)
    loreboard(home, "import", write_graph(tmp_path / "two", task("two", "shop")))
    with ThreadServer(home, first.token) as second:
        shows(BoardClient(second, board.id), lambda got: len(got) == 2)
