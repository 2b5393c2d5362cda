"""Renders a board's cards as HTML, cached so that each is drawn once for all viewers."""

from functools import partial
from weakref import WeakKeyDictionary

from markupsafe import Markup

from loreboard.cards import graph_rows
from loreboard.model.values import digest
from loreboard.server.web.elements import draw_view
from loreboard.server.web.templating import render
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.view_models import CardViewModel, is_node

_DRAWN: WeakKeyDictionary[CardViewModel, dict[bool, Markup]] = WeakKeyDictionary()


def element_id(view_model: CardViewModel) -> str:
    return f"c{digest(view_model.card.id)}"


def drawn(board: Board, view_model: CardViewModel, *, editable: bool) -> Markup:
    editable = editable and not board.archived
    copies = _DRAWN.setdefault(view_model, {})
    if editable not in copies:
        copies[editable] = _draw(board, view_model, editable)
    return copies[editable]


def _draw(board: Board, view_model: CardViewModel, editable: bool) -> Markup:
    card, document = view_model.card, view_model.card.document
    # What a card requires may have come from the graph too.
    may_name_nodes = bool(card.requires) or any("graph" in source for source in card.sources)
    names_node = partial(is_node, board.core)
    fetched = view_model.values["fetched_sources"]
    from_graph = [fetched.get(one["bindTo"]) for one in card.sources if "graph" in one]
    view = draw_view(
        document,
        view_model.values,
        board=board.id,
        editable=editable,
        is_node=lambda text: may_name_nodes and names_node(text),
        titles=graph_rows.ids_by_title([*from_graph, *view_model.values["requires"].values()]),
    )
    meta, features = document.get("meta", {}), document.get("view", {}).get("features", {})
    return Markup(
        render(
            "boards/card",
            id=element_id(view_model),
            board=board.id,
            view_model=view_model,
            title=meta.get("title") or card.id,
            prominence=meta.get("presentation", {}).get("prominence", "standard"),
            features=features,
            view=view,
            cuts=list(graph_rows.cuts(card, fetched)),
            editable=editable,
        )
    )
