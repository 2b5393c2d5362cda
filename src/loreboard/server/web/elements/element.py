"""The `Element` that each renderer is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from loreboard.cards.elements import ViewElement, text_of
from loreboard.cards.numerals import is_number
from loreboard.model.values import Json
from loreboard.server.web.templating import TEMPLATES


@dataclass(frozen=True, kw_only=True)
class Element(ViewElement):
    # Unique in the page, and never a user's text.
    id: str
    # The card's address under /api.
    api: str
    editable: bool
    is_node: Callable[[str], bool]
    # For each title among the card's inputs, the ids that have it.
    titles: Mapping[str, set[str]]

    def long_text(self, value: Any) -> str:
        return text_of(value, 5 * self.room)

    def cell(self, value: Any, row: Any = None) -> str:
        """Return a value as short text. A node's id links to the node, and so does its title."""
        if isinstance(value, list) and value and all(isinstance(one, str) for one in value[:20]):
            return Markup(", ").join([*map(self.cell, value[:20]), *["…"] * (len(value) > 20)])
        if not isinstance(value, str):
            return text_of(value)
        node = self._named_by(value, row if isinstance(row, dict) else {})
        if isinstance(node, str) and self.is_node(node):
            return Markup('<a href="/nodes/{}">{}</a>').format(node, text_of(value))
        return text_of(value)

    def _named_by(self, text: str, row: Json) -> Any:
        """Return the id that a text stands for. A title that several nodes share needs one's id in its row."""
        if row.get("title") is text and "id" in row:
            return row["id"]
        ids = self.titles.get(text, set())
        if len(ids) > 1:
            ids = ids.intersection(one for one in row.values() if isinstance(one, str))
        return next(iter(ids)) if len(ids) == 1 else text

    def draw(self, macro: str, /, **values: Any) -> Markup:
        """Call a macro, named as "template.macro"."""
        template, _, name = macro.partition(".")
        return Markup(getattr(TEMPLATES.get_template(f"boards/{template}.html").module, name)(self, **values))

    def nothing(self, default: str = "No data yet") -> Markup:
        return self.draw("shown.nothing", text=text_of(self.options.get("placeholder")) or default)


def figure_of(value: Any) -> str:
    """Group a number's digits, unless it could be a year."""
    return f"{value:,.15g}" if is_number(value) and 10_000 <= abs(value) < 1e15 else text_of(value)
