"""Operations on drift, and the marks that a digest shows."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from sqlalchemy import Connection

from loreboard.graph.code import drift
from loreboard.graph.digests.compiler import Compilation
from loreboard.graph.upkeep import assumptions
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.model.api import drift as api
from loreboard.model.api.nodes import Assumed, Written
from loreboard.model.assumption import Assumption
from loreboard.model.drift import UNKNOWN, Mark
from loreboard.model.node import Actor, Node
from loreboard.runtime import idempotency
from loreboard.runtime.core import Core
from loreboard.runtime.leadership import running_boards
from loreboard.services.handlers import Handlers
from loreboard.store import drift as stored

handles = Handlers()


class Told(NamedTuple):
    """The marks to print, by node id, and the nodes that the caller will check in its own checkout."""

    marks: dict[str, list[Mark]]
    watched: list[api.WatchedNode]

    def to_check(self, printed: Container[str]) -> list[api.WatchedNode]:
        return [one for one in self.watched if one.id in printed]


def for_digest(core: Core, result: Compilation, checkout: str) -> Told:
    """Return the drift of a digest's nodes. `checkout` is the project whose files the caller can see, if any."""
    told, graph = Told({}, []), result.graph
    nodes = list(filter(None, [result.root, *(pick.node for pick in result.picks.values())]))
    for one in _watched(core, [node for node in nodes if drift.is_watched(graph, node)]):
        is_own = graph.nodes[one.id].project in drift.own_projects(graph, checkout)
        told.marks[one.id] = [Mark(**mark.model_dump()) for mark in one.marks if not (is_own and mark.path)]
        if is_own:
            told.watched.append(one)
    for node_id, state in assumed(core, [node for node in nodes if assumptions.noticing(graph, node)]).items():
        told.marks.setdefault(node_id, []).extend(state.marks())
    return told


def assumed(core: Core, nodes: list[Node]) -> dict[str, Assumed]:
    """Return the state of what these nodes assume, as the process that runs the boards last stored it."""
    if not nodes:
        return {}
    with core.database.reading() as connection:
        generation = running_boards(core, connection)
        records = stored.of_nodes(connection, (node.id for node in nodes), stored.ASSUMPTIONS)
    pairs = ((node, Assumption.of(node)) for node in nodes)
    return {node.id: assumptions.judged(node, one, records.get(node.id), generation) for node, one in pairs if one}


def assumed_by(core: Core, node_id: str) -> Assumed | None:
    """Return the state of what one node assumes, or None if it assumes nothing or is no longer in force."""
    with core.read() as graph:
        node = graph.assuming.get(node_id)
        noticing = [node] if node and assumptions.noticing(graph, node) else []
    return assumed(core, noticing).get(node_id)


def _watched(core: Core, nodes: list[Node]) -> list[api.WatchedNode]:
    if not nodes:
        return []
    with core.database.reading() as connection:
        records = stored.of_nodes(connection, (node.id for node in nodes))
    return [drift.watched(node, records.get(node.id)) for node in nodes]


def _own_nodes(core: Core, project: str, node_ids: Iterable[str] | None) -> list[Node]:
    with core.read() as graph:
        own = drift.own_projects(graph, project)
        nodes = graph.with_paths() if node_ids is None else filter(None, map(graph.nodes.get, node_ids))
        return [node for node in nodes if node.project in own and drift.is_watched(graph, node)]


@handles(api.CONFIRM)
def confirm(core: Core, actor: Actor, request: api.Confirm) -> Written:
    before = assumed_by(core, request.id)

    def change(draft: Draft) -> Written:
        written = drift.confirm(draft, request)
        assumptions.close_finding(draft, request.id)
        if before and before.state == UNKNOWN:
            written.warnings.append(f"what it assumes is still unknown: {before.detail}")
        return written

    return core.edit(actor, change)


@handles(api.LIST_DRIFT)
def list_drift(core: Core, _actor: Actor, request: api.ListDrift) -> api.DriftList:
    with core.database.reading() as connection:
        node_ids = [request.id] if request.id else sorted(stored.marked_ids(connection))
    with core.read() as graph:
        projects = graph.projects.matching(request.project, "project")
        found = filter(None, map(graph.nodes.get, node_ids if request.id else sorted({*node_ids, *graph.assuming})))
        nodes = [node for node in found if not projects or node.project in projects]
        with_files = [node for node in nodes if drift.is_watched(graph, node)]
        noticing = [node for node in nodes if assumptions.noticing(graph, node)]
    marks = {
        node_id: [api.DriftMark(**mark._asdict()) for mark in state.marks()]
        for node_id, state in assumed(core, noticing).items()
    }
    for one in _watched(core, with_files):
        marks.setdefault(one.id, []).extend(one.marks)
    listed = [
        api.Drifted(
            id=node.id,
            type=node.type,
            title=node.title,
            summary=node.summary,
            project=node.project,
            paths=drift.paths_of(node),
            marks=marks[node.id],
        )
        for node in nodes
        if marks.get(node.id)
    ]
    # What is known to be wrong comes first.
    listed.sort(key=lambda one: all(mark.reason == UNKNOWN for mark in one.marks))
    return api.DriftList(nodes=listed)


@handles(api.GET_WATCHED)
def get_watched(core: Core, _actor: Actor, request: api.GetWatched) -> api.Watched:
    return api.Watched(nodes=_watched(core, _own_nodes(core, request.project, [request.id] if request.id else None)))


@handles(api.PUT_DRIFT)
def put_drift(core: Core, actor: Actor, request: api.PutDrift) -> api.DriftStored:
    checked = {one.id: one for one in request.nodes}
    refuse_credentials(" ".join(mark.detail for one in request.nodes for mark in one.marks))
    node_ids = [node.id for node in _own_nodes(core, request.project, checked)]
    with core.database.reading() as connection:
        later = {key for key, one in stored.of_nodes(connection, node_ids).items() if one["time"] > request.time}
    moved = [checked[node_id] for node_id in node_ids if checked[node_id].moved and node_id not in later]
    with idempotency.unkeyed():
        repointed = core.edit(actor, lambda draft: drift.follow_renames(draft, moved))
    nodes = _own_nodes(core, request.project, node_ids)

    def change(connection: Connection) -> api.DriftStored:
        records = stored.of_nodes(connection, node_ids)
        news = (drift.updated(node, records.get(node.id), checked[node.id], request.time) for node in nodes)
        stored.replace(connection, filter(None, news))
        return api.DriftStored(repointed=repointed)

    return core.write(change)
