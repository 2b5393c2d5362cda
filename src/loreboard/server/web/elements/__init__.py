"""A card's view as HTML, for `static/elements.css`. Any JSON may stand anywhere, because drafts are drawn too."""

from collections.abc import Callable, Mapping
from functools import partial
from urllib.parse import quote

from markupsafe import Markup

from loreboard.cards.elements import json_of, text_of, visible_elements
from loreboard.model.values import Json, digest
from loreboard.server.web.elements import charts, inputs, shown
from loreboard.server.web.elements.element import Element, figure_of
from loreboard.server.web.templating import TEMPLATES

__all__ = ["draw_view"]

# The Bootstrap classes that mean something here. Any other `className` could restyle the page.
_CLASSES = {"text-muted": "soft", "small": "small", "text-center": "centred", "text-end": "ending", "fw-bold": "title"}

TEMPLATES.filters |= {"text_of": text_of, "json_of": json_of, "figure_of": figure_of}


def draw_view(
    card: Json,
    values: Json,
    *,
    board: str,
    editable: bool,
    is_node: Callable[[str], bool] = lambda _: False,
    titles: Mapping[str, set[str]] | None = None,
) -> Markup:
    """Render a card's view. `values` are its four namespaces, and `is_node` tells which texts are node ids."""
    card_id = text_of(card.get("id"))
    api = f"/api/boards/{quote(board, safe='')}/cards/{quote(card_id, safe='')}"
    prefix, drawn = digest(card_id), []
    for one in visible_elements(card, values):
        element = Element(
            **vars(one), id=f"e{prefix}-{one.index}", api=api, editable=editable, is_node=is_node, titles=titles or {}
        )
        kind = one.kind if one.kind in _KINDS else "custom"
        looks = [_CLASSES[name] for name in text_of(one.definition.get("className")).split() if name in _CLASSES]
        drawn.append(element.draw("shown.frame", kind=kind, looks=looks, body=_KINDS[kind](element)))
    return Markup('<div class="elements">{}</div>').format(Markup().join(drawn))


_KINDS: dict[str, Callable[[Element], Markup]] = {
    "metric": shown.metric,
    "table": shown.table,
    "editable-table": inputs.editable_table,
    "chart": charts.chart,
    "form": inputs.form,
    "filter": inputs.filters,
    "list": shown.listing,
    "notes": inputs.notes,
    "todo": inputs.todo,
    "alert": shown.alert,
    "badge": shown.badge,
    "text": shown.text,
    "narrative": partial(shown.prose, "shown.text"),
    "markdown": partial(shown.prose, "shown.prose"),
    "actions": shown.actions,
    "custom": shown.custom,
}
