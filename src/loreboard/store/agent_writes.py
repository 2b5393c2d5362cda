"""Agents' recent writes that nobody has reviewed yet, and the marks on those that a person has kept."""

from sqlalchemy import Column, Connection, Index, Table, Text, bindparam, delete, func, insert, select

from loreboard.store import log
from loreboard.store.tables import Int64, changes, entries, metadata

# How far back the list looks. Marks older than that are deleted.
ENTRIES = 5000
MAX_CHANGES = 2000

AGENT_VIAS = ("mcp", "rest", "capture")

# A node's writes up to entry `seq` have been kept.
kept_writes = Table(
    "kept_writes",
    metadata,
    Column("node_id", Text, primary_key=True),
    Column("seq", Int64, nullable=False),
    Index("kept_writes_by_seq", "seq"),
)

_BY_AGENTS = select(entries.c.seq).where(
    entries.c.seq > bindparam("after"),
    entries.c.at >= bindparam("since"),
    entries.c.via.in_(AGENT_VIAS),
    entries.c.person.is_not(None),
)
_RECENT = (
    select(changes.c.id, changes.c.seq, changes.c.node_id)
    .where(changes.c.seq.in_(_BY_AGENTS))
    .order_by(changes.c.seq.desc(), changes.c.id.desc())
    .limit(MAX_CHANGES)
    .subquery()
)
_NEWEST = func.max(_RECENT.c.id)
_UNKEPT = (
    select(_RECENT.c.node_id, _NEWEST)
    .outerjoin_from(_RECENT, kept_writes, kept_writes.c.node_id == _RECENT.c.node_id)
    .where(_RECENT.c.seq > func.coalesce(kept_writes.c.seq, 0))
    .group_by(_RECENT.c.node_id)
    .order_by(_NEWEST.desc())
)


def unkept(connection: Connection, since: int) -> list[tuple[str, int]]:
    """Return each node with the id of its newest change by an agent, newest first."""
    rows = connection.execute(_UNKEPT, {"after": log.head(connection) - ENTRIES, "since": since}).all()
    return [(node_id, change) for node_id, change in rows]


def keep(connection: Connection, node_id: str, seq: int = 0) -> None:
    """Keep a node's writes up to an entry, or with 0 all so far. The caller holds the write lock."""
    head = log.head(connection)
    gone = delete(kept_writes).where(kept_writes.c.node_id == node_id).returning(kept_writes.c.seq)
    earlier = connection.execute(gone).scalar() or 0
    connection.execute(insert(kept_writes), {"node_id": node_id, "seq": max(earlier, min(seq or head, head))})
    connection.execute(delete(kept_writes).where(kept_writes.c.seq <= head - ENTRIES))
