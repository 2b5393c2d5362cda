"""Rank the open work for one viewer."""

import threading
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from loreboard.graph.lenses.fields import Fields, Lifecycles
from loreboard.graph.queue.facts import in_days
from loreboard.graph.queue.items import Item, items_at, note_leases, view_tree
from loreboard.graph.queue.ranking import SUGGESTIONS, Ranking, counts
from loreboard.graph.queue.selection import Selection, SideLists, Wanted
from loreboard.graph.queue.table import Table
from loreboard.graph.registry import Registry
from loreboard.graph.schemas import Schema
from loreboard.model.api.queue import (
    MAX_ITEMS,
    MY_QUEUE,
    QUEUE,
    GetQueue,
    MyQueue,
    Queue,
    QueueFilters,
    QueueWithView,
)
from loreboard.model.dates import timestamp
from loreboard.model.lease import Lease
from loreboard.model.node import Actor, Node
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers
from loreboard.services.queue import leases
from loreboard.services.queue.activity import Recent
from loreboard.services.queue.scripts import PolicyHook, SignalsHook

handles = Handlers()

_ITEMS_PER_LOCK = 200
# These wait for a steward, for sorting or for a worker, so they are taken only by someone who names the type.
_NOT_WORK_TO_TAKE = ("question", "capture-pending", "workflow-run")

_H = TypeVar("_H", SignalsHook, PolicyHook)


class _Page(NamedTuple):
    fields: dict[str, Any]
    nodes: list[Node]


@handles(QUEUE)
def queue(core: Core, actor: Actor, request: GetQueue) -> Queue:
    wanted = _wanted(actor, request, request.type.split(","), request.exclude_type.split(","))
    # Hooks send no limit, and renew only the leases that they find on the first page.
    limit = MAX_ITEMS if wanted.assignee and "limit" not in request.model_fields_set else request.limit
    return Queue(**core.view(_Ranker).page(wanted, request.offset, limit).fields)


@handles(MY_QUEUE)
def my_queue(core: Core, actor: Actor, request: MyQueue) -> QueueWithView:
    wanted = _wanted(actor, request, request.types, request.exclude_types)
    fields, nodes = core.view(_Ranker).page(wanted, request.offset, request.limit)
    with core.read() as graph:
        source = Fields(graph, core.view(_lifecycles), core.now().date())
        view = view_tree(source, nodes, fields["items"], fields["count"], wanted.project)
    return QueueWithView(**fields, view=view)


def ready(core: Core, actor: Actor, request: QueueFilters, passed: set[str], most: int) -> list[Item]:
    """Return the top items that someone could start now, other than those `passed`."""
    excluded = [*request.exclude_type.split(","), *(() if request.type.strip(", ") else _NOT_WORK_TO_TAKE)]
    wanted = _wanted(actor, request, request.type.split(","), excluded)
    return core.view(_Ranker).ready(wanted, passed, most)


def warm_up(core: Core) -> None:
    core.view(_Ranker).warm_up()


def _wanted(actor: Actor, request: QueueFilters | MyQueue, types: Iterable[str], excluded: Iterable[str]) -> Wanted:
    viewer, assignee = actor.person or "", request.assignee.strip()
    only, without = ({name.strip().lower() for name in names} - {""} for names in (types, excluded))
    return Wanted(
        viewer, request.session, request.project.strip(), viewer if assignee == "me" else assignee, only, without
    )


def _lifecycles(core: Core) -> Lifecycles:
    return Lifecycles(core.cache.graph)


class _Ranker:
    """Its lock guards the table. Take it before the replica's, and run no script while holding it."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._lock = threading.Lock()
        self._table = Table(core.cache.graph)
        self._side_lists = SideLists()
        self._recent = Recent(core, self._table)
        # By the table's number for the node type.
        self._signal_hooks: dict[int, SignalsHook] = {}
        self._policy: PolicyHook | None = None

    def warm_up(self) -> None:
        """Read the graph and the recent activity, running no script."""
        replica = self._core.cache
        with self._lock, replica.lock:
            self._table.refresh()
            self._recent.activity("", replica.position.seq)

    def page(self, wanted: Wanted, offset: int, limit: int) -> _Page:
        replica, held = self._core.cache, leases.live(self._core)
        ranking, fields = self._rank(wanted, held)
        total = len(ranking.nodes)
        top = ranking.top(offset + min(limit, MAX_ITEMS))[offset:] if offset < total else []
        items = self._items(ranking, top)
        with replica.lock:
            note_leases(replica.graph, items, {lease.node_id: lease for lease in held})
        return _Page(fields | _paging(offset, len(items), total) | {"items": items}, ranking.nodes[top].tolist())

    def ready(self, wanted: Wanted, passed: set[str], most: int) -> list[Item]:
        held = leases.live(self._core)
        ranking, _ = self._rank(wanted, held)
        taken = passed.union(lease.node_id for lease in held)
        doable = ranking.suggestions == SUGGESTIONS.index("do")
        # The top few nearly always hold enough, and ordering all of a long queue costs far more.
        for depth in (most + len(taken), len(doable)) if doable.any() else ():
            if free := [one for one in ranking.top(depth) if doable[one] and ranking.nodes[one].id not in taken]:
                return self._items(ranking, free[:most])
        return []

    def _rank(self, wanted: Wanted, held: list[Lease]) -> tuple[Ranking, dict[str, Any]]:
        replica, table = self._core.cache, self._table
        with self._lock:
            now = self._core.now()
            with replica.lock:
                table.refresh()
                # With no viewer, as on a shared card, nobody is an other whose claims would hide work.
                claims = held if wanted.viewer or wanted.assignee else []
                selection = Selection(replica.graph, table, wanted, in_days(now), claims)
                registry, position = replica.graph.registry, replica.position.seq
            activity = self._recent.activity(wanted.viewer, position)
            rows, hidden = selection.queued()
            ranking = Ranking(table, rows, activity, in_days(now))
            fields: dict[str, Any] = {"generated_at": timestamp(now.timestamp()), **hidden}
            fields |= counts(ranking, list(table.types), list(table.projects)) | self._side_lists.of(
                selection, wanted.viewer
            )
            self._follow(registry)
            signal_hooks, policy = self._signal_hooks, self._policy
        for kind, hook in signal_hooks.items():
            if len(places := np.flatnonzero(ranking.facts["kind"] == kind)):
                hook.apply(ranking, places)
        ranking.score()
        if policy:
            fields["policy"] = policy.apply(ranking, lambda: self._items(ranking, ranking.top(len(rows))))
        return ranking, fields

    def _items(self, ranking: Ranking, places: list[int]) -> list[Item]:
        replica = self._core.cache
        items: list[Item] = []
        for start in range(0, len(places), _ITEMS_PER_LOCK):
            with replica.lock:
                items += items_at(replica.graph, ranking, places[start : start + _ITEMS_PER_LOCK])
        return items

    def _follow(self, registry: Registry) -> None:
        """Keep a hook for each schema in force that has one, and drop the others with all they remember."""
        self._signal_hooks = {
            kind: self._hook(SignalsHook, self._signal_hooks.get(kind), schema)
            for name, kind in self._table.types.items()
            if (schema := registry.schema_of(name, exporting="queueSignals"))
        }
        policy = registry.queue_policy
        self._policy = self._hook(PolicyHook, self._policy, policy) if policy else None

    def _hook(self, make: type[_H], kept: _H | None, schema: Schema) -> _H:
        same = kept and (kept.schema.id, kept.schema.code) == (schema.id, schema.code)
        return kept if kept and same else make(self._core, schema)


def _paging(offset: int, sent: int, total: int) -> dict[str, Any]:
    more = offset + sent < total
    return {
        "count": total,
        "total_count": total,
        "offset": offset,
        "returned_count": sent,
        "truncated": more,
        # After an empty page, a client that follows this would never finish.
        "next_offset": offset + sent if more and sent else None,
    }
