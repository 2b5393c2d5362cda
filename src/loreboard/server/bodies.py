"""Reading a request's body, within its cap."""

import re
from collections.abc import Callable
from typing import Any

import orjson
from starlette.requests import Request

from loreboard import limits
from loreboard.errors import Invalid, TooLarge
from loreboard.model.values import is_too_wide
from loreboard.server.admission import in_pool

_ESCAPE = re.compile(r"\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w)|\\)", re.IGNORECASE)


async def vouched_body(request: Request, vouch: Callable[[], object], most_bytes: int = limits.REQUEST_BYTES) -> bytes:
    """Only a caller with a token may make us hold a large body. For a small one that check can wait."""
    length = request.headers.get("content-length")
    if (int(length) > limits.ANONYMOUS_BYTES) if length else "transfer-encoding" in request.headers:
        await in_pool(vouch)
    return await capped_body(request, most_bytes)


async def capped_body(request: Request, most_bytes: int = limits.REQUEST_BYTES) -> bytes:
    body = bytearray()
    size = int(request.headers.get("content-length", 0))
    if size <= most_bytes:
        async for chunk in request.stream():
            body += chunk
            if (size := len(body)) > most_bytes:
                break
    if size > most_bytes:
        raise TooLarge(f"a request body may have at most {most_bytes} bytes")
    return bytes(body)


def json_object(body: bytes) -> dict[str, Any]:
    if is_too_wide(body):
        raise TooLarge(f"a request body may have at most {limits.JSON_VALUES} JSON values")
    try:
        # Windows tools save JSON with a byte order mark.
        fields = orjson.loads(_whole_characters(body.decode("utf-8-sig")) or "{}")
    except ValueError as error:
        raise Invalid(f"the request body is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise Invalid("the request body must be a JSON object")
    return fields


def _whole_characters(text: str) -> str:
    """JavaScript clients that cut text inside an emoji send half of it, and drop the text if we refuse it."""
    return _ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], text) if "\\ud" in text else text
