"""MCP over standard input and output. The tools load after the handshake, since loading a graph takes a while."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack
from typing import Any, BinaryIO, Protocol

import mcp_types as types
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from mcp.shared.message import SessionMessage

from loreboard import limits
from loreboard.client.target import Target
from loreboard.errors import LoreError
from loreboard.model.values import without_lone_surrogates
from loreboard.server.mcp import protocol

logger = logging.getLogger(__name__)

_PIECE_BYTES = 1024 * 1024
# These make a node, and would otherwise leave it in no project.
_TAKE_PROJECT = ("capture", "ask_question")


class Tools(Protocol):
    async def list(self) -> types.ListToolsResult: ...

    async def call(self, params: types.CallToolRequestParams) -> types.CallToolResult: ...


class _Session:
    def __init__(self, target: Target, project: str, closing: ExitStack) -> None:
        self._target, self._project, self._closing = target, project, closing
        self._opening: asyncio.Future[Tools | LoreError] | None = None

    async def list_tools(self, _context: protocol.Context, _params: object) -> types.ListToolsResult:
        tools = await self._tools()
        if isinstance(tools, LoreError):
            raise MCPError(types.INTERNAL_ERROR, str(tools))
        return await tools.list()

    async def call_tool(self, _context: protocol.Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        tools = await self._tools()
        if isinstance(tools, LoreError):
            return protocol.failed(tools)
        arguments = params.arguments or {}
        if self._project and params.name in _TAKE_PROJECT and not arguments.get("project"):
            params.arguments = arguments | {"project": self._project}
        return await tools.call(params)

    async def _tools(self) -> Tools | LoreError:
        if self._opening is None or (self._opening.done() and isinstance(self._opening.result(), LoreError)):
            self._opening = asyncio.get_running_loop().run_in_executor(None, self._open)
        return await asyncio.shield(self._opening)

    def _open(self) -> Tools | LoreError:
        if self._target.server:
            from loreboard.server.mcp.forwarded import ForwardedTools

            return ForwardedTools(self._target)
        from loreboard.server.mcp.local import LocalTools

        try:
            return LocalTools(self._target.home, self._closing)
        except Exception as error:
            logger.exception("The home could not be opened")
            return LoreError(f"{self._target.home} could not be opened: {error}; `loreboard doctor` says more")


def serve(target: Target, project: str) -> None:
    """Answer until standard input closes. Meanwhile the SDK sends any stray output to standard error."""

    async def run(session: _Session) -> None:
        server = protocol.make_server(session.list_tools, session.call_tool)

        async def refuse(cause: str) -> None:
            error = types.ErrorData(code=types.INVALID_REQUEST, message=cause)
            await replies.send(SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=None, error=error)))

        # The SDK only iterates over its input.
        stdin: Any = lines(take_stdin(), refuse)
        async with stdio_server(stdin) as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    with ExitStack() as closing:
        asyncio.run(run(_Session(target, project, closing)))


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
