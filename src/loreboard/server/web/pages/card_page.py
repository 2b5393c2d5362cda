"""A card's own page, and each of its revisions."""

from contextlib import suppress
from urllib.parse import quote, urlencode

from starlette.responses import Response

from loreboard.cards.attachments import listed
from loreboard.cards.status import title_of
from loreboard.errors import NotFound
from loreboard.model.api.cards import CARD_HISTORY
from loreboard.model.api.chats import GET_CHATS, IS_PROCESSING
from loreboard.model.values import Json
from loreboard.server.web.board_cards import drawn
from loreboard.server.web.diffs import diff
from loreboard.server.web.pages.board_list import LOOKS
from loreboard.server.web.routing import Pages, Visit, paged
from loreboard.services.boards.assumptions import offers, resting_on
from loreboard.services.boards.card_drafts import text_of
from loreboard.services.boards.inspection import card_now, named_board
from loreboard.services.boards.live.registry import open_board
from loreboard.services.boards.view_models import card_view_models

SHOWN_MESSAGES = 30
SHOWN_REVISIONS = 20
SHOWN_DECISIONS = 5

page = Pages()


@page("/boards/{board}/cards/{card_id}")
def card(visit: Visit) -> Response:
    board = open_board(visit.core, visit["board"])
    now, found = card_now(board, visit["card_id"]), card_view_models(board, [visit["card_id"]])
    if now is None or not found:
        return revision(visit)
    frame, files = _frame(visit), listed(found[0].card.data)
    downloads = {
        file["stored_name"]: f"{frame['api']}/files/{index}?{urlencode({'sn': file['stored_name']})}"
        for index, file in enumerate(files)
    }
    view = drawn(board, found[0], editable=visit.can_write)
    return visit.show(
        "cards/card",
        **frame,
        **_chat(visit),
        versions=visit.call(CARD_HISTORY, **_card_fields(visit)).data["versions"],
        most_versions=SHOWN_REVISIONS,
        now=now,
        look=LOOKS[now.outline.state],
        view=view,
        offers=offers(visit.core, board.id, visit["card_id"]),
        resting=paged(visit, "decisions", resting_on(board, visit["card_id"]), SHOWN_DECISIONS),
        files=files,
        downloads=downloads,
        is_removed=False,
    )


@page("/boards/{board}/cards/{card_id}/history/{version}")
def revision(visit: Visit) -> Response:
    """Show one revision of a card. With no version it shows the newest, which is all that a removed card has."""
    versions = visit.call(CARD_HISTORY, **_card_fields(visit)).data["versions"]
    found = visit.call(CARD_HISTORY, **_card_fields(visit), version=visit["version"] or versions[0]["revision"]).data
    text, before = text_of(found["card"]), None
    with suppress(NotFound):
        before = text_of(
            visit.call(CARD_HISTORY, **_card_fields(visit), version=found["version"]["revision"] - 1).data["card"]
        )
    return visit.show(
        "cards/revision",
        **_frame(visit),
        versions=versions,
        most_versions=len(versions),
        shown=found["version"],
        title=title_of(found["card"]),
        text=text,
        changes=diff(before, text) if before and before != text else [],
        is_removed=versions[0]["action"] in ("remove", "deprecate"),
    )


def _card_fields(visit: Visit) -> dict[str, str]:
    return {"board": visit["board"], "card_id": visit["card_id"]}


def _frame(visit: Visit) -> Json:
    board = named_board(visit.core, visit["board"])
    here = f"/boards/{board.id}/cards/{quote(visit['card_id'], safe='')}"
    frame = {"section": "Boards", "board": board, "card_id": visit["card_id"], "here": here, "api": f"/api{here}"}
    return frame | {"can_write": visit.can_write and not board.archived}


def _chat(visit: Visit) -> Json:
    most = max(int(visit["messages"][:4]), 1) if visit["messages"].isdecimal() else SHOWN_MESSAGES
    # The flag first: once it is off, the reply is sure to be among the messages.
    is_processing = visit.call(IS_PROCESSING, **_card_fields(visit)).data["active"]
    messages = visit.call(GET_CHATS, **_card_fields(visit), tail=most + 1).data["messages"]
    return {
        "messages": messages[-most:],
        "earlier": most * 4 if len(messages) > most else 0,
        "is_processing": is_processing,
        "has_handler": bool(visit.core.settings.chat_handler),
    }
