"""Turn an HTTP response into its JSON, or into the `LoreError` that the server raised."""

import json
import time
from contextlib import suppress
from typing import Any

from loreboard import errors
from loreboard.client.transport import Response
from loreboard.errors import LoreError, RateLimited, Unreachable

# Where two share a code or a status, the first declared is the general one.
_KINDS = [kind for kind in LoreError.__subclasses__() if kind.__module__ == errors.__name__]
# A proxy's own page with one of these is as final as ours. Any other says nothing about the request.
_BY_STATUS: dict[int, type[LoreError]] = {
    400: errors.Invalid,
    401: errors.Unauthorized,
    403: errors.Forbidden,
    413: errors.TooLarge,
    422: errors.Invalid,
    429: RateLimited,
}


def json_or_none(body: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(body)
    return None


def content(server: str, response: Response) -> Any:
    found = json_or_none(response.body) if 200 <= response.status < 300 else None
    if isinstance(found, dict | list):
        return found
    raise failure(server, response)


def failure(server: str, response: Response) -> LoreError:
    error = (response.status >= 400 and _loreboard_error(response)) or _non_loreboard_error(server, response)
    seconds = _retry_after(response.headers.get("retry-after", ""))
    if seconds is not None:
        error.beside["retry_after"] = seconds
    if isinstance(error, RateLimited):
        error.seconds = round(seconds or 0)
    return error


def _loreboard_error(response: Response) -> LoreError | None:
    body = json_or_none(response.body)
    if not isinstance(body, dict):
        return None
    # The graph's routes nest the fields under `error`. A board's put the message there, and the rest beside it.
    inner = body.pop("error", None)
    if not isinstance(inner, dict):
        inner = {"message": inner} | {name: body.pop(name, None) for name in ("code", "details", "revision")}
    code, message, details, revision = map(inner.get, ("code", "message", "details", "revision"))
    if not (isinstance(code, str) and isinstance(message, str)):
        return None
    kind = max(_KINDS, key=lambda kind: (kind.code == code, kind.status == response.status))
    error = _new_error(kind if code == kind.code or response.status == kind.status else LoreError, message)
    error.details = list(map(str, details)) if isinstance(details, list) else []
    error.revision, error.beside = None if revision is None else str(revision), body
    vars(error).update(code=code, status=response.status)
    return error


def _non_loreboard_error(server: str, response: Response) -> LoreError:
    why = "which is not a reply of Loreboard's; check the address"
    if 300 <= response.status < 400:
        place = response.headers.get("location", "").partition("?")[0][:200]
        why = f"a redirect to {place!a}, which is not followed; give the server's final address"
    error = _new_error(_BY_STATUS.get(response.status, Unreachable), f"{server} answered {response.status}, {why}")
    error.beside["http_status"] = response.status
    return error


def _new_error(kind: type[LoreError], message: str) -> LoreError:
    """Create an error with exactly this message, bypassing constructors that word their own."""
    error = kind.__new__(kind)
    LoreError.__init__(error, message)
    return error


def _retry_after(text: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    with suppress(ValueError, OverflowError):
        if text.strip().isdecimal():
            return float(int(text))
        if date := parsedate_tz(text):
            return max(mktime_tz(date) - time.time(), 0)
    return None
