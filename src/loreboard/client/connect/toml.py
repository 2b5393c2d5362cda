"""The same `load`, `put` and `drop` as `jsonc`, for TOML."""

import tomllib
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table

from loreboard.client.connect.jsonc import Keys


def load(text: str) -> Any:
    return tomllib.loads(text)


def put(text: str, keys: Keys, value: Any) -> str:
    document, expected = tomlkit.parse(text), load(text)
    table = _above(document, keys)
    if isinstance(value, dict) and not isinstance(table, InlineTable) and keys[-1] not in table:
        # At the end, because among dotted keys a new table would swallow the keys below it.
        added: dict[Any, Any] = {}
        _above(added, keys)[keys[-1]] = value
        edited = text + ("\n" if text else "") + tomlkit.dumps(added)
    else:
        table[keys[-1]] = value
        edited = tomlkit.dumps(document)
    _above(expected, keys)[keys[-1]] = value
    return _checked(edited, expected)


def drop(text: str, keys: Keys) -> str:
    document, expected = tomlkit.parse(text), load(text)
    del _above(expected, keys)[keys[-1]]
    gone = _above(document, keys).pop(keys[-1])
    rest = tomlkit.dumps(document)
    if isinstance(gone, Table):
        rest = _with_comments(text, rest, gone.as_string().splitlines(keepends=True))
    return _checked(rest, expected)


def _with_comments(text: str, rest: str, lines: list[str]) -> str:
    """Restore the comments above the next table, which tomlkit deletes along with the dropped one."""
    tail = ""
    while len(lines) > 1 and lines[-1].strip()[:1] in ("", "#"):
        tail = lines.pop() + tail
    below = text.partition(lines[-1] + tail)[2] if "#" in tail else None
    if below is not None and rest.endswith(below):
        above = rest[: len(rest) - len(below)]
        return above + (tail.lstrip("\n") if above.endswith("\n\n") or not above else tail) + below
    # A table that is added brings a blank line with it.
    return rest[:-1] if rest.endswith("\n\n") and not text.endswith("\n\n") else rest


def _above(table: Any, keys: Keys) -> Any:
    for key in keys[:-1]:
        if key not in table:
            table[key] = {}
        table = table[key]
    return table


def _checked(edited: str, expected: dict[str, Any]) -> str:
    # An empty table may come or go with its last member.
    def filled(document: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in document.items() if value != {}}

    if filled(load(edited)) != filled(expected):
        raise ValueError("its layout cannot be edited without changing other settings; edit it by hand")
    return edited
