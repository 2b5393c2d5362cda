"""Totals that must outlive a restart."""

from collections.abc import Mapping

from sqlalchemy import BigInteger, Column, Connection, Table, Text, insert, select, update

from loreboard.store.tables import metadata

counters = Table(
    "counters", metadata, Column("name", Text, primary_key=True), Column("total", BigInteger, nullable=False)
)

_ALL = select(counters)


def add(connection: Connection, counts: Mapping[str, int]) -> None:
    """Add to the named totals. The caller holds the write lock."""
    for name, count in counts.items():
        raised = update(counters).where(counters.c.name == name).values(total=counters.c.total + count)
        if not connection.execute(raised).rowcount:
            connection.execute(insert(counters), {"name": name, "total": count})


def totals(connection: Connection) -> dict[str, int]:
    return {row.name: row.total for row in connection.execute(_ALL)}
