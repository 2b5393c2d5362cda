"""The list of boards, how each board's cards depend on each other, and its removed cards."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote

from starlette.responses import Response

from loreboard.cards.status import STATES, Outline, around, consumers
from loreboard.model.api.boards import LIST_BOARDS, LIST_TEMPLATES
from loreboard.model.api.cards import LIST_REMOVED
from loreboard.server.web.diagram import Box, Link, draw_diagram
from loreboard.server.web.routing import Pages, Visit, paged
from loreboard.services.boards.inspection import board_outline, boards_health, named_board

# Past these a drawing is too large to read, so it shows a part.
DRAWN_CARDS = 120
DRAWN_LINKS = 600
LISTED_CARDS = 50

# The words and the tone for each of a card's states.
LOOKS = {
    "error": ("has errors", "danger"),
    "cycle": ("in a cycle", "danger"),
    "conflict": ("in conflict", "danger"),
    "missing": ("missing a token", "warning"),
    "waiting": ("waiting", "queued"),
    "stale": ("stale", "warning"),
    "running": ("running", "active"),
    "ok": ("up to date", "positive"),
}
_MISSING_PER_CARD = 3

page = Pages()


@page("/boards")
def list_boards(visit: Visit) -> Response:
    return visit.show(
        "cards/boards",
        section="Boards",
        boards=boards_health(visit.core),
        archived=visit.call(LIST_BOARDS, archived=True).data["boards"],
        templates=visit.call(LIST_TEMPLATES).data["templates"] if visit.can_write else [],
        looks=LOOKS,
    )


@page("/boards/{board}/removed")
def removed_cards(visit: Visit) -> Response:
    count = visit.call(LIST_REMOVED, board=visit["board"], limit=1).data["count"]
    place = paged(visit, "page", range(count), LISTED_CARDS)
    cards = visit.call(LIST_REMOVED, board=visit["board"], limit=LISTED_CARDS, offset=place.start).data["cards"]
    board = named_board(visit.core, visit["board"])
    return visit.show("boards/removed", section="Boards", board=board, listed=replace(place, rows=cards))


@page("/boards/{board}/wiring")
def wiring(visit: Visit) -> Response:
    cards = board_outline(visit.core, visit["board"])
    fed = consumers(cards)
    ranked = sorted(cards.values(), key=lambda card: (STATES.index(card.state), card.id))
    focus = cards.get(visit["card"])
    found = [card for card in ranked if visit["state"] in ("", card.state) and _mentions(card, visit["q"])]
    wired = [card.id for card in found if card.needs or card.id in fed]
    drawn = around(cards, fed, [focus.id] if focus else wired, DRAWN_CARDS + 1)
    boxes, links = _parts(visit["board"], {one: cards[one] for one in drawn[:DRAWN_CARDS]}, focus)
    return visit.show(
        "cards/wiring",
        section="Boards",
        board=named_board(visit.core, visit["board"]),
        cards=cards,
        fed=fed,
        focus=focus,
        looks=LOOKS,
        states=Counter(card.state for card in ranked),
        cycles=list(dict.fromkeys(tuple(card.cycle) for card in ranked if card.cycle)),
        missing=list(dict.fromkeys(token for card in ranked for token, by in card.needs.items() if by is None)),
        diagram=draw_diagram(boxes, links[:DRAWN_LINKS], label="Cards and the tokens between them") if boxes else "",
        is_partial=len(drawn) > DRAWN_CARDS or len(links) > DRAWN_LINKS,
        listed=paged(visit, "page", found, LISTED_CARDS),
        wanted={name: visit[name] for name in ("q", "state")},
    )


def _mentions(card: Outline, text: str) -> bool:
    return (
        not text or text.strip().casefold() in "\n".join([card.id, card.title, *card.needs, *card.provides]).casefold()
    )


def _parts(board: str, drawn: Mapping[str, Outline], focus: Outline | None) -> tuple[list[Box], list[Link]]:
    boxes, links = {}, []
    for card in drawn.values():
        words, tone = LOOKS[card.state]
        href = f"/boards/{board}/cards/{quote(card.id, safe='')}"
        boxes[card.id] = Box(card.id, card.title, words, href, tone, is_focus=card is focus)
        links += [Link(by, card.id, token) for token, by in card.needs.items() if by and by in drawn]
        for token in [token for token, by in card.needs.items() if by is None][:_MISSING_PER_CARD]:
            # No card's id has a slash.
            boxes[f"/{token}"] = Box(f"/{token}", token, "no card provides this")
            links.append(Link(f"/{token}", card.id, dashed=True))
    return list(boxes.values()), links
