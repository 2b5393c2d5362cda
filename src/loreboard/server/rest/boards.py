"""The `/api/boards` routes: one for each board operation, and the `{tool, args}` form."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote

import orjson
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.model.api.base import Download
from loreboard.model.api.boards import BoardOperation
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.server import replies
from loreboard.server.admission import in_pool, in_thread
from loreboard.server.bodies import authenticated_body, json_object
from loreboard.server.callers import caller, identify
from loreboard.server.mcp.tools import decode_arguments, snake_keys
from loreboard.server.replies import Endpoint, coded, guarded_routes, json_response, with_error_headers
from loreboard.server.rest.events import event_stream
from loreboard.services.boards import board_tokens
from loreboard.services.dispatch import operations, perform

AnyOperation = BoardOperation[Any, Any]

BOARD = "/api/boards/{board}"
BOARD_OPERATIONS = [operation for operation in operations() if isinstance(operation, BoardOperation)]
BOARD_TOOLS = {operation.board_tool: operation for operation in BOARD_OPERATIONS if operation.board_tool}


def routes(core: Core) -> list[Route]:
    endpoints: dict[str, Endpoint] = {
        f"POST {BOARD}/mcp": partial(_call_tool, core, False),
        f"POST {BOARD}/mcp-raw": partial(_call_tool, core, True),
        f"POST {BOARD}/mcp-webhooks": partial(_call_tool, core, False),
        f"POST {BOARD}/mcp-controlplane": partial(_call_tool, core, False),
        f"GET {BOARD}/sse": lambda request: event_stream(core, request, partial(_actor, core, request)),
        **{one.route: partial(_call_route, core, one) for one in BOARD_OPERATIONS if one.route},
    }
    with_board_token = {route.replace(" ", f" {board_tokens.PATH}"): one for route, one in endpoints.items()}
    return guarded_routes((endpoints | with_board_token).items(), error_response)


def error_response(error: Exception) -> Response:
    failure = coded(error)
    status = 400 if isinstance(failure, Invalid) else failure.status
    fields = {"error": failure.message, "code": failure.code, **failure.beside}
    fields |= {"details": failure.details} if len(failure.details) > 1 else {}
    fields |= {"revision": int(failure.revision)} if failure.revision else {}
    return with_error_headers(json_response(orjson.dumps(fields), status), failure)


def responder_for(path: str) -> Callable[[Exception], Response]:
    """Return the error formatter for a failure outside any route. Board clients expect their own envelope."""
    return error_response if "/api/board" in path else replies.error_response


def _actor(core: Core, request: Request, *, counted: bool = True, cost: int = 1) -> Actor:
    board_token = request.path_params.get("grant")
    if board_token:
        return core.part(board_tokens.BoardTokens).holder(board_token, request.path_params.get("board"))
    return caller(core, request, "rest", cost=cost) if counted else identify(core, request, "rest")


async def _body(core: Core, request: Request, most_bytes: int) -> bytes:
    return await authenticated_body(request, partial(_actor, core, request, cost=0), most_bytes)


async def _call_route(core: Core, operation: AnyOperation, request: Request) -> Response:
    body = await _body(core, request, operation.most_bytes)

    def answer() -> Response:
        actor = _actor(core, request)
        fields = snake_keys(request.query_params)
        if operation.raw_body:
            name, kind = (request.headers.get(header) for header in ("x-file-name", "content-type"))
            # Header values arrive as Latin-1, and clients that do not escape a name send it as UTF-8.
            name = name and unquote(name.encode("latin-1").decode(errors="replace"))
            fields |= {operation.body_field: body, "file_name": name, "content_type": kind}
        elif operation.body_field:
            fields[operation.body_field] = json_object(body)
        else:
            fields |= snake_keys(json_object(body))
        fields |= _key_field(request)
        return _encoded(perform(core, actor, operation, {**fields, **request.path_params}), lambda data: data)

    return await in_thread(answer, operation)


async def _call_tool(core: Core, raw: bool, request: Request) -> Response:
    body = await _body(core, request, limits.TOOL_CALL_BYTES)
    actor, call = await in_pool(lambda: (_actor(core, request), json_object(body)))
    operation = _tool(call.get("tool"), raw)
    arguments = call.get("args") or {}
    if not isinstance(arguments, dict):
        raise Invalid("args must be an object")

    def answer() -> Response:
        fields = {**decode_arguments(operation, arguments), **_key_field(request), **request.path_params}
        required = (name for name, field in operation.input.model_fields.items() if field.is_required())
        if missing := [name for name in required if fields.get(name) is None]:
            subject = operation.board_tool if operation.board_tool.endswith("upload-card-file") else "MCP tool"
            raise Invalid(*(f"{subject} requires {name}" for name in missing), counted=False)
        return _encoded(perform(core, actor, operation, fields), lambda data: {"status": "success", "data": data})

    return await in_thread(answer, operation)


def _key_field(request: Request) -> dict[str, str]:
    key = request.headers.get("idempotency-key")
    return {"idempotency_key": key} if key else {}


def _tool(name: object, raw: bool) -> AnyOperation:
    if not name or not isinstance(name, str):
        raise Invalid("tool is required")
    operation = BOARD_TOOLS.get(name.strip())
    if raw and (operation is None or operation.output is not Download):
        raise Invalid(f"Tool does not support raw response: {name[:100]}")
    if operation is None:
        raise Invalid(f"Unknown MCP tool: {name[:100]}")
    if not raw and operation.output is Download:
        raise Invalid(f"{name} is only available on /mcp-raw")
    return operation


def _encoded(reply: Any, wrap: Callable[[Any], Any]) -> Response:
    if isinstance(reply, Download):
        return StreamingResponse(reply.chunks, headers=reply.headers, media_type=reply.media_type)
    return json_response(orjson.dumps(wrap(reply.data)))
