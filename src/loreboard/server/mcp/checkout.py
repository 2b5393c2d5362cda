"""What the stdio server adds to tool calls, since it can see the agent's files and a server cannot."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import mcp_types as types

from loreboard.client.channel import Channel
from loreboard.client.code import drift, warnings
from loreboard.client.workspace import Workspace

TOOLS = ("query_graph", "capture", "put_node", "confirm_node")


def finish(
    tool: str,
    result: types.CallToolResult,
    workspace: Workspace,
    channel: Callable[[], AbstractContextManager[Channel]],
) -> None:
    """Add this checkout's drift to a digest, or sketch the files of the nodes that a call has written."""
    reply = result.structured_content
    if result.is_error or not isinstance(reply, dict):
        return
    if tool != "query_graph":
        with channel() as opened:
            drift.record_sketches(opened, workspace, reply)
    elif reply.get("watched"):
        warnings.add_to(reply, "text", workspace)
        result.content = [types.TextContent(text=reply["text"])]
