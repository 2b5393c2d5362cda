"""The graph as columns, so that ranking all of it is a few array operations."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loreboard.graph.graph import Graph
from loreboard.graph.lifecycle import predecessors
from loreboard.graph.queue.facts import FACTS, FIXED_TYPES, facts_of
from loreboard.graph.queue.reach import explore, reach_counts
from loreboard.graph.registry import Registry
from loreboard.model.node import CHILD_OF, Node

Array = NDArray[Any]


def grown(array: Array, size: int) -> Array:
    """Return the array with at least this many rows, the new ones zero."""
    if len(array) >= size:
        return array
    larger = np.zeros((size + size // 8, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class Table:
    """Holds a row of facts for each node, and a row for each edge. `refresh` needs the graph to hold still.

    Every id has a row for good, also one that is only the target of an edge.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._registry: Registry | None = None
        self.ids: list[str] = []
        self.rows: dict[str, int] = {}
        self.projects: dict[str, int] = {"": 0}
        self.types = dict(FIXED_TYPES)
        self.askers: dict[str, int] = {"": 0}
        # Rises with each refresh that found a change.
        self.version = 0
        # By row. `nodes` holds 0 for a missing one; `touched` is the version at which it or its edges last changed.
        self.nodes: Array = np.zeros(0, object)
        self.facts: Array = np.zeros(0, FACTS)
        self.blocking: Array = np.zeros(0, np.int32)
        self.touched: Array = np.zeros(0, np.int64)
        # By edge.
        self.sources: Array = np.zeros(0, np.intp)
        self.targets: Array = np.zeros(0, np.intp)
        self.blocks: Array = np.zeros(0, bool)
        self.child_of: Array = np.zeros(0, bool)

    def row(self, node_id: str) -> int:
        row = self.rows.get(node_id)
        if row is None:
            row = self.rows[node_id] = len(self.ids)
            self.ids.append(node_id)
        return row

    def known_rows(self, ids: Iterable[str]) -> list[int]:
        return [row for node_id in ids if (row := self.rows.get(node_id, len(self.facts))) < len(self.facts)]

    def marked(self, rows: Array | list[int]) -> Array:
        marked = np.zeros(len(self.facts), bool)
        marked[rows] = True
        return marked

    def refresh(self, changed: Sequence[Node]) -> None:
        graph = self._graph
        if graph.registry is not self._registry:
            self._rebuild()
        elif changed:
            self._update(changed)
        self._registry = graph.registry

    def _rebuild(self) -> None:
        nodes = list(self._graph.nodes.values())
        self._store(nodes, relinked=nodes)
        self.touched[:] = self.version
        self._read_facts(nodes)
        self.blocking[:] = 0
        self._count_blocking({self.ids[row] for row in self.sources[self.blocks].tolist()})

    def _update(self, nodes: Sequence[Node]) -> None:
        graph = self._graph
        before = {old.id: old for old in self.nodes[self.known_rows(node.id for node in nodes)] if old}
        relinked = [node for node in nodes if node.id not in before or node.edges != before[node.id].edges]
        self._store(nodes, relinked)
        versions = [*nodes, *before.values()]
        near = [to for node in versions for _, to in node.edges]
        near += [one for node in nodes if node.id not in before for _, ids in graph.inbound(node.id) for one in ids]
        self.touched[self.known_rows([*(node.id for node in nodes), *near])] = self.version
        # A node's edges can end their targets, and a node that is superseded no longer resolves its own.
        versions += predecessors(graph, versions)
        versions += self._targets(versions, "resolves", "answers")
        flipped = self._read_facts([graph.nodes[node_id] for node_id in {node.id for node in versions}])
        for node in relinked:
            if node.id in before and node.targets("blocks") != before[node.id].targets("blocks"):
                flipped.append(node.id)
        upstream = {source for node_id in flipped for source in graph.sources("blocks", node_id)}
        self._count_blocking(explore({*flipped, *upstream}, lambda one: self._live(graph.sources("blocks", one))))

    def _targets(self, nodes: Iterable[Node], *edge_types: str) -> list[Node]:
        targets = {to for node in nodes for to in node.targets(*edge_types)}
        return [self._graph.nodes[to] for to in targets if to in self._graph.nodes]

    def _store(self, nodes: Sequence[Node], relinked: Sequence[Node]) -> None:
        self.version += 1
        rows = [self.row(node.id) for node in nodes]
        owners = np.array([self.rows[node.id] for node in relinked], np.intp)
        targets = np.array([self.row(to) for node in relinked for _, to in node.edges], np.intp)
        blocks = np.array([kind == "blocks" for node in relinked for kind, _ in node.edges], bool)
        child_of = np.array([kind == CHILD_OF for node in relinked for kind, _ in node.edges], bool)
        sources = np.repeat(owners, [len(node.edges) for node in relinked])
        self.nodes, self.facts, self.blocking, self.touched = (
            grown(column, len(self.ids)) for column in (self.nodes, self.facts, self.blocking, self.touched)
        )
        if self.nodes[owners].any():
            kept = ~self.marked(owners).take(self.sources)
            self.sources, self.targets = self.sources[kept], self.targets[kept]
            self.blocks, self.child_of = self.blocks[kept], self.child_of[kept]
        if len(sources):
            self.sources = np.concatenate([self.sources, sources])
            self.targets = np.concatenate([self.targets, targets])
            self.blocks = np.concatenate([self.blocks, blocks & (sources != targets)])
            self.child_of = np.concatenate([self.child_of, child_of & (sources != targets)])
        self.nodes[rows] = np.fromiter(nodes, object)

    def _read_facts(self, nodes: Sequence[Node]) -> list[str]:
        """Return the nodes that became live, or stopped being so."""
        rows = np.array([self.rows[node.id] for node in nodes], np.intp)
        read = (facts_of(self._graph, node, self.projects, self.types, self.askers) for node in nodes)
        facts = np.fromiter(read, FACTS, len(nodes))
        flipped = rows[self.facts["live"][rows] != facts["live"]]
        self.facts[rows] = facts
        return [self.ids[row] for row in flipped.tolist()]

    def _count_blocking(self, ids: Collection[str]) -> None:
        counts = reach_counts(
            explore(self._live(ids), lambda one: self._live(self._graph.nodes[one].targets("blocks")))
        )
        self.blocking[self.known_rows(counts)] = list(counts.values())

    def _live(self, ids: Collection[str]) -> list[str]:
        live = self.facts["live"]
        return [node_id for node_id in ids if live[self.rows[node_id]]]
