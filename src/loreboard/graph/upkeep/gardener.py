"""The gardener's five checks. Each looks at one node and yields the faults around it."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from loreboard.graph.graph import Graph
from loreboard.graph.lifecycle import is_live, is_terminal, lagging_resolution, successor
from loreboard.graph.upkeep.findings import Fault, check_of
from loreboard.model.dates import read_date
from loreboard.model.node import COMMENT, Node

COLD_DAYS = 14

_GATE_WORD = re.compile(r"(?<![\w-])(?:gate|gated|blocks|blocked)(?![\w-])", re.IGNORECASE)
_POSSIBLE_ID = re.compile(r"(?<![\w-])[a-z0-9]++(?:-[a-z0-9]++)+")


@dataclass(frozen=True)
class Evidence:
    """What the checks need beyond the headers."""

    today: date
    # Nodes that anyone has read or written in the last `COLD_DAYS`.
    active: Collection[str]
    # `gated_names` of each decision's body, by the change that holds it.
    gated: Mapping[int, Collection[str]]


def gated_names(body: str) -> tuple[str, ...]:
    """Return the possible node ids in a body, if it mentions a gate or blocking."""
    return tuple(dict.fromkeys(_POSSIBLE_ID.findall(body))) if _GATE_WORD.search(body) else ()


def faults(graph: Graph, node: Node, evidence: Evidence) -> Iterator[Fault]:
    if is_terminal(graph, node):
        yield from _inert_gates(graph, node)
    elif successor(graph, node.id) is None:
        yield from _stale_anchors(graph, node)
        yield from _cold_work(graph, node, evidence)
        yield from _unedged_gate(graph, node, evidence)
        yield from _resolved_open(graph, node)


def _stale_anchors(graph: Graph, node: Node) -> Iterator[Fault]:
    if graph.registry.node_type(node.type).queueable or node.type == COMMENT:
        return
    stale = {to: newer for kind, to in node.edges if kind != "supersedes" and (newer := successor(graph, to))}
    # A successor may well say where it came from.
    stale = {to: newer for to, newer in stale.items() if newer != node.id}
    if stale:
        pairs = ", ".join(f"{to} (now {newer})" for to, newer in stale.items())
        advice = f"{node.id} links to {pairs}. Check that it still holds, then point it at the successor."
        yield Fault("stale-anchors", node.id, [node.id, *stale], f"{node.id} rests on something superseded", advice)


def _cold_work(graph: Graph, node: Node, evidence: Evidence) -> Iterator[Fault]:
    if not (node.status == "in-progress" or (node.status == "active" and node.type in ("task", "issue"))):
        return
    # An import brings no activity with it, so a recent date has to count as some.
    if (read_date(node.date) or date.min) > evidence.today - timedelta(days=COLD_DAYS):
        return
    around = [node.id, *(to for _, to in node.edges), *(one for _, some in graph.inbound(node.id) for one in some)]
    # Reading the finding is not work on the task.
    if not any(one in evidence.active and not one.startswith("find-") for one in around):
        advice = (
            f"{node.id} is {node.status}, but nobody has touched it or its neighbours for {COLD_DAYS} days. "
            "Pick it up again, or change its status."
        )
        yield Fault("cold-work", node.id, [node.id], f"{node.id} has gone cold", advice)


def _inert_gates(graph: Graph, node: Node) -> Iterator[Fault]:
    for to in node.targets("blocks"):
        if to in graph.nodes and is_live(graph, graph.nodes[to]):
            advice = f"{node.id} is {node.status}, but still blocks {to}. Start {to}, or remove the edge."
            yield Fault("inert-gate", f"{node.id}-{to}", [node.id, to], f"{to} waits for finished work", advice)


def _unedged_gate(graph: Graph, node: Node, evidence: Evidence) -> Iterator[Fault]:
    named = filter(None, map(graph.nodes.get, evidence.gated.get(node.change, ())))
    work = {one.id: one for one in named if graph.registry.node_type(one.type).queueable and is_live(graph, one)}
    if len(work) >= 2 and not any(to in work for one in work.values() for to in one.targets("blocks")):
        advice = (
            f"{node.id} speaks of a gate and names {', '.join(work)}, but no blocks edge joins them. "
            "Add one, so that the queue knows the order."
        )
        yield Fault("unedged-gate", node.id, [node.id, *work], f"{node.id} describes a gate with no edge", advice)


def _resolved_open(graph: Graph, node: Node) -> Iterator[Fault]:
    # The sweep closes its own findings, and would reopen one that was closed on this advice.
    found = lagging_resolution(graph, node)
    if found and not check_of(node):
        advice = f"{found.by.id} {found.edge} {node.id}, whose status is {node.status or 'not set'}. Close it."
        yield Fault("resolved-open", node.id, [node.id, found.by.id], f"{node.id} is resolved but still open", advice)
