"""Operations on boards as a whole."""

import re

from loreboard import limits
from loreboard.cards import status
from loreboard.errors import Conflict, Invalid
from loreboard.model.api import boards as api
from loreboard.model.api.boards import Data
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.runtime import idempotency
from loreboard.runtime.core import Core
from loreboard.services.boards.chat import operations as chats
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.registry import open_board
from loreboard.services.handlers import Handlers
from loreboard.store import boards

handles = Handlers()

_NO_CHAT = {"messages": [], "receiving": False, "processing": False}


@handles(api.LIST_BOARDS)
def list_boards(core: Core, _actor: Actor, request: api.ListBoards) -> Data:
    with core.database.reading() as connection:
        stored = [one for one in boards.listed(connection) if one.archived == request.archived]
    return Data(data={"ok": True, "boards": [{"id": one.id, "label": one.label} for one in stored]})


def board_id_for(name: str) -> str:
    name = name.strip()
    if not 1 <= len(name) <= 64:
        raise Invalid("a board's id must have 1 to 64 letters, digits, _ or -")
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


@handles(api.CREATE_BOARD)
def create_board(core: Core, _actor: Actor, request: api.CreateBoard) -> Data:
    board_id = board_id_for(request.id)
    label = request.label.strip() or board_id
    reply = Data(data={"ok": True, "board": {"id": board_id, "label": label}})
    with core.database.writing() as connection:
        taken = {one.id: one for one in boards.listed(connection)}
        if board_id in taken:
            raise Conflict(f"Board already exists: {board_id}{', and is archived' * taken[board_id].archived}")
        if len(taken) >= limits.BOARDS:
            raise Conflict(f"there are already {limits.BOARDS} boards")
        boards.create(connection, board_id, label)
        idempotency.keep(connection, reply)
    return reply


@handles(api.UPDATE_BOARD)
def update_board(core: Core, _actor: Actor, request: api.UpdateBoard) -> Data:
    board = open_board(core, request.board)
    label = request.label and request.label.strip()
    if label == "":
        raise Invalid("label: a board's name cannot be blank")
    if request.archived and board.id == "default":
        raise Invalid("the default board cannot be archived, as tools use it when they name no board")

    def reply(label: str, archived: bool) -> Data:
        return Data(data={"ok": True, "board": {"id": board.id, "label": label, "archived": archived}})

    board.update(label, request.archived, reply)
    # Opening it again starts or stops its work now, rather than at the next tick.
    open_board(core, board.id)
    return reply(board.label, board.archived)


@handles(api.INIT_BOARD)
@handles(api.BOARD_STATUS)
def get_snapshot(core: Core, _actor: Actor, request: api.BoardRequest) -> Data:
    return Data(data=snapshot(open_board(core, request.board)))


def snapshot(board: Board) -> Json:
    now = board.core.clock()
    with board.driver.locked() as engine:
        slots = [engine.slots[stored.card.id] for stored in board.cards()]
        tokens = {token: status.published(engine, token) for slot in slots for token in slot.state.outputs}
        current: Json = {
            "boardId": board.id,
            "cardDefinitions": [slot.card.document for slot in slots],
            "statusSnapshot": status.board_status(engine, board.id, now),
            "dataObjectsByToken": {token: value for token, (is_there, value) in tokens.items() if is_there},
            "cardRuntimeById": {
                slot.card.id: {
                    "schema_version": "v1",
                    "card_id": slot.card.id,
                    "card_data": slot.card.data,
                    "computed_values": slot.state.computed,
                    "last_good_values": status.last_good(slot),
                    **status.health(engine, slot, now),
                }
                for slot in slots
            },
        }
    return {
        **current,
        "cardChatsByCardId": dict.fromkeys(current["cardRuntimeById"], _NO_CHAT) | chats.histories(board),
    }
