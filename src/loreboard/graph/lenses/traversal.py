"""The `traverse` step of a query: a breadth-first walk that reaches each node once."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from heapq import merge
from itertools import repeat
from typing import NamedTuple

from loreboard.errors import Invalid
from loreboard.graph.graph import Graph
from loreboard.graph.lenses.syntax import Traverse
from loreboard.model.node import Node
from loreboard.model.problems import quoted

_OPPOSITE = {"out": "in", "in": "out"}


class Link(NamedTuple):
    """One step from `near` to `far`. Going "in", the edge is written on `far`."""

    far: str
    edge: str
    dir: str
    near: str

    def reversed(self) -> "Link":
        return Link(self.near, self.edge, _OPPOSITE[self.dir], self.far)


@dataclass
class Walk:
    """Holds the nodes nearest first, the link that first reached each, and the links that reached one again."""

    nodes: list[Node]
    reached_by: dict[str, Link] = field(default_factory=dict)
    repeats: list[Link] = field(default_factory=list)
    # It stopped at its limit, with more to reach.
    is_cut: bool = False


def walk(graph: Graph, traverse: Traverse, unseen: Container[str] = ()) -> Walk:
    """Walk breadth first from the start node, skipping the `unseen` nodes (other than the start)."""
    start = graph.nodes.get(traverse.start)
    if start is None:
        raise Invalid(f"traverse.from: there is no node {quoted(traverse.start)}")
    # Briefings and lenses point at much and explain nothing, so only a walk that starts on one meets them.
    hidden = graph.registry.hidden_types if graph.traversable(start.id) else frozenset()
    followed = None if traverse.follow is None else _followed(graph, traverse.follow)
    found, frontier = Walk([start]), [start]
    for _ in range(traverse.depth):
        known = len(found.nodes)
        for node in frontier:
            for link in _links(graph, node, followed, _directions(traverse, found.reached_by.get(node.id))):
                far = graph.nodes.get(link.far)
                if far is None or far.type in hidden or far.id in unseen:
                    continue
                if far is start or far.id in found.reached_by:
                    found.repeats.append(link)
                elif len(found.nodes) == traverse.limit:
                    found.is_cut = True
                    return found
                else:
                    found.reached_by[far.id] = link
                    found.nodes.append(far)
        frontier = found.nodes[known:]
    return found


def _followed(graph: Graph, labels: list[str]) -> set[str]:
    """Return the edge types that these labels, aliases or inverse labels mean. An unknown one is kept as written."""
    return {name.type if (name := graph.registry.edge_name(label)) else label.lower() for label in labels}


def _directions(traverse: Traverse, arrival: Link | None) -> tuple[str, ...]:
    if traverse.direction == "lineage" and arrival:
        return (arrival.dir,)
    return (traverse.direction,) if traverse.direction in _OPPOSITE else ("out", "in")


def _links(graph: Graph, node: Node, followed: set[str] | None, directions: tuple[str, ...]) -> Iterator[Link]:
    """Yield a node's links, sorted so that their order does not depend on the order of writes."""
    if "out" in directions:
        yield from sorted(
            Link(to, kind, "out", node.id) for kind, to in node.edges if followed is None or kind in followed
        )
    if "in" in directions:
        inbound = (pair for pair in graph.inbound(node.id) if followed is None or pair[0] in followed)
        ends = merge(*(zip(sorted(sources), repeat(kind)) for kind, sources in inbound))
        yield from (Link(source, kind, "in", node.id) for source, kind in ends)
