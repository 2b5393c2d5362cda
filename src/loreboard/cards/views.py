"""Presents a card: its view resolved against its values, its place on the grid, and values as a code block."""

from typing import Any, NamedTuple

import orjson

from loreboard.cards.card import Card, as_list, as_object
from loreboard.cards.cut import cut
from loreboard.model.values import ABSENT, Json, read_path

_FOOTPRINTS = {"compact": 3, "standard": 4, "wide": 8, "large": 12}
_PROMINENCES = {"glance": 3, "feature": 6, "spotlight": 12}
_WIDE_KINDS = ("table", "editable-table", "chart", "ref")
# Canvas pixels in a column, and in a step of height. Cards within a step of each other's `y` count as one row.
_COLUMN, STEP_PIXELS, _MAX_STEPS = 100, 100, 8
_UNPLACED = float("inf")
# The sections, their values, and the rows of a table each get a line.
_INDENTED_LEVELS = 3


def rendered_view(card: Card, namespaces: Json) -> Json:
    """Return a card's view with its bindings looked up. Malformed parts are skipped, for preflight's sake."""
    view = as_object(card.document.get("view"))
    elements = as_list(view.get("elements"))
    rendered = [_element(index, as_object(element), namespaces) for index, element in enumerate(elements)]
    return {"layout": view.get("layout"), "features": view.get("features"), "elements": rendered}


def _element(index: int, element: Json, namespaces: Json) -> Json:
    rendered = {"id": element.get("id") or f"element-{index}", "kind": element.get("kind")}
    if element.get("label") is not None:
        rendered["label"] = element["label"]
    visible = element.get("visible", True)
    rendered["visible"] = is_truthy(read_path(namespaces, visible) if isinstance(visible, str) else visible)
    data = as_object(element.get("data"))
    bind, max_rows = data.get("bind"), data.get("maxRows")
    value = read_path(namespaces, bind) if isinstance(bind, str) else ABSENT
    if isinstance(value, list) and type(max_rows) is int and max_rows >= 0:
        value = value[:max_rows]
    return rendered if value is ABSENT else {**rendered, "resolved": value}


def is_truthy(value: Any) -> bool:
    """Return whether JavaScript would take the value for true, as it does an empty array or object."""
    return isinstance(value, list | dict) or (value is not ABSENT and bool(value))


class Placement(NamedTuple):
    order: tuple[float, ...]
    columns: int
    # Its minimum height, in hundreds of pixels.
    height: int


def placement(document: Json, place: int) -> Placement:
    """Return a valid card's order and size. `place` breaks ties.

    A `canvas` rectangle gives an order and a size, not a position: cards grow with their data, and would overlap.
    """

    def given(path: str, default: float) -> float:
        found = read_path(document, f"view.layout.{path}")
        return found if isinstance(found, int | float) else default

    y = given("canvas.y", _UNPLACED)
    row = _UNPLACED if y == _UNPLACED else y // STEP_PIXELS
    order = (given("board.order", _UNPLACED), row, given("canvas.x", _UNPLACED), place)
    width = given("canvas.w", 0)
    columns = given("board.col", 0) or (max(round(width / _COLUMN), 2) if width > 0 else _natural_width(document))
    return Placement(order, min(int(columns), 12), min(max(int(given("canvas.h", 0) // STEP_PIXELS), 0), _MAX_STEPS))


def _natural_width(document: Json) -> int:
    footprint, prominence = (read_path(document, f"meta.presentation.{key}") for key in ("footprint", "prominence"))
    elements: list[Any] = document.get("view", {}).get("elements", [])
    is_wide = any(element["kind"] in _WIDE_KINDS for element in elements)
    return _FOOTPRINTS.get(footprint) or _PROMINENCES.get(prominence) or (6 if is_wide else 4)


def fenced(values: Json, max_bytes: int) -> str:
    """Return the values as a code block of at most `max_bytes`. No line of JSON can close its fence."""
    room = max_bytes
    while True:
        block = f"```json\n{_indented(cut(values, room))}\n```"
        size = len(block.encode())
        if size <= max_bytes:
            return block
        room = room * max_bytes // size - 1


def _indented(value: Any, level: int = 0) -> str:
    if level == _INDENTED_LEVELS or not value or not isinstance(value, list | dict):
        return _compact(value)
    if isinstance(value, dict):
        ends, parts = "{}", [f"{_compact(key)}: {_indented(one, level + 1)}" for key, one in value.items()]
    else:
        ends, parts = "[]", [_indented(one, level + 1) for one in value]
    indent = "  " * level
    return f"{ends[0]}\n" + ",\n".join(f"{indent}  {part}" for part in parts) + f"\n{indent}{ends[1]}"


def _compact(value: Any) -> str:
    return orjson.dumps(value).decode()
