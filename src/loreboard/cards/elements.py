"""Resolves a card's view to its visible elements, each with the value that it shows. Any JSON may stand anywhere."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import orjson

from loreboard.cards.card import as_list, as_object
from loreboard.cards.views import is_truthy
from loreboard.model.values import ABSENT, Json, read_path

# A card's elements share this budget of cells, so that no card can make its board slow.
CARD_CELLS = 20_000
DEFAULT_ROWS, MAX_ROWS, MAX_COLUMNS = 200, 2000, 50
CELL_CHARS = 300
_MAX_ELEMENTS = 200
_REFERABLE = ("table", "editable-table", "chart", "metric", "list", "badge", "text", "narrative", "markdown")
# The kinds that show what is at their target, and the target that each has if it names none.
_DEFAULT_TARGETS = {"editable-table": "", "todo": "", "form": "card_data", "notes": "card_data.notes"}


@dataclass(frozen=True)
class ViewElement:
    index: int
    # For a `ref`, the kind that it chose.
    kind: str
    label: str
    definition: Json
    options: Json
    # The card's four namespaces.
    values: Json
    # How many cells it may show.
    room: int
    # The path that it edits, or "".
    target: str = ""
    value: Any = None

    def at(self, path: Any) -> Any:
        """Return the value at a path, or None."""
        found = read_path(self.values, path) if isinstance(path, str) else None
        return None if found is ABSENT else found

    @property
    def bound(self) -> Any:
        return self.at(self.options.get("bind"))

    def max_rows(self, width: int = 1) -> int:
        asked = self.options.get("maxRows")
        return min(asked if type(asked) is int and asked >= 0 else DEFAULT_ROWS, MAX_ROWS, self.room // max(width, 1))

    def columns(self, rows: list[Any], *, known: Any = ()) -> list[str]:
        named = [one for one in as_list(self.options.get("columns")) if isinstance(one, str)]
        found = (key for row in rows[:DEFAULT_ROWS] for key in islice(as_object(row), MAX_COLUMNS))
        return list(dict.fromkeys(named or [*found, *known]))[:MAX_COLUMNS]


def visible_elements(document: Json, values: Json) -> list[ViewElement]:
    """Return what a card shows, given its four namespaces. Pages, records and the command line all start here."""
    definitions, found = _definitions(document, values), []
    room = CARD_CELLS // len(definitions)
    for index, one in enumerate(definitions):
        kind, label, options = text_of(one.get("kind")), text_of(one.get("label")), as_object(one.get("data"))
        element = ViewElement(index, kind, label, one, options, values, room)
        element = _chosen(element) if kind == "ref" else _with_value(element)
        flag = one.get("visible", True)
        is_blank = element.kind == "text" and element.options.get("hideIfEmpty") and is_empty(element.value)
        if is_truthy(element.at(flag) if isinstance(flag, str) else flag) and not is_blank:
            found.append(element)
    return found


def _definitions(document: Json, values: Json) -> list[Json]:
    view = as_object(document.get("view"))
    listed = [as_object(one) for one in as_list(view.get("elements"))[:_MAX_ELEMENTS]] or [_default_element(values)]
    if as_object(view.get("features")).get("notes") is True and all(one.get("kind") != "notes" for one in listed):
        listed.append({"kind": "notes", "label": "Notes"})
    return listed


def _default_element(values: Json) -> Json:
    """Return the element for a card with no view: a list of its most derived values."""
    name = next((one for one in ("computed_values", "fetched_sources", "requires") if values.get(one)), "card_data")
    return {"kind": "list", "data": {"bind": name, "maxRows": 12, "placeholder": "No view, and no data yet"}}


def _with_value(element: ViewElement) -> ViewElement:
    """Fill in the target and value. An editor shows what is at its target, and its bound value only until then."""
    if element.kind == "filter":
        target = text_of(element.options.get("writeTo"), 500) or "card_data"
        return replace(element, target=target, value=as_object(element.at(target)))
    if element.kind not in _DEFAULT_TARGETS:
        return replace(element, value=element.bound)
    paths = (element.options.get("writeTo"), element.options.get("bind"), _DEFAULT_TARGETS[element.kind])
    target = next((one for one in paths if isinstance(one, str) and one.partition(".")[0] == "card_data"), "")
    written = element.at(target)
    return replace(element, target=target, value=element.bound if written is None else written)


def _chosen(element: ViewElement) -> ViewElement:
    """Return a `ref` as the element that it stands for."""
    chosen = element.at(element.options.get("viewBind"))
    chosen = chosen if isinstance(chosen, dict) else {"kind": chosen}
    # Fetched data may choose how a value looks, but not where an edit goes.
    offered = {key: one for key, one in as_object(chosen.get("data")).items() if key != "writeTo"}
    may_edit = "bind" in element.options or "writeTo" in element.options
    element = replace(element, options=offered | element.options)
    value = element.bound
    natural = "table" if isinstance(value, list) else "text" if isinstance(value, str) else "narrative"
    kind = next(one for one in (chosen.get("kind"), element.options.get("fallbackKind"), natural) if one in _REFERABLE)
    element = _with_value(replace(element, kind=kind))
    return element if may_edit else replace(element, target="")


def properties(schema: Any) -> Json:
    """Return a schema's fields. The word `properties` may be left out."""
    schema = as_object(schema)
    bare = {key: one for key, one in schema.items() if isinstance(one, dict)}
    return as_object(schema["properties"]) if "properties" in schema else bare


def is_empty(value: Any) -> bool:
    return value in (None, "", [], {})


def json_of(value: Any) -> str:
    return orjson.dumps(value).decode()


def text_of(value: Any, most: int = CELL_CHARS) -> str:
    if value is None or value is ABSENT:
        return ""
    # Fifteen digits hide binary fractions' noise, as JSONata does.
    text = value if isinstance(value, str) else f"{value:.15g}" if isinstance(value, float) else json_of(value)
    return text if len(text) <= most else f"{text[:most]}…"
