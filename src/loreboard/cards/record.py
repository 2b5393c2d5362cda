"""Formats a card's current values as text for a node's body."""

from typing import Any

import orjson

from loreboard.cards.card import Card
from loreboard.cards.cut import cut
from loreboard.cards.views import rendered_view
from loreboard.model.values import Json, read_path

# The sections, their values, and the rows of a table each get a line.
_OPEN_LEVELS = 3


def values_of(card: Card, namespaces: Json) -> Json:
    """Return what the card shows, by label, and whatever else it computed. One that does neither gives its inputs."""
    shown: Json = {}
    computed = dict(namespaces["computed_values"])
    for number, element in enumerate(rendered_view(card, namespaces)["elements"]):
        if element["visible"] and "resolved" in element:
            path = str(read_path(card.document, f"view.elements.{number}.data.bind"))
            label = str(element.get("label") or path.partition(".")[2] or path)
            shown[f"{label} ({number + 1})" if label in shown else label] = element["resolved"]
            # What is shown whole is not kept twice.
            if path.startswith("computed_values.") and element["resolved"] == read_path(namespaces, path):
                computed.pop(path.partition(".")[2], None)
    sections = {"shown": shown, "computed": computed} if shown or computed else namespaces
    return {name: section for name, section in sections.items() if section}


def fenced(values: Json, max_bytes: int) -> str:
    """Return the values as a code block of at most `max_bytes`. No line of JSON can close its fence."""
    room = max_bytes
    while (size := len((block := f"```json\n{_indented(cut(values, room))}\n```").encode())) > max_bytes:
        room = room * max_bytes // size - 1
    return block


def _indented(value: Any, level: int = 0) -> str:
    if level == _OPEN_LEVELS or not value or not isinstance(value, list | dict):
        return _compact(value)
    if isinstance(value, dict):
        ends, parts = "{}", [f"{_compact(key)}: {_indented(one, level + 1)}" for key, one in value.items()]
    else:
        ends, parts = "[]", [_indented(one, level + 1) for one in value]
    indent = "  " * level
    return f"{ends[0]}\n" + ",\n".join(f"{indent}  {part}" for part in parts) + f"\n{indent}{ends[1]}"


def _compact(value: Any) -> str:
    return orjson.dumps(value).decode()
