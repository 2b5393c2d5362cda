"""A board as its cards are drawn, for clients that show it as text."""

from datetime import datetime

from loreboard.cards import status
from loreboard.cards.views import rendered_view
from loreboard.model.api.boards import BOARD_VIEWS, BoardRequest, Data
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.runtime.core import Core
from loreboard.services.boards.live.registry import open_board
from loreboard.services.boards.view_models import Face, faces
from loreboard.services.handlers import Handlers

handles = Handlers()


@handles(BOARD_VIEWS)
def board_views(core: Core, _actor: Actor, request: BoardRequest) -> Data:
    board = open_board(core, request.board)
    shown, engine, now = faces(board), board.driver.engine, core.clock()
    with board.driver.lock:
        states = {card_id: status.card_status(engine, slot, now) for card_id, slot in engine.slots.items()}
    cards = [_card(face, states[face.card.id], now) for face in shown if face.card.id in states]
    return Data(data={"board": board.id, "cards": cards})


def _card(face: Face, state: Json, now: float) -> Json:
    return {
        "id": face.card.id,
        "title": str(face.card.document.get("meta", {}).get("title") or ""),
        "status": state["status"],
        "computed": bool(face.computed_for or face.errors),
        "stale": state["stale"],
        "age_ms": max(round((now - datetime.fromisoformat(face.dated).timestamp()) * 1000), 0) if face.dated else None,
        "waits_for": list(face.missing),
        "errors": face.errors,
        "elements": _elements(face),
    }


def _elements(face: Face) -> list[Json]:
    """A card with no view shows what it computes."""
    defined = face.card.document.get("view", {}).get("elements")
    if not defined:
        computed = face.values["computed_values"].items()
        return [{"kind": "text", "label": name, "columns": [], "value": value} for name, value in computed]
    drawn = zip(defined, rendered_view(face.card, face.values)["elements"], strict=True)
    return [
        {"kind": one["kind"], "label": one.get("label"), "columns": _columns(data), "value": one.get("resolved")}
        for element, one in drawn
        if one["visible"] and "bind" in (data := element.get("data") or {})
    ]


def _columns(data: Json) -> list[str]:
    columns = data.get("columns")
    return [name for name in columns if isinstance(name, str)] if isinstance(columns, list) else []
