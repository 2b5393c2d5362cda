"""What the HTTP doors share: the bearer token, the body cap, worker threads and the error envelope."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import orjson
from starlette.requests import Request
from starlette.responses import Response

from loreboard import limits
from loreboard.errors import LoreError, TooLarge, Unauthorized
from loreboard.graph.credentials import withheld
from loreboard.model.api.base import Operation

logger = logging.getLogger(__name__)

T = TypeVar("T")

# Separate pools, so that a read never waits for a thread behind writes, nor a write behind a slow model.
_READERS = ThreadPoolExecutor(8, thread_name_prefix="read")
_WRITERS = ThreadPoolExecutor(16, thread_name_prefix="write")
_SLOW: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(16, thread_name_prefix="slow"))


async def in_thread(work: Callable[[], T], operation: Operation[Any, Any] | None = None) -> T:
    pool = _READERS
    if operation and operation.slow:
        pool = _SLOW[operation.name]
    elif operation and operation.writes:
        pool = _WRITERS
    return await asyncio.get_running_loop().run_in_executor(pool, work)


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
    if not isinstance(error, LoreError) or error.status == 500:
        logger.error("A request failed", exc_info=error)
    if not isinstance(error, LoreError):
        return LoreError("the server failed; its log has the cause")
    # A token pasted in the wrong place would otherwise come back into an agent's transcript.
    error.message, error.details = withheld(error.message), list(map(withheld, error.details))
    return error


def error_response(error: Exception) -> Response:
    failure = coded(error)
    response = json_response(orjson.dumps(failure.envelope()), failure.status)
    # The address may hold a token.
    response.headers["Referrer-Policy"] = "no-referrer"
    if isinstance(failure, Unauthorized):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
