"""Each node's dates of creation and completion, read from the log once and again when it changes."""

import threading
from collections import defaultdict
from collections.abc import Collection, Sequence

from loreboard.graph.catalogue import terminal_statuses
from loreboard.graph.history import dating
from loreboard.graph.history.analytics import Span
from loreboard.graph.lifecycle import CLOSING_EDGES
from loreboard.graph.registry import Registry
from loreboard.model.node import Node
from loreboard.runtime.core import Core
from loreboard.store import history

# How many nodes are looked at in one turn at the graph's lock.
_PAGE = 400


class Spans:
    """Holds only the types that have been asked for. A write does no more than note which nodes to date again."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._lock = threading.Lock()
        self._registry: Registry | None = None
        self._by_type: dict[str, dict[str, Span]] = {}
        self._outdated: set[str] = set()
        core.cache.graph.watchers.append(self._changed)

    def of_types(self, types: Collection[str]) -> list[Span]:
        with self._lock:
            try:
                self._refresh(types)
            except BaseException:
                # What was due is no longer noted, so the next call starts again.
                self._by_type.clear()
                raise
            return [span for kind in types for span in self._by_type.get(kind, {}).values()]

    def _changed(self, old: Node | None, new: Node) -> None:
        nodes = self._core.cache.graph.nodes
        closed = [to for one in (old, new) if one for to in one.targets(*CLOSING_EDGES) if to in nodes]
        self._outdated.update([new.id], closed)
        # A node that is superseded stops resolving others.
        for to in closed:
            self._outdated.update(one for one in nodes[to].targets(*CLOSING_EDGES) if one in nodes)

    def _refresh(self, types: Collection[str]) -> None:
        replica = self._core.cache
        with replica.lock:
            graph = replica.graph
            if graph.registry is not self._registry:
                self._registry, self._by_type = graph.registry, {}
            outdated, self._outdated = self._outdated, set()
            unread = {kind: list(graph.of_type(kind)) for kind in types if kind not in self._by_type}
        for spans in self._by_type.values():
            for node_id in outdated:
                spans.pop(node_id, None)
        self._by_type.update({kind: {} for kind, nodes in unread.items() if nodes})
        due = sorted(outdated.union(node.id for nodes in unread.values() for node in nodes))
        for start in range(0, len(due), _PAGE):
            with replica.lock:
                nodes = (graph.nodes[node_id] for node_id in due[start : start + _PAGE])
                page = [dating.state_of(graph, node) for node in nodes if node.type in self._by_type]
                registry = graph.registry
            for span in self._dated(page, registry):
                self._by_type[span.node.type][span.node.id] = span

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
