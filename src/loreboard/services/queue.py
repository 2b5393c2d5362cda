"""Rank the open work for one viewer."""

import threading
from typing import Any, NamedTuple, TypeVar

import numpy as np

from loreboard.graph.lenses.fields import Fields, Lifecycles
from loreboard.graph.queue.facts import FINDING, QUESTION, in_days
from loreboard.graph.queue.items import Item, items_at
from loreboard.graph.queue.ranking import Ranking
from loreboard.graph.queue.selection import Selection
from loreboard.graph.queue.table import Table
from loreboard.graph.queue.view import view_tree
from loreboard.graph.registry import Registry
from loreboard.graph.schemas import Schema
from loreboard.model.api.queue import MOST_ITEMS, MY_QUEUE, QUEUE, SIDE_LIST_ENTRIES, GetQueue, Queue, QueueWithView
from loreboard.model.node import Actor, Node
from loreboard.services.activity import Recent
from loreboard.services.core import Core
from loreboard.services.handlers import handles
from loreboard.services.queue_scripts import PolicyHook, SignalsHook

_ITEMS_PER_LOCK = 200

_H = TypeVar("_H", SignalsHook, PolicyHook)


class _Page(NamedTuple):
    fields: dict[str, Any]
    nodes: list[Node]


@handles(QUEUE)
def queue(core: Core, actor: Actor, request: GetQueue) -> Queue:
    return Queue(**core.part(_Ranker).page(actor, request).fields)


@handles(MY_QUEUE)
def my_queue(core: Core, actor: Actor, request: GetQueue) -> QueueWithView:
    fields, nodes = core.part(_Ranker).page(actor, request)
    with core.replica.lock:
        source = Fields(core.replica.graph, core.part(_lifecycles), core.now().date())
        view = view_tree(source, nodes, fields["items"], fields["count"], request.project.strip())
    return QueueWithView(**fields, view=view)


def _lifecycles(core: Core) -> Lifecycles:
    return Lifecycles(core.replica.graph)


class _Ranker:
    """Its lock guards the table. Take it before the replica's, and run no script while holding it."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._lock = threading.Lock()
        self._table = Table(core.replica.graph)
        self._recent = Recent(core, self._table)
        # By the table's number for the node type.
        self._signal_hooks: dict[int, SignalsHook] = {}
        self._policy: PolicyHook | None = None

    def page(self, actor: Actor, request: GetQueue) -> _Page:
        replica, table, viewer = self._core.replica, self._table, actor.person or ""
        with self._lock:
            now = self._core.now()
            with replica.lock:
                table.refresh()
                selection = Selection(replica.graph, table, viewer, request.project.strip(), in_days(now))
                registry, position = replica.graph.registry, replica.position.seq
            activity = self._recent.activity(viewer, position)
            rows, hidden = selection.queued()
            ranking = Ranking(table, rows, activity, in_days(now))
            fields: dict[str, Any] = {"count": len(rows), "generated_at": f"{now:%Y-%m-%dT%H:%M:%SZ}", **hidden}
            for name, kind in (("questions", QUESTION), ("findings", FINDING)):
                nodes, left_out = selection.side_list(kind, SIDE_LIST_ENTRIES)
                fields |= {name: [_routed(node, viewer) for node in nodes], f"more_{name}": left_out or None}
            self._follow(registry)
            signal_hooks, policy = self._signal_hooks, self._policy
        for kind, hook in signal_hooks.items():
            if len(places := np.flatnonzero(ranking.facts["kind"] == kind)):
                hook.apply(ranking, places)
        ranking.score()
        if policy:
            fields["policy"] = policy.apply(ranking, lambda: self._items(ranking, ranking.top(len(rows))))
        top = ranking.top(min(request.limit, MOST_ITEMS))
        return _Page(fields | {"items": self._items(ranking, top)}, ranking.nodes[top].tolist())

    def _items(self, ranking: Ranking, places: list[int]) -> list[Item]:
        replica = self._core.replica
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


def _routed(node: Node, viewer: str) -> dict[str, str | None]:
    return {
        "id": node.id,
        "title": node.title,
        "summary": node.summary,
        "project": node.project or None,
        "routed_to": viewer if ("routed-to", viewer) in node.edges else None,
    }
