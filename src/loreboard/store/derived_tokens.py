"""Tokens made from a personal one: OAuth grants, lens tickets and browser sessions. Each ends when that one does."""

from typing import Literal, NamedTuple

from sqlalchemy import Column, Connection, Index, Table, bindparam, delete, func, insert, or_, select, update
from sqlalchemy.types import BigInteger, Boolean, Text

from loreboard.store.log import TIP, Position
from loreboard.store.tables import metadata, required, tokens
from loreboard.store.tokens import UNREVOKED, Token

Kind = Literal["access", "refresh", "ticket", "session", "link"]

derived_tokens = Table(
    "derived_tokens",
    metadata,
    Column("hash", Text, primary_key=True),
    *required(Text, "parent", "kind", "family", "audience"),
    Column("read_only", Boolean, nullable=False),
    Column("expires", BigInteger, nullable=False),
    Column("spent", BigInteger),
    Index("derived_by_parent", "parent"),
    Index("derived_by_family", "family"),
    Index("derived_by_expiry", "expires"),
)


class Derived(NamedTuple):
    hash: str
    # The hash of the personal token.
    parent: str
    kind: Kind
    # The tokens of one OAuth grant share this.
    family: str
    # For an OAuth grant, the public URL that it was issued under, if any. For a lens ticket, its lens.
    audience: str
    read_only: bool
    expires: int
    # When a single-use token was used.
    spent: int | None = None


_C = derived_tokens.c
_FIND = (
    UNREVOKED.add_columns(*_C[Derived._fields], TIP)
    .join(derived_tokens, _C.parent == tokens.c.hash)
    .where(_C.hash == bindparam("wanted"))
)


def find(connection: Connection, token_hash: str) -> tuple[Token, Derived, Position] | None:
    """Return the personal token, unless it is revoked, with the derived one and the head of the log."""
    row, split = connection.execute(_FIND, {"wanted": token_hash}).first(), len(Token._fields)
    return None if row is None else (Token(*row[:split]), Derived(*row[split:-1]), Position.parse(row[-1]))


def add(connection: Connection, token: Derived, now: int) -> None:
    connection.execute(delete(derived_tokens).where(_C.expires <= now))
    connection.execute(insert(derived_tokens), token._asdict())


def spend(connection: Connection, token_hash: str, now: int) -> None:
    connection.execute(update(derived_tokens).where(_C.hash == token_hash).values(spent=now))


def remove(connection: Connection, token_hash: str) -> bool:
    return connection.execute(delete(derived_tokens).where(_C.hash == token_hash)).rowcount > 0


def end_family(connection: Connection, family: str) -> None:
    connection.execute(delete(derived_tokens).where(_C.family == family))


def end_all(connection: Connection, parent: str) -> int:
    """Delete all that a personal token has made. Return how many OAuth grants that was."""
    is_grant = _C.kind.in_(["access", "refresh"])
    grants = connection.scalars(select(_C.family).distinct().where(_C.parent == parent, is_grant)).all()
    connection.execute(delete(derived_tokens).where(_C.parent == parent))
    return len(grants)


def trim_family(connection: Connection, family: str, kind: Kind, most: int) -> None:
    """Keep a grant's newest tokens of one kind. Among refresh tokens, the unspent one is the newest."""
    newest_first = _C.spent.is_(None).desc(), _C.expires.desc()
    surplus = select(_C.hash).where(_C.family == family, _C.kind == kind).order_by(*newest_first).offset(most)
    connection.execute(delete(derived_tokens).where(_C.hash.in_(surplus)))


def count_tickets(connection: Connection, parent: str, now: float) -> int:
    """Return how many lens tickets of one personal token are in force."""
    found = select(func.count()).where(_C.parent == parent, _C.kind == "ticket", _C.expires > now)
    return connection.execute(found).scalar_one()


def end_tickets(connection: Connection, person: str, lens: str, now: float) -> int:
    """Delete a person's lens tickets for one lens, whatever their params. Return how many were in force."""
    theirs = _C.parent.in_(select(tokens.c.hash).where(tokens.c.person == person))
    to_lens = or_(_C.audience == lens, _C.audience.startswith(f"{lens}?", autoescape=True))
    return connection.execute(
        delete(derived_tokens).where(theirs, to_lens, _C.kind == "ticket", _C.expires > now)
    ).rowcount
