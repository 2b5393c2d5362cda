"""Who worked on which nodes: reads from a table of their own, and writes from the change log."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Index, Table, bindparam, cast, delete, func, insert, select, union
from sqlalchemy.types import BigInteger, Text

from loreboard.store.log import pages
from loreboard.store.tables import Int64, changes, entries, metadata

HOUR = 3600
# Writes with one of these as their `via` do not count as anyone's activity.
NOT_WORK = ("import", "gardener", "cli")

activity = Table(
    "activity",
    metadata,
    Column("node_id", Text, primary_key=True),
    # Hours since 1970.
    Column("hour", Int64, primary_key=True, autoincrement=False),
    # Empty in the row that counts everyone. Only a person's own work is also stored under their name.
    Column("person", Text, primary_key=True),
    Column("count", BigInteger, nullable=False),
    # The number of the last flush that raised the count, by which other processes follow.
    Column("flush", BigInteger, nullable=False),
    Index("activity_by_flush", "flush"),
    Index("activity_by_hour", "hour"),
)


class Key(NamedTuple):
    node_id: str
    hour: int
    person: str


_RECENT = activity.c.hour >= bindparam("hour")
_OF_NODES = _RECENT & activity.c.node_id.in_(bindparam("ids", expanding=True))
_TAKE = delete(activity).where(_OF_NODES).returning(*activity.c["node_id", "hour", "person", "count"])
_PRUNE = delete(activity).where(activity.c.hour < bindparam("hour"))
_ADD = insert(activity)
_LAST_FLUSH = select(func.coalesce(func.max(activity.c.flush), 0))
_RAISED = select(activity.c.node_id).where(activity.c.flush > bindparam("flush")).correlate(None)
_READS = (
    select(
        *activity.c["node_id", "person"], cast(func.sum(activity.c["count"]), BigInteger), func.max(activity.c.flush)
    )
    .where(_RECENT, activity.c.node_id.in_(_RAISED))
    .group_by(activity.c.node_id, activity.c.person)
)
_IS_WORK = (
    entries.c.at >= bindparam("since"),
    entries.c.person.is_not(None),
    *(entries.c.via != via for via in NOT_WORK),
)
_WRITES = (
    select(changes.c.node_id, entries.c.person, func.count())
    .join(entries)
    .where(entries.c.seq.between(bindparam("first"), bindparam("last")), *_IS_WORK)
    .group_by(changes.c.node_id, entries.c.person)
)
_ACTIVE = union(
    select(activity.c.node_id).where(_RECENT),
    select(changes.c.node_id).where(changes.c.seq.in_(select(entries.c.seq).where(*_IS_WORK))),
)


def next_flush(connection: Connection) -> int:
    """Return the number of the next flush. The caller holds the write lock."""
    return int(connection.execute(_LAST_FLUSH).scalar_one()) + 1


def add(connection: Connection, counts: Mapping[Key, int], flush: int, keep_from: int) -> None:
    """Raise these counts, and drop the hours before `keep_from`. The caller holds the write lock."""
    connection.execute(_PRUNE, {"hour": keep_from})
    totals = Counter(counts)
    hour = min(key.hour for key in counts)
    # Taking rows out and putting them back is an upsert in bulk that every database reads alike.
    for page in pages({key.node_id for key in counts}):
        for *key, count in connection.execute(_TAKE, {"hour": hour, "ids": page}).all():
            totals[Key(*key)] += count
    connection.execute(_ADD, [{**key._asdict(), "count": count, "flush": flush} for key, count in totals.items()])


def reads(connection: Connection, hour: int, after_flush: int) -> Sequence[Sequence[Any]]:
    """Return node, person, total since that hour, and last flush, for the nodes that a later flush raised."""
    return connection.execute(_READS, {"hour": hour, "flush": after_flush}).all()


def writes(connection: Connection, hour: int, after: int, upto: int) -> Sequence[Sequence[Any]]:
    """Return node, person and number of writes since that hour, within a span of the log."""
    return connection.execute(_WRITES, {"since": hour * HOUR, "first": after + 1, "last": upto}).all()


def active_nodes(connection: Connection, hour: int) -> set[str]:
    return set(connection.execute(_ACTIVE, {"hour": hour, "since": hour * HOUR}).scalars())
