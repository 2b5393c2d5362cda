"""The elements that only show a value."""

import operator
import re
from itertools import islice
from typing import Any

import orjson
from markupsafe import Markup

from loreboard.cards.views import is_truthy
from loreboard.server.web.elements.element import Element, as_list, as_object, figure_of, is_number, number_of, text_of

# Cards name Bootstrap's colours.
_TONES = {
    **dict.fromkeys(("success", "green"), "positive"),
    **dict.fromkeys(("warning", "amber", "yellow", "orange"), "warning"),
    **dict.fromkeys(("danger", "red"), "danger"),
    **dict.fromkeys(("primary", "info", "blue"), "active"),
}
_LEVELS = {"green": "Good", "amber": "Warning", "red": "Critical"}
_THRESHOLD = re.compile(r"(<=|>=|!=|={1,3}|<|>)(.+)")
_COMPARE = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "!=": operator.ne}
_BUTTONS = {"primary": "primary", "success": "primary", "danger": "danger", "outline-danger": "danger", "link": "quiet"}


def metric(element: Element) -> Markup:
    value = element.value
    parts = value if isinstance(value, dict) and "value" in value else {"value": value}
    if isinstance(parts["value"], dict | list):
        return listing(element)
    title = text_of(parts.get("title") or parts.get("label"))
    return element.draw("shown.metric", figure=figure_of(parts["value"]), title=title, detail=parts.get("detail"))


def table(element: Element) -> Markup:
    rows = element.value
    if not isinstance(rows, list) or not rows:
        # JSONata gives one match as the item itself.
        if not (isinstance(rows, dict) and rows):
            return listing(element)
        rows = [rows]
    columns = element.columns(rows)
    shown = rows[: element.max_rows(len(columns))]
    if not any(isinstance(row, dict) and row for row in shown):
        width = min(max((len(as_list(row)) for row in shown), default=0), 50)
        columns = columns or [str(index + 1) for index in range(width)] or ["value"]
        shown = shown[: element.max_rows(len(columns))]
    records = [
        row if isinstance(row, dict) else dict(zip(columns, as_list(row) or [row], strict=False)) for row in shown
    ]
    numeric = {
        name
        for name in columns
        if {type(row.get(name)) for row in records} - {type(None)} in ({int}, {float}, {int, float})
    }
    sortable = element.options.get("sortable") is not False
    hidden = len(rows) - len(shown)
    return element.draw("shown.table", columns=columns, rows=records, numeric=numeric, sortable=sortable, hidden=hidden)


def listing(element: Element) -> Markup:
    value = element.value
    if value in (None, "", [], {}):
        return element.nothing("No data yet" if value is None else "Nothing here")
    if isinstance(value, dict):
        pairs = list(islice(value.items(), element.max_rows(2)))
        return element.draw("shown.pairs", pairs=pairs, hidden=len(value) - len(pairs))
    if not isinstance(value, list):
        return element.draw("shown.text", text=element.long_text(value))
    items = [_item(element, one) for one in value[: element.max_rows(7)]]
    return element.draw("shown.items", items=items, hidden=len(value) - len(items))


def _item(element: Element, item: Any) -> tuple[str, list[tuple[str, str]]]:
    """Return what names an item, and a few of its other fields."""
    if not isinstance(item, dict) or not item:
        return element.cell(item), []
    name = next((key for key in ("title", "label", "name", "text") if item.get(key)), next(iter(item)))
    keys = element.columns([item])
    rest = [key for key in keys if key != name and item.get(key) not in (None, "", [], {})]
    return element.cell(item[name], item), [(text_of(key), element.cell(item[key])) for key in rest[:6]]


def alert(element: Element) -> Markup:
    value = element.value
    value = value.get("value", value) if isinstance(value, dict) else value
    number = number_of(value)
    if number is None:
        return element.draw("shown.alert", figure=text_of(value), tone="", word="No reading")
    thresholds = as_object(element.options.get("thresholds"))
    level = next((name for name in ("green", "amber") if _meets(number, thresholds.get(name))), "red")
    return element.draw("shown.alert", figure=figure_of(value), tone=_TONES[level], word=_LEVELS[level])


def _meets(number: float, threshold: Any) -> bool:
    found = _THRESHOLD.fullmatch(text_of(threshold).strip())
    if not found or (limit := number_of(found[2])) is None:
        return False
    return bool(_COMPARE.get(found[1], operator.eq)(number, limit))


def badge(element: Element) -> Markup:
    text = text_of(element.value)
    colour = text_of(as_object(element.options.get("colorMap")).get(text))
    return element.draw("shown.badge", text=text or "–", tone=_TONES.get(colour, ""))


def text(element: Element) -> Markup:
    value, options = element.value, element.options
    if options.get("hideIfEmpty") and value in (None, "", [], {}):
        return Markup()
    if options.get("format") == "file-links":
        return _file_links(element)
    if isinstance(value, dict | list):
        return listing(element)
    words = element.cell(value) if isinstance(value, str) and element.is_node(value) else element.long_text(value)
    look = {"heading": "heading", "muted": "soft"}.get(text_of(options.get("style")), "")
    return element.draw("shown.text", text=words or "–", look=look)


def _file_links(element: Element) -> Markup:
    """Render download links, each by the file's index among the card's attachments, not in the bound list."""
    attached = as_list(element.at("card_data.files"))
    places = {text_of(as_object(file).get("stored_name")): index for index, file in enumerate(attached)}
    value = element.value
    listed = as_list(value) if isinstance(value, list | None) else [value]
    files = []
    for file in listed[: element.max_rows()]:
        fields = file if isinstance(file, dict) else {"stored_name": file}
        stored, size = text_of(fields.get("stored_name")), fields.get("size")
        files.append((text_of(fields.get("name")) or stored, stored, places.get(stored), is_number(size) and size))
    if not files:
        return element.nothing("No files yet")
    return element.draw("shown.files", files=files, hidden=len(listed) - len(files))


def prose(macro: str, element: Element) -> Markup:
    value = element.value
    value = value.get("text", value) if isinstance(value, dict) else value
    if value in (None, "") or isinstance(value, dict | list):
        return listing(element) if isinstance(value, dict | list) else element.nothing()
    return element.draw(macro, text=element.long_text(value))


def actions(element: Element) -> Markup:
    buttons = [
        {
            "id": text_of(button.get("id")),
            "label": text_of(button.get("label") or button.get("id")),
            "look": _BUTTONS.get(text_of(button.get("style")), ""),
            "small": button.get("size") == "sm",
            "disabled": is_truthy(element.at(flag) if isinstance(flag := button.get("disabled"), str) else flag),
        }
        for button in map(as_object, as_list(element.options.get("buttons"))[:100])
    ]
    return element.draw("inputs.actions", buttons=buttons) if buttons else element.nothing("No buttons")


def custom(element: Element) -> Markup:
    value = element.value
    if value is None:
        return element.nothing()
    return element.draw("shown.code", text=element.long_text(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()))
