"""Decide which acts a node's page offers. Each act's own operation still checks that it is allowed."""

from loreboard.graph import lifecycle
from loreboard.graph.capture import proposals
from loreboard.graph.graph import ONLY_FOR, PENDING, GraphView
from loreboard.graph.queue.leases import why_closed
from loreboard.graph.writes.authority import REVIEWED_TYPES
from loreboard.graph.writes.resolution import is_resolvable
from loreboard.model.api.browsing import Offer
from loreboard.model.node import Node


def offers(graph: GraphView, node: Node, person: str) -> list[Offer]:
    if not lifecycle.is_open(graph, node):
        return []
    is_proposal = node.type in REVIEWED_TYPES and node.status == "proposed"
    is_work = is_resolvable(graph, node)
    applies: dict[Offer, bool] = {
        "approve": is_proposal,
        "review": not is_proposal and person in node.targets("review-requested"),
        "triage": node.type == PENDING,
        "claim": is_work and node.type not in ("question", "finding") and not why_closed(graph, node),
        "resolve": is_work,
        "dismiss": node.type == "finding",
        "replace": node.type in proposals.node_types(graph.registry)
        and node.type not in ("person", "question")
        and node.text(ONLY_FOR) in ("", person),
    }
    return [name for name, is_offered in applies.items() if is_offered]
