"""A board's page, and the event stream that keeps it current with each changed card's HTML and their order."""

import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

import orjson
from starlette.responses import HTMLResponse, Response, StreamingResponse

from loreboard.errors import LoreError
from loreboard.server.admission import in_thread
from loreboard.server.callers import identify
from loreboard.server.rest.events import EVENT_STREAM, Pace
from loreboard.server.web.board_cards import drawn, element_id
from loreboard.server.web.routing import Pages, Visit
from loreboard.server.web.templating import HEADERS
from loreboard.services.boards.chat.log import Watchers, processing
from loreboard.services.boards.inspection import named_board
from loreboard.services.boards.live.registry import open_board
from loreboard.services.boards.live.streams import Client
from loreboard.services.boards.view_models import card_view_models

# So that neither end is held up for long by one frame.
_FRAME_CARDS, _FRAME_SECONDS = 50, 0.02
# The page comes with these, and its stream brings the rest.
FIRST_CARDS = 36

page = Pages()


@page("/boards/{board}")
def board_page(visit: Visit) -> Response:
    board = open_board(visit.core, visit["board"])
    cards = [drawn(board, model, editable=visit.can_write) for model in card_view_models(board)[:FIRST_CARDS]]
    return visit.show("boards/board", section="Boards", board=named_board(visit.core, board.id), cards=cards)


@page("/boards/{board}/live/{card_id}")
def one_card(visit: Visit) -> Response:
    board = open_board(visit.core, visit["board"])
    cards = (drawn(board, model, editable=visit.can_write) for model in card_view_models(board, [visit["card_id"]]))
    return HTMLResponse("".join(cards), headers=HEADERS)


@page("/boards/{board}/live")
def card_stream(visit: Visit) -> Response:
    watcher = _Watcher(visit)
    watcher.board.streams.check_room(watcher.client)
    headers = HEADERS | {"Cache-Control": "no-store, no-transform", "X-Accel-Buffering": "no"}
    frames = watcher.frames() if visit.request.method == "GET" else iter(())
    return StreamingResponse(frames, headers=headers, media_type=EVENT_STREAM)


class _Watcher:
    """Streams changes to one open page. It compares afresh at each wake-up, so a slow reader just skips states."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self.board = open_board(visit.core, visit["board"])
        self.client = Client(visit.actor.person, f"page-{uuid.uuid4()}")
        self._sent: dict[str, int] = {}
        self._order: list[str] | None = None
        self._about: dict[str, object] = {}
        self._is_behind = False
        # A card's own page follows that card and its chat. The wiring only needs to know that something changed.
        self._card, self._is_bare, self._was_processing = visit["card"], bool(visit["bare"]), False

    async def frames(self) -> AsyncIterator[bytes]:
        pace, streams = Pace(), self.board.streams
        stream = streams.open(self.client, pace.wake)
        try:
            if self._card:
                streams.subscribe(stream, ("chat", self._card))
                await in_thread(lambda: self.board.core.part(Watchers).greet(self.board, self._card, self.client))
            while not (stream.closed or self.board.core.stopping.is_set()):
                streams.take(stream)
                news = await in_thread(self._changes)
                if pace.should_send(has_news=bool(news)):
                    yield b"data: %b\n\n" % orjson.dumps(news)
                await pace.rest(is_behind=self._is_behind)
        except LoreError:
            return
        finally:
            streams.close(self.client, stream)

    def _changes(self) -> dict[str, Any]:
        current, news = card_view_models(self.board, [self._card] if self._card else None), dict[str, Any]()
        if self._card and (self._card in processing(self.board)) != self._was_processing:
            self._was_processing = news["processing"] = not self._was_processing
        # After reading the board, so that nothing which happened after a sign-out is ever sent.
        identify(self._visit.core, self._visit.request, "web")
        about: dict[str, object] = {"label": self.board.label, "archived": self.board.archived}
        if about != self._about:
            self._about = news["board"] = about
        if (order := [model.card.id for model in current]) != self._order:
            self._order, news["order"] = order, [element_id(model) for model in current]
            self._sent = {card_id: self._sent[card_id] for card_id in order if card_id in self._sent}
        changed = [model for model in current if self._sent.get(model.card.id) != model.made]
        if self._is_bare:
            self._sent |= {model.card.id: model.made for model in changed}
            return {"changed": True} if changed or news else {}
        # Send the longest-waiting cards first, or cards that change constantly would starve the others.
        changed.sort(key=lambda model: self._sent.get(model.card.id, 0))
        cards, until = [], time.monotonic() + _FRAME_SECONDS
        for model in changed[:_FRAME_CARDS]:
            cards.append([element_id(model), model.made, str(drawn(self.board, model, editable=self._visit.can_write))])
            self._sent[model.card.id] = model.made
            if time.monotonic() > until:
                break
        self._is_behind = len(cards) < len(changed)
        return news | ({"cards": cards} if cards else {})
