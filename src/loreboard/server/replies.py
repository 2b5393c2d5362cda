"""Building JSON replies, and turning failures into them."""

import errno
import logging
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from loreboard.errors import LoreError, RateLimited, StorageFull, Unauthorized
from loreboard.graph.writes.credentials import withheld
from loreboard.runtime import tracing

logger = logging.getLogger(__name__)
Endpoint = Callable[[Request], Awaitable[Response]]


def guarded_routes(endpoints: Iterable[tuple[str, Endpoint]], respond: Callable[[Exception], Response]) -> list[Route]:
    """Make one route for each path from ("METHOD /path", endpoint) pairs. `respond` answers every failure."""
    by_path: dict[str, dict[str, Endpoint]] = {}
    for route, endpoint in endpoints:
        method, path = route.split()
        by_path.setdefault(path, {})[method] = endpoint

    async def serve(methods: dict[str, Endpoint], request: Request) -> Response:
        try:
            return await methods["GET" if request.method == "HEAD" else request.method](request)
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:  # noqa: BLE001 - the outermost handler
            return respond(error)

    return [Route(path, partial(serve, methods), methods=list(methods)) for path, methods in by_path.items()]


def json_response(content: bytes | str, status: int = 200) -> Response:
    return Response(content, status, media_type="application/json")


def coded(error: Exception) -> LoreError:
    """Return the error to show a caller. What went wrong inside is logged, and never shown."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        error = StorageFull(error.strerror)
    if not isinstance(error, LoreError) or error.status == 500:
        logger.error("A request failed", exc_info=error)
    if not isinstance(error, LoreError):
        error = LoreError("the server failed; its log has the cause")
    if trace := tracing.current.get():
        trace.error = error.code
        if error.status == 500 and "request_id" not in error.beside:
            # In the message too, since pages and agents show nothing else.
            error.message, error.beside["request_id"] = f"{error.message} (request {trace.id})", trace.id
    # A token pasted in the wrong place would otherwise come back into an agent's transcript.
    error.message, error.details = withheld(error.message), list(map(withheld, error.details))
    return error


def error_response(error: Exception) -> Response:
    failure = coded(error)
    response = json_response(orjson.dumps(failure.envelope()), failure.status)
    # The address may hold a token.
    response.headers["Referrer-Policy"] = "no-referrer"
    return with_error_headers(response, failure)


def with_error_headers(response: Response, failure: LoreError) -> Response:
    if isinstance(failure, Unauthorized):
        response.headers["WWW-Authenticate"] = "Bearer"
    elif isinstance(failure, RateLimited):
        response.headers["Retry-After"] = str(failure.seconds)
    return response
