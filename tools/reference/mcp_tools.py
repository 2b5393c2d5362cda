"""The MCP tool list as a host gets it, and the tools of a board's own `{tool, args}` routes."""

from typing import Any

from loreboard.model.api.base import Operation
from loreboard.model.tool_sets import DAILY, ToolSet
from loreboard.server.mcp.http import tool_list
from loreboard.server.mcp.tools import TOOLS
from loreboard.server.rest.boards import BOARD_TOOLS
from tools.reference.fields import field_table
from tools.reference.markdown import blocks, contents, fenced, plain

_INTRODUCTION = """# Tools

These are the tools of [`/mcp`](api.md#mcp) and of `loreboard mcp`, in the words that a model reads. A server adds
the node and edge types in force to the descriptions of those that write them. A host can
[choose a set](../guides/agents.md#choose-the-tools)."""
_BOARDS = """## Board tools

Each also takes `board`, which is `default` unless given. The name after "On a board" is the one that the
[board's own routes](../guides/boards.md#tools) take."""
_OTHERS = """## Only on a board's own routes

Chat handlers, task executors and pages call these. An MCP host does not see them."""


def page() -> str:
    graph, boards = (
        {tool.name: TOOLS[tool.name] for tool in tool_list(None, ToolSet.parse(half)).tools}
        for half in ("graph", "boards")
    )
    others = {name: operation for name, operation in sorted(BOARD_TOOLS.items()) if not operation.tool}
    parts = [_INTRODUCTION]
    for heading, tools in (("## Graph tools", graph), (_BOARDS, boards), (_OTHERS, others)):
        parts += [heading, contents(tools), *(_section(name, operation) for name, operation in tools.items())]
    return blocks(*parts)


def _effect(operation: Operation[Any, Any]) -> str:
    if not operation.writes:
        return "Read-only."
    return ("Destructive" if operation.destructive else "Additive") + (", open-world." if operation.open_world else ".")


def _section(name: str, operation: Operation[Any, Any]) -> str:
    first, _, rest = operation.description.partition("\n")
    alias = getattr(operation, "board_tool", "")
    notes = [
        "In the daily set." if name in DAILY else "",
        _effect(operation) if operation.tool or not operation.writes else "",
        f"On a board: `{alias}`." if alias not in ("", name) else "",
    ]
    fields = field_table(operation.input.model_json_schema(), skip=("board",))
    return blocks(f"### `{name}`", plain(first), fenced(rest) if rest else "", fields, " ".join(notes).strip())
