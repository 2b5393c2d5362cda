"""Work out whether a node is still live, from its status and the nodes that supersede or resolve it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from loreboard.graph.graph import ONLY_FOR, PENDING, GraphView
from loreboard.graph.importing.provenance import is_undecided, whole_of
from loreboard.model.api.nodes import Retraction
from loreboard.model.node import SOURCE_REMOVED, Node, file_order

TERMINAL = frozenset("done resolved superseded rejected closed completed abandoned answered merged".split())
NON_RESOLVING = frozenset({"rejected", "abandoned"})
NOT_ADOPTED = NON_RESOLVING | {"proposed", "draft"}
# From a newer statement to an older one that says otherwise, until someone settles which holds.
CONTRADICTS = "contradicts"
# The edges that can end their target.
CLOSING_EDGES = ("resolves", "answers", "supersedes")


class Resolution(NamedTuple):
    by: Node
    edge: str


def is_terminal(graph: GraphView, node: Node) -> bool:
    if node.retracted or SOURCE_REMOVED in node.extra:
        return True
    return node.status in TERMINAL or node.status in graph.registry.node_type(node.type).status.terminal


def retraction(node: Node) -> Retraction | None:
    if not node.retracted:
        return None
    return Retraction(at=node.text("retracted"), by=node.text("retracted_by"), reason=node.text("retracted_reason"))


def can_supersede(graph: GraphView, node: Node) -> bool:
    """Return whether a node's `supersedes` edges count: it is not rejected, abandoned or merely proposed."""
    withdrawn = graph.registry.node_type(node.type).status.non_resolving
    return not (node.status in NOT_ADOPTED or node.status in withdrawn or is_undecided(node) or node.type == PENDING)


def successor(graph: GraphView, node_id: str) -> str | None:
    """Return the node that supersedes this one. Of several, it is the last in file order."""
    found = successors(graph, node_id)
    return found[-1] if found else None


def successors(graph: GraphView, node_id: str) -> Sequence[str]:
    """Return the nodes that supersede this one or the record that it is part of, in file order."""
    if node_id in graph.successors:
        return graph.successors[node_id]
    sources = graph.sources("supersedes", node_id)
    if not sources:
        whole = whole_of(graph, node_id)
        return [one for one in successors(graph, whole.id) if one != node_id] if whole else ()
    node = graph.nodes.get(node_id)
    if node is None:
        return ()
    found = [graph.nodes[one] for one in sources if one != node_id and _replaces(graph, graph.nodes[one], node)]
    if any(_precedence(one) < _precedence(node) for one in found):
        # Writes break cycles, but imported and older files may hold one. Its last word stands.
        older = with_predecessors(graph, [node_id], lambda one: _precedence(one) <= _precedence(node))
        found = [one for one in found if one.id not in older]
    graph.successors[node_id] = sorted((one.id for one in found), key=file_order)
    return graph.successors[node_id]


def _replaces(graph: GraphView, source: Node, target: Node) -> bool:
    """Return whether an edge between these counts. A briefing or correction can only replace its own kind."""
    if source.text(ONLY_FOR) not in ("", target.text(ONLY_FOR)):
        # Others would be told to drop the target, and never what replaced it.
        return False
    is_hidden = target.type in graph.registry.hidden_types
    return (source.type == target.type if is_hidden else graph.traversable(source.id)) and can_supersede(graph, source)


def _precedence(node: Node) -> tuple[bool, int, str]:
    return node.status != "superseded", node.change, node.id


def with_predecessors(
    graph: GraphView, node_ids: Iterable[str], accept: Callable[[Node], bool] = lambda _: True
) -> dict[str, Node]:
    """Return these nodes and all that they supersede, directly or not, passing only through accepted nodes."""
    found: dict[str, Node] = {}
    due = list(node_ids)
    while due:
        node = graph.nodes.get(due.pop())
        if node and node.id not in found and accept(node):
            found[node.id] = node
            due += node.targets("supersedes") if can_supersede(graph, node) else ()
    return found


def predecessors(graph: GraphView, nodes: Iterable[Node]) -> list[Node]:
    """Return the nodes that may gain or lose a successor when these versions come or go."""
    return list(with_predecessors(graph, (to for node in nodes for to in node.targets("supersedes"))).values())


def conflicts(graph: GraphView, node: Node) -> list[tuple[Node, Node]]:
    """Return each unsettled clash that a node is in, as the newer statement and the older."""
    pairs = [(node.id, older) for older in node.targets(CONTRADICTS)]
    pairs += [(newer, node.id) for newer in sorted(graph.sources(CONTRADICTS, node.id))]
    return [
        (graph.nodes[newer], graph.nodes[older])
        for newer, older in pairs
        if newer != older and all(graph.traversable(one) and is_live(graph, graph.nodes[one]) for one in (newer, older))
    ]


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


def is_open(graph: GraphView, node: Node) -> bool:
    """Return whether a node is live, and no edge resolves it."""
    return is_live(graph, node) and not any(resolutions(graph, node))


def state(graph: GraphView, node: Node) -> str:
    """Return a node's status, or what has ended it while its status says otherwise."""
    if node.retracted:
        return node.status
    if successor(graph, node.id):
        return "superseded"
    if SOURCE_REMOVED in node.extra:
        return "removed"
    return "resolved" if not is_terminal(graph, node) and any(resolutions(graph, node)) else node.status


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
