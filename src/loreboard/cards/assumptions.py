"""Reads the boolean values of a card, which decisions may assume, and the figure behind one."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeGuard

from loreboard.cards import status
from loreboard.cards.card import Card
from loreboard.cards.contents import content
from loreboard.cards.elements import json_of, text_of, visible_elements
from loreboard.cards.engine import Engine
from loreboard.errors import Invalid, NotFound, some
from loreboard.model.assumption import Assumption, Reading
from loreboard.model.header import clip, printable
from loreboard.model.problems import quoted
from loreboard.model.values import ABSENT, Json, read_path

_COMPUTED = "computed_values."
_PATH = re.compile(r"(?:card_data|requires|fetched_sources|computed_values)(?:\.\w+)+")
_QUOTED_CHARS = 60
_OFFERED = 20


def booleans(namespaces: Json) -> list[str]:
    """Return the paths of the booleans that a card has computed, or keeps at the top of its data."""
    sections = ((name, namespaces[name]) for name in ("computed_values", "card_data"))
    found = (f"{name}.{key}" for name, values in sections for key, one in values.items() if isinstance(one, bool))
    return list(islice(found, _OFFERED))


def checked(engine: Engine, given: Assumption) -> Assumption:
    """Return an assumption with whole paths. Raises `NotFound` or `Invalid` if the card has no such values."""
    slot = engine.slots.get(given.card)
    if slot is None:
        raise NotFound(f"Card not found: {given.card[:200]}")
    namespaces = engine.namespaces(slot)
    value, figure = (_whole(namespaces, path) for path in (given.value, given.figure))
    # A step has no value while its source fails.
    steps = {_COMPUTED + name for name, _ in slot.card.steps}
    lacking = {path for path in steps if read_path(namespaces, path) is ABSENT}
    if value not in lacking and not isinstance(read_path(namespaces, value), bool):
        offered = some(booleans(namespaces), 5)
        advice = f"these are: {offered}" if offered else "add a step such as `computed_values.rate < 2`"
        raise Invalid(f"value: {quoted(given.value)} is not true or false on the card {quoted(given.card)}; {advice}")
    if figure and figure not in lacking and not _is_figure(read_path(namespaces, figure)):
        raise Invalid(f"figure: {quoted(given.figure)} is not a number or a text on the card {quoted(given.card)}")
    return given._replace(value=value, figure=figure)


def read(engine: Engine, assumed: Assumption, now: float) -> Reading:
    slot = engine.slots.get(assumed.card)
    if slot is None:
        return Reading(None, "its card is not on the board")
    if not status.is_fresh(engine, slot, now):
        return Reading(None, "its card's data is stale")
    namespaces = engine.namespaces(slot)
    value = read_path(namespaces, _whole(namespaces, assumed.value))
    if not isinstance(value, bool):
        return Reading(None, "its card no longer gives true or false")
    return Reading(True) if value else Reading(False, _figure(slot.card, namespaces, assumed))


def untimed(engine: Engine, card_id: str) -> list[str]:
    """Return the cards, of this one and those that feed it, with a source that nothing fetches again."""
    reached = [card_id]
    seen = {card_id}
    for one in reached:
        new = [supplier for supplier in engine.wiring.suppliers(one) if supplier not in seen]
        seen.update(new)
        reached += new
    renewed = {"refreshEvery", "graph", "mock"}
    return [one for one in reached if any(map(renewed.isdisjoint, engine.slots[one].card.sources))]


def _whole(namespaces: Json, path: str) -> str:
    return path if not path or path.partition(".")[0] in namespaces else _COMPUTED + path


def _figure(card: Card, namespaces: Json, assumed: Assumption) -> str:
    """Return a clause with the named figure, else the first that the boolean's step reads, else the first shown."""
    shown = {text_of(one.options.get("bind")): one for one in visible_elements(card.document, namespaces)}
    paths = [assumed.figure] if assumed.figure else [*_tested(card, _whole(namespaces, assumed.value)), *shown]
    for path in filter(None, (_whole(namespaces, one) for one in paths)):
        element = shown.get(path)
        value = content(element).value if element else read_path(namespaces, path)
        # A metric may hold its number beside a detail.
        value = value.get("value") if isinstance(value, dict) else value
        if _is_figure(value):
            return f"{_literal((element and element.label) or path.partition('.')[2])} is {_literal(value)}"
    return ""


def _tested(card: Card, path: str) -> Iterator[str]:
    """Yield the paths that a step reads. Data comes last, since it most often holds the limit, not the measure."""
    expressions = (expression for name, expression in card.steps if _COMPUTED + name == path)
    yield from sorted(_PATH.findall(" ".join(expressions)), key=lambda one: one.startswith("card_data"))


def _is_figure(value: Any) -> TypeGuard[float | str]:
    return isinstance(value, int | float | str) and not isinstance(value, bool)


def _literal(value: float | str) -> str:
    """Write a value as JSON, so that a card's text is plainly a quotation."""
    return json_of(clip(printable(text_of(value)), _QUOTED_CHARS)) if isinstance(value, str) else text_of(value)
