"""Authenticates tokens. Every check reads the database, so a revocation holds at once in every process."""

import hashlib
import secrets

from sqlalchemy import Connection

from loreboard.errors import Unauthorized
from loreboard.graph.people import actors
from loreboard.model.node import Actor, Credential
from loreboard.runtime.core import Core
from loreboard.store import derived_tokens, tokens
from loreboard.store.derived_tokens import Derived, Kind
from loreboard.store.log import Position
from loreboard.store.tokens import Token

_PREFIXES = {
    "personal": "spor_pat_",
    "access": "spor_oat_",
    "refresh": "spor_ort_",
    "ticket": "spor_tkt_",
    "session": "spor_ses_",
    "link": "spor_lnk_",
}
_REFUSED = "the token is unknown, revoked or expired"


def new_secret(kind: str) -> str:
    return _PREFIXES[kind] + secrets.token_hex(32)


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def authenticate(core: Core, secret: str, via: str) -> Actor:
    """Return who holds a personal or access token, having caught up with every write acknowledged so far."""
    if not secret:
        raise Unauthorized("send a token: Authorization: Bearer spor_pat_…")
    if secret.startswith(_PREFIXES["access"]):
        return authenticate_derived(core, secret, "access", core.settings.public_url, via)
    with core.database.reading() as connection:
        found = tokens.find(connection, hash_of(secret))
    if found is None or found[0].expired(core.clock()):
        raise Unauthorized(_REFUSED)
    token, head = found
    return _actor(core, token, head, via, Credential(token.hash, token.hash, token.read_only))


def authenticate_derived(core: Core, secret: str, kind: Kind, audience: str, via: str) -> Actor:
    with core.database.reading() as connection:
        token, derived, head = find_derived(core, connection, secret, kind, audience)
    return _actor(core, token, head, via, Credential(derived.hash, token.hash, token.read_only or derived.read_only))


def find_derived(
    core: Core, connection: Connection, secret: str, kind: Kind, audience: str
) -> tuple[Token, Derived, Position]:
    """Return a derived token that is in force, spent or not, with its personal token and the head of the log."""
    found, now = derived_tokens.find(connection, hash_of(secret)), core.clock()
    if found is None or found[1].kind != kind or found[0].expired(now) or found[1].expires <= now:
        raise Unauthorized(_REFUSED)
    if found[1].audience != audience:
        raise Unauthorized("the token was issued for another address")
    return found


def issue(
    core: Core,
    connection: Connection,
    kind: Kind,
    *,
    parent: str,
    family: str,
    audience: str,
    seconds: int,
    read_only: bool,
) -> str:
    """Store a token made from the personal one with this hash, and return its secret."""
    secret, now = new_secret(kind), int(core.clock())
    derived_tokens.add(
        connection, Derived(hash_of(secret), parent, kind, family, audience, read_only, now + seconds), now
    )
    return secret


class Usage(dict[str, float]):
    """When each personal token was last used, until that is stored."""

    def __init__(self, _core: Core) -> None:
        super().__init__()


def save_usage(core: Core) -> None:
    usage = core.part(Usage)
    if used := {token_hash: int(usage.pop(token_hash)) for token_hash in list(usage)}:
        with core.database.writing() as connection:
            tokens.note_use(connection, used)


def _actor(core: Core, token: Token, head: Position, via: str, credential: Credential) -> Actor:
    core.cache.catch_up(head)
    with core.read() as graph:
        # An edit or an import can set the mark without revoking anything.
        if actors.is_offboarded(graph.nodes.get(token.person)):
            raise Unauthorized(_REFUSED)
        actor = actors.actor_for(graph, token.person, via, credential)
    core.part(Usage)[token.hash] = core.clock()
    return actor
