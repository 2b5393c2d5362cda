"""Summarize nodes for the web pages: alone, grouped by edge, and as a lineage diagram."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

from loreboard import limits
from loreboard.graph import lifecycle
from loreboard.graph.graph import Graph
from loreboard.model.api.browsing import EdgeGroup, Lineage, ViewNode
from loreboard.model.api.search import NodeSummary
from loreboard.model.header import clip
from loreboard.model.node import COMMENT, COMMENTS_ON, SOURCE_REMOVED, Node

INBOUND_SHOWN = 8
INBOUND_PAGE = 100
# Only an imported file can hold more than a write may.
OUTBOUND_SHOWN = 100
# How many nodes are drawn at each step away from the focus, in each direction.
LINEAGE_STEPS = (5, 3)


def summarize(graph: Graph, node: Node) -> NodeSummary:
    resolution = next(lifecycle.resolutions(graph, node), None)
    return NodeSummary(
        id=node.id,
        type=node.type,
        title=clip(node.title, limits.TITLE_CHARS),
        summary=clip(node.summary, 2 * limits.SUMMARY_CHARS),
        status=node.status or None,
        project=node.project or None,
        source_removed=SOURCE_REMOVED in node.extra or None,
        superseded_by=lifecycle.successor(graph, node.id),
        resolved_by=resolution.by.id if resolution else None,
        retracted=node.retracted,
    )


def edge_groups(graph: Graph, node: Node, request: ViewNode) -> list[EdgeGroup]:
    """Return the node's own edges and then those to it, the weightiest types first."""

    def group(kind: str, ids: Sequence[str], skip: int, most: int, *, inbound: bool) -> EdgeGroup:
        ends = {
            end: summarize(graph, graph.nodes[end]) if end in graph.nodes else None for end in ids[skip : skip + most]
        }
        return EdgeGroup(type=kind, inbound=inbound, count=len(ids), skipped=skip, ends=ends)

    targets: dict[str, list[str]] = {}
    for kind, to in node.edges:
        targets.setdefault(kind, []).append(to)
    groups = [group(kind, ids, 0, OUTBOUND_SHOWN, inbound=False) for kind, ids in targets.items()]
    for kind, every in graph.inbound(node.id):
        # Comments are shown as themselves.
        sources = [one for one in every if graph.nodes[one].type != COMMENT] if kind == COMMENTS_ON else every
        skip, most = (request.skip, INBOUND_PAGE) if kind == request.edges else (0, INBOUND_SHOWN)
        groups += [group(kind, sources[::-1], skip, most, inbound=True)] if sources else []
    return sorted(groups, key=lambda one: (one.inbound, -graph.registry.weight(one.type), one.type))


def lineage(graph: Graph, focus: Node) -> Lineage:
    """Collect ancestors and descendants along the heaviest edges. The walk never turns, so it meets no siblings."""
    drawn, is_partial = {focus.id: focus}, False
    for inbound in (False, True):
        frontier = [focus.id]
        for room in LINEAGE_STEPS:
            weights: dict[str, float] = {}
            for node_id in frontier:
                for kind, other in _steps(graph, node_id, inbound=inbound):
                    if other in graph.nodes and other not in drawn and graph.nodes[other].type != COMMENT:
                        weights[other] = max(weights.get(other, 0), graph.registry.weight(kind))
            frontier = nlargest(room, weights, key=weights.__getitem__)
            is_partial |= len(weights) > room
            drawn |= {node_id: graph.nodes[node_id] for node_id in frontier}
    edges = [(node.id, kind, to) for node in drawn.values() for kind, to in node.edges if to in drawn and to != node.id]
    return Lineage(nodes=[summarize(graph, node) for node in drawn.values()], edges=edges, is_partial=is_partial)


def _steps(graph: Graph, node_id: str, *, inbound: bool) -> Iterator[tuple[str, str]]:
    if inbound:
        for kind, sources in graph.inbound(node_id):
            yield from ((kind, source) for source in reversed(sources[-INBOUND_PAGE:]))
    else:
        yield from graph.nodes[node_id].edges[:OUTBOUND_SHOWN]
