"""Find the existing nodes that duplicate, contradict, resemble or relate to a captured text."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from loreboard.graph.capture import proposals
from loreboard.graph.capture.clashes import clash
from loreboard.graph.capture.intent import Intent, is_work
from loreboard.graph.capture.wording import difference, statement
from loreboard.graph.graph import ONLY_FOR, PENDING, GraphView
from loreboard.graph.importing.provenance import whole_of
from loreboard.graph.lifecycle import conflicts, is_live, lagging_resolution
from loreboard.graph.writes.draft import Draft
from loreboard.model.api.capture import Capture
from loreboard.model.node import CHILD_OF, Node

# Similarity runs from 0 to 1.
RESEMBLES = 0.6
RELATED = 0.25
MAX_RESEMBLED = 3
MAX_RELATED = 3
MAX_CLASHES = 8
# A capture cannot repeat a longer body.
_MAX_STATEMENT_CHARS = 4000


class SearchResults(NamedTuple):
    """What search found for a text, as ids, best first."""

    similar: Sequence[str]
    # Those that a digest would lead with.
    relevant: Sequence[str]
    cited: Sequence[str]
    # A wider net, since a clashing statement lacks the very words that make the text stand out.
    same_subject: Sequence[str]
    similarity: Callable[[str], float]


class Resemblance(NamedTuple):
    id: str
    title: str
    difference: str
    # How the two cannot both hold, or "".
    clash: str


class SimilarNodes(NamedTuple):
    same: Node | None
    resembled: list[Resemblance]
    related: list[str]
    cited: list[str]
    # Every live node that was looked at.
    near: list[Node]
    intent: Intent


def is_current(graph: GraphView, node: Node) -> bool:
    return is_live(graph, node) and lagging_resolution(graph, node) is None


def can_clash(graph: GraphView, node_type: str) -> bool:
    """Return whether a type states what is true. Two pieces of work can differ without either being wrong."""
    return node_type == PENDING or not graph.registry.node_type(node_type).queueable


def find_similar(draft: Draft, request: Capture, found: SearchResults, intent: Intent) -> SimilarNodes:
    """Compare a text with the search results. It can repeat or clash only with nodes that have the same audience."""
    text, project = request.text, request.context.project
    types = (*proposals.node_types(draft.registry), PENDING)

    def is_peer(node: Node) -> bool:
        whole = whole_of(draft, node.id) or node
        return node.text(ONLY_FOR) == intent.only_for and {node.id, whole.id}.isdisjoint(intent.superseded_ids)

    candidates = (draft.nodes[node_id] for node_id in dict.fromkeys([*found.relevant, *found.similar]))
    near = [node for node in candidates if is_current(draft, node)]
    words, same = statement(text), None
    closest: dict[str, tuple[float, str]] = {}
    for node in filter(is_peer, near):
        body = draft.file(node.id).body
        wordings = dict.fromkeys([node.summary, body] if 0 < len(body) <= _MAX_STATEMENT_CHARS else [node.summary])
        can_duplicate = not same and node.type in types and _is_in_scope(draft, node, project, is_work(request))
        can_duplicate = can_duplicate and not _has_other_parent(node, request.context.parent)
        if can_duplicate and words and any(_is_same_statement(wording, text, words) for wording in wordings):
            same = node
            # A reversal may still need a node of its own.
            if not intent.superseded:
                return SimilarNodes(same, [], [], [], near, intent)
        else:
            closest[node.id] = max((found.similarity(wording), wording) for wording in (*wordings, node.title))

    rivals = (draft.nodes[node_id] for node_id in dict.fromkeys([*closest, *found.same_subject]))
    clashing = _clashing(draft, request, [one for one in rivals if is_peer(one) and one.type in types and one != same])
    known = {one.id for one in clashing}
    inherited = (
        one for one in _inherited_clashes(draft, intent) if one.id not in known and draft.nodes[one.id] != same
    )
    clashing = [*clashing, *(one for one in inherited if is_peer(draft.nodes[one.id]))][:MAX_CLASHES]
    ranked = sorted(closest.keys() - {one.id for one in clashing}, key=lambda node_id: (-closest[node_id][0], node_id))
    alike = [
        Resemblance(node_id, draft.nodes[node_id].title, difference(text, closest[node_id][1]), "")
        for node_id in ranked[: max(0, MAX_RESEMBLED - len(clashing))]
        if closest[node_id][0] >= RESEMBLES
    ]
    related = [node_id for node_id in found.relevant if node_id in closest and closest[node_id][0] >= RELATED]
    return SimilarNodes(same, [*clashing, *alike], related[:MAX_RELATED], list(found.cited), near, intent)


def _clashing(graph: GraphView, request: Capture, nodes: Sequence[Node]) -> list[Resemblance]:
    text, project = request.text, graph.projects.resolve(request.context.project)
    found = []
    for node in nodes:
        # Two repositories may choose differently, even in one group.
        applies = not (project and node.project) or graph.projects.resolve(node.project) == project
        reason = clash(text, [node.summary, node.title]) if applies and can_clash(graph, node.type) else ""
        if reason:
            found.append(Resemblance(node.id, node.title, difference(text, node.summary), reason))
    return found[:MAX_CLASHES]


def _inherited_clashes(graph: GraphView, intent: Intent) -> Iterable[Resemblance]:
    """Return what the superseded nodes had put in doubt. A second change of mind does not make the first view true."""
    return {
        older.id: Resemblance(older.id, older.title, "", f"so did {node.id}, which this replaces")
        for node in intent.superseded
        for newer, older in conflicts(graph, node)
        if newer.id == node.id
    }.values()


def _is_same_statement(wording: str, text: str, words: list[str]) -> bool:
    # Lengths first, because splitting a long body into words is the slow part.
    return len(text) / 3 <= len(wording) <= len(text) * 3 and statement(wording) == words


def _has_other_parent(node: Node, parent: str) -> bool:
    """Two epics may each have a child called "Write the tests"."""
    parents = node.targets(CHILD_OF)
    return bool(parent and parents) and parent not in parents


def _is_in_scope(graph: GraphView, node: Node, project: str, must_queue: bool) -> bool:
    """Return whether a node's project lets it be the text's duplicate. Work must be in its own project's queue."""
    same_project = graph.projects.resolve(node.project) == graph.projects.resolve(project)
    if must_queue:
        return same_project and graph.registry.node_type(node.type).queueable
    return same_project or not node.project
