"""Decide who may claim, renew and release a task.

Each rule gets the node's unexpired lease, if it has one, and returns a reply with the lease to store in its place.
"""

from typing import Any

from loreboard.errors import Conflict, LeaseLost, LoreError, NoPerson
from loreboard.graph import comments, lifecycle
from loreboard.graph.graph import GraphView
from loreboard.graph.importing.provenance import parts_of
from loreboard.graph.people.actors import actor_for, person_node, refuse_offboarded
from loreboard.graph.queue.dependencies import why_not_ready
from loreboard.graph.queue.facts import in_days, is_queueable
from loreboard.graph.writes import edits, resolution
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft, require
from loreboard.graph.writes.staging import stage
from loreboard.model.api.leases import (
    Extend,
    Leased,
    LeaseView,
    NotLeased,
    OnTask,
    Released,
    SetStatusOnTask,
    StatusSet,
)
from loreboard.model.api.nodes import AddEdge
from loreboard.model.api.settling import Resolve, Settled
from loreboard.model.lease import Lease, in_ms, iso_time
from loreboard.model.node import Node

LEASE_MS = 45 * 60 * 1000
RESERVATION_MS = MAX_MS = 48 * 60 * 60 * 1000


def claim(draft: Draft, request: OnTask, held: Lease | None) -> tuple[Leased, Lease]:
    lease = _take(draft, request, held)
    warnings = _readiness_warnings(draft, draft.nodes[request.id])
    edge = edits.add_edge(draft, AddEdge(id=request.id, type="assigned", to=lease.person))
    said = _comments(draft, request.id)
    return Leased(
        status="claimed", lease=lease_view(draft, lease), edge=edge.status, warnings=warnings or None, **said
    ), lease


def claim_free(draft: Draft, request: OnTask, held: Lease | None) -> tuple[Leased, Lease]:
    """Claim a task only if it is ready and nobody holds it, not even the caller, who is asking for another task."""
    if held:
        raise _taken(Conflict, draft, held)
    reply, lease = claim(draft, request, None)
    if reply.warnings:
        # It was ready when the queue was ranked.
        raise Conflict(reply.warnings[0])
    return reply, lease


def _comments(draft: Draft, node_id: str) -> dict[str, Any]:
    return comments.latest(draft.archive, comments.on(draft.base, node_id))


def _readiness_warnings(draft: Draft, node: Node) -> list[str]:
    reasons = why_not_ready(draft, node, draft.actor.person or "", in_days(draft.now))
    return [f"{node.id} is not ready: {'; '.join(reasons)}"] if reasons else []


def _take(draft: Draft, request: OnTask, held: Lease | None) -> Lease:
    if reason := why_closed(draft, _task(draft, request)):
        raise Conflict(f"{request.id} cannot be claimed: {reason}")
    person = person_node(draft, draft.actor.person)
    if person is None:
        raise NoPerson("only a token that is bound to a person node can claim a task")
    # The request may have begun before the person was offboarded.
    refuse_offboarded(draft, person.id)
    # Without a session the caller could be any of the person's agents, and two must not both be told yes.
    is_ambiguous = held and held.session and not (request.session or held.reserved)
    if held and (is_ambiguous or held.excludes(person.id, request.session)):
        raise _taken(Conflict, draft, held)
    now = in_ms(draft.now)
    return _running(held or Lease(request.id, person.id, "", False, now, now), request.session, _term_end(draft))


def _term_end(draft: Draft) -> int:
    """Return when a lease taken now ends. An agent's hooks keep renewing its own, but a person at a page has none."""
    return in_ms(draft.now) + (MAX_MS if draft.actor.via == "web" else LEASE_MS)


def renew(draft: Draft, request: OnTask, held: Lease | None) -> tuple[Leased, Lease]:
    lease = _running(_own(draft, request, held), request.session, _term_end(draft))
    return Leased(status="renewed", lease=lease_view(draft, lease)), lease


def extend(draft: Draft, request: Extend, held: Lease | None) -> tuple[Leased, Lease]:
    own = _own(draft, request, held)
    lease = _running(own, request.session, max(own.expires, in_ms(draft.now) + min(request.ms, MAX_MS)))
    reply = Leased(status="extended", lease=lease_view(draft, lease))
    if request.ms > MAX_MS:
        reply.capped_to_max, reply.claim_ttl_max_ms = True, MAX_MS
    return reply, lease


def reserve(draft: Draft, request: OnTask, held: Lease | None) -> tuple[Leased, Lease]:
    own = _own(draft, request, held)
    expires = in_ms(draft.now) + RESERVATION_MS
    lease = own._replace(session=request.session or own.session, reserved=True, expires=expires)
    return Leased(status="reserved", lease=lease_view(draft, lease), grace_window_ms=RESERVATION_MS), lease


def release(draft: Draft, request: OnTask, held: Lease | None) -> tuple[Released, None]:
    node, person = _task(draft, request), draft.actor.person
    if held and held.excludes(person, request.session) and not why_closed(draft, node):
        raise _taken(Conflict, draft, held)
    if ("assigned", person) not in node.edges:
        return Released(id=node.id, edge="skipped"), None
    file = draft.file(node.id).without_edges(lambda edge: edge.key == ("assigned", person))
    return Released(id=node.id, edge=stage(draft, file, summary=f"Release {node.id} from {person}").status), None


def set_status(draft: Draft, request: SetStatusOnTask, held: Lease | None) -> tuple[StatusSet, Lease | None]:
    """Set a status, and lease work that becomes active if possible. Only the status changes in the file."""
    reply = StatusSet(**dict(edits.set_status(draft, request)))
    node = draft.nodes[request.id]
    if reason := why_closed(draft, node):
        if node.status and not lifecycle.is_terminal(draft, node) and is_queueable(draft, node):
            reply.warnings.append(f"{node.id} stays out of the queue, because {reason}")
        reply.warnings += _ended_lease_warnings(draft, held, request.session)
        return reply, None
    # A lease from before the node was closed does not come back with it.
    held = None if why_closed(draft.base, draft.base.nodes[node.id]) else held
    if node.status != "active":
        return reply, held
    reply = reply.model_copy(update=_comments(draft, node.id))
    reply.warnings += _readiness_warnings(draft, draft.base.nodes[node.id])
    try:
        lease = _take(draft, OnTask(id=node.id, session=request.session), held)
    except LoreError as error:
        reply.lease = NotLeased(error=error.code, message=error.message, holder=held.person if held else None)
        return reply, held
    reply.lease = lease_view(draft, lease)
    return reply, lease


def resolve(draft: Draft, request: Resolve, held: Lease | None) -> tuple[Settled, Lease | None]:
    reply = resolution.resolve(draft, request)
    if not why_closed(draft, draft.nodes[request.id]):
        return reply, held
    reply.warnings += _ended_lease_warnings(draft, held, request.session)
    return reply, None


def _ended_lease_warnings(draft: Draft, held: Lease | None, session: str) -> list[str]:
    """Return a warning if closing work ends someone else's lease. A refusal would stop a restarted agent."""
    if not (held and held.excludes(draft.actor.person, session)):
        return []
    if why_closed(draft.base, draft.base.nodes[held.node_id]):
        return []
    holder = lease_view(draft, held).by_name + (f" (session {held.session})" if held.session else "")
    return [f"{holder} had claimed {held.node_id}, and may still be working on it; that claim has now ended"]


def why_closed(graph: GraphView, node: Node) -> str:
    """Return why a node is not open work, or "" if it is."""
    if successor := lifecycle.successor(graph, node.id):
        return f"{successor} supersedes it"
    if lifecycle.is_terminal(graph, node):
        return f"it is {node.status}"
    if found := next(lifecycle.resolutions(graph, node), None):
        return f"{found.by.id} {found.edge} it"
    return "" if is_queueable(graph, node) else f"this {node.type} is not work for the queue"


def closed_or_reopened(draft: Draft) -> list[str]:
    """Return the nodes whose leases end with this write."""
    stored = draft.base.nodes
    versions = [node for node_id in draft.files for node in (draft.nodes[node_id], stored.get(node_id)) if node]
    # A node that gains or loses a successor stops or starts resolving others, and so do its parts.
    replaced = [*lifecycle.predecessors(draft, versions), *lifecycle.predecessors(draft.base, versions)]
    moved = [one for node in (*versions, *replaced) for one in (node, *parts_of(draft, node))]
    near = {one for node in moved for one in (node.id, *node.targets(*lifecycle.CLOSING_EDGES))}
    if draft.registry is not draft.base.registry:
        # A schema says which statuses are final, which resolve, and what is work.
        types = [name for name, kind in draft.base.registry.node_types.items() if kind.queueable]
        near.update(node.id for name in types for node in draft.base.of_type(name))
    return [
        node_id
        for node_id in near
        if node_id in stored
        and bool(why_closed(draft, draft.nodes[node_id])) != bool(why_closed(draft.base, stored[node_id]))
    ]


def _task(draft: Draft, request: OnTask) -> Node:
    refuse_credentials(request.session)
    require(draft.base, request.id)
    return draft.nodes[request.id]


def _own(draft: Draft, request: OnTask, held: Lease | None) -> Lease:
    if reason := why_closed(draft, _task(draft, request)):
        raise LeaseLost(f"there is no lease on {request.id}: {reason}")
    if held is None:
        raise LeaseLost(f"you hold no lease on {request.id}, or it has lapsed; claim the task again")
    if held.excludes(draft.actor.person, request.session):
        raise _taken(LeaseLost, draft, held)
    return held


def _running(lease: Lease, session: str, until: int) -> Lease:
    """Return a lease as in progress until at least `until`. A reservation loses its session and its long term."""
    if lease.reserved:
        return lease._replace(session=session, reserved=False, expires=until)
    return lease._replace(session=session or lease.session, expires=max(lease.expires, until))


def _taken(kind: type[LoreError], draft: Draft, held: Lease) -> LoreError:
    view = lease_view(draft, held)
    own = "; another of your sessions has it; only if that one has stopped, release it, giving that session"
    error = kind(view.as_text() + (own if held.person == draft.actor.person else ""), [f"holder: {held.person}"])
    error.beside = {"holder": view.model_dump()}
    return error


def lease_view(graph: GraphView, lease: Lease) -> LeaseView:
    return LeaseView(
        node_id=lease.node_id,
        by=lease.person,
        by_name=actor_for(graph, lease.person, "").name,
        session=lease.session or None,
        state=lease.state,
        expires=lease.expires,
        expires_at=iso_time(lease.expires),
        claimed_at=iso_time(lease.claimed),
    )
