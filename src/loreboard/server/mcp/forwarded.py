"""The stdio server's tools when it forwards to a remote server. Only an outage loads our own declarations."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from typing import Any

import mcp_types as types
from mcp.shared.exceptions import MCPError

from loreboard.client import outbox
from loreboard.client.channel import Channel, open_channel
from loreboard.client.target import Target, find_target
from loreboard.errors import LoreError, RateLimited, Unauthorized, Unreachable
from loreboard.model.tool_sets import ALL, ToolSet
from loreboard.server.mcp import protocol

# Hosts give a server about ten seconds to start.
PROBE_SECONDS = 4
CALL_SECONDS = 110

_Fields = dict[str, Any]
# Writes that mean the same when they arrive late, each with its route and its fields as that route takes them.
_SPOOLED: dict[str, tuple[str, Callable[[_Fields], _Fields]]] = {
    "capture": ("POST /v1/capture", lambda fields: {"text": fields.pop("text"), "context": fields}),
    "put_node": ("POST /v1/nodes", lambda fields: {"nodes": [fields]}),
    "add_edge": ("POST /v1/nodes/{id}/edges", dict),
    "comment": ("POST /v1/nodes/{id}/comments", dict),
    "done": ("POST /v1/nodes/{id}/resolve", dict),
    "ask_question": ("POST /v1/questions", dict),
    "propose_correction": ("POST /v1/corrections", dict),
}


class ForwardedTools:
    def __init__(self, target: Target) -> None:
        self._target = target

    async def list(self, tool_set: ToolSet) -> types.ListToolsResult:
        return await asyncio.to_thread(self._list, tool_set)

    async def call(self, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await asyncio.to_thread(self._call, params.name, params.arguments or {})

    def _list(self, tool_set: ToolSet) -> types.ListToolsResult:
        query = "" if tool_set == ALL else f"?tools={tool_set}"
        try:
            with self.channel() as channel:
                return types.ListToolsResult.model_validate(_rpc(channel, "tools/list", {}, PROBE_SECONDS, query))
        except (LoreError, MCPError):
            # A host asks once. With no list, the agent could neither learn the cause nor carry on afterwards.
            from loreboard.server.mcp.http import tool_list

            return tool_list(None, tool_set)

    def _call(self, name: str, arguments: _Fields) -> types.CallToolResult:
        try:
            with self.channel() as channel:
                waiting = outbox.drain(self._target, channel, seconds=PROBE_SECONDS, eager=name in _SPOOLED).waiting
                if name in _SPOOLED and (waiting or not _is_reachable(channel)):
                    return self._spool(name, arguments)
                return self._forward(channel, name, arguments)
        except Unauthorized as error:
            cure = f"The user can mend this with `loreboard login {self._target.server}`"
            return protocol.failed(Unauthorized(f"{self._target.server} refused the token: {error.message}. {cure}"))
        except LoreError as error:
            return protocol.failed(error)
        except OSError as error:
            return protocol.failed(LoreError(f"the outbox cannot be used, so nothing was sent or kept: {error}"))

    def _forward(self, channel: Channel, name: str, arguments: _Fields) -> types.CallToolResult:
        try:
            reply = _rpc(channel, "tools/call", {"name": name, "arguments": arguments}, CALL_SECONDS)
        except Unreachable as error:
            # It may have been applied. The server knows a capture when it comes again, but not the other writes.
            if name == "capture":
                return self._spool(name, arguments)
            advice = "Carry on without it for now. If this was a write, check for it before you repeat it"
            raise Unreachable(f"{error.message}. {advice}") from None
        return types.CallToolResult.model_validate(reply)

    def _spool(self, name: str, arguments: _Fields) -> types.CallToolResult:
        from loreboard.server.mcp import tools

        operation, (route, shaped) = tools.TOOLS[name], _SPOOLED[name]
        request = operation.input.decode(tools.decode_arguments(operation, arguments))
        outbox.spool(self._target, route, shaped(request.model_dump(mode="json", exclude_unset=True)))
        said = (
            f"{self._target.server} cannot take this now, so it waits in the outbox on this machine and will be "
            "sent when the server is back. It is not in the graph yet. There is no need to repeat it."
        )
        return protocol.result(f"spooled: {said}", {"status": "spooled", "summary": said})

    def channel(self) -> closing[Channel]:
        # A new login counts without a restart of the host.
        found = find_target()
        if found.server == self._target.server:
            self._target = found
        return closing(open_channel(self._target))


def _is_reachable(channel: Channel) -> bool:
    """Probe the server before a write, since one that fails midway may have been applied and cannot be spooled."""
    try:
        channel.send("GET /v1/me", {}, seconds=PROBE_SECONDS)
    except LoreError as error:
        if error.status < 500 and not isinstance(error, RateLimited):
            raise
        return False
    return True


def _rpc(channel: Channel, method: str, params: _Fields, seconds: float, query: str = "") -> Any:
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    match channel.send(f"POST /mcp{query}", request, seconds=seconds):
        case {"result": result}:
            return result
        case {"error": {"code": int(code), "message": str(message)}}:
            raise MCPError(code, message)
    raise Unreachable("the server's answer was not MCP")
