"""Work out whether a node is still live, from its status and the nodes that supersede or resolve it."""

from collections.abc import Iterator
from typing import NamedTuple

from loreboard.graph.graph import GraphView
from loreboard.graph.importing.provenance import whole_of
from loreboard.model.api.nodes import Retraction
from loreboard.model.node import Node, file_order

TERMINAL = frozenset("done resolved superseded rejected closed completed abandoned answered merged".split())
NON_RESOLVING = frozenset({"rejected", "abandoned"})
# The edges that can end their target.
CLOSING_EDGES = ("resolves", "answers", "supersedes")


class Resolution(NamedTuple):
    by: Node
    edge: str


def is_terminal(graph: GraphView, node: Node) -> bool:
    if node.retracted:
        return True
    return node.status in TERMINAL or node.status in graph.registry.node_type(node.type).status.terminal


def retraction(node: Node) -> Retraction | None:
    if not node.retracted:
        return None
    return Retraction(at=node.text("retracted"), by=node.text("retracted_by"), reason=node.text("retracted_reason"))


def successor(graph: GraphView, node_id: str) -> str | None:
    """Return the node that supersedes this one. A briefing or correction can only replace its own kind."""
    sources = graph.sources("supersedes", node_id)
    if not sources and (whole := whole_of(graph, node_id)):
        sources = graph.sources("supersedes", whole.id)
    if not sources or node_id not in graph.nodes:
        return None
    if graph.nodes[node_id].type not in graph.registry.hidden_types:
        sources = [source for source in sources if graph.traversable(source)]
    else:
        sources = [source for source in sources if graph.nodes[source].type == graph.nodes[node_id].type]
    return max((source for source in sources if source != node_id), key=file_order, default=None)


class Replacements:
    """Finds the end of each chain of successors, walking each link once."""

    def __init__(self, graph: GraphView) -> None:
        self._graph = graph
        self._ends: dict[str, str] = {}

    def current(self, node_id: str) -> str | None:
        """Return the last node in this one's chain of successors, or None if nothing supersedes it."""
        chain: dict[str, None] = {}
        link: str | None = node_id
        while link is not None and link not in chain and link not in self._ends:
            chain[link] = None
            link = successor(self._graph, link)
        end = self._ends[link] if link in self._ends else next(reversed(chain))
        self._ends.update(dict.fromkeys(chain, end))
        return None if end == node_id else end


def is_live(graph: GraphView, node: Node) -> bool:
    return not is_terminal(graph, node) and successor(graph, node.id) is None


def resolving_edges(target_type: str) -> tuple[str, ...]:
    return ("resolves", "answers") if target_type == "question" else ("resolves",)


def can_resolve(graph: GraphView, source: Node) -> bool:
    withdrawn = source.status in NON_RESOLVING | {*graph.registry.node_type(source.type).status.non_resolving}
    return not withdrawn and successor(graph, source.id) is None


def resolutions(graph: GraphView, node: Node) -> Iterator[Resolution]:
    for edge in resolving_edges(node.type):
        for source in graph.sources(edge, node.id):
            if can_resolve(graph, graph.nodes[source]):
                yield Resolution(graph.nodes[source], edge)


def lagging_resolution(graph: GraphView, node: Node) -> Resolution | None:
    """Return what resolved a node whose status still reads as open."""
    first = min(resolutions(graph, node), key=lambda found: file_order(found.by.id), default=None)
    return None if first is None or is_terminal(graph, node) else first


def open_findings(graph: GraphView, node_id: str) -> list[Node]:
    about = (graph.nodes[source] for source in graph.sources("relates-to", node_id))
    findings = [node for node in about if node.type == "finding" and is_live(graph, node)]
    return sorted(findings, key=lambda node: file_order(node.id))
