"""What a board keeps in memory and on disk, when cards come and go, writers race and saves fail."""

import random
import signal
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.board_client import BoardClient
from loreboard.errors import LoreError
from loreboard.model.api.boards import CreateBoard
from loreboard.runtime.core import Core
from loreboard.services.boards.chat.log import SERVER
from loreboard.services.boards.live.board import Removal
from loreboard.services.boards.live.registry import Boards, open_board
from loreboard.services.boards.overview import create_board
from loreboard.settings import Settings
from loreboard.store import boards
from tests.services.boards.live.test_live import step
from tests.support.servers import ForkedServer, ThreadServer


def test_a_removed_card_leaves_memory_and_stays_readable(home):
    with Core(Settings(home=home)) as core:
        board = open_board(core, "default")
        board.change(SERVER, "a", lambda _: {"id": "a", "card_data": {"n": 1}}, action="add")
        held = weakref.ref(board.card("a").card)
        board.change(SERVER, "a", lambda _: Removal(), action="deprecate")
        assert held() is None
        assert board.find("a").card.data == {"n": 1}


def test_a_deprecated_card_can_still_be_removed(server):
    board = BoardClient(server)
    board.upsert({"id": "a"})
    for tool, left in [("deprecate", [{"id": "a"}]), ("remove-card", []), ("remove-card", []), ("deprecate", [])]:
        board.tool(f"manage.{tool}", card_id="a")
        assert board.tool("manage.read-card", card_id="a") == left
    assert board.tool("inspect.card-history", card_id="a")["revision"] == 3


def test_a_failing_save_is_tried_again_and_holds_up_no_other_board(home, monkeypatch):
    save_states = boards.save_states

    def failing(connection, board, *rest):
        if board == "default":
            raise LoreError("the disk is full")
        save_states(connection, board, *rest)

    def saved():
        core.part(Boards).save()
        with core.database.reading() as connection:
            return [len(boards.states_since(connection, name, 0)) for name in ("default", "other")]

    with Core(Settings(home=home)) as core:
        create_board(core, SERVER, CreateBoard(id="other"))
        core.part(Boards).tick()
        for name in ("default", "other"):
            open_board(core, name).change(SERVER, "a", lambda _: {"id": "a"}, action="add")
        with monkeypatch.context() as patch:
            patch.setattr(boards, "save_states", failing)
            assert saved() == [0, 1]
        assert saved() == [1, 1]


@pytest.mark.slow
def test_edits_and_removals_through_two_servers_all_survive_a_kill(home):
    def work(number):
        board, rng = BoardClient([leader, other][number % 2], "default"), random.Random(number)
        for count in range(1, 41):
            board.patch("a", **{f"k{number}": count})
            side = rng.choice("bc")
            if rng.random() < 0.3:
                board.tool("manage.deprecate", card_id=side)
            board.upsert(step(side, "requires.a", "a"))
            pair = board.snapshot()["dataObjectsByToken"].get("d", [0, 0])
            assert pair[0] == pair[1]

    def is_right(snapshot):
        return snapshot["dataObjectsByToken"]["d"] == [240, 240] and not snapshot["statusSnapshot"]["summary"]["stale"]

    with ForkedServer(home) as leader, ThreadServer(home, leader.token) as other:
        sides = [step(side, "requires.a", "a") for side in "bc"]
        join = step("d", "[requires.b, requires.c]", "b", "c")
        BoardClient(leader, "default").upsert(step("a", "$sum(card_data.*)", n=0), *sides, join)
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(work, range(6)))
        leader.stop(signal.SIGKILL)
        BoardClient(other, "default").until(is_right)
