"""MCP over standard input and output. The tools load after the handshake, since loading a graph takes a while."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import mcp_types as types
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from mcp.shared.message import SessionMessage

from loreboard import limits
from loreboard.client.channel import Channel
from loreboard.client.code import warnings
from loreboard.client.hosts import host_of_client
from loreboard.client.project import is_user_home
from loreboard.client.workspace import Workspace
from loreboard.errors import LoreError
from loreboard.model.tool_sets import ToolSet
from loreboard.model.values import without_lone_surrogates
from loreboard.server.mcp import checkout, protocol, sessions
from loreboard.server.mcp.arguments import TAKE_PATHS, with_paths
from loreboard.server.mcp.hook_events import HookEvents

logger = logging.getLogger(__name__)

_PIECE_BYTES = 1024 * 1024
# These make a node, and would otherwise leave it in no project.
_TAKE_PROJECT = ("capture", "ask_question")
# These see only the folder's project, its group and unstamped nodes, unless the call says `scope: all`.
_SCOPED = ("query_graph", "search", "my_queue", "claim_next", "recent_changes")


class Tools(Protocol):
    async def list(self, tool_set: ToolSet) -> types.ListToolsResult: ...

    async def call(self, params: types.CallToolRequestParams) -> types.CallToolResult: ...

    def channel(self) -> AbstractContextManager[Channel]: ...


class _Session:
    def __init__(
        self, workspace: Callable[[], Workspace], closing: ExitStack, home: Path | None, tool_set: ToolSet
    ) -> None:
        self._workspace, self._closing, self._home = workspace, closing, home
        self._tool_set, self._server = tool_set, ""
        self._name = sessions.new_session()
        self._opening: asyncio.Future[Tools | LoreError] | None = None

    async def list_tools(self, _context: protocol.Context, _params: object) -> types.ListToolsResult:
        tools = await self._tools()
        if isinstance(tools, LoreError):
            raise MCPError(types.INTERNAL_ERROR, str(tools))
        listed = await tools.list(self._tool_set)
        for tool in listed.tools:
            fields = dict(tool.input_schema.get("properties", {}))
            if tool.name in _SCOPED and "scope" in fields:
                fields["scope"] = fields["scope"] | {"default": "project", "description": "all: other projects too"}
            if tool.name in sessions.TOOLS and "session" in fields:
                fields["session"] = fields["session"] | {"description": "Leave out: it is filled in for you"}
            tool.input_schema = tool.input_schema | {"properties": fields}
        return listed

    async def call_tool(self, context: protocol.Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        tools = await self._tools()
        if isinstance(tools, LoreError):
            return protocol.failed(tools)
        try:
            if params.name in sessions.TOOLS:
                params.arguments = sessions.with_session(params.name, params.arguments or {}, self._name)
            if params.name in (*_TAKE_PROJECT, *_SCOPED, *TAKE_PATHS):
                params.arguments = await asyncio.to_thread(self._completed, params.name, params.arguments or {})
        except LoreError as error:
            return protocol.failed(error)
        if params.name == "query_graph":
            params.arguments = _with_host(params.arguments or {}, context.session.client_params)
        if params.name not in checkout.TOOLS:
            return await tools.call(params)
        return await self._call_in_checkout(tools, params)

    async def _call_in_checkout(self, tools: Tools, params: types.CallToolRequestParams) -> types.CallToolResult:
        workspace = await asyncio.to_thread(self._workspace)
        if params.name == "query_graph":
            params.arguments = (params.arguments or {}) | await asyncio.to_thread(warnings.checkout_field, workspace)
        result = await tools.call(params)
        await asyncio.to_thread(checkout.finish, params.name, result, workspace, tools.channel)
        return result

    def _completed(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if tool in (*_TAKE_PROJECT, *_SCOPED):
            arguments = _with_defaults(tool, arguments, self._project())
        workspace = self._workspace()
        is_in_project = not is_user_home(workspace.folder)
        return with_paths(tool, arguments, workspace) if tool in TAKE_PATHS and is_in_project else arguments

    def _project(self) -> str:
        workspace = self._workspace()
        if workspace.target.server != self._server:
            raise LoreError("this folder now works on another graph; restart the agent, or its MCP server, to use it")
        # Some hosts start their servers in the user's home folder, which is no project.
        return "" if is_user_home(workspace.folder) else workspace.project

    async def _tools(self) -> Tools | LoreError:
        if self._opening is None or (self._opening.done() and isinstance(self._opening.result(), LoreError)):
            self._opening = asyncio.get_running_loop().run_in_executor(None, self._open)
        return await asyncio.shield(self._opening)

    def _open(self) -> Tools | LoreError:
        try:
            target = self._workspace().target
        except LoreError as error:
            return error
        self._server = target.server
        if target.server:
            from loreboard.server.mcp.forwarded import ForwardedTools

            self._closing.enter_context(HookEvents(self._home, lambda: None).listening(self._name))
            return ForwardedTools(target)
        from loreboard.server.mcp.local import LocalTools

        try:
            tools = LocalTools(target.home, self._closing)
        except Exception as error:
            logger.exception("The home could not be opened")
            return LoreError(f"{target.home} could not be opened: {error}; `loreboard doctor` says more")
        self._closing.enter_context(HookEvents(self._home, tools.hook_channel).listening(self._name))
        return tools


def _with_defaults(tool: str, arguments: dict[str, Any], project: str) -> dict[str, Any]:
    """Fill in the folder's project and the scope, where the call leaves them out."""
    if tool in _TAKE_PROJECT:
        return arguments | {"project": arguments.get("project") or project}
    scope = arguments.get("scope") or "project"
    # A digest only favours its project's nodes, where the other tools filter by it.
    default = project if scope == "project" or tool == "query_graph" else ""
    return arguments | {"scope": scope, "project": arguments.get("project") or default}


def _with_host(arguments: dict[str, Any], client: types.InitializeRequestParams | None) -> dict[str, Any]:
    """Name the host, so that it is not told the rules that it has loaded. A walk from a node leaves none out."""
    host = host_of_client(client.client_info.name) if client else ""
    return arguments | {"host": host} if host and not (arguments.get("root_id") or arguments.get("root")) else arguments


def serve(workspace: Callable[[], Workspace], home: Path | None, tool_set: ToolSet) -> None:
    """Answer until standard input closes. Meanwhile the SDK sends any stray output to standard error."""

    async def run(session: _Session) -> None:
        server = protocol.make_server(tool_set, session.list_tools, session.call_tool)

        async def refuse(cause: str) -> None:
            error = types.ErrorData(code=types.INVALID_REQUEST, message=cause)
            await replies.send(SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=None, error=error)))

        # The SDK only iterates over its input.
        stdin: Any = lines(take_stdin(), refuse)
        async with stdio_server(stdin) as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    with ExitStack() as closing:
        asyncio.run(run(_Session(workspace, closing, home, tool_set)))


def take_stdin() -> BinaryIO:
    """Return standard input and put /dev/null in its place, so that no child process reads the host's messages."""
    taken = os.fdopen(os.dup(0), "rb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    return taken


async def lines(stream: BinaryIO, refuse: Callable[[str], Awaitable[None]]) -> AsyncIterator[str]:
    """Yield the host's messages, refusing oversized ones. The SDK's own reader would hold a line of any length."""
    while line := await asyncio.to_thread(stream.readline, limits.TOOL_CALL_BYTES + 1):
        if len(line) <= limits.TOOL_CALL_BYTES:
            yield without_lone_surrogates(line).decode(errors="replace")
            continue
        await refuse(f"a message may have at most {limits.TOOL_CALL_BYTES} bytes")
        while line and not line.endswith(b"\n"):
            line = await asyncio.to_thread(stream.readline, _PIECE_BYTES)
