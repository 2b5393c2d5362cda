"""What the HTTP doors share: the bearer token, the body cap, worker threads and the error envelope."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import orjson
from starlette.requests import Request
from starlette.responses import Response

from loreboard import limits
from loreboard.errors import LoreError, TooLarge, Unauthorized
from loreboard.model.operations import Operation

logger = logging.getLogger(__name__)

T = TypeVar("T")

# Two pools, so that reads still find a thread while writes wait for a lock.
_READERS = ThreadPoolExecutor(8, thread_name_prefix="read")
_WAITERS = ThreadPoolExecutor(16, thread_name_prefix="write")


async def in_thread(work: Callable[[], T], operation: Operation[Any, Any] | None = None) -> T:
    waits = operation is not None and (operation.writes or operation.waits)
    return await asyncio.get_running_loop().run_in_executor(_WAITERS if waits else _READERS, work)


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def capped_body(request: Request) -> bytes:
    body = bytearray()
    size = int(request.headers.get("content-length", 0))
    if size <= limits.REQUEST_BYTES:
        async for chunk in request.stream():
            body += chunk
            if (size := len(body)) > limits.REQUEST_BYTES:
                break
    if size > limits.REQUEST_BYTES:
        raise TooLarge(f"a request body may have at most {limits.REQUEST_BYTES} bytes")
    return bytes(body)


def json_response(content: bytes | str, status: int = 200) -> Response:
    return Response(content, status, media_type="application/json")


def coded(error: Exception) -> LoreError:
    """Return the error to show a caller. What went wrong inside is logged, and never shown."""
    if not isinstance(error, LoreError) or error.status >= 500:
        logger.error("A request failed", exc_info=error)
    return error if isinstance(error, LoreError) else LoreError("the server failed; its log has the cause")


def error_response(error: Exception) -> Response:
    failure = coded(error)
    response = json_response(orjson.dumps(failure.envelope()), failure.status)
    if isinstance(failure, Unauthorized):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
