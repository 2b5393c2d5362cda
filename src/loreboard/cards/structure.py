"""The first pass of validation: a card's shape. Each issue is worded as JSON Schema tools word it, then advises."""

from collections.abc import Iterator
from difflib import get_close_matches

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from loreboard import limits
from loreboard.cards.format import DOCUMENT, Document, File
from loreboard.cards.parts import pointer, texts
from loreboard.model.values import Json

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


def structure_issues(document: Json) -> list[str]:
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
        return f"{pointer(parent) or '/'}: must have required property '{key}'{advice}"
    if kind == "extra_forbidden":
        allowed = list(File.__annotations__) if parent else _CARD_KEYS
        advice = f"{_EXAMPLES['files']}; " if parent else _guess(str(key), allowed, _LIKELY_KEYS.get(str(key)))
        advice = f'found "{str(key)[:100]}"; {advice}allowed: {", ".join(allowed)}'
        return f"{pointer(parent) or '/'}: must NOT have additional properties ({advice})"
    if kind == "literal_error":
        allowed = context["expected"].split("'")[1::2]
        guess = _guess(error["input"], allowed) if isinstance(error["input"], str) else ""
        message = f"must be equal to one of the allowed values ({guess}allowed: {', '.join(allowed)})"
    elif kind in _MESSAGES:
        message = _MESSAGES[kind].format(**context) + (advice if kind.endswith(("_type", "too_short")) else "")
    else:
        message = error["msg"]
    return f"{pointer(error['loc'])}: {message}"


def _guess(given: str, allowed: list[str], likely: str | None = None) -> str:
    likely = likely or next(iter(get_close_matches(given[:100].lower(), allowed, 1)), None)
    return f'did you mean "{likely}"? ' if likely else ""


def _repeats(document: Json) -> Iterator[str]:
    for key in ("bindTo", "outputFile"):
        seen = set()
        for at, name in texts(document, f"source_defs/*/{key}"):
            if name in seen:
                yield f'{at}: {key} "{name[:200]}" must be unique across all source_defs'
            seen.add(name)
