"""The boards that are open in this process, and which process does their work."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from loreboard.errors import NotFound, Unavailable
from loreboard.model.problems import quoted
from loreboard.runtime.core import Core
from loreboard.runtime.leadership import Leadership, Rank
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.driver import Driver
from loreboard.store import boards

logger = logging.getLogger(__name__)


class Boards:
    """The process that leads fetches, computes and saves. The others relay what it saves."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._lock = threading.Lock()
        self._open: dict[str, Board] = {}
        self._leadership = core.part(Leadership)

    def open(self, board_id: str) -> Board:
        """Return a board, having caught up with every change acknowledged so far."""
        with self._core.database.reading() as connection:
            seq = boards.seq_of(connection, board_id)
        if seq is None:
            raise NotFound(f"Board not found: {quoted(board_id)}; POST /api/boards or create_board makes one")
        board, was_behind = self._at(board_id, seq)
        if was_behind:
            board.driver.drive()
        return board

    def tick(self) -> None:
        """Stand for the lead, follow other processes, and keep each board going."""
        self._leadership.stand(Rank.AGENT_WITH_BOARDS)
        opened = set(self._open)
        with self._core.database.reading() as connection:
            stored = boards.listed(connection)
        # A redaction can change a board's id.
        for gone in opened.difference(board_id for board_id, _, _ in stored):
            self._open.pop(gone, None)
        for board_id, _, seq in stored:
            if self._leadership.is_leader or board_id in self._open:
                with _alone(board_id):
                    self._at(board_id, seq)[0].driver.tick()

    def led(self) -> list[Driver]:
        opened = list(self._open.values()) if self._leadership.is_leader else []
        return [board.driver for board in opened if board.driver.generation]

    def save(self) -> None:
        for board in list(self._open.values()):
            with _alone(board.id):
                board.save()

    def _at(self, board_id: str, seq: int) -> tuple[Board, bool]:
        with self._lock:
            if board_id not in self._open:
                self._open[board_id] = Board(self._core, board_id)
            board = self._open[board_id]
        was_behind = board.catch_up(seq)
        if board.driver.generation != (generation := self._leadership.generation()):
            board.enter(generation)
        return board, was_behind


@contextmanager
def _alone(board_id: str) -> Iterator[None]:
    """One board's failure must not stop the boards after it."""
    try:
        yield
    except Unavailable:
        logger.debug("Background work on board %s waits for the database", board_id)
    except Exception:
        logger.exception("Background work on board %s failed, and will be tried again", board_id)


def open_board(core: Core, board_id: str) -> Board:
    return core.part(Boards).open(board_id)
