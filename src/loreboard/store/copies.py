"""Where copies of the data have gone, so that a redaction can name those that still hold what it erased."""

from typing import Literal, NamedTuple

from sqlalchemy import BigInteger, Column, Connection, Table, delete, insert, select, tuple_

from loreboard.store.tables import Int64, metadata, text_key

# Some 27 years of daily backups under new names. Past it, the oldest are forgotten.
MAX_COPIES = 10_000

copies = Table(
    "copies",
    metadata,
    *text_key("kind", "place"),
    Column("at", BigInteger, nullable=False),
    Column("seq", Int64, nullable=False),
)

Kind = Literal["backup", "remote"]


class Copy(NamedTuple):
    """A backup's path or a remote's URL (without credentials), given the log up to entry `seq` at time `at`."""

    kind: Kind
    place: str
    at: int
    seq: int


def listed(connection: Connection) -> list[Copy]:
    """Return every known copy, oldest first."""
    return [Copy(*row) for row in connection.execute(select(copies).order_by(copies.c.at, copies.c.place))]


def record(connection: Connection, copy: Copy) -> None:
    """Record a copy, replacing any earlier record of the same place."""
    forget(connection, copy.kind, copy.place)
    connection.execute(insert(copies), copy._asdict())
    surplus = select(copies.c.kind, copies.c.place).order_by(copies.c.at.desc()).offset(MAX_COPIES)
    connection.execute(delete(copies).where(tuple_(copies.c.kind, copies.c.place).in_(surplus)))


def forget(connection: Connection, kind: Kind, place: str) -> None:
    connection.execute(delete(copies).where(copies.c.kind == kind, copies.c.place == place))
