"""A table that keeps only its newest rows, numbered by `seq`."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete, func, insert, select


class Ring:
    """Appends to a table and drops its oldest rows. The caller holds the write lock."""

    def __init__(self, table: Table) -> None:
        self._last = select(func.coalesce(func.max(table.c.seq), 0))
        self._insert = insert(table)
        self._prune = delete(table).where(table.c.seq <= bindparam("oldest"))

    def append(self, connection: Connection, row: Mapping[str, Any], keep: int) -> None:
        seq = connection.execute(self._last).scalar_one() + 1
        connection.execute(self._insert, {**row, "seq": seq})
        if seq > keep:
            connection.execute(self._prune, {"oldest": seq - keep})
