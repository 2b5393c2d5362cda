"""How large a card may be. This is checked before anything else is, and even where a card is not validated."""

from collections.abc import Iterator

from loreboard import limits
from loreboard.cards.parts import parts, texts
from loreboard.model.references import EXPRESSION_CHARS
from loreboard.model.values import Json, is_too_deep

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

EXPRESSIONS = ("compute/*/expr", "source_defs/*/projections/?")


def size_issues(document: Json) -> list[str]:
    """Return the first limit that a card passes, if any."""
    if is_too_deep(document):
        return [f"/: must NOT be nested more than {limits.JSON_DEPTH} levels deep"]
    # Most edits change only the data, which has no other limit here.
    if document.keys() <= {"id", "card_data"}:
        return []
    return [first] if (first := next(_excesses(document), None)) else []


def _excesses(document: Json) -> Iterator[str]:
    for pattern, most in COUNTS.items():
        for at, items in parts(document, pattern):
            if isinstance(items, list | dict) and len(items) > most:
                yield f"{at}: must NOT have more than {most} items; split the card in two"
    for at, name in texts(document, "compute/*/bindTo", "series/*/bindTo"):
        if name.count(".") >= NAME_LEVELS:
            yield f"{at}: must NOT have more than {NAME_LEVELS} parts between dots"
    expressions = texts(document, *EXPRESSIONS)
    for at, expression in expressions:
        if len(expression) > EXPRESSION_CHARS:
            yield f"{at}: must NOT have more than {EXPRESSION_CHARS} characters; keep data in card_data"
    if sum(len(expression) for _, expression in expressions) > CARD_EXPRESSION_CHARS:
        yield f"/: its expressions must NOT have more than {CARD_EXPRESSION_CHARS} characters in all"
