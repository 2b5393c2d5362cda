"""Find the existing nodes that duplicate, resemble or relate to a captured text."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from loreboard.graph.capture.wording import difference, statement
from loreboard.graph.graph import PENDING, GraphView
from loreboard.graph.lifecycle import is_live, lagging_resolution
from loreboard.graph.writes.draft import Draft
from loreboard.model.node import Node

# Similarity runs from 0 to 1.
RESEMBLES = 0.6
RELATED = 0.25
MAX_RESEMBLED = 3
MAX_RELATED = 3
# A capture cannot repeat a longer body.
_MAX_STATEMENT_CHARS = 4000


class SearchResults(NamedTuple):
    """What search found for a text, as ids, best first."""

    similar: Sequence[str]
    # Those that a digest would lead with.
    relevant: Sequence[str]
    cited: Sequence[str]
    similarity: Callable[[str], float]


class Resemblance(NamedTuple):
    id: str
    title: str
    difference: str


class SimilarNodes(NamedTuple):
    same: Node | None
    resembled: list[Resemblance]
    related: list[str]
    cited: list[str]
    # Every live node that was looked at.
    near: list[Node]


def is_current(graph: GraphView, node: Node) -> bool:
    return is_live(graph, node) and lagging_resolution(graph, node) is None


def find_similar(
    draft: Draft, text: str, project: str, found: SearchResults, types: Collection[str], *, is_work: bool = False
) -> SimilarNodes:
    """Compare a text with the search results. Only a node of one of `types` can be its duplicate."""
    candidates = (draft.nodes[node_id] for node_id in dict.fromkeys([*found.relevant, *found.similar]))
    near = [node for node in candidates if is_current(draft, node)]
    words = statement(text)
    closest: dict[str, tuple[float, str]] = {}
    for node in near:
        body = draft.file(node.id).body
        wordings = dict.fromkeys([node.summary, body] if 0 < len(body) <= _MAX_STATEMENT_CHARS else [node.summary])
        closest[node.id] = max((found.similarity(wording), wording) for wording in (*wordings, node.title))
        can_duplicate = node.type in (*types, PENDING) and _is_in_scope(draft, node, project, is_work)
        if can_duplicate and words and any(_is_same_statement(wording, text, words) for wording in wordings):
            return SimilarNodes(node, [], [], [], near)
    alike = sorted((node for node in near if closest[node.id][0] >= RESEMBLES), key=lambda node: -closest[node.id][0])
    resembled = [Resemblance(one.id, one.title, difference(text, closest[one.id][1])) for one in alike[:MAX_RESEMBLED]]
    related = [node_id for node_id in found.relevant if node_id in closest and closest[node_id][0] >= RELATED]
    return SimilarNodes(None, resembled, related[:MAX_RELATED], list(found.cited), near)


def _is_same_statement(wording: str, text: str, words: list[str]) -> bool:
    # Lengths first, because splitting a long body into words is the slow part.
    return len(text) / 3 <= len(wording) <= len(text) * 3 and statement(wording) == words


def _is_in_scope(graph: GraphView, node: Node, project: str, is_work: bool) -> bool:
    """Return whether a node's project lets it be the text's duplicate. Work must be in its own project's queue."""
    same_project = graph.projects.resolve(node.project) == graph.projects.resolve(project)
    if is_work:
        return same_project and graph.registry.node_type(node.type).queueable
    return same_project or not node.project
