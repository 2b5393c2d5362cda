"""Copy every table between two databases of one format. Tables are found by reflection, so none can be forgotten."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sqlalchemy import Connection, MetaData, Table, cast, column, create_engine, func, inspect, select, table
from sqlalchemy.types import JSON, Text

from loreboard.store.db import formats

# The leader is a process of the other database, which may be alive and must not be waited for.
_LEFT_OUT = {formats.TABLE, "leader"}
# Rows reach megabytes, so few are fetched at a time.
_ROWS_PER_FETCH = 32
_BATCH_ROWS, _BATCH_BYTES = 2000, 4 * 1024 * 1024


def copy(source: Connection, target: Connection) -> None:
    """Replace the rows that migrations put in `target`. Both are in a transaction, and one of them is SQLite."""
    tables = _tables(source if source.dialect.name == "sqlite" else target)
    for one in reversed(tables):
        target.execute(one.delete())
    for one in tables:
        # JSON goes as text, which keeps its spelling, and null apart from NULL.
        values = [cast(each, Text).label(each.name) if isinstance(each.type, JSON) else each for each in one.c]
        insert = table(one.name, *(column(each.name) for each in one.c)).insert()
        with source.execute(select(*values).execution_options(yield_per=_ROWS_PER_FETCH)) as rows:
            for batch in _batches(row._asdict() for row in rows):
                target.execute(insert, batch)
    if target.dialect.name == "postgresql":
        for one in tables:
            _reset_sequence_and_analyze(target, one)


def occupied(connection: Connection) -> list[str]:
    """Name the tables that are not ours, or that hold more than those of a new database."""
    found = _counts(connection)
    fresh: dict[str, int] = {}
    if stored := formats.stored(connection):
        engine = create_engine("sqlite://")
        with engine.connect() as new:
            formats.upgrade(new, stored)
            fresh = _counts(new)
        engine.dispose()
    return sorted(name for name, count in found.items() if count > fresh.get(name, -1))


def _tables(sqlite: Connection) -> list[Table]:
    """Return the tables to copy, each after those that it refers to."""
    found = MetaData()
    found.reflect(sqlite)
    return [one for one in found.sorted_tables if one.name not in _LEFT_OUT]


def _counts(connection: Connection) -> dict[str, int]:
    names = set(inspect(connection).get_table_names()) - _LEFT_OUT
    return {name: connection.execute(select(func.count()).select_from(table(name))).scalar_one() for name in names}


def _batches(rows: Iterable[Mapping[str, Any]]) -> Iterator[list[Mapping[str, Any]]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(value) for value in row.values() if isinstance(value, str | bytes))
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _reset_sequence_and_analyze(postgres: Connection, one: Table) -> None:
    """Move a serial key past the rows that came with their own, and tell the planner how many there are."""
    name = postgres.dialect.identifier_preparer.format_table(one)
    key = one.autoincrement_column
    if key is not None:
        postgres.execute(select(func.setval(func.pg_get_serial_sequence(name, key.name), func.max(key))))
    postgres.exec_driver_sql(f"ANALYZE {name}")
