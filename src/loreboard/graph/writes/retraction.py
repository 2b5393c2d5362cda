"""Retract a node, undo that, or bring back an earlier version. `Node.of` gives a retraction its effect."""

from loreboard.errors import Invalid, TransitionDenied
from loreboard.graph.graph import PENDING
from loreboard.graph.importing.provenance import parts_of
from loreboard.graph.lifecycle import CLOSING_EDGES, is_terminal
from loreboard.graph.people.actors import is_admin
from loreboard.graph.registry import in_force
from loreboard.graph.writes import authority, edits
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.staging import revision, stage
from loreboard.model.api.nodes import PutNode, Written
from loreboard.model.api.retraction import Retract
from loreboard.model.dates import timestamp
from loreboard.model.header import printable
from loreboard.model.node import RETRACTION_FIELDS, Node
from loreboard.model.nodefile import NodeFile


def retract(draft: Draft, request: Retract) -> Written:
    refuse_credentials(f"{request.id} {request.reason}")
    file, node = draft.file(request.id), draft.nodes[request.id]
    if node.retracted:
        return edits.unchanged(file)
    edits.require_revision(draft, node.id, request.revision)
    if node.type == "workflow-run":
        raise TransitionDenied(f"a run records what happened and cannot be retracted; to stop {node.id}, cancel it")
    fields = {"retracted": timestamp(draft.now.timestamp()), "retracted_reason": printable(request.reason) or None}
    written = _stage(draft, file.with_fields(fields), f"Retract {node.id}")
    for source in filter(None, map(draft.nodes.get, node.targets("derived-from"))):
        # It has the same text, and digests still find it.
        if (source.type, source.status) == (PENDING, "merged"):
            _stage(draft, draft.file(source.id).with_fields(fields), f"Retract {source.id}")
    for part in parts_of(draft, node):
        if not part.retracted:
            _stage(draft, draft.file(part.id).with_fields(fields), f"Retract {part.id}")
    closed = (draft.nodes.get(to) for to in node.targets(*CLOSING_EDGES))
    written.warnings += [
        f"{one.id} still has the status {one.status}; change that if it rested on {node.id}"
        for one in closed
        if one and not one.retracted and is_terminal(draft, one)
    ]
    return written


def undo(draft: Draft, node_id: str, seen: str) -> Written:
    file = edits.require_revision(draft, node_id, seen)
    if not draft.nodes[node_id].retracted:
        written = edits.unchanged(file)
        written.warnings.append(f"{node_id} is not retracted; to go back to an earlier version, name it")
        return written
    node, cleared = draft.nodes[node_id], dict.fromkeys(RETRACTION_FIELDS)
    file, warnings = _for_review(draft, file.with_fields(cleared))
    written = _stage(draft, file, f"Undo the retraction of {node_id}")
    for part in parts_of(draft, node):
        if part.type == "artifact" and part.text("retracted") == node.text("retracted"):
            _stage(draft, draft.file(part.id).with_fields(cleared), f"Undo the retraction of {part.id}")
    written.warnings += warnings
    return written


def restore(draft: Draft, earlier: NodeFile, seen: str) -> Written:
    node_id = earlier.get("id")
    current = revision(edits.require_revision(draft, node_id, seen))
    file, warnings = _for_review(draft, earlier)
    written = edits.put_node(draft, PutNode(node=file.text, if_exists="update", revision=current), text_from=earlier)
    if draft.summaries:
        draft.summaries[-1] = f"Restore {node_id} to revision {revision(earlier)[:7]}"
    written.warnings += warnings
    return written


def _for_review(draft: Draft, file: NodeFile) -> tuple[NodeFile, list[str]]:
    """Set a schema or workflow back to proposed if restoring this file would activate it."""
    node = Node.of(file)
    if node.type in authority.REVIEWED_TYPES and in_force(node) and not in_force(draft.nodes[node.id]):
        return file.with_fields({"status": "proposed"}), [authority.Review.PROPOSED.value]
    return file, []


def _stage(draft: Draft, file: NodeFile, summary: str) -> Written:
    """Stage a file, skipping schema code if it refuses an admin: someone must be able to retract any node."""
    try:
        return stage(draft, file, summary=summary)
    except (Invalid, TransitionDenied):
        if not is_admin(draft, draft.actor, draft.root_id):
            raise
        return stage(draft, file, summary=summary, run_schema_code=False)
