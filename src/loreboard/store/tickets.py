"""The lens tickets among the derived tokens."""

from sqlalchemy import Connection, delete, func, or_, select

from loreboard.store.derived_tokens import derived_tokens
from loreboard.store.tables import tokens

_C = derived_tokens.c


def count(connection: Connection, parent: str, now: float) -> int:
    """Return how many tickets of one personal token are in force."""
    found = select(func.count()).where(_C.parent == parent, _C.kind == "ticket", _C.expires > now)
    return connection.execute(found).scalar_one()


def end(connection: Connection, person: str, lens: str, now: float) -> int:
    """Delete a person's tickets to a lens, whatever their params. Return how many were in force."""
    theirs = _C.parent.in_(select(tokens.c.hash).where(tokens.c.person == person))
    to_lens = or_(_C.audience == lens, _C.audience.startswith(f"{lens}?", autoescape=True))
    return connection.execute(
        delete(derived_tokens).where(theirs, to_lens, _C.kind == "ticket", _C.expires > now)
    ).rowcount
