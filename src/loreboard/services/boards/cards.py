"""Operations that save, change and remove cards."""

from loreboard.cards.patch import patched
from loreboard.errors import Invalid
from loreboard.model.api.boards import CardRequest, Data
from loreboard.model.api.cards import (
    DEPRECATE,
    GET_CARD,
    PATCH_CARD,
    READ_CARD,
    REMOVE_CARD,
    RETRIGGER,
    UPSERT_CARD,
    ChangeCard,
    PatchCard,
    UpsertCard,
)
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.boards import actions, history, inspection, saving
from loreboard.services.boards.live.board import Board, Removal, Stored
from loreboard.services.boards.live.registry import open_board
from loreboard.services.handlers import Handlers

handles = Handlers()

# Importing these registers their operations.
__all__ = ["actions", "history", "inspection"]

_SUCCESS = {"status": "success"}


@handles(UPSERT_CARD)
def upsert_card(core: Core, actor: Actor, request: UpsertCard) -> Data:
    board, document = open_board(core, request.board), request.candidate_card_content
    if document.get("id") != request.card_id:
        raise Invalid(f"candidateCardContent.id must match cardId ({request.card_id[:200]})")
    revision = saving.save(board, actor, request.card_id, document, action="upsert", revision=request.revision)
    return Data(
        data={
            "validation": {**_SUCCESS, "data": {"isValid": True}},
            "card_saved": None,
            "board_result": _SUCCESS,
            "refresh_notify": _SUCCESS,
            "revision": revision,
        }
    )


@handles(PATCH_CARD)
def patch_card(core: Core, actor: Actor, request: PatchCard) -> Data:
    board, patch, expected = open_board(core, request.board), dict(request.patch), request.revision
    if (in_body := patch.pop("revision", None)) is not None:
        expected = ChangeCard.decode({"card_id": request.card_id, "revision": in_body}).revision
        if request.revision not in (None, expected):
            raise Invalid(f"revision is given twice, as {request.revision} and {expected}")
    saving.check_given(patch)
    revision = saving.amend(
        board, actor, request.card_id, lambda document: patched(document, patch), action="patch", revision=expected
    )
    return Data(data={"ok": True, "revision": revision})


@handles(GET_CARD)
def get_card(core: Core, _actor: Actor, request: CardRequest) -> Data:
    return Data(data=open_board(core, request.board).card(request.card_id).card.document)


@handles(READ_CARD)
def read_card(core: Core, _actor: Actor, request: CardRequest) -> Data:
    board = open_board(core, request.board)
    stored = board.find(request.card_id)
    if stored is None or _is_hidden(board, stored):
        return Data(data=[])
    return Data(data=[stored.card.document])


@handles(DEPRECATE)
def deprecate(core: Core, actor: Actor, request: ChangeCard) -> Data:
    _take_off(core, actor, request, "deprecate")
    return Data(data={})


@handles(REMOVE_CARD)
def remove_card(core: Core, actor: Actor, request: ChangeCard) -> Data:
    _take_off(core, actor, request, "remove")
    return Data(data={"board_result": _SUCCESS, "store_result": _SUCCESS})


@handles(RETRIGGER)
def retrigger(core: Core, _actor: Actor, request: CardRequest) -> Data:
    open_board(core, request.board).retrigger(request.card_id)
    return Data(data={"ok": True})


def _take_off(core: Core, actor: Actor, request: ChangeCard, action: str) -> None:
    board = open_board(core, request.board)

    def edit(old: Stored | None) -> Removal | None:
        if old is None:
            raise Invalid(f'Card "{request.card_id[:200]}" not found')
        is_done = _is_hidden(board, old) if action == "remove" else old.row.removed
        return None if is_done else Removal()

    board.change(actor, request.card_id, edit, action=action, revision=request.revision)


def _is_hidden(board: Board, stored: Stored) -> bool:
    """A deprecated card can still be read, and a removed one cannot."""
    return stored.row.removed and history.changes(board, stored.card.id)[0]["action"] == "remove"
