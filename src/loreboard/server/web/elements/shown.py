"""The elements that only show a value."""

import operator
import re
from typing import Any

import orjson
from markupsafe import Markup

from loreboard.cards import contents
from loreboard.cards.card import as_list, as_object
from loreboard.cards.elements import is_empty, text_of
from loreboard.cards.numerals import is_number, number_of
from loreboard.cards.views import is_truthy
from loreboard.server.web.elements.element import Element, figure_of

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
    value = contents.metric(element).value
    parts = value if isinstance(value, dict) and "value" in value else {"value": value}
    if isinstance(parts["value"], dict | list):
        return listing(element)
    title = text_of(parts.get("title") or parts.get("label"))
    return element.draw("shown.metric", figure=figure_of(parts["value"]), title=title, detail=parts.get("detail"))


def table(element: Element) -> Markup:
    records, hidden, _ = contents.table(element)
    if is_empty(element.value) or not isinstance(records, list):
        return listing(element)
    rows = as_list(element.value) or [element.value]
    columns = element.columns(rows) or list(dict.fromkeys(name for record in records for name in record))
    numeric = {
        name
        for name in columns
        if {type(row.get(name)) for row in records} - {type(None)} in ({int}, {float}, {int, float})
    }
    sortable = element.options.get("sortable") is not False
    # A title links to the node whose id is in its row, though that column may not be shown.
    drawn = [[element.cell(one.get(name), row) for name in columns] for one, row in zip(records, rows, strict=False)]
    return element.draw("shown.table", columns=columns, rows=drawn, numeric=numeric, sortable=sortable, hidden=hidden)


def listing(element: Element) -> Markup:
    if is_empty(element.value):
        return element.nothing("No data yet" if element.value is None else "Nothing here")
    value, hidden, _ = contents.listing(element)
    if isinstance(value, dict):
        return element.draw("shown.pairs", pairs=list(value.items()), hidden=hidden)
    if not isinstance(value, list):
        return element.draw("shown.text", text=element.long_text(value))
    items = [_item(element, item, whole) for item, whole in zip(value, element.value, strict=False)]
    return element.draw("shown.items", items=items, hidden=hidden)


def _item(element: Element, item: Any, whole: Any) -> tuple[str, list[tuple[str, str]]]:
    """Return what names an item, and its other fields."""
    if not isinstance(item, dict) or not item:
        return element.cell(item), []
    (_, name), *rest = item.items()
    return element.cell(name, whole), [(text_of(key), element.cell(one)) for key, one in rest]


def alert(element: Element) -> Markup:
    value = contents.alert(element).value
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
    value = contents.prose(element).value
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
