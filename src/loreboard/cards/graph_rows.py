"""What a card's graph sources found: which node each title belongs to, and what their limits left out."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from loreboard.cards.card import Card, as_object
from loreboard.model.values import Json

# Under these keys, a graph source's result holds more nodes.
_NESTED = ("items", "children", "rows", "item", "questions", "findings", "pending", "bottlenecks", "frontmatter")


class Cut(NamedTuple):
    view: str
    fetched: int
    # None if it is unknown, as a select says only that it reached its limit.
    total: int | None


def ids_by_title(values: list[Any]) -> dict[str, set[str]]:
    """Return the ids under each title in these results or tokens."""
    found: dict[str, set[str]] = {}
    for item in _titled(values):
        found.setdefault(item["title"], set()).add(item["id"])
    return found


def cuts(card: Card, fetched: Json) -> Iterator[Cut]:
    """Yield each graph source that holds only the first of its nodes."""
    for source in card.sources:
        asked, result = as_object(source.get("graph")), fetched.get(source["bindTo"])
        count = as_object(result).get("count")
        if "select" in asked and isinstance(result, list) and str(len(result)) == str(asked.get("limit")):
            # One node is asked for as "the newest", not as the start of a list.
            if len(result) > 1:
                yield Cut("select", len(result), None)
        elif isinstance(count, int) and asked.keys() & {"queue", "lens"}:
            view, key = ("queue", "items") if "queue" in asked else ("lens", "children")
            held = len({item["id"] for item in _titled(as_object(result).get(key))})
            if 0 < held < count:
                yield Cut(view, held, count)


def _titled(value: Any) -> Iterator[Json]:
    if isinstance(value, list):
        for item in value:
            yield from _titled(item)
    elif isinstance(value, dict):
        if isinstance(value.get("id"), str) and isinstance(value.get("title"), str):
            yield value
        for key in value.keys() & _NESTED:
            yield from _titled(value[key])
