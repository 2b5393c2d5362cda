"""A secret in use: where it may be sent, and how it is kept out of what comes back."""

import html
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, quote_plus

import httpx2
import orjson

from loreboard.errors import SourceFailed
from loreboard.settings import Host

MASK = "[secret]"
# The ways to write ASCII that a reply may use without saying so.
_ENCODINGS = ("ascii", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


@dataclass(frozen=True)
class Secret:
    name: str
    value: str = field(repr=False)
    host: Host
    methods: tuple[str, ...]

    def check_use(self, method: str, url: httpx2.URL, allowed: Iterable[Host]) -> None:
        host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        if not self.host.covers(host, port):
            raise SourceFailed(f"secret {self.name} goes only to {self.host}, not to {Host(host, port)}")
        if method not in self.methods:
            raise SourceFailed(
                f"secret {self.name} goes only with {', '.join(self.methods)}; "
                f"the operator can set it again with --method {method}"
            )
        if url.scheme != "https" and not any(one.covers(host, port) for one in allowed):
            raise SourceFailed(f"secret {self.name} goes only over https, or to a host listed with --allow-host")


class Masking:
    """Replaces secrets, as they are or escaped."""

    def __init__(self, secrets: Iterable[Secret]) -> None:
        forms = {form for one in secrets for form in _written_forms(one.value)}
        # The longest first, in case one holds another.
        self._forms = sorted(forms, key=len, reverse=True)

    def __bool__(self) -> bool:
        return bool(self._forms)

    def finds(self, text: str) -> bool:
        return any(form in text for form in self._forms)

    def text(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        return text

    def content(self, content: bytes, charset: str) -> bytes:
        """Mask secrets in a reply's bytes. Decoded in another charset first, they would be disguised, not lost."""
        if not self:
            return content
        with suppress(orjson.JSONDecodeError):
            parsed = orjson.loads(content)
            masked = self.value(parsed)
            content = content if masked is parsed else orjson.dumps(masked)
        for encoding in dict.fromkeys((*_ENCODINGS, charset)):
            for form in self._forms:
                content = content.replace(form.encode(encoding, "replace"), MASK.encode(encoding))
        return content

    def value(self, value: Any) -> Any:
        """Mask secrets in parsed JSON. In JSON text, a string could be escaped in too many ways to match."""
        written = orjson.dumps(value) if self else b""
        return self._walk(value) if any(orjson.dumps(form)[1:-1] in written for form in self._forms) else value

    def _walk(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._walk(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._walk(item) for item in value]
        return self.text(str(value)) if self.finds(str(value)) else value


def _written_forms(value: str) -> list[str]:
    """Return a value as it is, and escaped for a URL, an exception's message, JSON, CSV and HTML."""
    in_json = orjson.dumps(value).decode()[1:-1]
    in_urls = quote(value), quote(value, safe=""), quote_plus(value)
    in_text = repr(value)[1:-1], in_json, in_json.replace("/", "\\/"), value.replace('"', '""'), html.escape(value)
    return [value, *in_urls, *in_text]
