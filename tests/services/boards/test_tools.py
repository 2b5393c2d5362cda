import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import pytest

from benchmarks.board_client import BoardClient
from tests.support.servers import ForkedServer

FILE = {"name": "Map.png", "stored_name": "001-map.png", "size": 3}
HIVES = {
    "id": "hives",
    "card_data": {"rows": [{"kg": 12}, {"kg": 9}], "site": "orchard"},
    "provides": [{"bindTo": "harvest", "ref": "card_data.rows"}],
}
JARS = {
    "id": "jars",
    "requires": ["harvest"],
    "compute": [{"bindTo": "rows", "expr": '[requires.harvest.{"jars": kg * 2}]'}],
    "provides": [{"bindTo": "jar_rows", "ref": "computed_values.rows"}],
}
TOTAL = {
    "id": "total",
    "requires": ["jar_rows"],
    "compute": [{"bindTo": "jars", "expr": "$sum(requires.jar_rows.jars)"}],
    "view": {"elements": [{"id": "n", "kind": "metric", "label": "Jars", "data": {"bind": "computed_values.jars"}}]},
}


@pytest.fixture
def board(server):
    client = BoardClient(server)
    client.upsert(HIVES, JARS, TOTAL)
    return client


def inspect(board, card_id):
    board.settled()
    return board.tool("inspect.card-definition-and-runtime", card_id=card_id)


def stored(board, card_id="hives"):
    return board.request("GET", f"/cards/{card_id}").json()


def try_upsert(board, card, **args):
    return board.try_tool("manage.upsert-card", card_id=card["id"], candidate_card_content=card, **args)


def try_patch(board, patch, card_id="hives", query=""):
    return board.request("PATCH", f"/cards/{card_id}{query}", patch)


def act(board, kind, **payload):
    return board.request("POST", "/cards/hives/actions", {"actionType": kind, "payload": payload})


def refusal(reply):
    return reply.status, reply.json()["error"]


def test_upsert_answers_in_the_documented_shape(board):
    assert try_upsert(board, {"id": "bare"}).json() == {
        "status": "success",
        "data": {
            "validation": {"status": "success", "data": {"isValid": True}},
            "card_saved": None,
            "board_result": {"status": "success"},
            "refresh_notify": {"status": "success"},
            "revision": 1,
        },
    }


def test_a_card_reads_back_bare_and_can_be_saved_again(board):
    [card] = board.tool("manage.read-card", card_id="hives")
    assert json.dumps(card) == json.dumps(stored(board)) == json.dumps(HIVES)
    assert try_upsert(board, card).json()["data"]["revision"] == 2


def test_a_missing_card_is_named(board):
    assert board.tool("manage.read-card", card_id="wasps") == []
    for method, path in [("GET", ""), ("PATCH", ""), ("POST", "/retrigger"), ("GET", "/history")]:
        assert refusal(board.request(method, f"/cards/wasps{path}", {})) == (404, "Card not found: wasps")
    assert refusal(board.try_tool("manage.deprecate", card_id="wasps")) == (400, 'Card "wasps" not found')
    reply = board.try_tool("inspect.card-definition-and-runtime", card_id="wasps")
    assert refusal(reply) == (400, 'card "wasps" not found in board status')


def test_upsert_needs_a_card_with_the_same_id(board):
    reply = board.try_tool("manage.upsert-card", card_id="hives")
    assert refusal(reply) == (400, "MCP tool requires candidate_card_content")
    reply = board.try_tool("manage.upsert-card", cardId="hives", candidateCardContent=JARS)
    assert refusal(reply) == (400, "candidateCardContent.id must match cardId (hives)")


@pytest.mark.parametrize(
    "part",
    [
        {"colour": "red"},
        {"card_data": "full"},
        {"card_data": None},
        {"card_data": {"files": [{"name": "x"}]}},
        {"compute": [{"bindTo": "n", "expr": "1 +"}]},
        {"__private": {"pin": 1}},
        {"card_data": reduce(lambda inner, _: {"in": inner}, range(400), {})},
    ],
)
def test_a_rejected_change_keeps_the_previous_card(board, part):
    for reply in (try_upsert(board, HIVES | part), try_patch(board, part)):
        assert reply.status == 400
        assert reply.json()["error"].startswith("Validation failed: /")
    assert (stored(board), inspect(board, "hives")["revision"]) == (HIVES, 1)


def test_linked_cards_complete_and_one_more_row_flows_down(server):
    board = BoardClient(server)
    with board.events() as events:
        board.upsert(TOTAL, JARS, HIVES)
        while events.until(kind="status")["status"]["summary"]["completed"] < 3:
            pass
    status = board.tool("inspect.board-runtime-status")
    counts = {"card_count": 3, "completed": 3}
    counts |= dict.fromkeys(["eligible", "pending", "blocked", "in_progress", "failed", "unresolved"], 0)
    assert counts.items() <= status["summary"].items()
    assert status["meta"] == {"board": {"path": board.id}}
    assert {
        "card-id": "jars",
        "status": "completed",
        "error": None,
        "requires": ["harvest"],
        "requires_satisfied": ["harvest"],
        "requires_missing": [],
        "provides_declared": ["jar_rows"],
        "provides_runtime": ["jar_rows"],
    }.items() <= status["cards"][1].items()
    board.upsert(HIVES | {"card_data": {"rows": [{"kg": 12}, {"kg": 9}, {"kg": 1}]}})
    assert len(inspect(board, "jars")["runtime_data"]["provides"]["jar_rows"]) == 3


def test_inspect_shows_inputs_values_and_view_as_the_snapshot_does(board):
    found, snapshot = inspect(board, "total"), board.snapshot()
    runtime = found["runtime_data"]
    assert (found["cardId"], found["card_status_in_board"]["name"]) == ("total", "total")
    assert json.dumps(found["card_definition_and_static_data"]) == json.dumps(snapshot["cardDefinitions"][2])
    assert runtime["computed_values"] == snapshot["cardRuntimeById"]["total"]["computed_values"] == {"jars": 42}
    assert (runtime["requires"], runtime["provides"]) == ({"jar_rows": [{"jars": 24}, {"jars": 18}]}, {})
    element = {"id": "n", "kind": "metric", "label": "Jars", "visible": True, "resolved": 42}
    assert runtime["rendered_view"]["elements"] == [element]
    assert board.tool("inspect.board-runtime-status")["summary"] == snapshot["statusSnapshot"]["summary"]


def test_inspect_names_each_fetched_result_and_its_time(board):
    source = {"bindTo": "q", "outputFile": "q.json", "mock": "quotes"}
    board.upsert({"id": "feed", "source_defs": [source], "provides": [{"bindTo": "q", "ref": "fetched_sources.q"}]})
    found = inspect(board, "feed")
    content = json.dumps(found["runtime_data"]["provides"]["q"], separators=(",", ":"), ensure_ascii=False)
    assert found["refs_for_fetched_source_files"] == {
        "q.json": f"sha256:{hashlib.sha256(content.encode()).hexdigest()}"
    }
    assert found["card_status_in_board"]["fetched_at"]["q"].endswith("Z")


def test_inspect_shows_a_failing_step_with_its_last_good_value(board):
    board.settled()
    board.patch("hives", rows=[{"kg": "plenty"}])
    found = inspect(board, "jars")
    assert found["runtime_data"]["last_good_values"] == {"rows": [{"jars": 24}, {"jars": 18}]}
    after = inspect(board, "total")["card_status_in_board"]
    assert (after["stale"], after["errors"][-1]["card"]) == (True, "jars")


@pytest.mark.parametrize(
    ("tool", "data", "readable"),
    [
        ("manage.deprecate", {}, [HIVES]),
        ("manage.remove-card", {"board_result": {"status": "success"}, "store_result": {"status": "success"}}, []),
    ],
)
def test_a_removed_card_leaves_the_board_until_it_is_saved_again(board, tool, data, readable):
    with board.events() as events:
        assert board.tool(tool, card_id="hives") == board.tool(tool, card_id="hives") == data
        events.until(kind="card_removed", cardId="hives")
        assert board.tool("inspect.board-runtime-status")["summary"]["card_count"] == 2
        assert inspect(board, "jars")["card_status_in_board"]["requires_missing"] == ["harvest"]
        assert board.tool("manage.read-card", card_id="hives") == readable
        assert try_patch(board, {"card_data": {"site": "roof"}}).status == 404
        revived = HIVES | {"card_data": {"rows": [{"kg": 2}]}}
        board.upsert(revived)
        assert events.until(kind="card_refreshed", cardId="hives")["card"] == revived
    assert inspect(board, "total")["runtime_data"]["computed_values"] == {"jars": 4}


def test_patch_merges_objects_one_level_and_replaces_the_rest(board):
    try_patch(board, {"card_data": {"box": {"a": 1}}, "meta": {"title": "Hives"}, "requires": ["rain"]})
    patch = {"card_data": {"box": {"b": 2}, "site": None}, "requires": [], "meta": None, "_stagedFiles": [1]}
    assert try_patch(board, patch).json() == {"ok": True, "revision": 3}
    assert stored(board) == HIVES | {"card_data": HIVES["card_data"] | {"site": None, "box": {"b": 2}}, "requires": []}


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        ([{"kind": "text"}], {"old": {"a": 1}, "b": 2}),
        ([{"kind": "form", "data": {"writeTo": "card_data"}}], {"old": {"a": 1}, "b": 2}),
        ([{"kind": "form", "data": {"writeTo": f"card_data.{key}"}} for key in ("old", "x")], {"old": {"b": 2}}),
        (
            [{"kind": "editable-table", "data": {"bind": "card_data.new.in"}}],
            {"old": {"a": 1}, "new": {"in": {"b": 2}}},
        ),
    ],
)
def test_field_values_go_to_the_first_write_target(board, elements, expected):
    board.upsert({"id": "form", "card_data": {"old": {"a": 1}}, "view": {"elements": elements}})
    assert try_patch(board, {"fieldValues": {"b": 2}}, "form").status == 200
    assert stored(board, "form")["card_data"] == expected


def test_field_values_never_replace_a_list_that_they_only_pass_through(board):
    board.upsert(HIVES | {"view": {"elements": [{"kind": "form", "data": {"writeTo": "card_data.rows.5"}}]}})
    assert "its list does not have" in try_patch(board, {"fieldValues": {"kg": 1}}).json()["error"]
    assert stored(board)["card_data"] == HIVES["card_data"]


@pytest.mark.parametrize("patch", [{"id": "nests"}, {"id": None}, {"fieldValues": 3}, {"revision": "soon"}])
def test_a_patch_that_makes_no_sense_is_refused(board, patch):
    assert try_patch(board, patch).status == 400
    assert stored(board) == HIVES


def test_only_a_patch_that_changes_something_restarts_the_card(board):
    def restarts():
        return inspect(board, "hives")["card_status_in_board"]["runtime"]["restart_count"]

    for patch in ({}, HIVES, {"fieldValues": {"site": "orchard"}}):
        assert try_patch(board, patch).json() == {"ok": True, "revision": 1}
    assert restarts() == 0
    board.patch("hives", flag=1)
    board.patch("hives", flag=True)
    assert (restarts(), stored(board)["card_data"]["flag"] is True) == (2, True)
    assert board.request("POST", "/cards/hives/retrigger").json() == {"ok": True}
    assert (restarts(), inspect(board, "hives")["revision"]) == (3, 3)


def test_a_stale_revision_is_refused_with_the_current_one(board):
    change = {"card_data": {"site": "roof"}}
    assert try_patch(board, {**change, "revision": 1}).json()["revision"] == 2
    for reply in (
        try_patch(board, {**change, "revision": 1}),
        try_patch(board, change, query="?revision=1"),
        try_upsert(board, HIVES, revision=1),
        try_upsert(board, HIVES, revision=0),
        board.try_tool("manage.deprecate", card_id="hives", revision=1),
        board.try_tool("manage.restore-card", card_id="hives", version=1, revision=1),
    ):
        assert (reply.status, reply.json()["revision"]) == (409, 2)
    assert try_upsert(board, HIVES, revision=2).status == try_upsert(board, {"id": "new"}, revision=0).status == 200


def test_concurrent_patches_through_two_servers_all_survive(server, board):
    with ForkedServer(server.home, server.token) as second, ThreadPoolExecutor(8) as pool:
        clients = [board, BoardClient(second, board.id)]
        list(pool.map(lambda n: clients[n % 2].patch("hives", **{f"k{n}": n}), range(60)))
        for client in clients:
            assert stored(client)["card_data"] == HIVES["card_data"] | {f"k{n}": n for n in range(60)}


def test_a_button_press_is_recorded_on_the_card(board):
    reply = act(board, "action", buttonId="smoke").json()
    assert (reply["ok"], reply["responseStatus"]) == (True, 200)
    assert reply["requestReceivedAtMs"] <= reply["responseSentAtMs"]
    data = stored(board)["card_data"]
    assert data["lastAction"]["buttonId"] == "smoke"
    assert data["lastActionText"] == f"smoke @ {data['lastAction']['at']}"


def test_file_metadata_merges_by_stored_name(board):
    other = {"name": "b", "stored_name": "002-b"}
    act(board, "file-upload", files=[FILE, other])
    act(board, "file-upload", files=[{"stored_name": "001-map.png", "size": 4, "fileIdx": 0}])
    assert stored(board)["card_data"]["files"] == [FILE | {"size": 4}, other]


def test_a_bad_action_names_its_fault(board):
    assert "buttonId" in act(board, "action").json()["error"]
    assert "stored_name" in act(board, "file-upload", files=[7]).json()["error"]
    assert "chat-send" in act(board, "dance").json()["error"]
    reply = act(board, "chat-send", text="Hello", turnId="t1")
    assert refusal(reply) == (409, "chat handler is not configured for card: hives")


def test_attachments_outlive_an_upsert_that_omits_them_and_a_restore(board):
    board.patch("hives", files=[])
    board.tool("manage.upload-card-file", card_id="hives", file_name="log.txt", text="calm")
    board.upsert({"id": "hives"})
    board.tool("manage.restore-card", card_id="hives", version=2)
    assert board.request("GET", "/cards/hives/files/0").content == b"calm"
    board.upsert({"id": "hives", "card_data": {"files": []}})
    assert stored(board)["card_data"]["files"] == []


def test_history_says_who_changed_a_card_and_brings_it_back(board, bo):
    board.request("PATCH", "/cards/hives", {"card_data": {"rows": []}}, token=bo)
    last = inspect(board, "hives")["last_change"]
    assert (last["revision"], last["person"], last["action"], last["via"]) == (2, "person-bo", "patch", "rest")
    board.tool("manage.deprecate", card_id="hives")
    assert board.request("GET", "/cards/hives/history?version=1").json()["card"] == HIVES
    assert board.request("POST", "/cards/hives/restore", {"version": 1}).json() == {"ok": True, "revision": 4}
    versions = board.tool("inspect.card-history", card_id="hives")["versions"]
    assert [one["action"] for one in versions] == ["restore 1", "deprecate", "patch", "upsert"]
    assert inspect(board, "total")["runtime_data"]["computed_values"] == {"jars": 42}
    reply = board.try_tool("manage.restore-card", card_id="hives", version=9)
    assert refusal(reply) == (404, "card hives has no revision 9; 1 to 4 are kept")
