"""A secret in use: where it may be sent, and how it is kept out of what comes back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, quote_plus

import httpx2
import orjson

from loreboard.errors import SourceFailed
from loreboard.settings import Host

MASK = "[secret]"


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
    """Replaces secrets, as they are, or escaped for a URL or an exception's message."""

    def __init__(self, secrets: Iterable[Secret]) -> None:
        values = [one.value for one in secrets]
        forms = {
            form for one in values for form in (one, repr(one)[1:-1], quote(one), quote(one, safe=""), quote_plus(one))
        }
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
