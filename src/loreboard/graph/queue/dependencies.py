"""Follow the `blocks` and `child-of` edges around one node: why it is not ready, and what closing it leaves open.

`readiness.py` applies the same rules to the whole queue at once.
"""

from collections.abc import Collection, Iterable, Iterator

from loreboard.errors import some
from loreboard.graph import lifecycle
from loreboard.graph.graph import GraphView
from loreboard.graph.people.actors import actor_for
from loreboard.graph.queue.facts import day_of, hold_of, is_queueable, is_started
from loreboard.graph.queue.reach import explore
from loreboard.model.header import clip
from loreboard.model.node import CHILD_OF, Node

_NAMED = 3


def is_open(graph: GraphView, node_id: str) -> bool:
    node = graph.nodes.get(node_id)
    return node is not None and lifecycle.is_open(graph, node)


def open_blockers(graph: GraphView, node_id: str) -> list[str]:
    return sorted(one for one in graph.sources("blocks", node_id) if one != node_id and is_open(graph, one))


def open_children(graph: GraphView, node_id: str) -> list[str]:
    return sorted(one for one in graph.sources(CHILD_OF, node_id) if one != node_id and _is_open_work(graph, one))


def _is_open_work(graph: GraphView, node_id: str) -> bool:
    return is_open(graph, node_id) and is_queueable(graph, graph.nodes[node_id])


def _ancestors(graph: GraphView, node_id: str) -> Collection[str]:
    """Return a node and the open nodes above it, as far as open work leads."""

    def parents(child: str) -> list[str]:
        above = graph.nodes[child].targets(CHILD_OF)
        return [one for one in above if is_open(graph, one)] if above and _is_open_work(graph, child) else []

    return explore([node_id], parents)


def why_not_ready(graph: GraphView, node: Node, person: str, today: float) -> list[str]:
    """Return each reason why a person should not start this open work now."""
    above = (graph.nodes[one] for one in _ancestors(graph, node.id) if one != node.id)
    blockers = open_blockers(graph, node.id)
    return [
        *([f"blocked by {some(blockers, _NAMED)}"] if blockers else []),
        *([f"put off until {clip(node.text('wake'), 40)}"] if _is_dormant(node, today) else []),
        *waits(
            graph,
            node,
            is_elsewhere=is_started(node) and person not in node.targets("assigned"),
            stopped=sorted(one.id for one in above if _stops_children(graph, one, today)),
            children=open_children(graph, node.id),
        ),
    ]


def waits(graph: GraphView, node: Node, *, is_elsewhere: bool, stopped: list[str], children: list[str]) -> list[str]:
    """Word the reasons, other than a blocker, why a node is not ready. `stopped` are the parents that hold it up."""
    reasons = [f"on hold ({clip(hold_of(node), 100)})"] if hold_of(node) else []
    if is_elsewhere:
        names = [actor_for(graph, one, "").name for one in node.targets("assigned")]
        people = some(names, _NAMED) or node.text("assignees")
        reasons.append("already in progress" + (f" with {clip(people, 100)}" if people else ""))
    if stopped:
        reasons.append(f"its parent {some(stopped, _NAMED)} is blocked or put off")
    if children:
        reasons.append(f"waits for its {_open_ones(children)}")
    return reasons


def _open_ones(children: list[str]) -> str:
    return f"open {'child' if len(children) == 1 else 'children'} {some(children, _NAMED)}"


def _is_dormant(node: Node, today: float) -> bool:
    return day_of(node.text("wake")) > today


def _stops_children(graph: GraphView, parent: Node, today: float) -> bool:
    if is_queueable(graph, parent) and (hold_of(parent) or _is_dormant(parent, today)):
        return True
    return any(parent.id not in _ancestors(graph, one) for one in open_blockers(graph, parent.id))


def closing_warnings(before: GraphView, after: GraphView, written: Iterable[Node]) -> Iterator[str]:
    """Yield a warning for each parent with open children that these nodes close, by their status or by an edge."""
    for node_id in dict.fromkeys(one for node in written for one in (node.id, *node.targets(*lifecycle.CLOSING_EDGES))):
        is_closing = before.sources(CHILD_OF, node_id) and is_open(before, node_id) and not is_open(after, node_id)
        children = open_children(after, node_id) if is_closing else []
        if children:
            yield f"{node_id} is closed, but still has the {_open_ones(children)}"
