"""The core tables. A feature defines its own beside its queries. A change to any needs a migration."""

from typing import Any

from sqlalchemy import Column, ColumnElement, ForeignKey, Index, MetaData, Table, bindparam, false
from sqlalchemy.types import BigInteger, Boolean, Integer, LargeBinary, Text, TypeEngine

metadata = MetaData()

# What a migration's `Integer` makes: 64 bits on both databases.
Int64 = BigInteger().with_variant(Integer(), "sqlite")


def text_key(*names: str) -> list[Column[str]]:
    """Return text columns that are part of the primary key."""
    return [Column(name, Text, primary_key=True) for name in names]


def required(kind: type[TypeEngine[Any]] | TypeEngine[Any], *names: str) -> list[Column[Any]]:
    """Return NOT NULL columns of one type."""
    return [Column(name, kind, nullable=False) for name in names]


def of_card(table: Table) -> ColumnElement[bool]:
    """Match the rows of the card that the parameters `of` (its board) and `card` name."""
    return (table.c.board == bindparam("of")) & (table.c.card_id == bindparam("card"))


# The change log: one entry for each mutation, with one change for each file it wrote.
entries = Table(
    "entries",
    metadata,
    Column("seq", Int64, primary_key=True, autoincrement=False),
    Column("uid", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("person", Text),
    *required(Text, "name", "email", "via", "message"),
    # For an import: a hash of the folder or tarball's path, to know it again.
    Column("source", Text),
)

changes = Table(
    "changes",
    metadata,
    Column("id", Int64, primary_key=True, autoincrement=False),
    Column("seq", Int64, ForeignKey("entries.seq"), nullable=False),
    *required(Text, "node_id", "revision"),
    # Why a file failed to import, or empty once that file is gone. Its content is not kept.
    Column("fault", Text),
    Column("content", LargeBinary, nullable=False),
    Index("changes_by_seq", "seq"),
    Index("changes_by_node", "node_id", "id"),
)

tokens = Table(
    "tokens",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("person", Text, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("expires", BigInteger),
    Column("revoked", BigInteger),
    Column("label", Text, nullable=False, server_default=""),
    Column("read_only", Boolean, nullable=False, server_default=false()),
    Column("last_used", BigInteger),
)
