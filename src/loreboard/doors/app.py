"""The web application: every door on one port."""

from functools import cache

import orjson
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from loreboard.doors import openapi, rest
from loreboard.doors.common import error_response, in_thread, json_response
from loreboard.doors.mcp import McpDoor
from loreboard.errors import LoreError, MethodNotAllowed, NotFound
from loreboard.services.core import Core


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

    app = Starlette(
        routes=[
            *rest.routes(core),
            Route("/mcp", mcp),
            Route("/mcp/", mcp),
            Route("/healthz", health),
            Route("/openapi.json", description),
        ],
        exception_handlers={HTTPException: _no_route},
        lifespan=lambda _app: mcp.manager.run(),
    )
    # Hooks do not follow redirects.
    app.router.redirect_slashes = False
    return app


async def _no_route(request: Request, error: Exception) -> Response:
    allowed = (error.headers or {}).get("Allow") if isinstance(error, HTTPException) else None
    if allowed is None:
        return error_response(NotFound("there is no such route; /openapi.json lists them"))
    response = error_response(MethodNotAllowed(f"this route takes {allowed}, not {request.method}"))
    response.headers["Allow"] = allowed
    return response
