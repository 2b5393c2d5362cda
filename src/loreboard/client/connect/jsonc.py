"""Edits to JSON with comments and trailing commas that leave every other character where it was."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Keys = Sequence[str | int]

MAX_DEPTH = 100
_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALARS = json.JSONDecoder()


@dataclass
class _Span:
    value: Any
    start: int
    end: int = 0
    members: list["_Member"] = field(default_factory=list)


@dataclass
class _Member:
    key: str | int
    start: int
    span: _Span
    comma: int | None


def load(text: str) -> Any:
    """Parse the text, where no value counts as an empty object. Raises `ValueError`, with the line and column."""
    return _root(_with_value(text)).value


def put(text: str, keys: Keys, value: Any) -> str:
    """Set a value, making the containers above it. An index one past an array's end appends."""
    text = _with_value(text)
    span = _root(text)
    for depth, key in enumerate(keys):
        member = _member(span, key)
        if member is None:
            for inner in reversed(keys[depth + 1 :]):
                value = {inner: value} if isinstance(inner, str) else [value]
            return _append(text, span, key, value)
        span = member.span
    margin = _margin(text, span.start) if "\n" in text[span.start : span.end] else None
    return text[: span.start] + _written(text, value, margin) + text[span.end :]


def drop(text: str, keys: Keys) -> str:
    """Remove a value, exactly undoing a `put` that appended it."""
    span = _root(text)
    for key in keys:
        parent, member = span, _member(span, key)
        assert member
        span = member.span
    assert member
    before, after = text[: member.start], text[span.end :]
    if member.comma is not None:
        after = text[span.end : member.comma] + text[member.comma + 1 :]
    elif len(parent.members) > 1 and (comma := parent.members[-2].comma):
        before = before[:comma] + before[comma + 1 :]
    # The line break stays if a comment may need it to end.
    kept = before.rstrip()
    if after.startswith("\n") or "\n" not in before[len(kept) :] or "//" not in kept.rpartition("\n")[2]:
        before = kept
    if len(parent.members) == 1 and len(before) == parent.start + 1 and after.lstrip()[0] in "]}":
        after = after.lstrip()
    return before + after


def _append(text: str, parent: _Span, key: str | int, value: Any) -> str:
    close = parent.end - 1
    at = len(text[:close].rstrip())
    last = parent.members[-1] if parent.members else None
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    outer = _margin(text, parent.start)
    if last and "\n" not in text[parent.start : close]:
        added = f" {label}{_written(text, value, None)}"
    else:
        margin = _margin(text, last.start) if last else outer + _indent(text)
        added = f"\n{margin}{label}{_written(text, value, margin)}"
    if last is None:
        return text[:at] + added + ("" if "\n" in text[at:close] else f"\n{outer}") + text[at:]
    if last.comma is not None:
        return f"{text[:at]}{added},{text[at:]}"
    return f"{text[: last.span.end]},{text[last.span.end : at]}{added}{text[at:]}"


def _written(text: str, value: Any, margin: str | None) -> str:
    if margin is None:
        return json.dumps(value, ensure_ascii=False)
    return json.dumps(value, ensure_ascii=False, indent=_indent(text)).replace("\n", f"\n{margin}")


def _indent(text: str) -> str:
    found = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return found[1] if found else "  "


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]


def _member(span: _Span, key: str | int) -> _Member | None:
    """Return the last member with this key, which is the one that hosts read."""
    return next((member for member in reversed(span.members) if member.key == key), None)


def _with_value(text: str) -> str:
    if _skip(text, 0) < len(text):
        return text
    return text + ("\n" if text and not text.endswith("\n") else "") + "{}\n"


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _root(text: str) -> _Span:
    span = _parse(text, _skip(text, 0), 0)
    end = _skip(text, span.end)
    if end < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return span


def _parse(text: str, start: int, depth: int) -> _Span:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closer is None:
        value, end = _SCALARS.raw_decode(text, start)
        return _Span(value, start, end)
    if depth > MAX_DEPTH:
        raise json.JSONDecodeError(f"Nested more than {MAX_DEPTH} deep", text, start)
    members: list[_Member] = []
    at = _skip(text, start + 1)
    while not text.startswith(closer, at):
        if members and members[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, at)
        key, value_at = _key(text, at) if closer == "}" else (len(members), at)
        span = _parse(text, value_at, depth + 1)
        end = _skip(text, span.end)
        members.append(_Member(key, at, span, end if text.startswith(",", end) else None))
        at = _skip(text, end + 1) if text.startswith(",", end) else end
    values = {member.key: member.span.value for member in members}
    return _Span(values if closer == "}" else list(values.values()), start, at + 1, members)


def _key(text: str, at: int) -> tuple[str, int]:
    if not text.startswith('"', at):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, at)
    key, end = _SCALARS.raw_decode(text, at)
    colon = _skip(text, end)
    if not text.startswith(":", colon):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    return key, _skip(text, colon + 1)
