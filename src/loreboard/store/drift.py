"""What has been found of each node's files and assumption. Keys are hashes, so that a redaction can rewrite any id."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import orjson
from sqlalchemy import BigInteger, Column, Connection, LargeBinary, Table, bindparam, delete, insert, select

from loreboard.store.tables import metadata, text_key

drift = Table(
    "node_drift",
    metadata,
    *text_key("key"),
    Column("marks", BigInteger, nullable=False),
    Column("record", LargeBinary, nullable=False),
)

_BY_KEYS = select(drift.c.record).where(drift.c.key.in_(bindparam("keys", expanding=True)))
_PAGE = 500

# The kinds of record, as what their keys start with. The rest of a key is hexadecimal.
FILES, ASSUMPTIONS = "", "x"
_OF_ASSUMPTIONS = select(drift.c.key, drift.c.record).where(drift.c.key > ASSUMPTIONS)

Record = dict[str, Any]


def of_nodes(connection: Connection, node_ids: Iterable[str], kind: str = FILES) -> dict[str, Record]:
    keys = [kind + _hash(node_id) for node_id in node_ids]
    pages = (connection.scalars(_BY_KEYS, {"keys": keys[at : at + _PAGE]}) for at in range(0, len(keys), _PAGE))
    return {record["id"]: record for page in pages for record in map(orjson.loads, page)}


def marked_ids(connection: Connection) -> set[str]:
    return {orjson.loads(one)["id"] for one in connection.scalars(select(drift.c.record).where(drift.c.marks > 0))}


def replace(connection: Connection, records: Iterable[Record]) -> None:
    rows = [{"key": _hash(one["id"]), "marks": len(one["marks"]), "record": orjson.dumps(one)} for one in records]
    _swap(connection, [row["key"] for row in rows], rows)


def assumptions(connection: Connection) -> dict[str, Record]:
    return {record["id"]: record for record in map(orjson.loads, _assumption_rows(connection).values())}


def set_assumptions(connection: Connection, records: Iterable[Record]) -> None:
    """Make these the only records of assumptions, writing those that differ."""
    old, new = _assumption_rows(connection), {ASSUMPTIONS + _hash(one["id"]): orjson.dumps(one) for one in records}
    rows = [{"key": key, "marks": 0, "record": record} for key, record in new.items() if old.get(key) != record]
    _swap(connection, [key for key, record in old.items() if new.get(key) != record], rows)


def _assumption_rows(connection: Connection) -> dict[str, bytes]:
    return {row.key: row.record for row in connection.execute(_OF_ASSUMPTIONS)}


def _swap(connection: Connection, keys: list[Any], rows: list[Record]) -> None:
    if keys:
        connection.execute(delete(drift).filter_by(key=bindparam("old")), [{"old": key} for key in keys])
    if rows:
        connection.execute(insert(drift), rows)


def _hash(node_id: str) -> str:
    return sha256(node_id.encode()).hexdigest()[:24]
