"""A card's earlier definitions: who made each, reading one, and bringing one back."""

import orjson

from loreboard.cards.patch import without_files
from loreboard.errors import NotFound
from loreboard.model.api.boards import Data
from loreboard.model.api.cards import CARD_HISTORY, RESTORE_CARD, ReadHistory, RestoreCard
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.runtime.core import Core
from loreboard.services.boards import saving
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.registry import open_board
from loreboard.services.handlers import Handlers
from loreboard.store import boards

handles = Handlers()


@handles(CARD_HISTORY)
def read_history(core: Core, _actor: Actor, request: ReadHistory) -> Data:
    board = open_board(core, request.board)
    listed = changes(board, request.card_id)
    found: Json = {"ok": True, "cardId": request.card_id, "revision": listed[0]["revision"]}
    if request.version is None:
        return Data(data={**found, "versions": listed})
    card = _definition(board, request.card_id, request.version)
    made = next((one for one in listed if one["revision"] == request.version), None)
    return Data(data={**found, "version": made, "card": card})


@handles(RESTORE_CARD)
def restore_card(core: Core, actor: Actor, request: RestoreCard) -> Data:
    board = open_board(core, request.board)
    # Chat messages name attachments by index, so the list must not go back in time.
    document = without_files(_definition(board, request.card_id, request.version))
    action = f"restore {request.version}"
    revision = saving.save(board, actor, request.card_id, document, action=action, revision=request.revision)
    return Data(data={"ok": True, "revision": revision})


def changes(board: Board, card_id: str) -> list[Json]:
    """Return who made each kept revision of a card, newest first."""
    with board.core.database.reading() as connection:
        versions = boards.history(connection, board.id, card_id)
    if not versions:
        raise NotFound(f"Card not found: {card_id[:200]}")
    return [{**version._asdict(), "at": timestamp(version.at)} for version in versions]


def _definition(board: Board, card_id: str, revision: int) -> Json:
    with board.core.database.reading() as connection:
        stored = boards.definition(connection, board.id, card_id, revision)
    if stored is None:
        kept = [one["revision"] for one in changes(board, card_id)]
        raise NotFound(f"card {card_id[:200]} has no revision {revision}; {kept[-1]} to {kept[0]} are kept")
    document: Json = orjson.loads(stored)
    return document
