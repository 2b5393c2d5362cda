"""Operations that add, list and offboard people, and make them admins."""

from collections import Counter
from typing import Any

from sqlalchemy import Connection

from loreboard.graph.people import actors, offboarding, roster
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.staging import revision
from loreboard.model.api import people as api
from loreboard.model.api.base import Nothing
from loreboard.model.node import Actor, Node
from loreboard.runtime.core import Core
from loreboard.services.auth.tokens import revoke
from loreboard.services.handlers import Handlers
from loreboard.services.queue import leases
from loreboard.store import tokens

handles = Handlers()


@handles(api.LIST_PEOPLE)
def list_people(core: Core, _actor: Actor, _request: Nothing) -> api.People:
    listed = team(core, _tokens_in_force(core, None))
    return api.People(people=listed, count=len(listed))


def team(core: Core, held: Counter[str] | None = None) -> list[api.Person]:
    """Describe everyone. Without `held`, the counts of tokens, it says only what any member can read."""
    with core.read() as graph:
        nodes = list(graph.of_type("person"))
    return [_describe(core, node, held or Counter()) for node in sorted(nodes, key=lambda node: node.id)]


@handles(api.ADD_PERSON)
def add_person(core: Core, actor: Actor, request: api.AddPerson) -> api.AddedPerson:
    def add(draft: Draft) -> api.AddedPerson:
        person, returning = roster.add(draft, request)
        held = Counter[str]() if returning else _tokens_in_force(core, person)
        described = _describe(core, draft.nodes[person], held)
        return api.AddedPerson(**dict(described), revision=revision(draft.file(person)), returning=returning)

    def start_afresh(connection: Connection, added: api.AddedPerson) -> None:
        # Someone who was marked by hand still has tokens, which must not come back to life.
        if added.returning:
            _end_access(core, connection, added.id)

    return core.edit(actor, add, also=start_afresh)


@handles(api.SET_ADMIN)
def set_admin(core: Core, actor: Actor, request: api.SetAdmin) -> api.AdminSet:
    token_holders = _token_holders(core)

    def change(draft: Draft) -> api.AdminSet:
        roster.set_admin(draft, request.id, admin=request.admin, token_holders=token_holders)
        is_admin = actors.holds_admin(draft.nodes[request.id], draft.root_id)
        return api.AdminSet(id=request.id, is_admin=is_admin, changed=bool(draft.files))

    return core.edit(actor, change)


@handles(api.OFFBOARD_PERSON)
def offboard_person(core: Core, actor: Actor, request: api.Offboard) -> api.Offboarded:
    person, token_holders = request.id, _token_holders(core)
    with core.database.reading() as connection:
        has_tokens = bool(tokens.unrevoked(connection, person=person))

    def hand_over(draft: Draft) -> api.Offboarded:
        roster.refuse_lockout(draft, person, token_holders)
        handover = offboarding.offboard(draft, person, request.reassign or None, has_tokens=has_tokens)
        nothing: dict[str, Any] = {"tokens_revoked": 0, "oauth_grants_revoked": 0, "leases_released": []}
        return api.Offboarded(**dict(handover), **nothing, id=person, changed=bool(draft.files))

    def end_access(connection: Connection, reply: api.Offboarded) -> api.Offboarded:
        grants, reply.leases_released = _end_access(core, connection, person)
        reply.tokens_revoked, reply.oauth_grants_revoked = len(grants), sum(grants)
        reply.changed |= bool(grants or reply.leases_released)
        return reply

    reply = core.edit(actor, hand_over, also=end_access)
    # If the graph had nothing left to change, as when someone was marked by hand, their tokens still have to go.
    return reply if reply.changed else core.write(lambda connection: end_access(connection, reply))


def _end_access(core: Core, connection: Connection, person: str) -> tuple[list[int], list[str]]:
    """Revoke a person's tokens and leases. Return each token's number of OAuth grants, and the leased nodes."""
    grants = [revoke(core, connection, token) for token in tokens.unrevoked(connection, person=person)]
    return grants, leases.release_all(core, connection, person)


def _tokens_in_force(core: Core, person: str | None) -> Counter[str]:
    with core.database.reading() as connection:
        stored = tokens.unrevoked(connection, person=person)
    return Counter(token.person for token in stored if not token.expired(core.clock()))


def _token_holders(core: Core) -> set[str]:
    """Return the people who can sign in and write."""
    with core.database.reading() as connection:
        stored = tokens.unrevoked(connection)
    return {token.person for token in stored if not (token.read_only or token.expired(core.clock()))}


def _describe(core: Core, node: Node, held: Counter[str]) -> api.Person:
    return api.Person(
        id=node.id,
        name=actors.name_of(node),
        email=node.text("email") or None,
        roles=node.items("roles"),
        is_admin=actors.holds_admin(node, core.settings.root_id),
        offboarded=node.text(actors.OFFBOARDED) or None,
        tokens=held[node.id],
    )
