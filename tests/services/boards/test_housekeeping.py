"""Arranging cards, renaming and archiving boards, templates, removed cards and removed files."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.board_client import BoardClient
from loreboard.services.boards import folders
from tests.support.commands import mint

TEXT = [{"kind": "text", "data": {"bind": "card_data.n"}}]


@pytest.fixture
def board(server):
    return BoardClient(server)


def card(card_id, **layout):
    return {"id": card_id, "card_data": {"n": 0}, "view": {"elements": TEXT, "layout": layout}}


def place(board, card_id, **fields):
    return board.request("POST", f"/cards/{card_id}/place", fields)


def order(board):
    return "".join(one["id"] for one in board.request("GET", "/views").json()["cards"])


def stored(board, card_id):
    return board.request("GET", f"/cards/{card_id}").json()


def revisions(board):
    return {one["card-id"]: one["revision"] for one in board.tool("inspect.board-runtime-status")["cards"]}


def upload(board, card_id, name, text):
    return board.tool("manage.upload-card-file", card_id=card_id, file_name=name, text=text)["file"]


def say(board, card_id, text):
    return board.request("POST", f"/cards/{card_id}/chats", {"role": "user", "text": text})


def said(board, card_id):
    return [one["text"] for one in board.request("GET", f"/cards/{card_id}/chats").json()["messages"]]


def removed(board, query=""):
    return board.request("GET", f"/removed-cards{query}").json()


def test_any_sequence_of_moves_gives_the_order_asked_for(board):
    board.upsert(card("a", board={"order": 1}), card("b", board={"order": 1}), card("c", canvas={"x": 0, "y": 5}))
    board.upsert({"id": "d"}, {"id": "e", "view": {"elements": TEXT, "layout": "stack"}})
    wanted, rng = list("abcde"), random.Random(1)
    for _ in range(40):
        moved = wanted.pop(rng.randrange(5))
        index = rng.choice([0, 1, 1, 1, 1, 2, 3, 4])
        wanted.insert(index, moved)
        assert place(board, moved, after=wanted[index - 1] if index else "").status == 200
        assert order(board) == "".join(wanted)
    board.upsert(*[stored(board, one) for one in "abcde"])
    assert order(board) == "".join(wanted)


def test_a_move_changes_as_few_cards_as_it_can(board):
    board.upsert(*map(card, "abcd"))
    place(board, "a", after="b")
    assert revisions(board) == {"a": 2, "b": 2, "c": 1, "d": 1}
    place(board, "d", after="b")
    place(board, "d", after="b")
    assert (order(board), revisions(board)) == ("bdac", {"a": 2, "b": 2, "c": 1, "d": 2})


def test_a_size_goes_in_the_layout_and_leaves_the_rest(board):
    board.upsert(card("a", canvas={"x": 5, "w": 300}), card("b"))
    assert place(board, "a", columns=7, height=3).json() == {"ok": True, "revision": 2}
    assert stored(board, "a") == card("a", canvas={"x": 5, "w": 300, "h": 300}, board={"col": 7})
    place(board, "a", height=0)
    assert stored(board, "a") == card("a", canvas={"x": 5, "w": 300}, board={"col": 7})
    refused = [{"columns": 13}, {"height": -1}, {"after": "a"}, {"after": "gone", "columns": 2}]
    assert [place(board, "a", **one).status for one in refused] == [400, 400, 400, 404]
    assert (place(board, "gone", columns=2).status, revisions(board)) == (404, {"a": 3, "b": 1})


def test_moves_and_edits_at_once_lose_nothing(board):
    board.upsert(*map(card, "abc"))
    with ThreadPoolExecutor(4) as threads:
        edits = [threads.submit(board.patch, "abc"[n % 3], **{f"k{n}": n}) for n in range(30)]
        moves = [place(board, "abc"[n % 3], after="", columns=n + 1).status for n in range(12)]
    assert ([one.result() for one in edits], set(moves), order(board)) == ([None] * 30, {200}, "cba")
    assert [len(stored(board, one)["card_data"]) for one in "abc"] == [11] * 3
    assert [stored(board, one)["view"]["layout"]["board"]["col"] for one in "abc"] == [10, 11, 12]


@pytest.mark.parametrize("tool", ["manage.deprecate", "manage.remove-card"])
def test_a_reused_id_starts_clean_and_the_old_card_keeps_its_chat_and_files(board, tool):
    board.upsert({"id": "plan", "meta": {"title": "Salaries"}})
    upload(board, "plan", "pay.csv", "secret")
    say(board, "plan", "About pay")
    board.tool(tool, card_id="plan")
    board.upsert({"id": "plan", "meta": {"title": "Picnic"}})
    assert (said(board, "plan"), stored(board, "plan").get("card_data")) == ([], None)
    assert upload(board, "plan", "pay.csv", "sandwiches")["stored_name"] == "002-pay.csv"

    [old] = removed(board)["cards"]
    assert (old["id"], old["title"], old["via"]) == ("plan~3", "Salaries", "rest")
    assert board.request("POST", "/cards/plan~3/restore", {"version": old["revision"]}).status == 200
    assert said(board, "plan~3") == ["About pay"]
    assert board.request("GET", "/cards/plan~3/files/0").content == b"secret"
    assert board.request("GET", "/cards/plan/files/0").content == b"sandwiches"
    assert removed(board)["cards"] == []


@pytest.mark.parametrize("how", ["restore", "the same card", "the card as read, edited"])
def test_a_card_that_comes_back_has_its_chat_and_files(board, how):
    board.upsert(card("a"))
    upload(board, "a", "notes.txt", "kept")
    say(board, "a", "Hello")
    board.tool("manage.deprecate", card_id="a")
    if how == "restore":
        board.tool("manage.restore-card", card_id="a", version=1)
    elif how == "the same card":
        board.upsert(card("a"))
    else:
        board.upsert(board.tool("manage.read-card", card_id="a")[0] | {"meta": {"title": "Edited"}})
    assert (said(board, "a"), board.request("GET", "/cards/a/files/0").content) == (["Hello"], b"kept")
    assert removed(board)["cards"] == []


def test_the_same_definition_after_a_removal_is_a_new_card(board):
    board.upsert(card("a"))
    say(board, "a", "Hello")
    board.tool("manage.remove-card", card_id="a")
    board.upsert(card("a"))
    assert (said(board, "a"), removed(board)["count"]) == ([], 1)


def test_removed_cards_are_listed_newest_first_a_page_at_a_time(board):
    board.upsert(*map(card, "abcd"))
    for card_id in "cab":
        board.tool("manage.deprecate", card_id=card_id)
    first, second = removed(board, "?limit=2"), removed(board, "?limit=2&offset=2")
    assert ([one["id"] for one in first["cards"] + second["cards"]], first["count"]) == (["b", "a", "c"], 3)


def test_removing_a_file_deletes_it_and_chats_still_find_the_others(board):
    board.upsert(card("a"))
    files = [upload(board, "a", name, name) for name in ("one.txt", "two.txt")]
    board.request("POST", "/cards/a/chats", {"role": "user", "text": "Both", "files": files})
    assert board.request("DELETE", "/cards/a/attachments/001-one.txt").json()["ok"]
    assert board.request("DELETE", "/cards/a/attachments/001-one.txt").status == 404
    assert board.request("GET", "/cards/a/files/0").content == b"two.txt"
    [message] = board.tool("inspect.chat-messages-on-cards", card_id="a")["messages"]
    assert [one.get("file_idx") for one in message["files"]] == [None, 0]
    board.patch("a", files=[{"name": "one.txt", "stored_name": "001-one.txt"}])
    assert "holds no bytes" in board.request("GET", "/cards/a/files/0").json()["error"]


def test_a_board_is_renamed_and_keeps_its_id(server, board):
    assert board.request("PATCH", "", {"label": " Spring "}).json()["board"]["label"] == "Spring"
    assert {"id": board.id, "label": "Spring"} in server.get("/api/boards")["boards"]
    assert board.request("PATCH", "", {"label": " "}).status == 400
    assert server.request("PATCH", "/api/boards/default", {"archived": True}).status == 400
    assert server.request("PATCH", "/api/boards/nowhere", {"label": "x"}).status == 404


def test_an_archived_board_can_be_read_but_not_changed(server, board):
    board.upsert(card("a"), card("b"))
    upload(board, "a", "notes.txt", "kept")
    say(board, "a", "Hello")
    board.request("PATCH", "", {"archived": True})
    assert board.id not in json.dumps(server.get("/api/boards"))
    assert {"id": board.id, "label": board.id} in server.get("/api/boards?archived=true")["boards"]
    refused = [
        board.request("PATCH", "/cards/a", {"card_data": {"n": 1}}),
        board.request("POST", "/cards/a/retrigger"),
        board.request("DELETE", "/cards/a/attachments/001-notes.txt"),
        board.try_tool("manage.deprecate", card_id="a"),
        place(board, "a", after="b"),
        say(board, "a", "Anyone?"),
        server.request("POST", "/api/boards", {"id": board.id}),
    ]
    assert {(one.status, "is archived" in one.json()["error"]) for one in refused} == {(409, True)}
    assert (said(board, "a"), board.request("GET", "/cards/a/files/0").content) == (["Hello"], b"kept")
    board.request("PATCH", "", {"archived": False})
    board.patch("a", n=1)


def test_a_read_only_token_arranges_nothing(server, board):
    board.upsert(card("a"))
    token = mint(server.home, "person-admin", "--read-only")
    asked = [("PATCH", ""), ("POST", "/cards/a/place"), ("DELETE", "/cards/a/attachments/x")]
    assert {board.request(*one, {}, token=token).status for one in asked} == {403}


def test_a_board_is_made_from_a_template_with_its_settings(server, tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_TEMPLATES", own_templates(tmp_path))
    [listed] = server.get("/api/board-templates")["templates"]
    assert listed == {
        "name": "picnic",
        "cards": ["Settings", "Greeting"],
        "settings": [{"name": "place", "title": "Where", "default": "park"}],
        "takes_secret": False,
    }

    def create(template="picnic", **fields):
        return server.request("POST", "/api/board-templates", {"template": template, "id": "outing", **fields})

    assert [create("../picnic").status, create(settings={"typo": "x"}).status] == [404, 400]
    assert create(label="Outing", settings={"place": "beach"}).json()["board"] == {"id": "outing", "label": "Outing"}
    assert create(settings={"place": "moon"}).status == 409
    assert BoardClient(server, "outing").settled()["dataObjectsByToken"]["place"] == "beach"


def own_templates(folder):
    """Write a template that reaches no host, and return the folder of templates."""
    form = {"bind": "card_data.settings", "fields": {"properties": {"place": {"title": "Where"}}}}
    settings = {
        "id": "settings",
        "meta": {"title": "Settings"},
        "card_data": {"settings": {"place": "park"}},
        "provides": [{"bindTo": "place", "ref": "card_data.settings.place"}],
        "view": {"elements": [{"kind": "form", "data": form}]},
    }
    view = {"elements": [{"kind": "text", "data": {"bind": "requires.place"}}]}
    greeting = {"id": "greeting", "meta": {"title": "Greeting"}, "requires": ["place"], "view": view}
    (folder / "picnic").mkdir()
    for number, one in enumerate([settings, greeting]):
        (folder / "picnic" / f"{number}.json").write_text(json.dumps(one))
    return folder
