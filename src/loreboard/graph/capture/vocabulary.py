"""What a capture may write, whoever drafts it."""

from loreboard.graph.registry import Registry
from loreboard.graph.schemas import EdgeType, NodeType

_BUILT_IN = Registry()
# These say who someone is, what they may do, or what the server did. No sentence gets to settle that.
_RESERVED_TYPES = frozenset({"person"})
_RESERVED_EDGES = frozenset({"stewards", "routed-to", "grouped-under", "performs"})


def node_types(registry: Registry) -> dict[str, NodeType]:
    """A schema can take a built-in type out of reach of capture, but not bring one in."""
    return {
        name: kind
        for name, kind in registry.node_types.items()
        if kind.capturable and _BUILT_IN.node_type(name).capturable and name not in _RESERVED_TYPES
    }


def edge_types(registry: Registry) -> dict[str, EdgeType]:
    return {name: edge for name, edge in registry.edge_types.items() if edge.capturable and name not in _RESERVED_EDGES}


def first_status(kind: NodeType) -> str:
    allowed = kind.status.allowed
    if not allowed:
        return "open" if kind.queueable else ""
    return next((status for status in ("open", "active") if status in allowed), allowed[0])
