"""Stores each capture's reply, so that a retry gets it again, and the journal of distill reports."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Column, Connection, Table, Text, bindparam, delete, select

from loreboard.store.db.ring import Ring
from loreboard.store.tables import Int64, metadata

# Each table keeps this many of its newest rows.
REPLIES = 100_000
REPORTS = 10_000

replies = Table(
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


class StoredReply(NamedTuple):
    key: str
    text_hash: str
    reply: str


_REPLIES, _REPORTS = Ring(replies), Ring(reports)
_FIND = select(replies.c.key, replies.c.text_hash, replies.c.reply).where(replies.c.key == bindparam("key"))
_FORGET = delete(replies).where(replies.c.key == bindparam("key"))


def find_reply(connection: Connection, key: str) -> StoredReply | None:
    row = connection.execute(_FIND, {"key": key}).first()
    return None if row is None else StoredReply(*row)


def store_reply(connection: Connection, stored: StoredReply) -> None:
    connection.execute(_FORGET, {"key": stored.key})
    _REPLIES.append(connection, stored._asdict(), REPLIES)


def add_report(connection: Connection, report: Mapping[str, Any]) -> None:
    _REPORTS.append(connection, report, REPORTS)
