"""Keep `supersedes` edges from forming a cycle, so that going back to an earlier decision leaves it standing."""

from collections.abc import Sequence

from loreboard.graph import lifecycle
from loreboard.graph.writes.draft import Draft
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile


def without_cycles(draft: Draft, files: Sequence[NodeFile]) -> list[NodeFile]:
    """Return the files of a write, followed by any others that must lose an edge to break a cycle.

    A node that gains a `supersedes` edge wins. In a cycle that was stored before, the node that stands now wins.
    """
    edited = {file.get("id"): file for file in files}
    for node_id, file in list(edited.items()):
        if not draft.sources("supersedes", node_id):
            continue
        node, old = Node.of(file), draft.nodes.get(node_id)
        targets = _replaced_by(draft, node)
        older = lifecycle.with_predecessors(draft, targets - {node_id})
        if node_id not in older:
            continue
        is_going_back = bool(targets - _replaced_by(draft, old))
        winner = node_id if is_going_back else lifecycle.Replacements(draft).current(node_id) or node_id
        for source in older.keys() & draft.sources("supersedes", winner):
            edited[source] = _without_edge(edited.get(source) or draft.file(source), winner)
        if is_going_back and node.status == "superseded":
            allowed = draft.registry.node_type(node.type).status.allowed
            edited[node_id] = edited[node_id].with_fields({"status": "active" if "active" in allowed else None})
    return list(edited.values())


def _replaced_by(draft: Draft, node: Node | None) -> set[str]:
    return set(node.targets("supersedes")) if node and lifecycle.can_supersede(draft, node) else set()


def _without_edge(file: NodeFile, target: str) -> NodeFile:
    return file.without_edges(lambda edge: edge.key == ("supersedes", target))
