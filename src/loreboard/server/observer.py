"""Middleware that gives each request an id, then logs and counts it by its route's template, never its path."""

import asyncio
import logging
from functools import lru_cache
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from loreboard.errors import Stopping
from loreboard.runtime import tracing
from loreboard.server.metrics import Metrics
from loreboard.server.rest import boards
from loreboard.services.boards import board_tokens
from loreboard.services.dispatch import operations

logger = logging.getLogger(__name__)

TRACE = "loreboard.trace"

# Each interface's route prefixes. Logs and metrics call the interface "door".
_INTERFACES = {
    "rest": ("/v1/",),
    "board": ("/api/",),
    "mcp": ("/mcp",),
    "oauth": ("/oauth/", "/.well-known/"),
    "system": ("/healthz", "/metrics", "/openapi.json"),
    "web": ("/",),
    "none": ("",),
}
_EVENTS = (b"content-type", b"text/event-stream; charset=utf-8")
_CUT_OFF = "the server stopped before this request ended, so a write may or may not have happened"


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics, slow_seconds: float) -> None:
        self._app, self._metrics, self._slow_seconds = app, metrics, slow_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        trace = scope[TRACE] = tracing.Trace()
        tracing.current.set(trace)
        started, status, seconds = perf_counter(), 0, 0.0

        async def noting(message: Message) -> None:
            nonlocal status, seconds
            if not status:
                status, seconds, headers = message["status"], perf_counter() - started, message.get("headers", ())
                message["headers"] = [*headers, (b"x-request-id", trace.id.encode())]
                if _EVENTS in headers:
                    trace.is_stream = True
                    self._metrics.streams.inc()
            await send(message)

        try:
            await self._app(scope, receive, noting)
        except (Exception, asyncio.CancelledError) as error:
            if status:
                raise
            respond = boards.responder_for(scope["path"])
            await respond(error if isinstance(error, Exception) else Stopping(_CUT_OFF))(scope, receive, noting)
        finally:
            self._record(scope, trace, status, seconds or perf_counter() - started)

    def _record(self, scope: Scope, trace: tracing.Trace, status: int, seconds: float) -> None:
        route = scope["route"].path if "route" in scope else ""
        operation, interface = _labels(scope["method"], route, trace.operation)
        outcome = trace.error or ("abandoned" if not status else "ok" if status < 400 else "refused")
        self._metrics.count(operation, interface, outcome, seconds)
        if trace.is_stream:
            self._metrics.streams.dec()
        if outcome in ("internal", "storage_full"):
            level, message = logging.ERROR, "Failed request"
        elif seconds >= self._slow_seconds:
            level, message = logging.WARNING, "Slow request"
        else:
            level, message = logging.DEBUG, "Request"
        if logger.isEnabledFor(level):
            asked = {"door": interface, "method": scope["method"], "route": route, "operation": operation}
            ended = {"status": status, "outcome": outcome, "duration_ms": round(seconds * 1000, 2)}
            logger.log(level, message, extra={"fields": {**asked, **ended, "person": trace.person}})


@lru_cache(maxsize=2048)
def _labels(method: str, route: str, performed: str) -> tuple[str, str]:
    """Return the names of the operation and the interface. A page performs several, so it goes by its route."""
    route = route.removeprefix(board_tokens.PATH)
    interface = next(interface for interface, starts in _INTERFACES.items() if route.startswith(starts))
    declared = next((one.name for one in operations() if one.route == f"{method} {route}"), "")
    return declared or (performed if interface != "web" else "") or route or "unknown", interface
