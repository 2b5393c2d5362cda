"""What clients have found of each node's files. Keys are hashes, so that a redaction can rewrite any id or path."""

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

Record = dict[str, Any]


def of_nodes(connection: Connection, node_ids: Iterable[str]) -> dict[str, Record]:
    keys = list(map(_hash, node_ids))
    pages = (connection.scalars(_BY_KEYS, {"keys": keys[at : at + _PAGE]}) for at in range(0, len(keys), _PAGE))
    return {record["id"]: record for page in pages for record in map(orjson.loads, page)}


def marked_ids(connection: Connection) -> set[str]:
    return {orjson.loads(one)["id"] for one in connection.scalars(select(drift.c.record).where(drift.c.marks > 0))}


def replace(connection: Connection, records: Iterable[Record]) -> None:
    rows = [{"key": _hash(one["id"]), "marks": len(one["marks"]), "record": orjson.dumps(one)} for one in records]
    if rows:
        connection.execute(delete(drift).filter_by(key=bindparam("old")), [{"old": row["key"]} for row in rows])
        connection.execute(insert(drift), rows)


def _hash(node_id: str) -> str:
    return sha256(node_id.encode()).hexdigest()[:24]
