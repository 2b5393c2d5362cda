"""The MCP door: stateless Streamable HTTP, for clients of every protocol revision."""

from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope, Send

from loreboard.cards.cut import cut
from loreboard.doors import tools, widget
from loreboard.doors.common import base_url, caller, capped_body, coded, error_response, in_thread
from loreboard.errors import Unauthorized
from loreboard.model.api.base import Reply
from loreboard.model.api.boards import BoardOperation, Data
from loreboard.model.problems import quoted
from loreboard.services.core import Core
from loreboard.services.dispatch import perform

# For `?tools=`: whether a listed tool is a board's.
_HALVES = {"": (False, True), "graph": (False,), "boards": (True,)}
_ACTOR = "loreboard.actor"


class McpDoor:
    """An ASGI app. `manager.run()` must be open while it serves."""

    def __init__(self, core: Core) -> None:
        self._core = core
        server = Server(
            "loreboard",
            version=version("loreboard"),
            instructions=tools.INSTRUCTIONS,
            get_tool_input_schema=lambda name: tools.input_schema(tools.TOOLS[name]) if name in tools.TOOLS else None,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=widget.list_resources,
            on_read_resource=widget.read_resource,
        )
        self.manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            scope[_ACTOR] = await in_thread(lambda: caller(self._core, request, "mcp"))
            unread: list[Message] = [{"type": "http.request", "body": await capped_body(request)}]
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

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self.manager.handle_request(scope, replay, send)

    async def _list_tools(self, context: ServerRequestContext[Any, Request], _params: object) -> types.ListToolsResult:
        half = context.request.query_params.get("tools", "") if context.request else ""
        if half not in _HALVES:
            raise MCPError(types.INVALID_PARAMS, "?tools= must be graph or boards")
        return types.ListToolsResult(tools=await in_thread(lambda: self._tools(half)))

    def _tools(self, half: str) -> list[types.Tool]:
        with self._core.replica.lock:
            registry = self._core.replica.graph.registry
        return [
            types.Tool(
                name=name,
                description=tools.description(operation, registry),
                input_schema=tools.input_schema(operation),
                _meta={"ui": {"resourceUri": widget.URI}} if operation.widget else None,
                annotations=types.ToolAnnotations(
                    read_only_hint=not operation.writes, destructive_hint=False, open_world_hint=False
                ),
            )
            for name, operation in tools.TOOLS.items()
            if isinstance(operation, BoardOperation) in _HALVES[half]
        ]

    async def _call_tool(
        self, context: ServerRequestContext[Any, Request], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        operation = tools.TOOLS.get(params.name)
        if operation is None or context.request is None:
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {quoted(params.name)}")
        actor = context.request.scope[_ACTOR]
        try:
            arguments = tools.decode_arguments(operation, params.arguments or {})
            return await in_thread(lambda: _succeeded(perform(self._core, actor, operation, arguments)), operation)
        except Exception as error:  # noqa: BLE001 - the outermost handler
            failure = coded(error)
            revision = f"\ncurrent revision: {failure.revision}" if failure.revision else ""
            return _result(f"{failure.code}: {failure}{revision}", failure.envelope(), is_error=True)


def _succeeded(reply: Reply) -> types.CallToolResult:
    if isinstance(reply, Data):
        reply = Data(data=cut(reply.data))
        return _result(reply.as_text(), {"status": "success", "data": reply.data})
    return _result(reply.as_text(), reply.model_dump(mode="json"))


def _result(text: str, payload: dict[str, Any], *, is_error: bool = False) -> types.CallToolResult:
    """Hosts show a model only one half, so each must stand alone."""
    return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=payload, is_error=is_error)
