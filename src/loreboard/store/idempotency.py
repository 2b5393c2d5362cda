"""Stores the reply to each write that came with an idempotency key."""

from typing import NamedTuple

from sqlalchemy import Column, Connection, Table, Text, bindparam, select

from loreboard.store.db.ring import Ring
from loreboard.store.tables import Int64, metadata

KEPT = 100_000

records = Table(
    "write_receipts",
    metadata,
    Column("seq", Int64, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False, unique=True),
    Column("request", Text, nullable=False),
    # Unused.
    Column("attempt", Text, nullable=False),
    Column("reply", Text),
)


class Record(NamedTuple):
    # Hashes: of the sender with their key, and of the operation with its fields.
    key: str
    request: str
    # None only in a row left by a crash of an earlier release.
    reply: str | None = None


_RING = Ring(records)
_FIND = select(*(records.c[name] for name in Record._fields)).where(records.c.key == bindparam("key"))


def find(connection: Connection, key: str) -> Record | None:
    row = connection.execute(_FIND, {"key": key}).first()
    return None if row is None else Record(*row)


def add(connection: Connection, record: Record) -> None:
    _RING.append(connection, {**record._asdict(), "attempt": ""}, KEPT)
