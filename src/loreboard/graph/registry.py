"""The node and edge types in force: the built-in ones, replaced or joined by a graph's active schemas."""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from loreboard.errors import Invalid
from loreboard.graph.schemas import DEFAULT_EDGE_WEIGHT, EdgeType, NodeType, QueuePolicy, Schema, read_schema
from loreboard.model.node import Node, file_order

_UNKNOWN = NodeType(node_type="unknown")


class EdgeName(NamedTuple):
    """What a written edge label means: the canonical type, and whether it is read from the target's side."""

    type: str
    inverse: bool


@cache
def _built_in() -> tuple[dict[str, NodeType], dict[str, EdgeType]]:
    data = tomllib.loads(files(__package__).joinpath("builtin_types.toml").read_text(encoding="utf-8"))
    return (
        {name: NodeType(node_type=name, **payload) for name, payload in data["nodes"].items()},
        {name: EdgeType(edge_type=name, **payload) for name, payload in data["edges"].items()},
    )


def in_force(node: Node) -> bool:
    """Return whether a schema's or workflow's status makes it active."""
    return node.status in ("", "active")


class Registry:
    """Owns the node types, edge types, edge labels and queue policy in force, and the warnings about them.

    It never changes, and so needs no lock: the graph builds a new one when an active schema changes.
    """

    def __init__(self, schemas: Iterable[Node] = ()) -> None:
        node_types, edge_types = _built_in()
        self.node_types, self.edge_types = node_types.copy(), edge_types.copy()
        # By the id of the schema node they are about.
        self.warnings: dict[str, list[str]] = {}
        self._sources: dict[tuple[str, str], Schema] = {}
        for node in sorted(filter(in_force, schemas), key=lambda node: file_order(node.id)):
            self._declare(node)
        self._labels = {name: EdgeName(name, False) for name in self.edge_types}
        for name, edge in self.edge_types.items():
            for alias in edge.aliases:
                self._label(alias, EdgeName(name, False))
            if edge.inverse_label:
                self._label(edge.inverse_label, EdgeName(name, True))
        self.hidden_types = frozenset(name for name, kind in self.node_types.items() if not kind.traversable)

    def node_type(self, name: str) -> NodeType:
        """Return a type's rules, or the defaults for an undeclared type, which an imported file may name."""
        return self.node_types.get(name, _UNKNOWN)

    def schema_of(self, node_type: str, *, exporting: str = "") -> Schema | None:
        """Return the graph's own schema for a node type, if any. With `exporting`, its code must export that."""
        schema = self._sources.get(("node", node_type))
        return schema if schema and (not exporting or exporting in schema.exports) else None

    @property
    def queue_policy(self) -> Schema | None:
        return self._sources.get(("policy", ""))

    def weight(self, edge_type: str) -> float:
        edge = self.edge_types.get(edge_type)
        return edge.weight if edge else DEFAULT_EDGE_WEIGHT

    def edge_name(self, label: str) -> EdgeName | None:
        return self._labels.get(label.strip().lower())

    def _declare(self, node: Node) -> None:
        try:
            schema = read_schema(node)
        except Invalid as error:
            self.warnings[node.id] = error.details
            return
        match schema.payload:
            case NodeType() as payload if self._wins(("node", payload.node_type), schema):
                self.node_types[payload.node_type] = payload
            case EdgeType() as payload if self._wins(("edge", payload.edge_type), schema):
                self.edge_types[payload.edge_type] = payload
            case QueuePolicy():
                self._wins(("policy", ""), schema)

    def _wins(self, key: tuple[str, str], schema: Schema) -> bool:
        if key in self._sources and schema.version <= self._sources[key].version:
            return False
        self._sources[key] = schema
        return True

    def _label(self, label: str, meaning: EdgeName) -> None:
        taken = self._labels.setdefault(label, meaning)
        if taken == meaning:
            return
        for edge_type in (meaning.type, taken.type):
            if source := self._sources.get(("edge", edge_type)):
                warning = f"{meaning.type} cannot be written as {label}, which already means {taken.type}"
                self.warnings.setdefault(source.id, []).append(warning)
