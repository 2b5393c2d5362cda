"""Finds the parts of a card's document, each with its JSON pointer, passing over whatever is malformed."""

from collections.abc import Iterable
from typing import Any


def parts(document: Any, pattern: str) -> list[tuple[str, Any]]:
    """Follow a pattern such as `compute/*/expr`, where `*` is every item of an array and `?` every field."""
    found = [("", document)]
    for step in pattern.split("/"):
        found = [(at + pointer([key]), child) for at, value in found for key, child in _children(value, step)]
        if not found:
            break
    return found


def texts(document: Any, *patterns: str) -> list[tuple[str, str]]:
    return [(at, value) for pattern in patterns for at, value in parts(document, pattern) if isinstance(value, str)]


def pointer(keys: Iterable[str | int]) -> str:
    return "".join("/" + str(key)[:100].replace("~", "~0").replace("/", "~1") for key in keys)


def _children(value: Any, step: str) -> Iterable[tuple[str | int, Any]]:
    if step == "*":
        return enumerate(value) if isinstance(value, list) else ()
    if not isinstance(value, dict):
        return ()
    if step == "?":
        return value.items()
    return [(step, value[step])] if step in value else ()
