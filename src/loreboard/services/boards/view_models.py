"""Builds each card's view model for the web pages, and serves a board to clients that show it as text."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from loreboard.cards import status
from loreboard.cards.card import Card
from loreboard.cards.contents import content
from loreboard.cards.elements import ViewElement, visible_elements
from loreboard.cards.engine import Engine, Slot
from loreboard.cards.views import Placement, placement
from loreboard.model.api.boards import BOARD_VIEWS, BoardRequest, Data
from loreboard.model.dates import timestamp
from loreboard.model.node import SLUG, Actor
from loreboard.model.values import Json, with_path
from loreboard.runtime.core import Core
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.registry import open_board
from loreboard.services.handlers import Handlers
from loreboard.store import chats

CACHED_BOARDS = 16
handles = Handlers()


@dataclass(frozen=True, eq=False)
class CardViewModel:
    """What a person sees of a card. The same object is reused until something visible changes."""

    key: object
    # Microseconds, so that a browser can tell the newer of two.
    made: int
    card: Card
    revision: int
    placement: Placement
    # The four namespaces. A failing step stands at its last good result.
    values: Json
    computed_for: str
    busy: bool
    stale: bool
    errors: list[Json]
    # Each token that it waits for, and the card that is to supply it, if any.
    missing: dict[str, str | None]
    # When its oldest source was fetched or, with none, when its values were last good.
    dated: str
    last_good_at: str
    messages: int


def card_view_models(board: Board, only: Collection[str] | None = None) -> list[CardViewModel]:
    """Return the view models of the board's cards, in reading order."""
    with board.core.database.reading() as connection:
        messages = chats.totals(connection, board.id)
    cached, now = _cached(board, board.epoch), board.core.clock()
    with board.driver.locked() as engine:
        for card_id in cached.keys() - engine.slots.keys():
            del cached[card_id]
        slots = [slot for card_id, slot in engine.slots.items() if only is None or card_id in only]
        found = [
            _view_model(engine, slot, cached, messages.get(slot.card.id, 0), now, board.archived) for slot in slots
        ]
    return sorted(found, key=lambda model: model.placement.order)


def is_node(core: Core, text: str) -> bool:
    if not SLUG.fullmatch(text):
        return False
    with core.read() as graph:
        return text in graph.nodes


@lru_cache(CACHED_BOARDS)
def _cached(_board: Board, _epoch: object) -> dict[str, CardViewModel]:
    return {}


def _view_model(
    engine: Engine, slot: Slot, cached: dict[str, CardViewModel], messages: int, now: float, archived: bool
) -> CardViewModel:
    card, state = slot.card, slot.state
    busy, last = card.id in engine.unsettled, cached.get(card.id)
    missing = {token: engine.wiring.supplier(token) for token in engine.inputs(card)[1]} if slot.waiting else {}
    before = [(one, engine.slots[one].state.computed_for) for one in slot.degraded_by if one in engine.slots]
    progress = (state.computed_for, state.deliveries, state.good_at, engine.wiring.cycles.get(card.id))
    fresh = status.is_fresh(engine, slot, now)
    trouble = (missing, before, engine.wiring.contested(card.id), slot.expiry.at < now)
    key = (slot.entry, progress, busy, fresh, trouble, archived, messages)
    if last and last.key == key:
        return last
    # Until it has worked from its new inputs it shows the old ones, and so never a mix.
    is_behind = busy and last and last.computed_for == state.computed_for
    requires = last.values["requires"] if last and is_behind else engine.inputs(card)[0]
    computed = state.computed
    for name, value in status.last_good(slot).items():
        computed = with_path(computed, name, value)
    dated = min((one.at for one in state.sources.values() if one.at), default=None if slot.no_data else state.good_at)
    cached[card.id] = CardViewModel(
        key=key,
        made=time.time_ns() // 1000,
        card=card,
        revision=slot.entry.revision,
        placement=placement(card.document, slot.entry.place),
        values=card.namespaces(requires, state.fetched(), computed),
        computed_for=state.computed_for,
        busy=busy,
        stale=not fresh,
        errors=status.health(engine, slot, now)["errors"],
        missing=missing,
        dated=timestamp(dated) if dated else "",
        last_good_at=timestamp(state.good_at) if state.good_at else "",
        messages=messages,
    )
    return cached[card.id]


@handles(BOARD_VIEWS)
def board_views(core: Core, _actor: Actor, request: BoardRequest) -> Data:
    board = open_board(core, request.board)
    shown, now = card_view_models(board), core.clock()
    with board.driver.locked() as engine:
        states = {card_id: status.card_status(engine, slot, now) for card_id, slot in engine.slots.items()}
    cards = [_card(model, states[model.card.id], now) for model in shown if model.card.id in states]
    return Data(data={"board": board.id, "cards": cards})


def _card(model: CardViewModel, state: Json, now: float) -> Json:
    return {
        "id": model.card.id,
        "title": str(model.card.document.get("meta", {}).get("title") or ""),
        "status": state["status"],
        "computed": bool(model.computed_for or model.errors),
        "stale": state["stale"],
        "age_ms": max(round((now - datetime.fromisoformat(model.dated).timestamp()) * 1000), 0)
        if model.dated
        else None,
        "waits_for": list(model.missing),
        "errors": model.errors,
        "elements": _elements(model),
    }


def _elements(model: CardViewModel) -> list[Json]:
    """Return a card's visible elements. A card with no view shows what it computes."""
    if not model.card.document.get("view", {}).get("elements"):
        computed = model.values["computed_values"].items()
        return [{"kind": "text", "label": name, "columns": [], "value": one, "left_out": ""} for name, one in computed]
    return [
        _element(one)
        for one in visible_elements(model.card.document, model.values)
        if "bind" in one.options or one.target
    ]


def _element(element: ViewElement) -> Json:
    shown = content(element)
    described = {"kind": element.kind, "label": element.label or None, "columns": element.columns([])}
    return described | {"value": shown.value, "left_out": shown.left_out}
