"""Reopen resolved work. An edge closes it whatever its status, so the write that reopens it must change that edge."""

from collections.abc import Iterable

from loreboard.graph import lifecycle
from loreboard.graph.writes.draft import Draft
from loreboard.model.header import Edge
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile


def was_reopened(draft: Draft, node: Node) -> bool:
    """Return whether this version takes a node out of a final status. Undoing a retraction does not."""
    old = draft.nodes.get(node.id)
    if old is None or old.retracted:
        return False
    return lifecycle.is_terminal(draft, old) and not lifecycle.is_terminal(draft, node)


def unlinked_resolvers(draft: Draft, node: Node) -> dict[str, NodeFile]:
    """Return the files of the nodes that resolve or answer a piece of work, edited so that they only relate to it."""
    kind = draft.registry.node_type(node.type)
    if not kind.queueable or node.status in kind.status.needs_resolver:
        return {}
    closing, kept = {(edge, node.id) for edge in lifecycle.resolving_edges(node.type)}, Edge("relates-to", node.id)
    files = {}
    for source, _ in lifecycle.resolutions(draft, node):
        if source.id != node.id:
            file = draft.file(source.id).without_edges(lambda edge: edge.key in closing)
            files[source.id] = file if kept.key in source.edges else file.with_edge(kept)
    return files


def warnings(node: Node, resolvers: Iterable[str]) -> list[str]:
    return [f"{node.id} is open again, so {one} now relates to it and no longer closes it" for one in resolvers]
