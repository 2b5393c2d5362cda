"""Lists a board's removed cards, and keeps one's chat and files from a new card that takes its id."""

import orjson
from sqlalchemy import Connection

from loreboard.cards.attachments import listed
from loreboard.cards.card import Card, as_object
from loreboard.cards.format import NAME_CHARS
from loreboard.cards.patch import without_files
from loreboard.cards.status import title_of
from loreboard.model.api.boards import Data
from loreboard.model.api.cards import LIST_REMOVED, ListRemoved
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.runtime.core import Core
from loreboard.services.boards.live.board import Board, Stored
from loreboard.services.boards.live.registry import open_board
from loreboard.services.handlers import Handlers
from loreboard.store import attachments, boards, chats

handles = Handlers()


@handles(LIST_REMOVED)
def list_removed(core: Core, _actor: Actor, request: ListRemoved) -> Data:
    board, cards = open_board(core, request.board), []
    with core.database.reading() as connection:
        count = boards.count_removed(connection, board.id)
        for card_id, removal in boards.removals(connection, board.id, request.limit, request.offset):
            # One at a time, as a definition may be large.
            definition = boards.definition(connection, board.id, card_id, removal.revision)
            title = title_of(orjson.loads(definition)) if definition else card_id
            cards.append({"id": card_id, "title": title, **removal._asdict(), "at": timestamp(removal.at)})
    return Data(data={"ok": True, "count": count, "cards": cards})


def is_revival(board: Board, removed: Card, document: Json) -> bool:
    """Return whether a document is the removed card: it lists one of its files, or repeats a deprecated card."""
    own = listed(removed.data)
    if any(file in own for file in listed(as_object(document.get("card_data")))):
        return True
    if _essence(removed.document) != _essence(document):
        return False
    with board.core.database.reading() as connection:
        return boards.history(connection, board.id, removed.id)[0].action == "deprecate"


def set_aside(connection: Connection, board_id: str, removed: Stored) -> None:
    """Move a removed card's chat and files to a copy of it, such as `plan~3`, which can be restored in its turn.

    Without either it needs no copy, since the history of its id holds its definitions.
    """
    card, row = removed
    if not (chats.exists(connection, board_id, card.id) or attachments.exists(connection, board_id, card.id)):
        return
    suffix = f"~{row.revision}"
    while boards.revision_of(connection, board_id, new_id := card.id[: NAME_CHARS - len(suffix)] + suffix):
        suffix += "~"
    boards.copy_removed(connection, board_id, row, new_id, orjson.dumps({**card.document, "id": new_id}))
    chats.move(connection, board_id, card.id, new_id)
    attachments.move(connection, board_id, card.id, new_id)


def _essence(document: Json) -> Json:
    """Return a document less what the server adds to it: its files, and its place on the board."""
    view = {key: one for key, one in as_object(document.get("view")).items() if key != "layout"}
    return {"card_data": {}, **without_files(document), "view": view}
