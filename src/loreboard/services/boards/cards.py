"""Operations that read, save, change and remove cards, and that list and restore their earlier versions."""

from collections.abc import Iterator
from functools import partial

import orjson

from loreboard.cards import arranging
from loreboard.cards.patch import patched, without_files
from loreboard.cards.rebasing import ITEM_EDIT, Past
from loreboard.cards.views import placement
from loreboard.errors import Invalid, NotFound
from loreboard.model.api import cards as api
from loreboard.model.api.boards import CardRequest, Data
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.runtime.core import Core
from loreboard.services.boards import confinement, saving
from loreboard.services.boards.live.board import Board, Removal, Stored
from loreboard.services.boards.live.registry import open_board
from loreboard.services.handlers import Handlers
from loreboard.store import boards

handles = Handlers()

_SUCCESS = {"status": "success"}
_VALID = {**_SUCCESS, "data": {"isValid": True}}
_UPSERTED = {"validation": _VALID, "card_saved": None, "board_result": _SUCCESS, "refresh_notify": _SUCCESS}


@handles(api.UPSERT_CARD)
def upsert_card(core: Core, actor: Actor, request: api.UpsertCard) -> Data:
    board, document = open_board(core, request.board), request.candidate_card_content
    if document.get("id") != request.card_id:
        raise Invalid(f"candidateCardContent.id must match cardId ({request.card_id[:200]})")
    return _upserted(
        saving.save(
            board, actor, request.card_id, document, action="upsert", revision=request.revision, reply=_upserted
        )
    )


def _upserted(revision: int) -> Data:
    return Data(data={**_UPSERTED, "revision": revision})


@handles(api.PATCH_CARD)
def patch_card(core: Core, actor: Actor, request: api.PatchCard) -> Data:
    board, patch, expected = open_board(core, request.board), dict(request.patch), request.revision
    in_body = patch.pop("revision", None)
    if in_body is not None:
        expected = api.ChangeCard.decode({"card_id": request.card_id, "revision": in_body}).revision
        if request.revision not in (None, expected):
            raise Invalid(f"revision is given twice, as {request.revision} and {expected}")
    saving.check_given(patch)

    def change(document: Json) -> Json:
        return patched(document, patch, partial(_past, board, request.card_id))

    is_item_edit = patch.keys() == {"edit"} and isinstance(patch["edit"], dict) and "index" in patch["edit"]
    action = ITEM_EDIT if is_item_edit else "patch"
    return saving.revised(
        saving.amend(board, actor, request.card_id, change, action=action, revision=expected, reply=saving.revised)
    )


def _past(board: Board, card_id: str, seen: int) -> Iterator[Past]:
    """Yield a card's versions from `seen` to the one in memory, or none if that one is no longer kept."""
    card, row = board.card(card_id)
    if seen == row.revision:
        yield Past(card.document, "")
        return
    versions = [one for one in reversed(changes(board, card_id)) if seen <= one["revision"] <= row.revision]
    if versions and versions[0]["revision"] == seen:
        for one in versions:
            yield Past(_definition(board, card_id, one["revision"]), one["action"])


@handles(api.GET_CARD)
def get_card(core: Core, _actor: Actor, request: CardRequest) -> Data:
    return Data(data=open_board(core, request.board).card(request.card_id).card.document)


@handles(api.READ_CARD)
def read_card(core: Core, _actor: Actor, request: CardRequest) -> Data:
    board = open_board(core, request.board)
    stored = board.find(request.card_id)
    if stored is None or _is_hidden(board, stored):
        return Data(data=[])
    return Data(data=[stored.card.document])


@handles(api.DEPRECATE)
def deprecate(core: Core, actor: Actor, request: api.ChangeCard) -> Data:
    return _remove(core, actor, request, "deprecate", Data(data={}))


@handles(api.REMOVE_CARD)
def remove_card(core: Core, actor: Actor, request: api.ChangeCard) -> Data:
    return _remove(core, actor, request, "remove", Data(data={"board_result": _SUCCESS, "store_result": _SUCCESS}))


@handles(api.RETRIGGER)
def retrigger(core: Core, _actor: Actor, request: CardRequest) -> Data:
    reply = Data(data={"ok": True})
    open_board(core, request.board).retrigger(request.card_id, reply)
    return reply


def _remove(core: Core, actor: Actor, request: api.ChangeCard, action: str, reply: Data) -> Data:
    board = open_board(core, request.board)

    def edit(old: Stored | None) -> Removal | None:
        if old is None:
            raise Invalid(f'Card "{request.card_id[:200]}" not found')
        confinement.check_change(board, actor, request.card_id, {})
        is_done = _is_hidden(board, old) if action == "remove" else old.row.removed
        return None if is_done else Removal()

    board.change(actor, request.card_id, edit, action=action, revision=request.revision, reply=lambda _: reply)
    return reply


def _is_hidden(board: Board, stored: Stored) -> bool:
    """Return whether a card was removed. One that was only deprecated can still be read."""
    return stored.row.removed and changes(board, stored.card.id)[0]["action"] == "remove"


@handles(api.CARD_HISTORY)
def read_history(core: Core, _actor: Actor, request: api.ReadHistory) -> Data:
    board = open_board(core, request.board)
    listed = changes(board, request.card_id)
    found: Json = {"ok": True, "cardId": request.card_id, "revision": listed[0]["revision"]}
    if request.version is None:
        return Data(data={**found, "versions": listed})
    card = _definition(board, request.card_id, request.version)
    made = next((one for one in listed if one["revision"] == request.version), None)
    return Data(data={**found, "version": made, "card": card})


@handles(api.RESTORE_CARD)
def restore_card(core: Core, actor: Actor, request: api.RestoreCard) -> Data:
    board = open_board(core, request.board)
    # An older list would hide newer files, and name deleted ones.
    document = without_files(_definition(board, request.card_id, request.version))
    action = f"restore {request.version}"
    revision = saving.save(
        board,
        actor,
        request.card_id,
        document,
        action=action,
        revision=request.revision,
        revives=True,
        reply=saving.revised,
    )
    return saving.revised(revision)


@handles(api.PLACE_CARD)
def place_card(core: Core, actor: Actor, request: api.PlaceCard) -> Data:
    board = open_board(core, request.board)
    if request.after == request.card_id:
        raise Invalid("after: a card cannot follow itself")

    revision = 0

    def edit() -> list[Json]:
        nonlocal revision
        own, changed = board.card(request.card_id).card.document, {}
        if request.after is not None:
            after = request.after and board.card(request.after).card.id
            cards = sorted(board.cards(), key=lambda one: placement(one.card.document, one.row.place).order)
            changed = {
                one["id"]: one for one in arranging.moved([one.card.document for one in cards], own["id"], after)
            }
        changed[own["id"]] = arranging.resized(changed.get(own["id"], own), request.columns, request.height)
        revision = board.card(request.card_id).row.revision + (changed[own["id"]] is not own)
        return [one for one in changed.values() if one is not own]

    board.rewrite(actor, edit, action="place", reply=lambda: saving.revised(revision))
    return saving.revised(revision)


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
