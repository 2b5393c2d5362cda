"""Ranks the open work for one viewer."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from loreboard.graph.graph import Graph
from loreboard.graph.lenses.fields import Fields, Lifecycles
from loreboard.graph.listing import Listing
from loreboard.graph.queue.facts import in_days
from loreboard.graph.queue.items import Item, items_at, note_leases, view_tree
from loreboard.graph.queue.ranking import Ranking, counts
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
from loreboard.runtime.derived import Changes
from loreboard.services.handlers import Handlers
from loreboard.services.queue import leases
from loreboard.services.queue.activity import Recent
from loreboard.services.queue.scripts import PolicyScript, SignalsScript

handles = Handlers()

_ITEMS_PER_LOCK = 200
# These wait for a steward, for sorting or for a worker, so they are taken only by someone who names the type.
_NOT_WORK_TO_TAKE = ("question", "capture-pending", "workflow-run")

_H = TypeVar("_H", SignalsScript, PolicyScript)


class _Page(NamedTuple):
    fields: dict[str, Any]
    nodes: list[Node]


@handles(QUEUE)
def queue(core: Core, actor: Actor, request: GetQueue) -> Queue:
    wanted = _wanted(actor, request, request.type.split(","), request.exclude_type.split(","))
    # Hooks send no limit, and renew only the leases that they find on the first page.
    limit = MAX_ITEMS if wanted.assignee and "limit" not in request.model_fields_set else request.limit
    return Queue(**_page(core, wanted, request.offset, limit).fields)


@handles(MY_QUEUE)
def my_queue(core: Core, actor: Actor, request: MyQueue) -> QueueWithView:
    wanted = _wanted(actor, request, request.types, request.exclude_types)
    fields, nodes = _page(core, wanted, request.offset, request.limit)
    with core.read() as graph:
        source = Fields(graph, core.view(_lifecycles), core.now().date())
        view = view_tree(source, nodes, fields["items"], fields["count"], wanted.project)
    return QueueWithView(**fields, view=view)


def ready(core: Core, actor: Actor, request: QueueFilters, passed: set[str], most: int) -> Iterator[Item]:
    """Yield the top items that someone could start now, other than those `passed`. The first is usually enough."""
    excluded = [*request.exclude_type.split(","), *(() if request.type.strip(", ") else _NOT_WORK_TO_TAKE)]
    wanted = _wanted(actor, request, request.type.split(","), excluded)
    held = leases.live(core)
    ranking, _ = _rank(core, wanted, held)
    taken = passed.union(lease.node_id for lease in held)
    free = [one for one in ranking.top_ready(most + len(taken)) if ranking.nodes[one].id not in taken]
    for place in free[:most]:
        yield from _items(core, ranking, [place])


def warm_up(core: Core) -> None:
    """Read the graph and the recent activity, running no script."""
    with core.derived(_QueueIndex).locked() as updated, core.read():
        updated().recent.activity("", core.cache.position.seq)


@contextmanager
def current_listing(core: Core) -> Iterator[Listing]:
    """Yield the listing, which reads the queue's table, with that table up to date and locked."""
    with core.derived(_QueueIndex).locked() as updated:
        with core.read():
            listing = updated().listing
        yield listing


def _wanted(actor: Actor, request: QueueFilters | MyQueue, types: Iterable[str], excluded: Iterable[str]) -> Wanted:
    viewer, assignee = actor.person or "", request.assignee.strip()
    only, without = ({name.strip().lower() for name in names} - {""} for names in (types, excluded))
    assignee = viewer if assignee == "me" else assignee
    return Wanted(viewer, request.session, request.project, assignee, only, without, request.scope)


def _lifecycles(_core: Core, graph: Graph) -> Lifecycles:
    return Lifecycles(graph)


def _page(core: Core, wanted: Wanted, offset: int, limit: int) -> _Page:
    held = leases.live(core)
    ranking, fields = _rank(core, wanted, held)
    total = len(ranking.nodes)
    top = ranking.top(offset + min(limit, MAX_ITEMS))[offset:] if offset < total else []
    items = _items(core, ranking, top)
    with core.read() as graph:
        note_leases(graph, items, {lease.node_id: lease for lease in held})
    return _Page(fields | _paging(offset, len(items), total) | {"items": items}, ranking.nodes[top].tolist())


def _rank(core: Core, wanted: Wanted, held: list[Lease]) -> tuple[Ranking, dict[str, Any]]:
    # With no viewer, as on a shared card, no claim is someone else's, so none hides work.
    claims = held if wanted.viewer or wanted.assignee else []
    with core.derived(_QueueIndex).locked() as updated:
        now = core.now()
        with core.read() as graph:
            index = updated()
            table = index.table
            selection = Selection(graph, table, wanted, in_days(now), claims)
            registry, position = graph.registry, core.cache.position.seq
        activity = index.recent.activity(wanted.viewer, position)
        rows, hidden = selection.queued()
        ranking = Ranking(table, rows, activity, in_days(now), selection.own)
        fields: dict[str, Any] = {"generated_at": timestamp(now.timestamp()), **hidden}
        fields |= counts(ranking, list(table.types), list(table.projects))
        fields |= index.side_lists.of(selection, wanted.viewer)
        signal_scripts, policy = index.scripts(registry)
    # Scripts may be slow, so they run with nothing locked.
    for kind, script in signal_scripts.items():
        places = np.flatnonzero(ranking.facts["kind"] == kind)
        if len(places):
            script.apply(ranking, places)
    ranking.score()
    if policy:
        fields["policy"] = policy.apply(ranking, lambda: _items(core, ranking, ranking.top(len(rows))))
    return ranking, fields


def _items(core: Core, ranking: Ranking, places: list[int]) -> list[Item]:
    items: list[Item] = []
    for start in range(0, len(places), _ITEMS_PER_LOCK):
        with core.read() as graph:
            items += items_at(graph, ranking, places[start : start + _ITEMS_PER_LOCK])
    return items


class _QueueIndex:
    """Holds what ranking keeps between requests: the table, recent activity and the scripts' last answers."""

    def __init__(self, core: Core, graph: Graph) -> None:
        self._core = core
        self.table, self.side_lists = Table(graph), SideLists()
        self.recent, self.listing = Recent(core, self.table), Listing(self.table)
        # By the table's number for the node type.
        self._signals: dict[int, SignalsScript] = {}
        self._policy: PolicyScript | None = None

    def update(self, changes: Changes) -> None:
        self.table.refresh([new for _, new in changes])

    def scripts(self, registry: Registry) -> tuple[dict[int, SignalsScript], PolicyScript | None]:
        """Return the scripts of the schemas in force, and drop the others with all that they remember."""
        self._signals = {
            kind: self._script(SignalsScript, self._signals.get(kind), schema)
            for name, kind in self.table.types.items()
            if (schema := registry.schema_of(name, exporting="queueSignals"))
        }
        policy = registry.queue_policy
        self._policy = self._script(PolicyScript, self._policy, policy) if policy else None
        return self._signals, self._policy

    def _script(self, make: type[_H], kept: _H | None, schema: Schema) -> _H:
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
