"""What is wrong with a card, as far as that can be told without asking about its sources."""

import re
from collections.abc import Iterator, Sequence

from loreboard.cards.format import NAMESPACES
from loreboard.cards.parts import texts
from loreboard.cards.sizes import EXPRESSIONS
from loreboard.cards.structure import structure_issues
from loreboard.model.references import references
from loreboard.model.values import ABSENT, Expressions, Json

_PROJECTED = ("card_data", "requires")
_IN_VIEW = ("visible", "data/bind", "data/viewBind", "data/buttons/*/disabled")
_READ_PATHS = ("provides/*/ref", "series/*/ref", *(f"view/elements/*/{place}" for place in _IN_VIEW))
_INDEX = re.compile(r"\[\d+\]")


def changed_part(document: Json, before: Json | None) -> Json:
    """Return a card that holds only what is not the very same object in `before`, and so needs checking."""
    if before is None:
        return document
    changed = _differing(document, before)
    if isinstance(data := changed.get("card_data"), dict):
        changed["card_data"] = _differing(data, before.get("card_data", {}))
    # These two are checked against each other.
    together = ("compute", "series") if "compute" in changed or "series" in changed else ()
    return changed | {key: document[key] for key in ("id", *together) if key in document}


def definition_issues(document: Json, expressions: Expressions) -> list[str]:
    """Check the shape of a card that is within its size limits and, if that is right, its expressions and paths."""
    issues = structure_issues(document)
    if issues or document.keys() <= {"id", "card_data"}:
        return issues
    return [*_expression_issues(document, expressions), *_path_issues(document), *_series_issues(document)]


def _differing(new: Json, old: Json) -> Json:
    return {key: value for key, value in new.items() if old.get(key, ABSENT) is not value}


def _expression_issues(document: Json, expressions: Expressions) -> Iterator[str]:
    found = texts(document, *EXPRESSIONS)
    for (at, text), error in zip(found, expressions.syntax_errors([text for _, text in found]), strict=True):
        if error:
            yield f"{at}: invalid JSONata expression ({error}){_syntax_advice(text)}"
            continue
        allowed = NAMESPACES if at.startswith("/compute") else _PROJECTED
        for name in sorted(references(text).roots & {*NAMESPACES, "source_defs"} - {*allowed}):
            yield f'{at}: disallowed namespace "{name}" in expression ({_readable(name, allowed)})'


def _syntax_advice(text: str) -> str:
    habits = {"==": "=", "&&": "and", "||": "or", "=>": "function($x) { … }"}
    advice = "".join(f"; JSONata writes {ours} for {theirs}" for theirs, ours in habits.items() if theirs in text)
    return advice + ("; statements joined by ; go inside ( )" if ";" in text and text.lstrip()[0] != "(" else "")


def _readable(name: str, allowed: Sequence[str]) -> str:
    results = name == "source_defs" and "fetched_sources" in allowed
    return f"it can read {', '.join(allowed)}" + ("; a source's result is fetched_sources.<bindTo>" if results else "")


def _path_issues(document: Json) -> Iterator[str]:
    for at, path in texts(document, *_READ_PATHS):
        root = path.partition(".")[0]
        if root == "source_defs" and at.startswith("/view"):
            yield f'{at}: disallowed namespace "{root}" in path ({_readable(root, NAMESPACES)})'
        elif root not in NAMESPACES:
            advice = "it is a dot path, not JSONata, so compute the value in a step and name computed_values.<bindTo>"
            yield f'{at}: path "{path}" must start with a valid namespace ({", ".join(NAMESPACES)}); {advice}'
        elif _INDEX.search(path):
            yield f'{at}: path "{path}" is a dot path, not JSONata; write rows.0 for rows[0]'
    for at, path in texts(document, "view/elements/*/data/writeTo"):
        if path.partition(".")[0] != "card_data":
            yield f'{at}: path "{path}" must start with card_data, the only namespace that can be edited'


def _series_issues(document: Json) -> Iterator[str]:
    taken = [name for _, name in texts(document, "compute/*/bindTo")]
    for at, name in texts(document, "series/*/bindTo"):
        if any(f"{name}.".startswith(f"{other}.") or other.startswith(f"{name}.") for other in taken):
            yield f'{at}: bindTo "{name}" must be unique across compute and series, which share computed_values'
        taken.append(name)
