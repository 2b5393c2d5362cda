"""Find which input fields a JSONata expression reads. The library does not expose its syntax tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

EXPRESSION_CHARS = 32_000

# Whatever is opened may run to the end, so that text which does not parse is scanned only once too.
_TOKEN = re.compile(
    r"""(?P<skip>\s+|/\*.*?(?:\*/|\Z))
    |(?P<string>"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?)
    |(?P<name>`[^`]*`?|[^\s.\[\]{}(),@\#;:?+\-*/%|=<>^&!~"'`]+)
    |\.\.|\*\*|.""",
    re.VERBOSE | re.DOTALL,
)
_PATTERN = re.compile(r"(?:[^/\\]|\\.)*+/?[im]*", re.DOTALL)
# Given too few arguments, these read the context, which may be the whole document.
_TAKES_CONTEXT = re.compile(r"\$eval|\(\s*\)|\$(?:lookup|each|sift)\b|\\u")


class References(NamedTuple):
    # The first steps of the paths that start at the document.
    roots: frozenset[str]
    # It may also read fields that it does not name, as `$$`, `*` and `$keys()` do.
    open_ended: bool


@dataclass
class _Level:
    """One pair of brackets, or the whole expression."""

    starts_at_root: bool
    # False once a step has been taken, since names are then fields of something else.
    at_root: bool
    is_signature: bool = False
    # How many of a transform's three bars have passed.
    bars: int = 0


@lru_cache(maxsize=2048)
def references(expression: str) -> References:
    roots, levels = set(), [_Level(True, True)]
    open_ended = bool(_TAKES_CONTEXT.search(expression))
    found = [token for token, _ in tokens(expression)]
    # Whether the token before is the document itself, so that a dot after it stays at the root.
    is_document = is_body = False
    for (_, before, after_operand), (kind, text, _), (_, following, _) in zip(
        [_EDGE, *found], found, [*found[1:], _EDGE], strict=False
    ):
        level = levels[-1]
        if kind == "name" or (kind == "string" and "." in (before, following)):
            if level.at_root and not text.startswith("$") and following != "(":
                roots.add(text.strip("`\"'"))
        elif text in ("(", "[", "{"):
            narrows = before == "^" or (after_operand and text != "(" and not is_body)
            at_root = level.at_root and not narrows
            levels.append(_Level(at_root, at_root, is_signature=before in ("function", "λ")))
        elif text in (")", "]", "}"):
            is_body = len(levels) > 1 and levels.pop().is_signature
        elif kind == "operator" and text not in ("@", "#", "^"):
            level.bars = (level.bars + (text == "|")) % 3
            level.at_root = is_document if text == "." else level.starts_at_root and not level.bars
        is_body = is_body and text not in ("{", "}")
        is_document = text == "$$" or (text == "$" and level.at_root)
        open_ended |= is_document or kind == "wildcard" or text == "@"
    return References(frozenset(roots), open_ended)


class Token(NamedTuple):
    kind: str
    text: str
    ends_operand: bool


_EDGE = Token("", "", False)


def pattern_spans(expression: str) -> list[slice]:
    """Return where an expression's regular expressions are."""
    return [span for token, span in tokens(expression) if token.kind == "pattern"]


def tokens(expression: str) -> Iterator[tuple[Token, slice]]:
    """Yield each token and its place. `/`, `*`, `%` and word operators change meaning after an operand."""
    position, after_operand = 0, False
    while found := _TOKEN.match(expression, position):
        kind, text, position = found.lastgroup or "operator", found[0], found.end()
        if kind == "skip":
            continue
        if after_operand and text in ("and", "or", "in"):
            kind = "operator"
        elif not after_operand and text in ("*", "**", "%"):
            kind = "wildcard"
        elif not after_operand and text == "/" and (pattern := _PATTERN.match(expression, position)):
            kind, position = "pattern", pattern.end()
        after_operand = kind != "operator" or text in (")", "]", "}")
        yield Token(kind, text, after_operand), slice(found.start(), position)
