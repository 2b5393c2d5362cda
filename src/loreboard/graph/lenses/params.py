"""Substitute a lens's `$name` params, and the `{name}` placeholders in its titles."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from loreboard.errors import Invalid

PARAM = re.compile(r"\$([A-Za-z_][\w-]*)(\??)", re.ASCII)
PLACEHOLDER = re.compile(r"\{([\w.-]+)\}", re.ASCII)

_DROPPED = object()
# A part of a query means nothing without this key.
_ESSENTIAL = {"traverse": "from", "group": "by", "sort": "by"}
_HINTS = {
    "viewer": "it is the person your token is bound to, and this token has none",
    "focus": "pass a node id, or give the lens a focuses-on edge",
}


def as_text(value: Any) -> str:
    """Return a JSON scalar as a header would spell it. Null is the absent field, ""."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else str(value)


def is_param(value: Any) -> bool:
    return isinstance(value, str) and PARAM.fullmatch(value) is not None


def mentioned(data: Any) -> Iterator[str]:
    """Yield each param in a block as it is written, without its $."""
    if is_param(data):
        yield data[1:]
    elif isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from mentioned(value)


class Params:
    """The values for one render. Only those in `used` are shown, so a stray one in a link is never echoed."""

    def __init__(self, values: Mapping[str, str], viewer: str, focus: str) -> None:
        given = {name: value for name, value in values.items() if value}
        self.values = {name: value for name, value in {"focus": focus, **given, "viewer": viewer}.items() if value}
        self.used: dict[str, str] = {}

    def bind(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """Replace each param, and drop whatever rests on a missing optional one. Raises `Invalid`."""
        bound = self._bound(data, "")
        return {} if bound is _DROPPED else dict(bound)

    def fill(self, title: str) -> str:
        return PLACEHOLDER.sub(lambda match: self._take(match[1]) or match[0], title)

    def _take(self, name: str) -> str:
        if name in self.values:
            self.used[name] = self.values[name]
        return self.values.get(name, "")

    def _bound(self, data: Any, part: str) -> Any:
        """Substitute the params in `data`, which is under the top-level key `part`."""
        if isinstance(data, str) and (match := PARAM.fullmatch(data)):
            name, optional = match.groups()
            if not optional and name not in self.values:
                raise Invalid(f"missing param {name}" + (f": {_HINTS[name]}" if name in _HINTS else ""))
            return self._take(name) or _DROPPED
        if data and isinstance(data, list):
            return [one for value in data if (one := self._bound(value, part)) is not _DROPPED] or _DROPPED
        if data and isinstance(data, Mapping):
            kept = {key: one for key, value in data.items() if (one := self._bound(value, part or key)) is not _DROPPED}
            return kept if kept and _ESSENTIAL.get(part) not in data.keys() - kept.keys() else _DROPPED
        return data
