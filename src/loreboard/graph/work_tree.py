"""Collect the work that a node waits for: its blockers and children, and theirs in turn."""

from collections import deque
from collections.abc import Iterator
from heapq import nsmallest

from loreboard import limits
from loreboard.graph import lifecycle
from loreboard.graph.graph import Graph
from loreboard.model.api.nodes import Branch
from loreboard.model.header import clip
from loreboard.model.node import CHILD_OF

_TITLE_CHARS = 100


def work_tree(graph: Graph, root: str) -> list[Branch]:
    """Return the tree in reading order. Nearer and open nodes get the room first, and each is expanded once."""
    below: dict[str, list[Branch]] = {}
    due, room, expanded = deque([(root, 1)]), limits.TREE_NODES, {root}
    while due:
        node_id, depth = due.popleft()
        branches = below[node_id] = []
        for relation, edge in (("blocker", "blocks"), ("child", CHILD_OF)):
            ids = [one for one in graph.sources(edge, node_id) if one != node_id]
            ranked = ((not lifecycle.is_open(graph, graph.nodes[one]), one) for one in ids)
            # Each of the root's two lists has the whole room, so that neither hides the other.
            shown = nsmallest(limits.TREE_NODES if depth == 1 else max(room, 0), ranked)
            for is_closed, one in shown:
                node = graph.nodes[one]
                title, state = clip(node.title, _TITLE_CHARS), lifecycle.state(graph, node)
                branches.append(Branch(depth=depth, relation=relation, id=one, title=title, state=state or None))
                if not is_closed and one not in expanded:
                    expanded.add(one)
                    due.append((one, depth + 1))
            if len(ids) > len(shown):
                branches.append(Branch(depth=depth, relation=relation, more=len(ids) - len(shown)))
            room -= len(shown)

    def walk(node_id: str) -> Iterator[Branch]:
        for branch in below.pop(node_id):
            yield branch
            inner = below.get(branch.id or "")
            if branch.id and inner and inner[0].depth == branch.depth + 1:
                yield from walk(branch.id)

    return list(walk(root))
