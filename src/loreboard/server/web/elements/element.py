"""The `Element` that each renderer is given, and conversions from any JSON value to text."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import orjson
from markupsafe import Markup

from loreboard.model.values import ABSENT, Json, read_path
from loreboard.server.web.templating import TEMPLATES

DEFAULT_ROWS, MAX_ROWS, MAX_COLUMNS = 200, 2000, 50
CELL_CHARS = 300


@dataclass(frozen=True)
class Element:
    # Unique in the page, and never a user's text.
    id: str
    label: str
    options: Json
    values: Json
    # The card's address under /api.
    api: str
    editable: bool
    # How many cells it may draw.
    room: int
    is_node: Callable[[str], bool]

    def at(self, path: Any) -> Any:
        """Return the value at a path, or None."""
        found = read_path(self.values, path) if isinstance(path, str) else None
        return None if found is ABSENT else found

    @property
    def value(self) -> Any:
        return self.at(self.options.get("bind"))

    def showing(self, value: Any) -> "Element":
        return replace(self, values={"shown": value}, options={**self.options, "bind": "shown"})

    def max_rows(self, width: int = 1) -> int:
        asked = self.options.get("maxRows")
        return min(asked if type(asked) is int and asked >= 0 else DEFAULT_ROWS, MAX_ROWS, self.room // max(width, 1))

    def columns(self, rows: list[Any], *, known: Any = ()) -> list[str]:
        named = [one for one in as_list(self.options.get("columns")) if isinstance(one, str)]
        found = (key for row in rows[:DEFAULT_ROWS] for key in islice(as_object(row), MAX_COLUMNS))
        return list(dict.fromkeys(named or [*found, *known]))[:MAX_COLUMNS]

    def long_text(self, value: Any) -> str:
        return text_of(value, 5 * self.room)

    def cell(self, value: Any, row: Any = None) -> str:
        """Return a value as short text. A node's id links to the node, and so does the title beside one."""
        if isinstance(value, list) and value and all(isinstance(one, str) for one in value[:20]):
            return Markup(", ").join([*map(self.cell, value[:20]), *["…"] * (len(value) > 20)])
        if not isinstance(value, str):
            return text_of(value)
        node = row.get("id") if isinstance(row, dict) and row.get("title") is value else value
        if isinstance(node, str) and self.is_node(node):
            return Markup('<a href="/nodes/{}">{}</a>').format(node, text_of(value))
        return text_of(value)

    def draw(self, macro: str, /, **values: Any) -> Markup:
        """Call a macro, named as "template.macro"."""
        template, _, name = macro.partition(".")
        return Markup(getattr(TEMPLATES.get_template(f"boards/{template}.html").module, name)(self, **values))

    def nothing(self, default: str = "No data yet") -> Markup:
        return self.draw("shown.nothing", text=text_of(self.options.get("placeholder")) or default)


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def number_of(value: Any) -> float | None:
    """Read a number, also from text, as APIs often send it. One too large to scale an axis by gives None."""
    try:
        number = float(value) if is_number(value) or isinstance(value, str) else None
    except ValueError:
        return None
    return number if number is not None and abs(number) < 1e300 else None


def json_of(value: Any) -> str:
    return orjson.dumps(value).decode()


def text_of(value: Any, most: int = CELL_CHARS) -> str:
    if value is None or value is ABSENT:
        return ""
    # Fifteen digits hide binary fractions' noise, as JSONata does.
    text = value if isinstance(value, str) else f"{value:.15g}" if isinstance(value, float) else json_of(value)
    return text if len(text) <= most else f"{text[:most]}…"


def figure_of(value: Any) -> str:
    """Group a number's digits, unless it could be a year."""
    return f"{value:,.15g}" if is_number(value) and 10_000 <= abs(value) < 1e15 else text_of(value)
