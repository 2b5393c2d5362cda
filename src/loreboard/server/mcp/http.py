"""MCP over stateless Streamable HTTP, for clients of every protocol revision."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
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
from loreboard.model.tool_sets import ALL, DAILY, EVERY_CHOICE, ToolSet
from loreboard.model.values import without_lone_surrogates
from loreboard.runtime.core import Core
from loreboard.server.admission import in_pool, in_thread
from loreboard.server.bodies import capped_body
from loreboard.server.callers import base_url, caller
from loreboard.server.mcp import protocol, tools
from loreboard.server.replies import coded, error_response
from loreboard.services.dispatch import perform

_ACTOR, _TOOL_SET = "loreboard.actor", "loreboard.tool_set"


class McpEndpoint:
    """The ASGI app at `/mcp`: authenticates, then hands over to the SDK. `running()` must be open meanwhile."""

    def __init__(self, core: Core) -> None:
        self._core = core
        # One for each set, since the SDK fixes a server's instructions.
        self._managers = {tool_set: self._manager(tool_set) for tool_set in EVERY_CHOICE}

    def _manager(self, tool_set: ToolSet) -> StreamableHTTPSessionManager:
        server = protocol.make_server(
            tool_set,
            self._list_tools,
            self._call_tool,
            lambda name: tools.input_schema(tools.TOOLS[name]) if name in tools.TOOLS else None,
        )
        return StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for manager in self._managers.values():
                await stack.enter_async_context(manager.run())
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            scope[_ACTOR] = await in_pool(lambda: caller(self._core, request, "mcp"))
            scope[_TOOL_SET] = ToolSet.parse(",".join(request.query_params.getlist("tools")))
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

        await self._managers[scope[_TOOL_SET]].handle_request(scope, replay, send)

    async def _list_tools(self, context: protocol.Context, _params: object) -> types.ListToolsResult:
        assert context.request
        tool_set = context.request.scope[_TOOL_SET]
        return await in_thread(lambda: tool_list(registry_of(self._core), tool_set))

    async def _call_tool(self, context: protocol.Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        assert context.request
        actor = context.request.scope[_ACTOR]
        return await call_tool(self._core, lambda _: actor, params)


def registry_of(core: Core) -> Registry:
    with core.read() as graph:
        return graph.registry


def tool_list(registry: Registry | None, tool_set: ToolSet = ALL) -> types.ListToolsResult:
    """List the tools. Without a registry, descriptions name no node or edge types."""
    brief = tool_set.graph == "daily"
    listed = [
        types.Tool(
            name=name,
            description=tools.description(operation, registry, brief=brief) if registry else operation.description,
            input_schema=tools.brief_schema(operation) if brief and name in DAILY else tools.input_schema(operation),
            _meta={"ui": {"resourceUri": protocol.WIDGET_URI}} if operation.widget else None,
            annotations=types.ToolAnnotations(
                read_only_hint=not operation.writes,
                destructive_hint=operation.writes and operation.destructive,
                open_world_hint=operation.open_world,
            ),
        )
        for name, operation in tools.TOOLS.items()
        if tool_set.has(name, is_for_boards=isinstance(operation, BoardOperation))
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
