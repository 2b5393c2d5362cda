"""The sets of MCP tools that a host can ask for. A set decides what is listed, not what may be called."""

from typing import NamedTuple

from loreboard.errors import Invalid

NAMES = ("daily", "graph", "boards", "all")
# What an agent needs for everyday work, and every tool that the replies of these tell it to call.
DAILY = frozenset(
    "query_graph search get_node capture add_edge remove_edge confirm_node "
    "my_queue claim_next claim release comment done".split()
)


class ToolSet(NamedTuple):
    # "graph" for all of the graph's tools, "daily" for some, or "" for none.
    graph: str
    boards: bool

    @classmethod
    def parse(cls, text: str) -> "ToolSet":
        """Read names joined by commas. No name means all. Raises `Invalid`."""
        names = {name.strip() for name in text.split(",")} - {""}
        unknown = sorted(names.difference(NAMES))
        if unknown:
            raise Invalid(f"{unknown[0][:40]!r} is not a set of tools; the sets are {', '.join(NAMES)}")
        if not names or "all" in names:
            return ALL
        return cls(next((name for name in ("graph", "daily") if name in names), ""), "boards" in names)

    def __str__(self) -> str:
        return "all" if self == ALL else ",".join(filter(None, [self.graph, "boards" if self.boards else ""]))

    def has(self, tool: str, *, is_for_boards: bool) -> bool:
        if is_for_boards:
            return self.boards
        return self.graph == "graph" or (self.graph == "daily" and tool in DAILY)


ALL = ToolSet("graph", boards=True)
EVERY_CHOICE = (ALL, *map(ToolSet.parse, ("daily", "graph", "boards", "daily,boards")))
