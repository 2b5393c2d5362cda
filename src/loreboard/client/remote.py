"""Operations over HTTP, with few imports: a hook has 60 ms for its whole process."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from loreboard import limits
from loreboard.client import responses
from loreboard.client.target import Target
from loreboard.client.transport import Request, Response, Transport
from loreboard.errors import Invalid, TooLarge, Unauthorized

_SECONDS = 120
_FITS_A_HEADER = re.compile(r"[!-~]{0,4096}")
# Routes whose body is one field of the request.
_BODY_FIELDS = {"PATCH /api/boards/{board}/cards/{card_id}": "patch"}


class Remote:
    """A channel to a server. It owns the connections, and refreshes a saved login's token when that is refused."""

    def __init__(self, target: Target) -> None:
        self._target, self._token = target, target.token
        self._transport = Transport(target.server, allow_http=target.allow_http)
        if not _FITS_A_HEADER.fullmatch(target.token):
            raise Invalid("the token has a space, a line break or a character outside ASCII; copy it again")

    def send(self, route: str, fields: Mapping[str, Any], *, seconds: float = _SECONDS, key: str = "") -> Any:
        return responses.content(self._target.server, self._exchange(_request(route, fields, key), seconds))

    def download(self, route: str, fields: Mapping[str, Any]) -> Iterator[bytes]:
        response = self._exchange(_request(route, fields, ""), _SECONDS, streamed=True)
        # Of our routes only a lens sends a page, and a proxy's sign-in page must not be saved as an export.
        is_page = response.headers.get("content-type", "").lower().startswith("text/html")
        if response.chunks is None or (is_page and route == "GET /v1/export"):
            raise responses.failure(self._target.server, response)
        return response.chunks

    def close(self) -> None:
        self._transport.close()

    def _exchange(self, request: Request, seconds: float, *, streamed: bool = False) -> Response:
        deadline, token = time.monotonic() + seconds, self._token
        response = self._transport.exchange(_with_token(request, token), seconds, streamed=streamed)
        if response.status == 401 and self._target.saved:
            from loreboard.client.oauth import renewed

            if token := renewed(self._target, self._transport, token, deadline):
                self._token = token
                seconds = deadline - time.monotonic()
                response = self._transport.exchange(_with_token(request, token), seconds, streamed=streamed)
        if response.status == 401:
            error = responses.failure(self._target.server, response)
            if isinstance(error, Unauthorized):
                other = "" if self._target.saved else ", or set LOREBOARD_TOKEN"
                error.message += f" (run `loreboard login {self._target.server}`{other})"
            raise error
        return response


def _with_token(request: Request, token: str) -> Request:
    return request._replace(headers=request.headers | {"Authorization": f"Bearer {token}"})


def _request(route: str, fields: Mapping[str, Any], key: str) -> Request:
    method, template = route.split()
    rest = {name: value for name, value in fields.items() if value is not None}

    def part(found: re.Match[str]) -> str:
        value = str(rest.pop(found[1], ""))
        if not value or "/" in value:
            raise Invalid(f"{found[1]}: give a name, with no slash in it")
        return quote(value, safe="", errors="replace")

    path = re.sub(r"{(\w+)}", part, template)
    if method == "GET":
        query = urlencode({name: _in_query(value) for name, value in rest.items() if value != []}, errors="replace")
        return Request(method, f"{path}?{query}" if query else path, None, {})
    if not _FITS_A_HEADER.fullmatch(key):
        raise Invalid("an idempotency key is printable ASCII, with no space")
    body = _json(rest.get(_BODY_FIELDS[route]) if route in _BODY_FIELDS else rest)
    # The server may hang up on more before it is all sent, which would pass for an outage.
    if path.startswith("/v1/") and len(body) > limits.REQUEST_BYTES:
        raise TooLarge(f"a request body may have at most {limits.REQUEST_BYTES} bytes")
    headers = dict.fromkeys(["Content-Type", "Accept"], "application/json")
    return Request(method, path, body, headers | ({"Idempotency-Key": key} if key else {}))


def _in_query(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_in_query, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _json(value: object) -> bytes:
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")
    except (TypeError, ValueError) as error:
        raise Invalid(f"the fields cannot be sent as JSON: {error}") from None
