"""The boards that are open in this process."""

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
    """Owns this process's open boards, and keeps each in step with the database and with who leads.

    The leader fetches, computes and saves; other processes relay what it saves. The lock only ensures one `Board` for
    each id, and is not held while a board loads or works.
    """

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
        board, was_behind = self._caught_up(board_id, seq)
        if was_behind:
            board.driver.drive()
        return board

    def tick(self) -> None:
        """Stand for leader, apply other processes' changes, and run each board's timers."""
        self._leadership.campaign(Rank.AGENT_WITH_BOARDS)
        opened = set(self._open)
        with self._core.database.reading() as connection:
            stored = boards.listed(connection)
        # A redaction can change a board's id.
        for gone in opened.difference(one.id for one in stored):
            self._open.pop(gone, None)
        for board_id, _, seq, archived in stored:
            if (self._leadership.is_leader and not archived) or board_id in self._open:
                with _isolated(board_id):
                    self._caught_up(board_id, seq)[0].driver.tick()

    def led(self) -> dict[str, Driver]:
        """Return the drivers of the boards whose work this process does, by board."""
        opened = list(self._open.values()) if self._leadership.is_leader else []
        return {board.id: board.driver for board in opened if board.driver.generation}

    def save(self) -> None:
        for board in list(self._open.values()):
            with _isolated(board.id):
                board.save()

    def _caught_up(self, board_id: str, seq: int) -> tuple[Board, bool]:
        with self._lock:
            if board_id not in self._open:
                self._open[board_id] = Board(self._core, board_id)
            board = self._open[board_id]
        was_behind = board.catch_up(seq)
        # Nobody leads an archived board, so it neither fetches nor computes, and shows what was last saved.
        generation = 0 if board.archived else self._leadership.generation()
        if board.driver.generation != generation:
            if board.archived:
                board.driver.flush()
                board.save()
            board.set_generation(generation)
        return board, was_behind


@contextmanager
def _isolated(board_id: str) -> Iterator[None]:
    """Log a board's failure instead of raising it, so that the other boards still run."""
    try:
        yield
    except Unavailable:
        logger.debug("Background work on board %s waits for the database", board_id)
    except Exception:
        logger.exception("Background work on board %s failed, and will be tried again", board_id)


def open_board(core: Core, board_id: str) -> Board:
    return core.part(Boards).open(board_id)
