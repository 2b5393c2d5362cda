"""What a server's answer means: its JSON, or the error that the service raised."""

import json
import time
from contextlib import suppress
from typing import Any

from loreboard import errors
from loreboard.client.transport import Answer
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


def parsed(answer: Answer) -> Any:
    """Return None for what is not JSON."""
    with suppress(ValueError, RecursionError):
        return json.loads(answer.body)
    return None


def content(server: str, answer: Answer) -> Any:
    if 200 <= answer.status < 300 and isinstance(found := parsed(answer), dict | list):
        return found
    raise failure(server, answer)


def failure(server: str, answer: Answer) -> LoreError:
    error = (answer.status >= 400 and _enveloped(answer)) or _foreign(server, answer)
    if (seconds := _retry_after(answer.headers.get("retry-after", ""))) is not None:
        error.beside["retry_after"] = seconds
    if isinstance(error, RateLimited):
        error.seconds = round(seconds or 0)
    return error


def _enveloped(answer: Answer) -> LoreError | None:
    if not isinstance(body := parsed(answer), dict):
        return None
    # The graph's routes nest the fields under `error`. A board's put the message there, and the rest beside it.
    inner = body.pop("error", None)
    if not isinstance(inner, dict):
        inner = {"message": inner} | {name: body.pop(name, None) for name in ("code", "details", "revision")}
    code, message, details, revision = map(inner.get, ("code", "message", "details", "revision"))
    if not (isinstance(code, str) and isinstance(message, str)):
        return None
    kind = max(_KINDS, key=lambda kind: (kind.code == code, kind.status == answer.status))
    error = _made(kind if code == kind.code or answer.status == kind.status else LoreError, message)
    error.details = list(map(str, details)) if isinstance(details, list) else []
    error.revision, error.beside = None if revision is None else str(revision), body
    vars(error).update(code=code, status=answer.status)
    return error


def _foreign(server: str, answer: Answer) -> LoreError:
    why = "which is not a reply of Loreboard's; check the address"
    if 300 <= answer.status < 400:
        place = answer.headers.get("location", "").partition("?")[0][:200]
        why = f"a redirect to {place!a}, which is not followed; give the server's final address"
    error = _made(_BY_STATUS.get(answer.status, Unreachable), f"{server} answered {answer.status}, {why}")
    error.beside["http_status"] = answer.status
    return error


def _made(kind: type[LoreError], message: str) -> LoreError:
    """Some kinds word their own message, and this one has been worded already."""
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
