"""Reading and parsing a request's body, within its size limit."""

from collections.abc import Callable
from typing import Any

import orjson
from starlette.requests import Request

from loreboard import limits
from loreboard.errors import Invalid, TooLarge
from loreboard.model.values import is_too_wide, without_lone_surrogates
from loreboard.server.admission import in_pool


async def authenticated_body(
    request: Request, check_caller: Callable[[], object], most_bytes: int = limits.REQUEST_BYTES
) -> bytes:
    """Read the body, authenticating first if it may be large, so that strangers cannot make us hold much."""
    length = request.headers.get("content-length")
    if (int(length) > limits.ANONYMOUS_BYTES) if length else "transfer-encoding" in request.headers:
        await in_pool(check_caller)
    return await capped_body(request, most_bytes)


async def capped_body(request: Request, most_bytes: int = limits.REQUEST_BYTES) -> bytes:
    body = bytearray()
    size = int(request.headers.get("content-length", 0))
    if size <= most_bytes:
        async for chunk in request.stream():
            body += chunk
            size = len(body)
            if size > most_bytes:
                break
    if size > most_bytes:
        raise TooLarge(f"a request body may have at most {most_bytes} bytes")
    return bytes(body)


def json_object(body: bytes) -> dict[str, Any]:
    if is_too_wide(body):
        raise TooLarge(f"a request body may have at most {limits.JSON_VALUES} JSON values")
    try:
        # Windows tools save JSON with a byte order mark.
        fields = orjson.loads(without_lone_surrogates(body).decode("utf-8-sig") or "{}")
    except ValueError as error:
        raise Invalid(f"the request body is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise Invalid("the request body must be a JSON object")
    return fields
