"""Reports what boards and their cards are doing, through operations and for the web pages."""

import hashlib
from collections import Counter
from typing import NamedTuple

import orjson

from loreboard.cards import status
from loreboard.cards.card import Card
from loreboard.cards.status import Outline, outline, state_of
from loreboard.cards.views import rendered_view
from loreboard.errors import Invalid
from loreboard.model.api.boards import BoardRequest, CardRequest, Data
from loreboard.model.api.cards import INSPECT_CARD, RUNTIME_STATUS
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.runtime.core import Core
from loreboard.services.boards.cards import changes
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.registry import open_board
from loreboard.services.handlers import Handlers
from loreboard.store import boards

handles = Handlers()

_LISTED = (
    "status error requires requires_satisfied requires_missing provides_declared provides_runtime revision stale errors"
).split()


@handles(RUNTIME_STATUS)
def runtime_status(core: Core, _actor: Actor, request: BoardRequest) -> Data:
    board = open_board(core, request.board)
    with board.driver.locked() as engine:
        current = status.board_status(engine, board.id, core.clock())
    cards = [{"card-id": card["name"], **{key: card[key] for key in _LISTED}} for card in current["cards"]]
    return Data(data={"meta": current["meta"], "summary": current["summary"], "cards": cards})


@handles(INSPECT_CARD)
def inspect_card(core: Core, _actor: Actor, request: CardRequest) -> Data:
    board = open_board(core, request.board)
    with board.driver.locked() as engine:
        slot = engine.slots.get(request.card_id)
        if slot is None:
            raise Invalid(f'card "{request.card_id[:200]}" not found in board status')
        card, revision, outputs = slot.card, slot.entry.revision, slot.state.outputs
        in_board, last_good = status.card_status(engine, slot, core.clock()), status.last_good(slot)
        namespaces = engine.namespaces(slot)
    return Data(
        data={
            "cardId": card.id,
            "revision": revision,
            "last_change": next((one for one in changes(board, card.id) if one["revision"] == revision), None),
            "card_status_in_board": in_board,
            "card_definition_and_static_data": card.document,
            "refs_for_fetched_source_files": _refs(card, namespaces["fetched_sources"]),
            "runtime_data": {
                "requires": namespaces["requires"],
                "provides": {token: value for token, value in outputs.items() if token in card.provides},
                "computed_values": namespaces["computed_values"],
                "last_good_values": last_good,
                "rendered_view": rendered_view(card, namespaces),
            },
        }
    )


def _refs(card: Card, fetched: Json) -> Json:
    return {
        source["outputFile"]: f"sha256:{hashlib.sha256(orjson.dumps(fetched[source['bindTo']])).hexdigest()}"
        for source in card.sources
        if source["bindTo"] in fetched
    }


class BoardHealth(NamedTuple):
    id: str
    label: str
    # How many cards are in each state.
    states: Counter[str]


class BoardName(NamedTuple):
    id: str
    label: str
    archived: bool


class CardNow(NamedTuple):
    outline: Outline
    feeds: list[str]


def named_board(core: Core, board_id: str) -> BoardName:
    board = open_board(core, board_id)
    return BoardName(board.id, board.label, board.archived)


def card_now(board: Board, card_id: str) -> CardNow | None:
    """Return a card's outline and the cards that it feeds, or None if it is not on the board."""
    with board.driver.locked() as engine:
        slot = engine.slots.get(card_id)
        if slot is None:
            return None
        return CardNow(outline(engine, slot, board.core.clock()), sorted(engine.wiring.consumers(card_id)))


def boards_health(core: Core) -> list[BoardHealth]:
    with core.database.reading() as connection:
        stored = [one for one in boards.listed(connection) if not one.archived]
    found = []
    for one in stored:
        with open_board(core, one.id).driver.locked() as engine:
            states = Counter(state_of(engine, slot, core.clock()) for slot in engine.slots.values())
        found.append(BoardHealth(one.id, one.label, states))
    return found


def board_outline(core: Core, board_id: str) -> dict[str, Outline]:
    with open_board(core, board_id).driver.locked() as engine:
        return {card_id: outline(engine, slot, core.clock()) for card_id, slot in engine.slots.items()}
