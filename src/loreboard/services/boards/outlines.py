"""How boards and their cards are doing, for people to read."""

from collections import Counter
from typing import NamedTuple

from loreboard.cards.outline import Outline, outline, state_of
from loreboard.runtime.core import Core
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.registry import open_board
from loreboard.store import boards


class BoardHealth(NamedTuple):
    id: str
    label: str
    # How many cards are in each state.
    states: Counter[str]


class BoardName(NamedTuple):
    id: str
    label: str


class CardNow(NamedTuple):
    outline: Outline
    feeds: list[str]


def named_board(core: Core, board_id: str) -> BoardName:
    open_board(core, board_id)
    with core.database.reading() as connection:
        return next(BoardName(one.id, one.label) for one in boards.listed(connection) if one.id == board_id)


def card_now(board: Board, card_id: str) -> CardNow | None:
    """Return None for a card that is not on the board."""
    engine = board.driver.engine
    with board.driver.lock:
        slot = engine.slots.get(card_id)
        return CardNow(outline(engine, slot), sorted(engine.wiring.consumers(card_id))) if slot else None


def boards_health(core: Core) -> list[BoardHealth]:
    with core.database.reading() as connection:
        stored = boards.listed(connection)
    found = []
    for one in stored:
        driver = open_board(core, one.id).driver
        with driver.lock:
            states = Counter(state_of(driver.engine, slot) for slot in driver.engine.slots.values())
        found.append(BoardHealth(one.id, one.label, states))
    return found


def board_outline(core: Core, board_id: str) -> dict[str, Outline]:
    driver = open_board(core, board_id).driver
    with driver.lock:
        return {card_id: outline(driver.engine, slot) for card_id, slot in driver.engine.slots.items()}
