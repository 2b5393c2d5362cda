"""Operations that add, list and offboard people."""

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
    """Without `held`, only what any member can read in the people's nodes."""
    with core.read() as graph:
        nodes = list(graph.of_type("person"))
    return [_describe(core, node, held or Counter()) for node in sorted(nodes, key=lambda node: node.id)]


@handles(api.ADD_PERSON)
def add_person(core: Core, actor: Actor, request: api.AddPerson) -> api.AddedPerson:
    def add(draft: Draft) -> tuple[Node, str, bool]:
        person, returning = roster.add(draft, request)
        return draft.nodes[person], revision(draft.file(person)), returning

    def start_afresh(connection: Connection, added: tuple[Node, str, bool]) -> None:
        # Someone who was marked by hand still has tokens, which must not come back to life.
        person, _, returning = added
        if returning:
            _end_access(core, connection, person.id)

    node, stored_as, returning = core.edit(actor, add, also=start_afresh)
    described = _describe(core, node, _tokens_in_force(core, node.id))
    return api.AddedPerson(**dict(described), revision=stored_as, returning=returning)


@handles(api.OFFBOARD_PERSON)
def offboard_person(core: Core, actor: Actor, request: api.Offboard) -> api.Offboarded:
    person = request.id
    with core.database.reading() as connection:
        has_tokens = bool(tokens.unrevoked(connection, person=person))
    ended: dict[str, Any] = {}
    handover = core.edit(
        actor,
        lambda draft: offboarding.offboard(draft, person, request.reassign or None, has_tokens=has_tokens),
        also=lambda connection, _: ended.update(_end_access(core, connection, person)),
    )
    edited = bool(ended)
    if not edited:
        # The graph had nothing left to change, as when someone was marked by hand. Their tokens still have to go.
        with core.database.writing() as connection:
            ended = _end_access(core, connection, person)
    return api.Offboarded(**dict(handover), **ended, id=person, changed=edited or any(ended.values()))


def _end_access(core: Core, connection: Connection, person: str) -> dict[str, Any]:
    grants = [revoke(core, connection, token) for token in tokens.unrevoked(connection, person=person)]
    return {
        "tokens_revoked": len(grants),
        "oauth_grants_revoked": sum(grants),
        "leases_released": leases.release_all(core, connection, person),
    }


def _tokens_in_force(core: Core, person: str | None) -> Counter[str]:
    with core.database.reading() as connection:
        stored = tokens.unrevoked(connection, person=person)
    return Counter(token.person for token in stored if not token.expired(core.clock()))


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
