"""The ASGI application, which serves REST, MCP, OAuth and the web pages on one port."""

import re
from contextlib import suppress
from functools import cache

import orjson
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from loreboard.errors import LoreError, MethodNotAllowed, NotFound, Unimplemented
from loreboard.runtime.core import Core
from loreboard.server import oauth, web
from loreboard.server.admission import in_pool
from loreboard.server.exposure import Exposure
from loreboard.server.mcp.http import McpEndpoint
from loreboard.server.metrics import Metrics
from loreboard.server.observer import Observer
from loreboard.server.replies import json_response
from loreboard.server.rest import boards, graph, openapi
from loreboard.server.web.routing import problem

# Routes of later Spor servers. Its client would show a 404 from these as "no such node".
_LEFT_OUT = re.compile(
    r"/v1/(?:nodes/[^/]+/readiness|program/[^/]+|merge|admin/agents|profiles/[^/]+/hosts|metrics/capture)"
)


def create_app(core: Core) -> Starlette:
    mcp, metrics = McpEndpoint(core), Metrics(core)
    described = cache(lambda: orjson.dumps(openapi.document()))

    async def health(_request: Request) -> Response:
        if not core.draining.is_set():
            with suppress(LoreError):
                await in_pool(core.cache.catch_up)
                return json_response('{"ready":true}')
        return json_response('{"ready":false}', 503)

    async def description(_request: Request) -> Response:
        return json_response(described())

    app = Starlette(
        routes=[
            *graph.routes(core),
            *boards.routes(core),
            *oauth.routes(core),
            *web.routes(core),
            Route("/mcp", mcp),
            Route("/mcp/", mcp),
            Route("/healthz", health),
            *metrics.routes,
            Route("/openapi.json", description),
        ],
        middleware=[Middleware(Observer, metrics, core.settings.slow_seconds), Middleware(Exposure, core.settings)],
        exception_handlers={HTTPException: _no_route},
        lifespan=lambda _app: mcp.running(),
    )
    # Hooks do not follow redirects.
    app.router.redirect_slashes = False
    return app


async def _no_route(request: Request, error: Exception) -> Response:
    allowed = (error.headers or {}).get("Allow") if isinstance(error, HTTPException) else None
    respond = boards.responder_for(request.url.path)
    if _LEFT_OUT.fullmatch(request.url.path):
        return respond(Unimplemented("Loreboard does not have this feature"))
    if allowed is None and "text/html" in request.headers.get("accept", ""):
        return problem(NotFound("there is no such page"))
    if allowed is None:
        return respond(NotFound("there is no such route; /openapi.json lists them"))
    response = respond(MethodNotAllowed(f"this route takes {allowed}, not {request.method}"))
    response.headers["Allow"] = allowed
    return response
