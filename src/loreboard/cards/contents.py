"""Picks the rows and fields that each kind of element shows. A page draws them, and a record keeps them."""

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

from loreboard.cards.card import as_list, as_object
from loreboard.cards.chart_data import chart_data
from loreboard.cards.elements import MAX_COLUMNS, ViewElement, is_empty, properties, text_of, visible_elements
from loreboard.model.values import Json

_ITEM_FIELDS = 6


class Content(NamedTuple):
    value: Any
    # How many rows come after these.
    hidden: int = 0
    remarks: tuple[str, ...] = ()

    @property
    def left_out(self) -> str:
        return ". ".join([f"{self.hidden:,} more not shown"] if self.hidden else self.remarks)


def content(element: ViewElement) -> Content:
    """Return what an element shows, as JSON."""
    return _KINDS.get(element.kind, _whole)(element)


def values_of(document: Json, values: Json) -> Json:
    """Return what a card shows, by label, and whatever else it computed. One that does neither gives its inputs."""
    shown: Json = {}
    left_out: Json = {}
    computed = dict(values["computed_values"])
    has_view = bool(as_object(document.get("view")).get("elements"))
    # A card with no view starts with a list of the values that are given below anyway.
    for element in visible_elements(document, values)[0 if has_view else 1 :]:
        found, bind = content(element), text_of(element.options.get("bind"))
        if found.value is None:
            continue
        path = bind or element.target
        label = element.label or path.partition(".")[2] or path or element.kind
        label = f"{label} ({element.index + 1})" if label in shown else label
        shown[label] = found.value
        if found.left_out:
            left_out[label] = found.left_out
        # What is shown whole is not kept twice.
        if bind.startswith("computed_values.") and found.value == element.bound:
            computed.pop(bind.partition(".")[2], None)
    inputs = {} if values["computed_values"] or (has_view and shown) else values
    sections = {"shown": shown, "left_out": left_out, "computed": computed} | inputs
    return {name: section for name, section in sections.items() if section}


def table(element: ViewElement) -> Content:
    """Return a table's rows as objects, with only its columns."""
    # JSONata gives one match as the item itself.
    rows = [element.value] if isinstance(element.value, dict) and element.value else element.value
    if not isinstance(rows, list) or not rows:
        return listing(element)
    columns = element.columns(rows)
    part = rows[: element.max_rows(len(columns))]
    if not columns:
        width = min(max((len(as_list(row)) for row in part), default=0), MAX_COLUMNS)
        columns = [str(index + 1) for index in range(width)] or ["value"]
        part = part[: element.max_rows(len(columns))]
    records = [
        {name: row[name] for name in columns if name in row}
        if isinstance(row, dict)
        else dict(zip(columns, as_list(row) or [row], strict=False))
        for row in part
    ]
    return Content(records, len(rows) - len(part))


def listing(element: ViewElement) -> Content:
    """Return an object's first pairs or a list's first items. An item that is an object starts with its name."""
    value = element.value
    if isinstance(value, dict):
        pairs = dict(islice(value.items(), element.max_rows(2)))
        return Content(pairs, len(value) - len(pairs))
    if not isinstance(value, list):
        return Content(value)
    items = [_item(element, one) for one in value[: element.max_rows(1 + _ITEM_FIELDS)]]
    return Content(items, len(value) - len(items))


def _item(element: ViewElement, item: Any) -> Any:
    if not isinstance(item, dict) or not item:
        return item
    name = next((key for key in ("title", "label", "name", "text") if item.get(key)), next(iter(item)))
    rest = [key for key in element.columns([item]) if key != name and not is_empty(item.get(key))]
    return {key: item[key] for key in [name, *rest[:_ITEM_FIELDS]]}


def metric(element: ViewElement) -> Content:
    value = element.value
    if not isinstance(value, dict) or isinstance(value.get("value", {}), dict | list):
        return listing(element)
    return Content({key: value[key] for key in ("value", "title", "label", "detail") if key in value})


def alert(element: ViewElement) -> Content:
    return Content(as_object(element.value).get("value", element.value))


def prose(element: ViewElement) -> Content:
    words = as_object(element.value).get("text", element.value)
    return listing(element) if isinstance(words, dict | list) else Content(words)


def form(element: ViewElement) -> Content:
    """Return each field's value. One that was never saved shows its bound value."""
    if not isinstance(element.value, dict | None):
        return listing(element)
    values = as_object(element.bound) | as_object(element.value)
    own = (key for key in values if (element.target, key) != ("card_data", "files"))
    return Content(
        {key: values.get(key) for key in islice(properties(element.options.get("fields")) or own, MAX_COLUMNS)}
    )


def filters(element: ViewElement) -> Content:
    """Return what is chosen in each field, or None for all. The bound value holds the choices."""
    keys = islice(properties(element.options.get("fields")) | as_object(element.bound), MAX_COLUMNS)
    return Content({key: element.value.get(key) for key in keys})


def todo(element: ViewElement) -> Content:
    if not isinstance(element.value, list):
        return listing(element)
    items = element.value[: element.max_rows(3)]
    worded = [
        {"text": one["text"], "done": bool(one.get("done"))} if "text" in as_object(one) else one for one in items
    ]
    return Content(worded, len(element.value) - len(items))


def _chart(element: ViewElement) -> Content:
    data = chart_data(element)
    if not data.series:
        return table(element)
    columns = {data.label_name: data.labels} if data.label_name else {}
    for name, numbers in data.series.items():
        columns[name] = [
            int(one) if one is not None and one.is_integer() and abs(one) < 2**53 else one for one in numbers
        ]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return Content(rows, remarks=tuple(data.remarks))


def _whole(element: ViewElement) -> Content:
    return Content(element.value)


_KINDS: dict[str, Callable[[ViewElement], Content]] = {
    "metric": metric,
    "table": table,
    "editable-table": table,
    "chart": _chart,
    "form": form,
    "filter": filters,
    "list": listing,
    "notes": listing,
    "todo": todo,
    "alert": alert,
    "text": listing,
    "narrative": prose,
    "markdown": prose,
    "actions": lambda _: Content(None),
}
