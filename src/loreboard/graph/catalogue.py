"""Describe the types in force, and where each comes from."""

from collections.abc import Iterable
from typing import Any

from loreboard.errors import NotFound
from loreboard.graph.lifecycle import NON_RESOLVING, TERMINAL
from loreboard.graph.registry import Registry, in_force
from loreboard.graph.schemas import DEFAULT_EDGE_WEIGHT, EdgeType, NodeType, Schema, read_schema
from loreboard.model.api.catalogue import Catalogue, EdgeTypeEntry, GetSchema, NodeTypeEntry, Origin
from loreboard.model.node import Node, file_order
from loreboard.model.problems import quoted


def terminal_statuses(registry: Registry, node_type: str) -> frozenset[str]:
    return TERMINAL.union(registry.node_type(node_type).status.terminal)


def describe(registry: Registry, schema_nodes: Iterable[Node], request: GetSchema) -> Catalogue:
    """Raises `NotFound` if one type is asked for and there is none by that name, alias or inverse label."""
    nodes = {node.id: node for node in sorted(filter(in_force, schema_nodes), key=lambda node: file_order(node.id))}
    schemas = list(map(read_schema, nodes.values()))

    def origin(payload: object, built_in: str = "seed") -> dict[str, Any]:
        schema = max((one for one in schemas if one.payload == payload), key=lambda one: one.version, default=None)
        return _origin(schema, nodes[schema.id], request.code) if schema else {"source": built_in}

    node_types, edge_types = _chosen(registry, request.type.strip().lower())
    policy = registry.queue_policy
    return Catalogue(
        default_edge_weight=DEFAULT_EDGE_WEIGHT,
        node_types=[
            _node_entry(registry, one, origin(one, "native" if one.node_type == "schema" else "seed"))
            for one in node_types
        ],
        edge_types=[_edge_entry(one, origin(one)) for one in edge_types],
        queue_policy=Origin(**_origin(policy, nodes[policy.id], request.code)) if policy else None,
        alias_collisions=sorted({warning for warnings in registry.warnings.values() for warning in warnings}),
    )


def _chosen(registry: Registry, name: str) -> tuple[list[NodeType], list[EdgeType]]:
    if not name:
        return list(registry.node_types.values()), list(registry.edge_types.values())
    kind, edge = registry.node_types.get(name), registry.edge_name(name)
    if kind is None and edge is None:
        names = ", ".join([*registry.node_types, *registry.edge_types])
        raise NotFound(f"there is no node or edge type {quoted(name)}; the types are {names}")
    return [kind] if kind else [], [registry.edge_types[edge.type]] if edge else []


def _origin(schema: Schema, node: Node, with_code: bool) -> dict[str, Any]:
    hooks = sorted(schema.exports)
    return {
        "source": "graph",
        "schema_id": schema.id,
        "schema_version": node.text("schema_version"),
        "hooks": hooks,
        "code": dict.fromkeys(hooks, schema.code) if with_code else None,
    }


def _node_entry(registry: Registry, kind: NodeType, origin: dict[str, Any]) -> NodeTypeEntry:
    rules = kind.status

    def possible(statuses: frozenset[str]) -> list[str]:
        return sorted(statuses.intersection(rules.allowed) if rules.allowed else statuses)

    terminal = possible(terminal_statuses(registry, kind.node_type))
    return NodeTypeEntry(
        type=kind.node_type,
        **kind.model_dump(include={"description", "prefix", "always_on", "traversable", "capturable", "queueable"}),
        statuses=list(rules.allowed),
        needs_resolver=list(rules.needs_resolver),
        non_resolving=possible(NON_RESOLVING.union(rules.non_resolving)),
        terminal=terminal,
        inert=terminal,
        **origin,
    )


def _edge_entry(kind: EdgeType, origin: dict[str, Any]) -> EdgeTypeEntry:
    return EdgeTypeEntry(
        type=kind.edge_type,
        **kind.model_dump(include={"description", "weight", "inverse_label", "aliases", "capturable"}),
        weight_default="weight" not in kind.model_fields_set,
        **origin,
    )
