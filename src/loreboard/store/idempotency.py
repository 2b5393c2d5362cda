"""The reply to each write that came with an idempotency key."""

from typing import NamedTuple

from sqlalchemy import Column, Connection, Table, Text, bindparam, select, update

from loreboard.store.db.ring import Ring
from loreboard.store.tables import Int64, metadata

KEPT = 100_000

receipts = Table(
    "write_receipts",
    metadata,
    Column("seq", Int64, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False, unique=True),
    Column("request", Text, nullable=False),
    Column("attempt", Text, nullable=False),
    Column("reply", Text),
)


class Receipt(NamedTuple):
    # Hashes: of the sender with their key, and of the operation with its fields.
    key: str
    request: str
    # Tells a request's own receipt from that of its twin in another process.
    attempt: str
    # None while the write is stored but its reply is still being made.
    reply: str | None = None


_RING = Ring(receipts)
_FIND = select(*(receipts.c[name] for name in Receipt._fields)).where(receipts.c.key == bindparam("key"))


def find(connection: Connection, key: str) -> Receipt | None:
    row = connection.execute(_FIND, {"key": key}).first()
    return None if row is None else Receipt(*row)


def add(connection: Connection, receipt: Receipt) -> None:
    _RING.append(connection, receipt._asdict(), KEPT)


def set_reply(connection: Connection, key: str, reply: str) -> None:
    connection.execute(update(receipts).where(receipts.c.key == key).values(reply=reply))
