"""What a capture tells its sender."""

from collections.abc import Sequence
from typing import Any

from loreboard.graph.capture.surroundings import PENDING, Resemblance, Surroundings
from loreboard.graph.writes.draft import Draft
from loreboard.model.api.capture import Capture, Captured, CapturedNode
from loreboard.model.node import Node
from loreboard.model.problems import quoted


def stored(draft: Draft, request: Capture, ids: Sequence[str], around: Surroundings, notes: Sequence[str]) -> Captured:
    nodes = [draft.nodes[node_id] for node_id in ids]
    warnings = [*notes, *map(_resemblance, around.resembled)]
    if (during := request.context.during) and during not in draft.nodes:
        warnings.append(f"during: there is no node {quoted(during)}, so it is not linked")
    summary = "; ".join(map(_described, nodes))
    return _reply(nodes, summary=summary, warnings=warnings, resembles=[one.id for one in around.resembled] or None)


def repeated(same: Node) -> Captured:
    return as_repeat(_reply([same], summary=_described(same), warnings=[]))


def as_repeat(first: Captured) -> Captured:
    if first.duplicate_of:
        return first
    warning = f"duplicate: {first.ids[0]} already says this, so no node was created"
    return first.model_copy(update={"duplicate_of": first.ids[0], "warnings": [warning, *first.warnings]})


def _reply(nodes: Sequence[Node], **fields: Any) -> Captured:
    ids = [node.id for node in nodes]
    return Captured(
        status="pending" if nodes[0].type == PENDING else "captured",
        ids=ids,
        node_ids=ids,
        nodes=[
            CapturedNode(id=node.id, type=node.type, title=node.title, status=node.status or None) for node in nodes
        ],
        **fields,
    )


def _described(node: Node) -> str:
    kind = "waits in the queue to be sorted" if node.type == PENDING else node.type
    links = ", ".join(f"{edge} {to}" for edge, to in node.edges)
    return f"{node.id} ({kind}) {quoted(node.title)}" + (f", {links}" if links else "")


def _resemblance(other: Resemblance) -> str:
    difference = f" ({other.difference})" if other.difference else ""
    return (
        f"resembles {other.id}, {quoted(other.title)}{difference}; both are kept, so if one is a duplicate of the "
        "other or contradicts it, add a supersedes edge from the one that holds"
    )
