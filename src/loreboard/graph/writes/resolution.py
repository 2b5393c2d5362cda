"""Resolve work, triage a capture, or review a proposal. Each stages all of its files, or raises."""

from loreboard import limits
from loreboard.errors import Conflict, Invalid
from loreboard.graph import lifecycle
from loreboard.graph.capture import proposals, staging
from loreboard.graph.graph import PENDING, GraphView
from loreboard.graph.schemas import NodeType
from loreboard.graph.writes import edits
from loreboard.graph.writes.authority import REVIEWED_TYPES
from loreboard.graph.writes.credentials import refuse_credentials, withheld
from loreboard.graph.writes.draft import Draft, require
from loreboard.model.api.nodes import AddEdge, PutNode, SetStatus, Written
from loreboard.model.api.settling import Resolve, Review, Settled, Triage
from loreboard.model.header import Edge, clip, printable
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted

_INSTEAD = {
    "schema": "activate or reject it",
    "workflow": "activate or reject it",
    "workflow-run": "complete its steps, or cancel it",
    PENDING: "triage it",
}


def is_resolvable(graph: GraphView, node: Node) -> bool:
    is_work = graph.registry.node_type(node.type).queueable or node.type in ("question", "finding")
    return is_work and node.type not in _INSTEAD


def resolve(draft: Draft, request: Resolve) -> Settled:
    refuse_credentials(f"{request.id} {request.title} {request.reason}")
    node = _require_unretracted(draft, request.id)
    kind = draft.registry.node_type(node.type)
    if not printable(request.reason):
        raise Invalid("reason: say what was done, or give the answer")
    if not is_resolvable(draft, node):
        raise Conflict(f"a {node.type} is not work that can be resolved; {_INSTEAD.get(node.type, 'supersede it')}")
    notes = [found.by for found in lifecycle.resolutions(draft, node)]
    note = next((one.id for one in notes if _says(draft, one, request.reason)), None)
    added = None if note else _write_note(draft, node, request)
    status = next(iter(_final_statuses(kind)), None)
    if lifecycle.is_terminal(draft, node):
        written = edits.unchanged(draft.file(node.id))
        written.warnings += [f"{node.id} was already {node.status}; this note is kept too"] if added else []
    elif status:
        written = edits.set_status(draft, SetStatus(id=node.id, status=status))
    else:
        written = edits.unchanged(draft.file(node.id))
    if added:
        written.status = "updated"
        written.warnings += added.warnings
    return _reply(draft, written, added.id if added else note)


def _final_statuses(kind: NodeType) -> list[str]:
    """Return the statuses that say a node of this type was dealt with, the most fitting first."""
    rules = kind.status
    named = [*rules.needs_resolver, *rules.terminal, "resolved", "done", "answered", "completed", "closed"]
    ending = lifecycle.TERMINAL.union(rules.terminal).difference(lifecycle.NON_RESOLVING, rules.non_resolving)
    return [status for status in named if status in ending and (not rules.allowed or status in rules.allowed)]


def _says(draft: Draft, note: Node, reason: str) -> bool:
    """Return whether a note holds this whole reason. Two long ones can share a summary."""
    return printable(reason) in (note.summary, printable(draft.file(note.id).body))


def _summary(reason: str) -> str:
    return clip(printable(reason), limits.SUMMARY_CHARS)


def _write_note(draft: Draft, node: Node, request: Resolve) -> Written:
    noun, edge = ("answer", "answers") if node.type == "question" else ("resolution", "resolves")
    fields = {
        "id": draft.note_id("artifact", f"{noun}-{node.id}"),
        "type": "artifact",
        "project": node.project,
        "title": printable(request.title)
        or clip(f"{noun.title()}: {printable(withheld(node.title))}", limits.TITLE_CHARS),
        "summary": _summary(request.reason),
        "date": draft.today.isoformat(),
    }
    file = NodeFile.compose_given(fields, request.reason)
    return edits.put_node(draft, PutNode(node=file.with_edge(Edge(edge, node.id)).text))


def triage(draft: Draft, request: Triage) -> Settled:
    refuse_credentials(f"{request.id} {request.type} {request.title}")
    node, types = _require_unretracted(draft, request.id), proposals.node_types(draft.registry)
    if node.type != PENDING:
        raise Conflict(f"{node.id} is a {node.type}, not a pending capture")
    if not request.dismiss and request.type not in types:
        raise Invalid(f"type: {quoted(request.type)} is not one of {', '.join(types)}; or send dismiss")
    if not lifecycle.is_live(draft, node):
        raise Conflict(f"{node.id} has already been sorted")
    filed = None if request.dismiss else staging.stage_triaged(draft, node, request.type, request.title)
    written = edits.set_status(draft, SetStatus(id=node.id, status="merged" if filed else "rejected"))
    if filed:
        kinds, moved = proposals.edge_types(draft.registry), draft.nodes[filed].edges
        left = [" ".join(edge) for edge in node.edges if edge[0] in kinds and edge not in moved]
        written.warnings += [f"{filed} has no room for the edge {edge}, which stays on {node.id}" for edge in left]
    return _reply(draft, written, filed)


def review(draft: Draft, request: Review) -> Written:
    node, person = _require_unretracted(draft, request.id), draft.actor.person or ""
    edits.require_revision(draft, node.id, request.revision)
    if node.type in REVIEWED_TYPES and node.status == "proposed":
        status = "active" if request.approve else "rejected"
        return edits.set_status(draft, SetStatus(id=node.id, status=status, revision=request.revision))
    if person not in node.targets("review-requested"):
        raise Conflict(f"{node.id} is not a proposed schema or workflow, and does not ask for your review")
    verdict = "reviewed-by" if request.approve else "changes-requested-by"
    return edits.add_edge(draft, AddEdge(id=node.id, type=verdict, to=person))


def _require_unretracted(draft: Draft, node_id: str) -> Node:
    node = require(draft.base, node_id)
    if node.retracted:
        raise Conflict(f"{node.id} is retracted; restore it first")
    return node


def _reply(draft: Draft, written: Written, note: str | None) -> Settled:
    return Settled(**dict(written), node_status=draft.nodes[written.id].status, note=note)
