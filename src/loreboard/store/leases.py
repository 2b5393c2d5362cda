"""Task leases: at most one row for each node. Writers hold the write lock."""

from collections.abc import Iterable

from sqlalchemy import BigInteger, Boolean, Column, Connection, Index, Table, Text, bindparam, delete, insert, select

from loreboard.model.lease import Lease
from loreboard.store.tables import metadata, required

task_leases = Table(
    "task_leases",
    metadata,
    Column("node_id", Text, primary_key=True),
    *required(Text, "person", "session"),
    Column("reserved", Boolean, nullable=False),
    *required(BigInteger, "claimed", "expires"),
    Index("task_leases_by_expiry", "expires"),
)

_OF_NODE = task_leases.c.node_id == bindparam("id")
_LIVE = select(task_leases).where(task_leases.c.expires > bindparam("now"))
_ONE = _LIVE.where(_OF_NODE)
_ADD = insert(task_leases)
_DROP = delete(task_leases).where(_OF_NODE)
_PRUNE = delete(task_leases).where(task_leases.c.expires <= bindparam("now"))


def live(connection: Connection, now: int) -> list[Lease]:
    return list(map(Lease._make, connection.execute(_LIVE, {"now": now}).all()))


def live_on(connection: Connection, node_id: str, now: int) -> Lease | None:
    row = connection.execute(_ONE, {"id": node_id, "now": now}).first()
    return Lease(*row) if row else None


def replace(connection: Connection, node_id: str, lease: Lease | None) -> None:
    drop(connection, [node_id])
    if lease:
        connection.execute(_ADD, lease._asdict())


def drop(connection: Connection, node_ids: Iterable[str]) -> None:
    for node_id in node_ids:
        connection.execute(_DROP, {"id": node_id})


def prune(connection: Connection, now: int) -> None:
    connection.execute(_PRUNE, {"now": now})


def drop_all_of(connection: Connection, person: str) -> list[str]:
    dropped = delete(task_leases).where(task_leases.c.person == person).returning(task_leases.c.node_id)
    return sorted(connection.execute(dropped).scalars())
