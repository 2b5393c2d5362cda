"""Build a capture's reply, with the calls that settle each resemblance."""

import shlex
from collections.abc import Sequence
from typing import Any

from loreboard.graph.capture.similar import Resemblance, SimilarNodes
from loreboard.graph.graph import PENDING
from loreboard.graph.lifecycle import CONTRADICTS, conflicts
from loreboard.graph.queue.dependencies import closing_warnings
from loreboard.graph.writes.draft import Draft
from loreboard.model.api.capture import CAPTURE, Call, Capture, Captured, CapturedNode, Unsettled
from loreboard.model.api.nodes import ADD_EDGE, REMOVE_EDGE
from loreboard.model.code_paths import PATHS
from loreboard.model.node import Node
from loreboard.model.problems import quoted


def stored_reply(
    draft: Draft, request: Capture, ids: Sequence[str], similar_nodes: SimilarNodes, notes: Sequence[str]
) -> Captured:
    nodes = [draft.nodes[node_id] for node_id in ids]
    main, resembled = nodes[0], similar_nodes.resembled
    warnings = [*notes, *similar_nodes.intent.warnings, *(_resemblance(main, other) for other in resembled)]
    warnings += closing_warnings(draft.base, draft, nodes)
    during = request.context.during
    if during and during not in draft.nodes:
        warnings.append(f"during: there is no node {quoted(during)}, so it is not linked")
    return _reply(
        nodes,
        summary="; ".join(map(_described, nodes)),
        warnings=warnings,
        resembles=[other.id for other in resembled] or None,
        supersedes=similar_nodes.intent.superseded_ids or None,
        unsettled=[_unsettled(draft, main, draft.nodes[other.id]) for other in resembled] or None,
    )


def duplicate_reply(draft: Draft, same: Node) -> Captured:
    return as_duplicate(draft, _reply([same], summary=_described(same), warnings=[]))


def as_duplicate(draft: Draft, first: Captured) -> Captured:
    """Return a reply as for a repeat. Saying one side of a clash again is the moment to settle it."""
    node = draft.nodes.get(first.ids[0])
    others = [old if new.id == node.id else new for new, old in conflicts(draft, node)] if node else []
    unsettled = [_unsettled(draft, node, other) for other in others] if node else []
    warning = f"duplicate: {first.ids[0]} already says this, so no node was created"
    warnings = list(dict.fromkeys([warning, *first.warnings]))
    return first.model_copy(update={"duplicate_of": first.ids[0], "warnings": warnings, "unsettled": unsettled or None})


def _reply(nodes: Sequence[Node], **fields: Any) -> Captured:
    ids = [node.id for node in nodes]
    listed = [CapturedNode(id=node.id, type=node.type, title=node.title, status=node.status or None) for node in nodes]
    is_pending = nodes[0].type == PENDING
    fields["paths"] = nodes[0].items(PATHS) or None
    return Captured(status="pending" if is_pending else "captured", ids=ids, node_ids=ids, nodes=listed, **fields)


def _described(node: Node) -> str:
    kind = "waits in the queue to be sorted" if node.type == PENDING else node.type
    links = ", ".join(f"{edge} {to}" for edge, to in node.edges)
    return f"{node.id} ({kind}) {quoted(node.title)}" + (f", {links}" if links else "")


def _resemblance(node: Node, other: Resemblance) -> str:
    if other.id in node.targets(CONTRADICTS):
        how = other.difference or other.clash
        return f"contradicts {other.id}, {quoted(other.title)} ({how}); digests mark both until that is settled"
    difference = f" ({other.difference})" if other.difference else ""
    return f"resembles {other.id}, {quoted(other.title)}{difference}; both are kept unless one supersedes the other"


def _unsettled(draft: Draft, node: Node, other: Node) -> Unsettled:
    newer, older = (other, node) if node.id in other.targets(CONTRADICTS) else (node, other)
    is_pending = node.type == PENDING
    return Unsettled(
        id=other.id,
        title=other.title,
        contradicts=older.id in newer.targets(CONTRADICTS),
        # An edge from a pending capture would not count, whereas capturing it again files it.
        supersede=_recapture(draft, node, other) if is_pending else _edge_call(node, "supersedes", other),
        both_hold=_edge_call(newer, CONTRADICTS, older, remove=True),
    )


def _edge_call(source: Node, kind: str, target: Node, *, remove: bool = False) -> Call:
    body = {"type": kind, "to": target.id}
    return Call(
        tool=(REMOVE_EDGE if remove else ADD_EDGE).name,
        arguments={"id": source.id, **body},
        method="DELETE" if remove else "POST",
        path=f"/v1/nodes/{source.id}/edges",
        body=body,
        command=shlex.join(["loreboard", "unlink" if remove else "link", source.id, kind, target.id]),
    )


def _recapture(draft: Draft, pending: Node, target: Node) -> Call:
    text, context = draft.file(pending.id).body, {"project": pending.project, "supersedes": target.id}
    project = ["--project", pending.project] if pending.project else ["--all"]
    return Call(
        tool=CAPTURE.name,
        arguments={"text": text, **context},
        method="POST",
        path="/v1/capture",
        body={"text": text, "context": context},
        command=shlex.join(["loreboard", "add", *project, "--supersedes", target.id, "--", " ".join(text.split())]),
    )
