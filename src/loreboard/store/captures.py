"""Receipts, which let a retried capture get its first result, and the journal of distill reports."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Column, Connection, Table, Text, bindparam, delete, select

from loreboard.store.db.ring import Ring
from loreboard.store.tables import Int64, metadata

# Each table keeps this many of its newest rows.
RECEIPTS = 100_000
REPORTS = 10_000

receipts = Table(
    "capture_receipts",
    metadata,
    Column("seq", Int64, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False, unique=True),
    Column("text_hash", Text, nullable=False),
    Column("reply", Text, nullable=False),
)

reports = Table(
    "distill_reports",
    metadata,
    Column("seq", Int64, primary_key=True, autoincrement=False),
    Column("at", BigInteger, nullable=False),
    Column("person", Text),
    Column("project", Text, nullable=False),
    Column("session", Text, nullable=False),
    *(Column(name, Int64, nullable=False) for name in ("facts", "captured", "spooled", "rejected")),
)


class Receipt(NamedTuple):
    key: str
    text_hash: str
    reply: str


_RECEIPTS, _REPORTS = Ring(receipts), Ring(reports)
_FIND = select(receipts.c.key, receipts.c.text_hash, receipts.c.reply).where(receipts.c.key == bindparam("key"))
_FORGET = delete(receipts).where(receipts.c.key == bindparam("key"))


def find_receipt(connection: Connection, key: str) -> Receipt | None:
    row = connection.execute(_FIND, {"key": key}).first()
    return None if row is None else Receipt(*row)


def keep_receipt(connection: Connection, receipt: Receipt) -> None:
    connection.execute(_FORGET, {"key": receipt.key})
    _RECEIPTS.append(connection, receipt._asdict(), RECEIPTS)


def add_report(connection: Connection, report: Mapping[str, Any]) -> None:
    _REPORTS.append(connection, report, REPORTS)
