"""The card editor, and the steps that its script asks for."""

import orjson
from starlette.responses import JSONResponse, Response

from loreboard.cards.status import title_of
from loreboard.model.api import card_drafts
from loreboard.model.api.base import In, Operation, Out
from loreboard.model.api.merges import MERGE_DRAFT
from loreboard.server.web.diffs import diff
from loreboard.server.web.elements import draw_view
from loreboard.server.web.merges import merge_reply
from loreboard.server.web.routing import Pages, Visit
from loreboard.server.web.starters import STARTERS
from loreboard.services.boards.card_drafts import copy_of, text_of
from loreboard.services.boards.inspection import named_board
from loreboard.services.boards.live.registry import open_board

page = Pages()


@page("/boards/{board}/new")
def new_card(visit: Visit) -> Response:
    if visit["copy"]:
        return _editor(visit, text=text_of(copy_of(open_board(visit.core, visit["board"]), visit["copy"])))
    starter = visit["starter"] if visit["starter"] in STARTERS else next(iter(STARTERS))
    return _editor(visit, text=STARTERS[starter][1], starter=starter)


@page("/boards/{board}/cards/{card_id}/edit")
def edit_card(visit: Visit) -> Response:
    card, row = open_board(visit.core, visit["board"]).card(visit["card_id"])
    return _editor(
        visit, text=text_of(card.document), card_id=card.id, title=title_of(card.document), revision=row.revision
    )


@page("/boards/{board}/draft/preview", "POST", like=card_drafts.PREVIEW_DRAFT)
def preview(visit: Visit) -> Response:
    found = _step(visit, card_drafts.PREVIEW_DRAFT)
    card, shown = found.document, {**found.namespaces, "provides": found.provides}
    return visit.show(
        "cards/preview",
        board=visit["board"],
        preview=found,
        values={name: _indented(one) for name, one in shown.items() if one and name != "card_data"},
        is_new=not visit.body.get("card_id"),
        title=card and title_of(card),
        view=card and draw_view(card, found.namespaces, board=visit["board"], editable=False),
        changes=found.rival and diff(found.rival.text, found.rival.draft),
    )


@page("/boards/{board}/draft/fetch", "POST", like=card_drafts.FETCH_DRAFT)
def fetch(visit: Visit) -> Response:
    return JSONResponse(_step(visit, card_drafts.FETCH_DRAFT).data)


@page("/boards/{board}/draft/convert", "POST", like=card_drafts.CONVERT_DRAFT)
def convert(visit: Visit) -> Response:
    return JSONResponse(_step(visit, card_drafts.CONVERT_DRAFT).data)


@page("/boards/{board}/draft/save", "POST", like=card_drafts.SAVE_DRAFT)
def save(visit: Visit) -> Response:
    return JSONResponse(_step(visit, card_drafts.SAVE_DRAFT).data)


@page("/boards/{board}/draft/merge", "POST", like=MERGE_DRAFT)
def merge(visit: Visit) -> Response:
    return merge_reply(visit, _step(visit, MERGE_DRAFT))


def _indented(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


def _step(visit: Visit, operation: Operation[In, Out]) -> Out:
    return visit.call(operation, **{**visit.body, "board": visit["board"]})


def _editor(visit: Visit, **values: object) -> Response:
    values = {"card_id": "", "revision": 0, "starter": "", "origin": visit["copy"] or visit["starter"], **values}
    board = named_board(visit.core, visit["board"])
    return visit.show("cards/editor", section="Boards", board=board, starters=STARTERS, **values)
