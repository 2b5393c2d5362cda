"""What a conversation is told without asking: a briefing where none is stored, and what no longer holds."""

from collections.abc import Iterable
from heapq import nlargest

from loreboard.graph.digests.compiler import Compilation, add_norms
from loreboard.graph.digests.corrections import firing
from loreboard.graph.graph import Graph
from loreboard.graph.importing.provenance import is_undecided, source_date, whole_of
from loreboard.graph.lifecycle import NON_RESOLVING, Replacements, is_live
from loreboard.model.node import Node

BRIEFED_DECISIONS = 10
BRIEFED_ARTIFACTS = 3


def compile_project(graph: Graph, project: str) -> Compilation:
    """Order what every task in a project should know: pins, the repo, norms, then its standing decisions."""
    result = Compilation(graph, project, firing(graph, [], project))
    result.picks.update(result.pins())
    for node_id in (graph.projects.resolve(project), graph.projects.group(project)):
        if node_id and node_id in graph.nodes and graph.nodes[node_id].type in ("repo", "project"):
            result.add(node_id, "match", "describes the project")
    add_norms(result, lambda **_: ())
    for kind, most in (("decision", BRIEFED_DECISIONS), ("artifact", BRIEFED_ARTIFACTS)):
        standing = (node for node in graph.of_type(kind) if not result.is_foreign(node) and _stands(graph, node))
        for node in nlargest(most, standing, key=_recency):
            result.add(node.id, "match", f"a recent {kind}")
    return result


def _recency(node: Node) -> tuple[bool, str, int, str]:
    # By length first, so that record 10 is later than record 9.
    return bool(node.project), source_date(node), len(node.id), node.id


def _stands(graph: Graph, node: Node) -> bool:
    if is_undecided(node) or whole_of(graph, node.id):
        return False
    return node.status not in (*NON_RESOLVING, "deprecated") and is_live(graph, node)


def withdrawn(graph: Graph, node_ids: Iterable[str]) -> dict[str, str]:
    """Say of each node that has been retracted or superseded which it was."""
    found, replacements = {}, Replacements(graph)
    for node in filter(None, map(graph.nodes.get, node_ids)):
        if node.retracted:
            found[node.id] = "retracted"
        elif newer := replacements.current(node.id):
            found[node.id] = f"superseded by {newer}"
    return found
