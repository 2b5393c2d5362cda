"""Checks a card's size, shape, expressions and paths. Each issue is worded as JSON Schema tools do, then advises."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from loreboard import limits
from loreboard.cards.format import DOCUMENT, NAMESPACES, Document, File
from loreboard.model.references import EXPRESSION_CHARS, references
from loreboard.model.values import ABSENT, Expressions, Json, is_too_deep

_PROJECTED = ("card_data", "requires")
_IN_VIEW = ("visible", "data/bind", "data/viewBind", "data/buttons/*/disabled")
_READ_PATHS = ("provides/*/ref", "series/*/ref", *(f"view/elements/*/{place}" for place in _IN_VIEW))
_INDEX = re.compile(r"\[\d+\]")
COUNTS = {
    "requires": 1000,
    "provides": 1000,
    "compute": 100,
    "series": 20,
    "source_defs": 32,
    "source_defs/*/projections": 50,
    "view/elements": 200,
}
NAME_LEVELS = 16
CARD_EXPRESSION_CHARS = 256_000
_EXPRESSIONS = ("compute/*/expr", "source_defs/*/projections/?")
_MESSAGES = {
    "string_type": "must be string",
    "int_type": "must be integer",
    "float_type": "must be number",
    "bool_type": "must be boolean",
    "list_type": "must be array",
    "dict_type": "must be object",
    "greater_than_equal": "must be >= {ge}",
    "less_than_equal": "must be <= {le}",
    "string_too_short": "must NOT have fewer than {min_length} characters",
    "string_too_long": "must NOT have more than {max_length} characters",
    "too_short": "must NOT have fewer than {min_length} items",
    "too_long": "must NOT have more than {max_length} items",
    "string_pattern_mismatch": 'must match pattern "{pattern}"',
    "value_error": "{error}",
}
# What belongs under a key, for when it is missing or of the wrong type.
_EXAMPLES = {
    "id": 'a short name, such as "total"',
    "bindTo": "the name that its value is given",
    "outputFile": 'any name that no other source of the card has, such as "rates.json"',
    "expr": 'JSONata, such as "$sum(requires.orders.amount)"',
    "ref": 'a dot path, such as "computed_values.total"',
    "kind": 'such as "metric", "table", "chart" or "text"',
    "requires": 'names of tokens that other cards provide, such as ["orders"]',
    "provides": 'such as [{"bindTo": "total", "ref": "computed_values.total"}]',
    "compute": 'such as [{"bindTo": "total", "expr": "$sum(card_data.rows.amount)"}]',
    "series": 'such as [{"bindTo": "trend", "ref": "computed_values.total"}]',
    "source_defs": 'such as [{"bindTo": "rates", "outputFile": "rates.json", "urls": {"url": "https://…"}}]',
    "elements": 'such as [{"kind": "metric", "data": {"bind": "computed_values.total"}}]',
    "columns": 'field names, such as ["name", "amount"]',
    "files": "card_data.files is reserved for attachments",
}
_CARD_KEYS = [key for key in Document.__annotations__ if key not in ("private", "when_is_task_completed")]
_LIKELY_KEYS = {
    "sources": "source_defs",
    "source": "source_defs",
    "data": "card_data",
    "title": "meta.title",
    "tags": "meta.tags",
    "elements": "view.elements",
    "layout": "view.layout",
    "inputs": "requires",
    "outputs": "provides",
}


def changed_part(document: Json, before: Json | None) -> Json:
    """Return a card that holds only what is not the very same object in `before`, and so needs checking."""
    if before is None:
        return document
    changed = _differing(document, before)
    if isinstance(changed.get("card_data"), dict):
        changed["card_data"] = _differing(changed["card_data"], before.get("card_data", {}))
    # These two are checked against each other.
    together = ("compute", "series") if "compute" in changed or "series" in changed else ()
    return changed | {key: document[key] for key in ("id", *together) if key in document}


def definition_issues(document: Json, expressions: Expressions) -> list[str]:
    """Check the shape of a card that is within its size limits and, if that is right, its expressions and paths."""
    issues = _structure_issues(document)
    if issues or document.keys() <= {"id", "card_data"}:
        return issues
    return [*_expression_issues(document, expressions), *_path_issues(document), *_series_issues(document)]


def _differing(new: Json, old: Json) -> Json:
    return {key: value for key, value in new.items() if old.get(key, ABSENT) is not value}


def _expression_issues(document: Json, expressions: Expressions) -> Iterator[str]:
    found = _texts(document, *_EXPRESSIONS)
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
    for at, path in _texts(document, *_READ_PATHS):
        root = path.partition(".")[0]
        if root == "source_defs" and at.startswith("/view"):
            yield f'{at}: disallowed namespace "{root}" in path ({_readable(root, NAMESPACES)})'
        elif root not in NAMESPACES:
            advice = "it is a dot path, not JSONata, so compute the value in a step and name computed_values.<bindTo>"
            yield f'{at}: path "{path}" must start with a valid namespace ({", ".join(NAMESPACES)}); {advice}'
        elif _INDEX.search(path):
            yield f'{at}: path "{path}" is a dot path, not JSONata; write rows.0 for rows[0]'
    for at, path in _texts(document, "view/elements/*/data/writeTo"):
        if path.partition(".")[0] != "card_data":
            yield f'{at}: path "{path}" must start with card_data, the only namespace that can be edited'


def _series_issues(document: Json) -> Iterator[str]:
    taken = [name for _, name in _texts(document, "compute/*/bindTo")]
    for at, name in _texts(document, "series/*/bindTo"):
        if any(f"{name}.".startswith(f"{other}.") or other.startswith(f"{name}.") for other in taken):
            yield f'{at}: bindTo "{name}" must be unique across compute and series, which share computed_values'
        taken.append(name)


def size_issues(document: Json) -> list[str]:
    """Return the first size limit that a card passes, if any. Even a card that is only tried is held to these."""
    if is_too_deep(document):
        return [f"/: must NOT be nested more than {limits.JSON_DEPTH} levels deep"]
    # Most edits change only the data, which has no other limit here.
    if document.keys() <= {"id", "card_data"}:
        return []
    return list(islice(_excesses(document), 1))


def _excesses(document: Json) -> Iterator[str]:
    for pattern, limit in COUNTS.items():
        for at, items in _parts(document, pattern):
            if isinstance(items, list | dict) and len(items) > limit:
                yield f"{at}: must NOT have more than {limit} items; split the card in two"
    for at, name in _texts(document, "compute/*/bindTo", "series/*/bindTo"):
        if name.count(".") >= NAME_LEVELS:
            yield f"{at}: must NOT have more than {NAME_LEVELS} parts between dots"
    expressions = _texts(document, *_EXPRESSIONS)
    for at, expression in expressions:
        if len(expression) > EXPRESSION_CHARS:
            yield f"{at}: must NOT have more than {EXPRESSION_CHARS} characters; keep data in card_data"
    if sum(len(expression) for _, expression in expressions) > CARD_EXPRESSION_CHARS:
        yield f"/: its expressions must NOT have more than {CARD_EXPRESSION_CHARS} characters in all"


def _structure_issues(document: Json) -> list[str]:
    issues = []
    try:
        DOCUMENT.validate_python(document)
    except ValidationError as error:
        issues = [_issue(found) for found in error.errors(include_url=False)[: limits.PROBLEMS]]
    if "source_defs" in document:
        issues += _repeats(document)
    return issues


def _issue(error: ErrorDetails) -> str:
    *parent, key = error["loc"]
    kind, context = error["type"], error.get("ctx", {})
    advice = f" ({_EXAMPLES[key]})" if isinstance(key, str) and key in _EXAMPLES else ""
    if kind == "missing":
        return f"{_pointer(parent) or '/'}: must have required property '{key}'{advice}"
    if kind == "extra_forbidden":
        allowed = list(File.__annotations__) if parent else _CARD_KEYS
        advice = f"{_EXAMPLES['files']}; " if parent else _guess(str(key), allowed, _LIKELY_KEYS.get(str(key)))
        advice = f'found "{str(key)[:100]}"; {advice}allowed: {", ".join(allowed)}'
        return f"{_pointer(parent) or '/'}: must NOT have additional properties ({advice})"
    if kind == "literal_error":
        allowed = context["expected"].split("'")[1::2]
        guess = _guess(error["input"], allowed) if isinstance(error["input"], str) else ""
        message = f"must be equal to one of the allowed values ({guess}allowed: {', '.join(allowed)})"
    elif kind in _MESSAGES:
        message = _MESSAGES[kind].format(**context) + (advice if kind.endswith(("_type", "too_short")) else "")
    else:
        message = error["msg"]
    return f"{_pointer(error['loc'])}: {message}"


def _guess(given: str, allowed: list[str], likely: str | None = None) -> str:
    likely = likely or next(iter(get_close_matches(given[:100].lower(), allowed, 1)), None)
    return f'did you mean "{likely}"? ' if likely else ""


def _repeats(document: Json) -> Iterator[str]:
    for key in ("bindTo", "outputFile"):
        seen = set()
        for at, name in _texts(document, f"source_defs/*/{key}"):
            if name in seen:
                yield f'{at}: {key} "{name[:200]}" must be unique across all source_defs'
            seen.add(name)


def _parts(document: Any, pattern: str) -> list[tuple[str, Any]]:
    """Return each part that matches a pattern such as `compute/*/expr`, with its JSON pointer.

    `*` is every item of an array and `?` every field. Whatever is malformed is skipped.
    """
    found = [("", document)]
    for step in pattern.split("/"):
        found = [(at + _pointer([key]), child) for at, value in found for key, child in _children(value, step)]
        if not found:
            break
    return found


def _texts(document: Any, *patterns: str) -> list[tuple[str, str]]:
    return [(at, value) for pattern in patterns for at, value in _parts(document, pattern) if isinstance(value, str)]


def _pointer(keys: Iterable[str | int]) -> str:
    return "".join("/" + str(key)[:100].replace("~", "~0").replace("/", "~1") for key in keys)


def _children(value: Any, step: str) -> Iterable[tuple[str | int, Any]]:
    if step == "*":
        return enumerate(value) if isinstance(value, list) else ()
    if not isinstance(value, dict):
        return ()
    if step == "?":
        return value.items()
    return [(step, value[step])] if step in value else ()
