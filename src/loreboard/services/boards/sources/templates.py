"""Fills `{{name}}` in a source's text. It takes one pass, so no value can name another value or a secret."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import orjson

from loreboard.errors import SourceFailed
from loreboard.model.values import ABSENT, read_path

# What the templates of one source, and the values put in them, may add up to.
FILLED_CHARS = 1024 * 1024

_PLACEHOLDER = re.compile(r"\{\{ *+(secret\.)?([\w.-]++) *+\}\}")


def secret_names(*templates: str) -> list[str]:
    return sorted({name for template in templates for secret, name in _PLACEHOLDER.findall(template) if secret})


def as_text(value: Any) -> str:
    if value is None or value is ABSENT:
        return ""
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _no_secret(name: str) -> str:
    raise SourceFailed(f"secret {name} may be used only in a URL or a header")


class Filler:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = dict(values)
        self._left = FILLED_CHARS

    def text(self, template: str, secret: Callable[[str], str] = _no_secret) -> str:
        def fill(found: re.Match[str]) -> str:
            text = secret(found[2]) if found[1] else as_text(read_path(self._values, found[2]))
            return self._counted(text)

        return _PLACEHOLDER.sub(fill, self._counted(template))

    def json(self, value: Any) -> Any:
        """Fill every string in a value."""
        if isinstance(value, dict):
            return {key: self.json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def _counted(self, text: str) -> str:
        self._left -= len(text)
        if self._left < 0:
            raise SourceFailed(f"the source's templates come to over {FILLED_CHARS} characters")
        return text
