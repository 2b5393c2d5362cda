"""The web application: every door on one port."""

from functools import cache
from typing import Any

import orjson
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from loreboard.doors import boards, openapi, rest
from loreboard.doors.common import error_response, in_thread, json_response
from loreboard.doors.mcp import McpDoor
from loreboard.errors import LoreError, MethodNotAllowed, NotFound
from loreboard.model.header import split_items
from loreboard.services.core import Core

_CORS: dict[str, Any] = {"allow_methods": ["*"], "allow_headers": ["authorization", "content-type", "x-file-name"]}


def create_app(core: Core) -> Starlette:
    mcp = McpDoor(core)
    described = cache(lambda: orjson.dumps(openapi.document()))

    async def health(_request: Request) -> Response:
        try:
            await in_thread(core.replica.catch_up)
        except LoreError:
            return json_response('{"ready":false}', 503)
        return json_response('{"ready":true}')

    async def description(_request: Request) -> Response:
        return json_response(described())

    origins = split_items(core.settings.allow_origins)
    app = Starlette(
        routes=[
            *rest.routes(core),
            *boards.routes(core),
            Route("/mcp", mcp),
            Route("/mcp/", mcp),
            Route("/healthz", health),
            Route("/openapi.json", description),
        ],
        middleware=[Middleware(CORSMiddleware, allow_origins=origins, **_CORS)] if origins else [],
        exception_handlers={HTTPException: _no_route},
        lifespan=lambda _app: mcp.manager.run(),
    )
    # Hooks do not follow redirects.
    app.router.redirect_slashes = False
    return app


async def _no_route(request: Request, error: Exception) -> Response:
    allowed = (error.headers or {}).get("Allow") if isinstance(error, HTTPException) else None
    respond = boards.error_response if "/api/boards" in request.url.path else error_response
    if allowed is None:
        return respond(NotFound("there is no such route; /openapi.json lists them"))
    response = respond(MethodNotAllowed(f"this route takes {allowed}, not {request.method}"))
    response.headers["Allow"] = allowed
    return response
