"""Compute the facts about one node that the queue needs, which depend on neither viewer nor time."""

from datetime import date, datetime
from functools import lru_cache
from math import nan
from typing import NamedTuple

import numpy as np

from loreboard.graph import lifecycle
from loreboard.graph.graph import GraphView
from loreboard.graph.importing.provenance import is_status_imported
from loreboard.graph.workflows.record import progress
from loreboard.model.dates import read_date
from loreboard.model.node import ON_HOLD, Node

# The types that have rules of their own here have fixed numbers. 0 is for a node that is no open work.
SCHEMA, RUN, QUESTION, FINDING, PENDING = 1, 2, 3, 4, 5
FIXED_TYPES = {
    "schema": SCHEMA,
    "workflow-run": RUN,
    "question": QUESTION,
    "finding": FINDING,
    "capture-pending": PENDING,
}
# These have no final status, so they would otherwise stay queued for ever.
_ONLY_WHILE = {"schema": ("proposed",), "workflow": ("proposed",), "workflow-run": ("running", "held")}
BUMPS = {"p1": 6, "p2": 3, "p3": 1}
_EPOCH = date(1970, 1, 1)


class Facts(NamedTuple):
    """One row of the queue table; all zero for a missing node. Dates are days since 1970, or NaN if missing or bad."""

    # Neither superseded nor retracted.
    current: bool = False
    live: bool = False
    # Live, and not resolved by an edge.
    open: bool = False
    queued: bool = False
    kind: int = 0
    bump: int = 0
    held: bool = False
    on_hold: bool = False
    started: bool = False
    # Started, and by a member of the team.
    started_here: bool = False
    routed: bool = False
    awaits_approval: bool = False
    in_flight: int = 0
    edges: int = 0
    project: int = 0
    asker: int = 0
    date: float = nan
    wake: float = nan
    needed_by: float = nan


_TYPES = {bool: np.bool_, int: np.int32, float: np.float32}
FACTS = np.dtype([(name, _TYPES[kind]) for name, kind in Facts.__annotations__.items()], align=True)

_SUPERSEDED, _ENDED = Facts(), Facts(current=True)
_RESOLVED, _UNLISTED = Facts(current=True, live=True), Facts(current=True, live=True, open=True)


def facts_of(
    graph: GraphView, node: Node, projects: dict[str, int], types: dict[str, int], askers: dict[str, int]
) -> Facts:
    """Return a node's facts. `projects`, `types` and `askers` number each name, and gain any that is new."""
    if node.retracted or lifecycle.successor(graph, node.id):
        return _SUPERSEDED
    if lifecycle.is_terminal(graph, node):
        return _ENDED
    if any(lifecycle.resolutions(graph, node)):
        return _RESOLVED
    kind = types.setdefault(node.type, len(types) + 1)
    queued = is_queueable(graph, node)
    if not queued and kind not in (QUESTION, FINDING):
        return _UNLISTED
    run = progress(node) if kind == RUN else None
    return Facts(
        current=True,
        live=True,
        open=True,
        queued=queued,
        kind=kind,
        bump=BUMPS.get(node.text("priority").lower(), 0),
        held=node.status == "held",
        on_hold=bool(hold_of(node)),
        started=is_started(node),
        started_here=node.status == "active" and bool(node.targets("assigned")),
        routed=kind in (QUESTION, FINDING, PENDING) and bool(node.targets("routed-to")),
        awaits_approval=run.awaits_approval if run else node.type in ("schema", "workflow"),
        in_flight=run.in_flight if run else 0,
        edges=len(node.edges),
        project=projects.setdefault(node.project, len(projects)),
        asker=askers.setdefault(node.text("asker"), len(askers)) if kind == QUESTION else 0,
        date=day_of(node.date),
        wake=day_of(node.text("wake")),
        needed_by=day_of(node.text("needed_by")),
    )


def hold_of(node: Node) -> str:
    """Return why a node is on hold, or "". Starting the work ends a hold."""
    return "" if node.status == "active" else node.text(ON_HOLD)


def is_started(node: Node) -> bool:
    """Return whether someone has work in progress, lease or no lease: its assignee, or whoever another tracker says."""
    return node.status == "active" and (bool(node.targets("assigned")) or is_status_imported(node))


def is_queueable(graph: GraphView, node: Node) -> bool:
    if node.type in _ONLY_WHILE and node.status not in _ONLY_WHILE[node.type]:
        return False
    return node.type == "schema" or graph.registry.node_type(node.type).queueable


def day_of(text: str) -> float:
    # The cache must not hold on to a long value, and none is a date.
    return _day_of(text) if 0 < len(text) < 64 else nan


@lru_cache(maxsize=4096)
def _day_of(text: str) -> float:
    day = read_date(text)
    return (day - _EPOCH).days if day else nan


def in_days(now: datetime) -> float:
    return now.timestamp() / 86_400
