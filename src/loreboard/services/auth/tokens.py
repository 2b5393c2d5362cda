"""Mints, lists and revokes personal tokens, for an admin and for oneself."""

import re
from datetime import UTC, datetime

from sqlalchemy import Connection

from loreboard import limits
from loreboard.errors import Conflict, Forbidden, Invalid, NotFound, Unauthorized
from loreboard.graph.people import actors
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.model.api import tokens as api
from loreboard.model.api.base import Nothing
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.auth.access import Usage, hash_of, new_secret
from loreboard.services.handlers import Handlers
from loreboard.store import derived_tokens, log, tokens
from loreboard.store.tokens import Token

handles = Handlers()

TOKENS_PER_PERSON = 100
OWN_TOKEN_DAYS = 365
PREFIX_CHARS = 12

_DAYS = re.compile(r"(\d{1,9})d", re.ASCII | re.IGNORECASE)


@handles(api.LIST_TOKENS)
def list_tokens(core: Core, _actor: Actor, _request: Nothing) -> api.Tokens:
    return _listed(core, None)


@handles(api.LIST_OWN_TOKENS)
def list_own_tokens(core: Core, actor: Actor, _request: Nothing) -> api.Tokens:
    return _listed(core, _own(core, actor))


@handles(api.MINT_TOKEN)
def mint_token(core: Core, actor: Actor, request: api.MintToken) -> api.MintedToken:
    token = planned(core, request.person, request)
    if not is_bound(core, request.person):
        raise NotFound(f"there is no person node {request.person}; create it first")
    return mint(core, actor, token)


@handles(api.MINT_OWN_TOKEN)
def mint_own_token(core: Core, actor: Actor, request: api.TokenOptions) -> api.MintedToken:
    options = request.model_copy(update={"expires": request.expires.strip() or f"{OWN_TOKEN_DAYS}d"})
    return mint(core, actor, planned(core, _own(core, actor), options, OWN_TOKEN_DAYS))


@handles(api.REVOKE_TOKEN)
def revoke_token(core: Core, _actor: Actor, request: api.RevokeToken) -> api.Revoked:
    return _revoke_one(core, request.hash_prefix, None)


@handles(api.REVOKE_OWN_TOKEN)
def revoke_own_token(core: Core, actor: Actor, request: api.RevokeToken) -> api.Revoked:
    return _revoke_one(core, request.hash_prefix, _own(core, actor))


def is_bound(core: Core, person: str | None) -> bool:
    with core.read() as graph:
        return actors.person_node(graph, person) is not None


def planned(core: Core, person: str, options: api.TokenOptions, most_days: int = limits.TOKEN_DAYS) -> Token:
    """Return a token that lacks only its hash. Raises `Invalid`."""
    refuse_credentials(options.label)
    if not options.label.isprintable():
        raise Invalid("a label is one line of text, with no control characters")
    now = core.clock()
    expires = expiry(options.expires, now, most_days) if options.expires.strip() else None
    return Token("", person, int(now), expires, options.label.strip(), options.read_only)


def mint(core: Core, actor: Actor, token: Token) -> api.MintedToken:
    if not actor.credential.is_personal:
        raise Forbidden("only a personal token (spor_pat_…) can mint tokens, and this one comes from a sign-in")
    secret = new_secret("personal")
    token = token._replace(hash=hash_of(secret))
    # Checked under the write lock, so that no token slips in behind an offboarding or a revocation.
    with core.database.writing() as connection:
        core.cache.catch_up(log.tip(connection))
        with core.read() as graph:
            actors.refuse_offboarded(graph, token.person)
        # The operator is the way back in, so nothing more may refuse them.
        if actor.person and not actor.owner:
            personal_token(connection, actor)
            _make_room(connection, token.person, core.clock())
        tokens.add(connection, token)
    return api.MintedToken(**_describe(core, token).model_dump(), token=secret)


def personal_token(connection: Connection, actor: Actor) -> Token:
    """Return the token behind a request. Raises if it has been revoked since the request began."""
    if (found := tokens.find(connection, actor.credential.personal)) is None:
        raise Unauthorized("the token has just been revoked")
    return found[0]


def revoke(core: Core, connection: Connection, token: Token) -> int:
    """End a token and all that was made from it. Return how many OAuth grants that was."""
    tokens.revoke(connection, token.hash, int(core.clock()))
    return derived_tokens.end_all(connection, token.hash)


def expiry(text: str, now: float, most_days: int) -> int:
    """Parse an expiry. A time without a zone is in UTC, and a date ends the token as that day begins."""
    try:
        if days := _DAYS.fullmatch(text.strip()):
            expires = int(now) + int(days[1]) * 86400
        else:
            moment = datetime.fromisoformat(text.strip())
            expires = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError):
        raise Invalid("expires must be a number of days (30d) or an ISO date (2030-06-30)") from None
    if not -limits.TOKEN_DAYS * 86400 <= expires - now <= most_days * 86400:
        raise Invalid(f"expires must be within {most_days} days")
    return expires


def _own(core: Core, actor: Actor) -> str:
    if actor.person is None or not is_bound(core, actor.person):
        raise Forbidden("this token is bound to no person node, so it has no tokens of its own to manage")
    return actor.person


def _make_room(connection: Connection, person: str, now: float) -> None:
    held = tokens.unrevoked(connection, person=person)
    if sum(not token.expired(now) for token in held) >= TOKENS_PER_PERSON:
        raise Conflict(f"{person} has {TOKENS_PER_PERSON} tokens in force, which is the limit; revoke one first")
    # Expired ones stay listed until their room is needed, so that people can see why one stopped working.
    tokens.forget(connection, person, expired_by=now if len(held) >= TOKENS_PER_PERSON else None)


def _listed(core: Core, person: str | None) -> api.Tokens:
    with core.database.reading() as connection:
        stored = tokens.unrevoked(connection, person=person)
    return api.Tokens(tokens=[_describe(core, token) for token in stored], count=len(stored))


def _revoke_one(core: Core, hash_prefix: str, person: str | None) -> api.Revoked:
    def change(connection: Connection) -> api.Revoked:
        matching = tokens.unrevoked(connection, hash_prefix.lower(), person)
        if not matching:
            raise NotFound(f"no token{' of yours' if person else ''} has a hash that starts like that")
        if len(matching) > 1:
            raise Conflict(f"the hashes of {len(matching)} tokens start like that; give more of it")
        grants = revoke(core, connection, matching[0])
        return api.Revoked(hash_prefix=matching[0].hash[:PREFIX_CHARS], oauth_grants_revoked=grants)

    return core.write(change)


def _describe(core: Core, token: Token) -> api.TokenInfo:
    with core.read() as graph:
        holder = actors.actor_for(graph, token.person, "")
    last_used = max(token.last_used or 0, int(core.part(Usage).get(token.hash, 0)))
    return api.TokenInfo(
        hash_prefix=token.hash[:PREFIX_CHARS],
        person=token.person,
        name=holder.name,
        email=holder.email or None,
        label=token.label or None,
        read_only=token.read_only,
        created=timestamp(token.created),
        last_used=timestamp(last_used) if last_used else None,
        expires=None if token.expires is None else timestamp(token.expires),
        expired=token.expired(core.clock()),
    )
