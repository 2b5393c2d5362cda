"""A card's view as HTML, for `static/elements.css`. Any JSON may stand anywhere, because drafts are drawn too."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from loreboard.cards.views import is_truthy
from loreboard.model.values import Json, digest
from loreboard.server.web.elements import charts, inputs, shown
from loreboard.server.web.elements.element import Element, as_list, as_object, figure_of, json_of, text_of
from loreboard.server.web.templating import TEMPLATES

__all__ = ["draw_view"]

# A card's elements share this budget of cells, so that no card can make its board slow.
CARD_CELLS = 20_000
_MAX_ELEMENTS = 200
_REFERABLE = ("table", "editable-table", "chart", "metric", "list", "badge", "text", "narrative", "markdown")
# The Bootstrap classes that mean something here. Any other `className` could restyle the page.
_CLASSES = {"text-muted": "soft", "small": "small", "text-center": "centred", "text-end": "ending", "fw-bold": "title"}

TEMPLATES.filters |= {"text_of": text_of, "json_of": json_of, "figure_of": figure_of}


def draw_view(
    card: Json, values: Json, *, board: str, editable: bool, is_node: Callable[[str], bool] = lambda _: False
) -> Markup:
    """Render a card's view. `values` are its four namespaces, and `is_node` tells which texts are node ids."""
    card_id, definitions = text_of(card.get("id")), _definitions(card, values)
    api = f"/api/boards/{quote(board, safe='')}/cards/{quote(card_id, safe='')}"
    prefix, room, drawn = digest(card_id), CARD_CELLS // len(definitions), []
    for index, one in enumerate(definitions):
        label, options = text_of(one.get("label")), as_object(one.get("data"))
        element = Element(f"e{prefix}-{index}", label, options, values, api, editable, room, is_node)
        flag, kind = one.get("visible", True), text_of(one.get("kind"))
        kind = kind if kind in _KINDS else "custom"
        if is_truthy(element.at(flag) if isinstance(flag, str) else flag) and (body := _KINDS[kind](element)):
            looks = [_CLASSES[name] for name in text_of(one.get("className")).split() if name in _CLASSES]
            drawn.append(element.draw("shown.frame", kind=kind, looks=looks, body=body))
    return Markup('<div class="elements">{}</div>').format(Markup().join(drawn))


def _definitions(card: Json, values: Json) -> list[Json]:
    view = as_object(card.get("view"))
    listed = [as_object(one) for one in as_list(view.get("elements"))[:_MAX_ELEMENTS]] or [_default_element(values)]
    if as_object(view.get("features")).get("notes") is True and all(one.get("kind") != "notes" for one in listed):
        listed.append({"kind": "notes", "label": "Notes"})
    return listed


def _default_element(values: Json) -> Json:
    """Return the element for a card with no view: a list of its most derived values."""
    name = next((one for one in ("computed_values", "fetched_sources", "requires") if values.get(one)), "card_data")
    return {"kind": "list", "data": {"bind": name, "maxRows": 12, "placeholder": "No view, and no data yet"}}


def _ref(element: Element) -> Markup:
    chosen: Any = element.at(element.options.get("viewBind"))
    chosen = chosen if isinstance(chosen, dict) else {"kind": chosen}
    # Fetched data may choose how a value looks, but not where an edit goes.
    offered = {key: one for key, one in as_object(chosen.get("data")).items() if key != "writeTo"}
    own_bind = "bind" in element.options or "writeTo" in element.options
    element = replace(element, options=offered | element.options, editable=element.editable and own_bind)
    value = element.value
    natural = "table" if isinstance(value, list) else "text" if isinstance(value, str) else "narrative"
    kind = next(one for one in (chosen.get("kind"), element.options.get("fallbackKind"), natural) if one in _REFERABLE)
    return _KINDS[kind](element)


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
    "ref": _ref,
    "custom": shown.custom,
}
