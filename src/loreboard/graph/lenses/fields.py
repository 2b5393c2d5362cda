"""What a lens can ask of a node: its header fields, and those derived from the graph."""

from collections.abc import Callable
from datetime import date
from functools import cache
from operator import attrgetter

from loreboard.graph import lifecycle
from loreboard.graph.graph import Graph
from loreboard.graph.importing.provenance import parts_of
from loreboard.model.dates import read_date
from loreboard.model.header import LIST_KEYS, Value, split_items
from loreboard.model.node import Node

# An absent field reads as "" or [].
Reader = Callable[[Node], Value]

_ATTRIBUTES = ("id", "type", "title", "summary", "status", "project", "date")
_DECIDING_EDGES = (*lifecycle.CLOSING_EDGES, "blocks")


class Lifecycles(dict[str, str]):
    """By node id: live, blocked, done, dropped or superseded, going by edges as well as status.

    Each is worked out when first asked for, and kept until the graph changes in a way that could alter it.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        graph.watchers.append(self._forget)

    def __missing__(self, node_id: str) -> str:
        found = self._own(node_id)
        if found == "live" and any(self._own(one) == "live" for one in self._graph.sources("blocks", node_id)):
            found = "blocked"
        self[node_id] = found
        return found

    def _own(self, node_id: str) -> str:
        graph, node = self._graph, self._graph.nodes[node_id]
        if node.status == "superseded" or lifecycle.successor(graph, node_id):
            return "superseded"
        if lifecycle.is_terminal(graph, node):
            return "done" if lifecycle.can_resolve(graph, node) else "dropped"
        return "done" if any(lifecycle.resolutions(graph, node)) else "live"

    def _forget(self, old: Node | None, new: Node) -> None:
        reached = [new, old] if old else [new]
        if any(one.type == "schema" for one in reached):
            self.clear()
        self.pop(new.id, None)
        reached += lifecycle.predecessors(self._graph, reached) if self else []
        # The longest way: it supersedes a resolver, which reopens a blocker, which blocks a task.
        for _ in range(3 if self else 0):
            ids = {to for one in reached for to in one.targets(*_DECIDING_EDGES)}
            reached = [self._graph.nodes[one] for one in ids if one in self._graph.nodes]
            ids |= {part.id for one in reached for part in parts_of(self._graph, one)}
            for node_id in ids:
                self.pop(node_id, None)


class Fields:
    def __init__(self, graph: Graph, lifecycles: Lifecycles, today: date) -> None:
        self.graph = graph
        self.lifecycles = lifecycles
        self.work_types = frozenset(name for name, kind in graph.registry.node_types.items() if kind.queueable)
        self._age = cache(lambda text: str((today - day).days) if (day := read_date(text)) else "")

    def reader(self, name: str) -> Reader:
        if name in _ATTRIBUTES or name == "repo":
            return attrgetter("project" if name == "repo" else name)
        if name == "age_days":
            return lambda node: self._age(node.date)
        if name == "lifecycle":
            return lambda node: self.lifecycles[node.id]
        if name == "queueable":
            return lambda node: "true" if node.type in self.work_types else "false"
        if name.startswith("edges."):
            return lambda node: node.targets(name.removeprefix("edges."))
        if name in LIST_KEYS:
            return lambda node: node.items(name)
        return lambda node: _custom(node.extra[name]) if name in node.extra else ""

    def text(self, node: Node, name: str) -> str:
        value = self.reader(name)(node)
        return value if isinstance(value, str) else ", ".join(value)

    def spellings(self, name: str, value: str) -> frozenset[str]:
        """Return every stored value of a field that counts as this one."""
        if name in ("project", "repo"):
            return self.graph.projects.named(value)
        return frozenset([self.canonical(name, value)])

    def canonical(self, name: str, value: str) -> str:
        if name in ("project", "repo"):
            return self.graph.projects.resolve(value)
        return value.lower() if name in ("type", "status") else value


def _custom(value: Value) -> Value:
    """The header grammar knows only the built-in list keys, and leaves a team's own `[a, b]` as text."""
    if value and value[0] == "[" and value[-1] == "]" and isinstance(value, str):
        return [item.strip("\"'") for item in split_items(value[1:-1])]
    return value
