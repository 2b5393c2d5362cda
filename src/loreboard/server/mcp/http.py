"""MCP over stateless Streamable HTTP, for clients of every protocol revision."""

from collections.abc import Callable
from typing import Any

import mcp_types as types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope, Send

from loreboard.cards.cut import cut
from loreboard.errors import Unauthorized
from loreboard.graph.registry import Registry
from loreboard.model.api.base import Operation, Reply
from loreboard.model.api.boards import BoardOperation, Data
from loreboard.model.node import Actor
from loreboard.model.problems import quoted
from loreboard.model.values import without_lone_surrogates
from loreboard.runtime.core import Core
from loreboard.server.admission import in_pool, in_thread
from loreboard.server.bodies import capped_body
from loreboard.server.callers import base_url, caller
from loreboard.server.mcp import protocol, tools
from loreboard.server.replies import coded, error_response
from loreboard.services.dispatch import perform

# For `?tools=`: whether a listed tool is a board's.
_TOOL_SETS = {"": (False, True), "graph": (False,), "boards": (True,)}
_ACTOR = "loreboard.actor"


class McpEndpoint:
    """The ASGI app at `/mcp`: authenticates, then hands over to the SDK. `manager.run()` must be open meanwhile."""

    def __init__(self, core: Core) -> None:
        self._core = core
        server = protocol.make_server(
            self._list_tools,
            self._call_tool,
            lambda name: tools.input_schema(tools.TOOLS[name]) if name in tools.TOOLS else None,
        )
        self.manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            scope[_ACTOR] = await in_pool(lambda: caller(self._core, request, "mcp"))
            body = without_lone_surrogates(await capped_body(request))
            unread: list[Message] = [{"type": "http.request", "body": body}]
        except ClientDisconnect:
            return
        except Exception as error:  # noqa: BLE001 - the outermost handler
            response = error_response(error)
            if isinstance(error, Unauthorized):
                metadata = f"{base_url(self._core, request)}/.well-known/oauth-protected-resource/mcp"
                cause = 'error="invalid_token", ' if "authorization" in request.headers else ""
                response.headers["WWW-Authenticate"] = f'Bearer {cause}resource_metadata="{metadata}"'
            await response(scope, receive, send)
            return

        # In HTTP no Accept header accepts anything, but the SDK refuses the request.
        if "accept" not in request.headers:
            scope["headers"] = [*scope["headers"], (b"accept", b"application/json")]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self.manager.handle_request(scope, replay, send)

    async def _list_tools(self, context: protocol.Context, _params: object) -> types.ListToolsResult:
        tool_set = context.request.query_params.get("tools", "") if context.request else ""
        if tool_set not in _TOOL_SETS:
            raise MCPError(types.INVALID_PARAMS, "?tools= must be graph or boards")
        return await in_thread(lambda: tool_list(registry_of(self._core), tool_set))

    async def _call_tool(self, context: protocol.Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        assert context.request
        actor = context.request.scope[_ACTOR]
        return await call_tool(self._core, lambda _: actor, params)


def registry_of(core: Core) -> Registry:
    with core.read() as graph:
        return graph.registry


def tool_list(registry: Registry | None, tool_set: str = "") -> types.ListToolsResult:
    """List the tools. Without a registry, descriptions name no node or edge types."""
    listed = [
        types.Tool(
            name=name,
            description=tools.description(operation, registry) if registry else operation.description,
            input_schema=tools.input_schema(operation),
            _meta={"ui": {"resourceUri": protocol.WIDGET_URI}} if operation.widget else None,
            annotations=types.ToolAnnotations(
                read_only_hint=not operation.writes, destructive_hint=False, open_world_hint=False
            ),
        )
        for name, operation in tools.TOOLS.items()
        if isinstance(operation, BoardOperation) in _TOOL_SETS[tool_set]
    ]
    return types.ListToolsResult(tools=listed)


async def call_tool(
    core: Core, actor_for: Callable[[Operation[Any, Any]], Actor], params: types.CallToolRequestParams
) -> types.CallToolResult:
    """Run one tool call and encode its result or failure. `actor_for` runs first, in the operation's thread."""
    operation = tools.TOOLS.get(params.name)
    if operation is None:
        raise MCPError(types.INVALID_PARAMS, f"there is no tool {quoted(params.name)}")
    try:
        arguments = tools.decode_arguments(operation, params.arguments or {})
        return await in_thread(lambda: _succeeded(perform(core, actor_for(operation), operation, arguments)), operation)
    except Exception as error:  # noqa: BLE001 - the outermost handler
        return protocol.failed(coded(error))


def _succeeded(reply: Reply) -> types.CallToolResult:
    if isinstance(reply, Data):
        reply = Data(data=cut(reply.data))
        return protocol.result(reply.as_text(), {"status": "success", "data": reply.data})
    return protocol.result(reply.as_text(), reply.model_dump(mode="json"))
