"""Handles what a card's buttons, file picker and chat box send."""

from collections.abc import Callable
from functools import cache

from loreboard.cards.patch import merged_files, patched
from loreboard.errors import Invalid
from loreboard.model.api.boards import Data
from loreboard.model.api.cards import CARD_ACTION, CardAction
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor
from loreboard.model.problems import quoted
from loreboard.model.values import Json
from loreboard.runtime.core import Core
from loreboard.services.boards import saving
from loreboard.services.boards.chat import handler
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.registry import open_board
from loreboard.services.handlers import Handlers

handles = Handlers()


@handles(CARD_ACTION)
def act(core: Core, actor: Actor, request: CardAction) -> Data:
    received, board = core.clock(), open_board(core, request.board)
    board.card(request.card_id)
    if request.action_type not in _ACTIONS:
        raise Invalid(f"actionType must be one of {', '.join(_ACTIONS)}, not {quoted(request.action_type)}")

    # Cached, so that a retry gets the same times.
    @cache
    def reply() -> Data:
        times = {**_moment("requestReceivedAt", received), **_moment("responseSentAt", core.clock())}
        return Data(data={"ok": True, **times, "responseStatus": 200})

    _ACTIONS[request.action_type](board, actor, request.card_id, request.payload, reply)
    return reply()


def _press(board: Board, actor: Actor, card_id: str, payload: Json, reply: Callable[[], Data]) -> None:
    button, at = payload.get("buttonId"), timestamp(board.core.clock(), "milliseconds")
    if not button or not isinstance(button, str):
        raise Invalid("action requires payload.buttonId, a string")
    saving.check_given(payload)
    pressed = {"card_data": {"lastAction": {"buttonId": button, "at": at}, "lastActionText": f"{button} @ {at}"}}
    # A copy, so that a second press within the millisecond counts too.
    saving.amend(
        board, actor, card_id, lambda document: {**patched(document, pressed)}, action="action", reply=lambda _: reply()
    )


def _record_files(board: Board, actor: Actor, card_id: str, payload: Json, reply: Callable[[], Data]) -> None:
    def change(document: Json) -> Json:
        data = document.get("card_data", {})
        return {**document, "card_data": {**data, "files": merged_files(data.get("files", []), payload.get("files"))}}

    saving.check_given(payload)
    saving.amend(board, actor, card_id, change, action="file-upload", reply=lambda _: reply())


def _moment(name: str, seconds: float) -> Json:
    return {name: timestamp(seconds, "milliseconds"), f"{name}Ms": int(seconds * 1000)}


_ACTIONS: dict[str, Callable[[Board, Actor, str, Json, Callable[[], Data]], object]] = {
    "action": _press,
    "file-upload": _record_files,
    "chat-send": handler.send,
}
