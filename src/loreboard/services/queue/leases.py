"""Stores what the lease rules decide, in one transaction with any change they make to the graph."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from loreboard.graph.graph import Graph
from loreboard.graph.queue import leases as rules
from loreboard.graph.writes.draft import Draft
from loreboard.model.api.base import Operation, Reply
from loreboard.model.api.leases import CLAIM, EXTEND, RELEASE, RENEW, RESERVE, SET_STATUS, OnTask, SetStatusOnTask
from loreboard.model.api.settling import DONE, RESOLVE, Resolve
from loreboard.model.lease import Lease, in_ms
from loreboard.model.node import SLUG, Actor
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers
from loreboard.store import leases as stored
from loreboard.store import log

handles = Handlers()

_In = TypeVar("_In", bound=OnTask | SetStatusOnTask | Resolve)
_Out = TypeVar("_Out", bound=Reply)
_Rule = Callable[[Draft, _In, Lease | None], tuple[_Out, Lease | None]]


def live(core: Core) -> list[Lease]:
    """Return the unexpired leases. One on a node that is no longer open work counts for nothing."""
    with core.database.reading() as connection:
        return stored.live(connection, in_ms(core.now()))


def live_on(core: Core, node_id: str) -> Lease | None:
    with core.database.reading() as connection:
        return stored.live_on(connection, node_id, in_ms(core.now())) if SLUG.fullmatch(node_id) else None


def release_all(core: Core, connection: Connection, person: str) -> list[str]:
    """Drop every lease that a person holds, in the caller's write transaction. Return the nodes' ids."""
    stored.prune(connection, in_ms(core.now()))
    return stored.drop_all_of(connection, person)


class _OvertakenError(Exception):
    """Another write changed what a rule had decided on."""


class _Decision(NamedTuple):
    lease: Lease | None
    standing: tuple[int, str]
    staged: bool
    ended: list[str]


def _offer(operation: Operation[_In, _Out], rule: _Rule[_In, _Out]) -> None:
    @handles(operation)
    def handle(core: Core, actor: Actor, request: _In) -> _Out:
        return apply(core, actor, request, rule)


def apply(core: Core, actor: Actor, request: _In, rule: _Rule[_In, _Out]) -> _Out:
    # An attempt fails only because another succeeded, so a race always ends.
    while True:
        with suppress(_OvertakenError):
            return _attempt(core, actor, request, rule)


def _attempt(core: Core, actor: Actor, request: _In, rule: _Rule[_In, _Out]) -> _Out:
    """Decide without the write lock, so that a refusal holds nobody up; then store if nothing has moved."""
    now = in_ms(core.now())
    with core.database.reading() as connection:
        held = stored.live_on(connection, request.id, now) if SLUG.fullmatch(request.id) else None

    decision: _Decision

    def decide(draft: Draft) -> _Out:
        nonlocal decision
        reply, lease = rule(draft, request, held)
        decision = _Decision(
            lease, _standing(draft.base, request.id), bool(draft.files), rules.closed_or_reopened(draft)
        )
        return reply

    def save(connection: Connection, _reply: _Out) -> None:
        if stored.live_on(connection, request.id, now) != (None if request.id in decision.ended else held):
            raise _OvertakenError
        if decision.lease != held or decision.ended:
            stored.prune(connection, now)
            stored.replace(connection, request.id, decision.lease)

    def save_lease_alone(connection: Connection) -> _Out:
        core.cache.catch_up(log.tip(connection))
        with core.read() as graph:
            if _standing(graph, request.id) != decision.standing:
                raise _OvertakenError
        save(connection, reply)
        return reply

    reply = core.edit(actor, decide, also=save)
    return reply if decision.staged or decision.lease == held else core.write(save_lease_alone)


def _standing(graph: Graph, node_id: str) -> tuple[int, str]:
    node = graph.nodes[node_id]
    return node.change, rules.why_closed(graph, node)


_offer(CLAIM, rules.claim)
_offer(RENEW, rules.renew)
_offer(EXTEND, rules.extend)
_offer(RESERVE, rules.reserve)
_offer(RELEASE, rules.release)
_offer(SET_STATUS, rules.set_status)
_offer(RESOLVE, rules.resolve)
_offer(DONE, rules.resolve)
