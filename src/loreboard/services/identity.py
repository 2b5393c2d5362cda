"""Tokens, and the people they stand for."""

import re
from datetime import UTC, datetime

from filelock import FileLock

from loreboard import limits
from loreboard.errors import Conflict, Invalid, NotFound
from loreboard.graph import edits, people
from loreboard.graph.credentials import refuse_credentials
from loreboard.graph.draft import Draft
from loreboard.graph.validation import id_errors
from loreboard.model.api.base import Nothing
from loreboard.model.api.nodes import AddEdge, PutNode
from loreboard.model.api.tokens import (
    LIST_TOKENS,
    ME,
    MINT_TOKEN,
    REVOKE_TOKEN,
    Me,
    MintedToken,
    MintToken,
    Revoked,
    RevokeToken,
    TokenInfo,
    Tokens,
)
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted
from loreboard.services.access import hash_of, new_secret
from loreboard.services.core import Core
from loreboard.services.handlers import handles
from loreboard.store import tokens

OPERATOR = Actor(None, "Loreboard operator", "", "cli")

_PREFIX_CHARS = 12
_DAYS = re.compile(r"(\d{1,9})d", re.ASCII | re.IGNORECASE)
_EMAIL = re.compile(r"[^\s<>@]+@[^\s<>@]+")


def is_admin(core: Core, actor: Actor) -> bool:
    with core.replica.lock:
        return people.is_admin(core.replica.graph, actor, core.settings.root_id)


def is_bound(core: Core, person: str | None) -> bool:
    with core.replica.lock:
        return people.person_node(core.replica.graph, person) is not None


@handles(ME)
def me(core: Core, actor: Actor, _request: Nothing) -> Me:
    bound = is_bound(core, actor.person)
    return Me(
        person=actor.person if bound else None,
        name=actor.name,
        email=actor.email or None,
        bound=bound,
        is_admin=is_admin(core, actor),
    )


@handles(LIST_TOKENS)
def list_tokens(core: Core, _actor: Actor, _request: Nothing) -> Tokens:
    with core.database.reading() as connection:
        stored = tokens.unrevoked(connection)
    return Tokens(tokens=[_describe(core, token) for token in stored], count=len(stored))


@handles(MINT_TOKEN)
def mint_token(core: Core, _actor: Actor, request: MintToken) -> MintedToken:
    expires = _expiry(request.expires, core.clock())
    if not is_bound(core, request.person):
        raise NotFound(f"there is no person node {request.person}; create it first")
    return _mint(core, request.person, expires)


@handles(REVOKE_TOKEN)
def revoke_token(core: Core, _actor: Actor, request: RevokeToken) -> Revoked:
    with core.database.writing() as connection:
        matching = tokens.unrevoked(connection, request.hash_prefix.lower())
        if not matching:
            raise NotFound("no token's hash starts like that")
        if len(matching) > 1:
            raise Conflict(f"the hashes of {len(matching)} tokens start like that; give more of it")
        tokens.revoke(connection, matching[0].hash, int(core.clock()))
    return Revoked(hash_prefix=matching[0].hash[:_PREFIX_CHARS])


def enrol(
    core: Core, person: str, *, admin: bool = False, name: str = "", email: str = "", expires: str = ""
) -> MintedToken:
    """Mint a token as the operator. A missing person node is created if there is anything to put in it."""
    refuse_credentials(f"{person} {name} {email}")
    expiry = _expiry(expires, core.clock())
    if email and not _EMAIL.fullmatch(email):
        raise Invalid(f"{quoted(email)} is not an e-mail address")

    def prepare(draft: Draft) -> None:
        if person not in draft.nodes:
            if problems := list(id_errors(person, "person", draft.registry)):
                raise Invalid(*problems)
            if admin or name or email:
                edits.put_node(draft, PutNode(node=_person_file(person, name, email)))
        elif people.person_node(draft, person) is None:
            raise Invalid(f"{person} is a node of type {draft.nodes[person].type}, not a person")
        if admin:
            edits.add_edge(draft, AddEdge(id=person, type="stewards", to=draft.root_id))

    core.edit(OPERATOR, prepare)
    return _mint(core, person, expiry)


def first_admin(core: Core) -> MintedToken | None:
    """Make an admin and their token, unless this home has ever had a token."""
    with FileLock(core.settings.home / "first-start.lock"):
        with core.database.reading() as connection:
            if tokens.ever_minted(connection):
                return None
        return enrol(core, "person-admin", admin=True, name="Admin")


def _person_file(person: str, name: str, email: str) -> str:
    name = name.strip() or person.removeprefix("person-")
    fields = {"id": person, "type": "person", "title": name, "summary": name, "name": name}
    return NodeFile.compose({**fields, "email": email} if email else fields).text


def _mint(core: Core, person: str, expires: int | None) -> MintedToken:
    secret = new_secret("personal")
    token = tokens.Token(hash_of(secret), person, int(core.clock()), expires)
    with core.database.writing() as connection:
        tokens.add(connection, token)
    return MintedToken(**_describe(core, token).model_dump(), token=secret)


def _expiry(text: str, now: float) -> int | None:
    """A date or time without a zone is in UTC, and a date ends the token as that day begins."""
    text = text.strip()
    if not text:
        return None
    try:
        if days := _DAYS.fullmatch(text):
            expires = now + int(days[1]) * 86400
        else:
            moment = datetime.fromisoformat(text)
            expires = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise Invalid("expires must be a number of days (30d) or an ISO date (2030-06-30)") from None
    if abs(expires - now) > limits.TOKEN_DAYS * 86400:
        raise Invalid(f"expires must be within {limits.TOKEN_DAYS} days")
    return int(expires)


def _describe(core: Core, token: tokens.Token) -> TokenInfo:
    with core.replica.lock:
        holder = people.actor_for(core.replica.graph, token.person, "")
    return TokenInfo(
        hash_prefix=token.hash[:_PREFIX_CHARS],
        person=token.person,
        name=holder.name,
        email=holder.email or None,
        created=timestamp(token.created),
        expires=None if token.expires is None else timestamp(token.expires),
        expired=token.expired(core.clock()),
    )
