"""Operations over HTTP, with the standard library alone: a hook has 100 ms for its whole process."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from loreboard import limits
from loreboard.client import responses
from loreboard.client.target import Target
from loreboard.client.transport import Answer, Message, Wire
from loreboard.errors import Invalid, LoreError, TooLarge, Unauthorized

_SECONDS = 120
_FITS_A_HEADER = re.compile(r"[!-~]{0,4096}")
# Routes whose body is one field of the request.
_BODY_FIELDS = {"PATCH /api/boards/{board}/cards/{card_id}": "patch"}


class Remote:
    def __init__(self, target: Target) -> None:
        self._target, self._token = target, target.token
        self._wire = Wire(target.server, allow_http=target.allow_http)
        if not _FITS_A_HEADER.fullmatch(target.token):
            raise Invalid("the token has a space, a line break or a character outside ASCII; copy it again")

    def send(self, route: str, fields: Mapping[str, Any], *, seconds: float = _SECONDS, key: str = "") -> Any:
        return responses.content(self._target.server, self._exchange(_message(route, fields, key), seconds))

    def download(self, route: str, fields: Mapping[str, Any]) -> Iterator[bytes]:
        answer = self._exchange(_message(route, fields, ""), _SECONDS, streamed=True)
        # Of our routes only a lens sends a page, and a proxy's sign-in page must not be saved as an export.
        if answer.chunks is None or (route == "GET /v1/export" and answer.headers.get_content_type() == "text/html"):
            raise responses.failure(self._target.server, answer)
        return answer.chunks

    def close(self) -> None:
        self._wire.close()

    def _exchange(self, message: Message, seconds: float, *, streamed: bool = False) -> Answer:
        deadline, token = time.monotonic() + seconds, self._token
        answer = self._wire.exchange(_signed(message, token), seconds, streamed=streamed)
        if answer.status == 401 and self._target.saved:
            from loreboard.client.oauth import renewed

            if token := renewed(self._target, self._wire, token, deadline):
                self._token = token
                answer = self._wire.exchange(_signed(message, token), deadline - time.monotonic(), streamed=streamed)
        if answer.status == 401:
            raise self._with_advice(responses.failure(self._target.server, answer))
        return answer

    def _with_advice(self, error: LoreError) -> LoreError:
        if isinstance(error, Unauthorized):
            other = "" if self._target.saved else ", or set LOREBOARD_TOKEN"
            error.message += f" (run `loreboard login {self._target.server}`{other})"
        return error


def _signed(message: Message, token: str) -> Message:
    return message._replace(headers=message.headers | {"Authorization": f"Bearer {token}"})


def _message(route: str, fields: Mapping[str, Any], key: str) -> Message:
    method, template = route.split()
    rest = {name: value for name, value in fields.items() if value is not None}

    def part(found: re.Match[str]) -> str:
        if not (value := str(rest.pop(found[1], ""))) or "/" in value:
            raise Invalid(f"{found[1]}: give a name, with no slash in it")
        return quote(value, safe="", errors="replace")

    path = re.sub(r"{(\w+)}", part, template)
    if method == "GET":
        query = urlencode({name: _in_query(value) for name, value in rest.items() if value != []}, errors="replace")
        return Message(method, f"{path}?{query}" if query else path, None, {})
    if not _FITS_A_HEADER.fullmatch(key):
        raise Invalid("an idempotency key is printable ASCII, with no space")
    body = _json(rest.get(_BODY_FIELDS[route]) if route in _BODY_FIELDS else rest)
    # The server may hang up on more before it is all sent, which would pass for an outage.
    if path.startswith("/v1/") and len(body) > limits.REQUEST_BYTES:
        raise TooLarge(f"a request body may have at most {limits.REQUEST_BYTES} bytes")
    headers = dict.fromkeys(["Content-Type", "Accept"], "application/json")
    return Message(method, path, body, headers | ({"Idempotency-Key": key} if key else {}))


def _in_query(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_in_query, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _json(value: object) -> bytes:
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")
    except (TypeError, ValueError) as error:
        raise Invalid(f"the fields cannot be sent as JSON: {error}") from None
