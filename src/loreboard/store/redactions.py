"""The audit of redactions. The newest one's log position is the *epoch*; data derived in an earlier one is stale."""

from typing import NamedTuple

from sqlalchemy import Boolean, Column, Connection, LargeBinary, Table, delete, func, insert, select, update

from loreboard.store.log import START, Position
from loreboard.store.tables import Int64, entries, metadata

redactions = Table(
    "redactions",
    metadata,
    Column("number", Int64, primary_key=True, autoincrement=False),
    # The log entry that announces it.
    Column("seq", Int64, nullable=False),
    # Whether the database's unused space has been cleared since.
    Column("swept", Boolean, nullable=False),
    # JSON: who, when, why, the nodes and the counts.
    Column("record", LargeBinary, nullable=False),
)

_EPOCH = select(entries.c.seq, entries.c.uid).where(
    entries.c.seq == select(func.max(redactions.c.seq)).scalar_subquery()
)


class Audit(NamedTuple):
    number: int
    seq: int
    swept: bool
    record: bytes


def epoch(connection: Connection) -> Position:
    row = connection.execute(_EPOCH).first()
    return Position(*row) if row else START


def listed(connection: Connection) -> list[Audit]:
    """Return the audit's records, newest first."""
    return [Audit(*row) for row in connection.execute(select(redactions).order_by(redactions.c.number.desc()))]


def next_number(connection: Connection) -> int:
    return (connection.execute(select(func.max(redactions.c.number))).scalar() or 0) + 1


def record(connection: Connection, audit: Audit) -> None:
    """Store an audit record, replacing any with the same number."""
    connection.execute(delete(redactions).where(redactions.c.number == audit.number))
    connection.execute(insert(redactions), audit._asdict())


def is_swept(connection: Connection) -> bool:
    return connection.execute(select(redactions.c.number).where(~redactions.c.swept).limit(1)).first() is None


def mark_swept(connection: Connection, upto: int) -> None:
    connection.execute(update(redactions).where(redactions.c.seq <= upto).values(swept=True))
