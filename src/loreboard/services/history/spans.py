"""Reads from the log when each node was created and completed, and keeps that until the node changes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from loreboard.graph.catalogue import terminal_statuses
from loreboard.graph.graph import Graph
from loreboard.graph.history import dating
from loreboard.graph.history.analytics import Span
from loreboard.graph.lifecycle import CLOSING_EDGES, predecessors
from loreboard.graph.registry import Registry
from loreboard.model.node import Node
from loreboard.runtime.core import Core
from loreboard.runtime.derived import Changes
from loreboard.store import history

# How many nodes are read each time the graph is locked.
_PAGE = 400


def of_types(core: Core, types: Collection[str]) -> list[Span]:
    with core.derived(_Spans).current() as spans:
        return spans.of_types(types)


class _Spans:
    """Holds the spans of the node types that have been asked for."""

    def __init__(self, core: Core, graph: Graph) -> None:
        self._core, self._graph = core, graph
        self._registry = graph.registry
        self._by_type: dict[str, dict[str, Span]] = {}

    def update(self, changes: Changes) -> None:
        with self._core.read():
            if self._graph.registry is not self._registry:
                self._registry, self._by_type = self._graph.registry, {}
            if not self._by_type:
                return
            versions = [version for pair in changes for version in pair if version]
            closed = [*self._closed_by(versions), *predecessors(self._graph, versions)]
            # A node that is superseded stops resolving others.
            due = {node.id for node in (*(new for _, new in changes), *closed, *self._closed_by(closed))}
        for spans in self._by_type.values():
            for node_id in due:
                spans.pop(node_id, None)
        for span in self._read(due, self._by_type):
            self._by_type[span.node.type][span.node.id] = span

    def of_types(self, types: Collection[str]) -> list[Span]:
        for kind in set(types).difference(self._by_type):
            with self._core.read():
                ids = [node.id for node in self._graph.of_type(kind)]
            if ids:
                self._by_type[kind] = {span.node.id: span for span in self._read(ids, [kind])}
        return [span for kind in types for span in self._by_type.get(kind, {}).values()]

    def _closed_by(self, closers: Iterable[Node]) -> list[Node]:
        nodes = self._graph.nodes
        return [nodes[to] for closer in closers for to in closer.targets(*CLOSING_EDGES) if to in nodes]

    def _read(self, ids: Iterable[str], types: Collection[str]) -> Iterator[Span]:
        due, graph = sorted(ids), self._graph
        for start in range(0, len(due), _PAGE):
            with self._core.read():
                nodes = (graph.nodes[node_id] for node_id in due[start : start + _PAGE])
                page = [dating.state_of(graph, node) for node in nodes if node.type in types]
                registry = graph.registry
            yield from self._dated(page, registry)

    def _dated(self, page: Sequence[dating.NodeState], registry: Registry) -> list[Span]:
        terminal = {one.node.id: one.node for one in page if one.terminal}
        with self._core.database.reading() as connection:
            births = history.births(connection, [one.node.change for one in page])
            transitions = {
                node_id: dating.transition(versions, terminal_statuses(registry, terminal[node_id].type))
                for node_id, versions in history.versions(connection, {one.id: one.change for one in terminal.values()})
            }
        links = self._links([one for one in page if one.closers and not transitions.get(one.node.id)])
        return [
            dating.span(one, dating.created(one.node, births[one.node.id]), transitions, links.get(one.node.id, ()))
            for one in page
        ]

    def _links(self, closed: Sequence[dating.NodeState]) -> dict[str, list[int]]:
        """Return, for each node, when each edge that closes it was made."""
        edges: dict[str, list[tuple[Node, str, str]]] = defaultdict(list)
        for one in closed:
            for source, edge_type in one.closers:
                edges[source.id].append((source, edge_type, one.node.id))
        sources = [(source_id, own[0][0].change) for source_id, own in edges.items()]
        times: dict[str, list[int]] = defaultdict(list)
        with self._core.database.reading() as connection:
            for start in range(0, len(sources), _PAGE):
                for source_id, versions in history.versions(connection, dict(sources[start : start + _PAGE])):
                    for source, edge_type, to in edges[source_id]:
                        times[to].append(dating.linked(source, edge_type, to, versions))
        return times
