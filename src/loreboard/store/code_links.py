"""What scans have found in each repository, and how far they have come.

Keys are hashes, so that a redaction can rewrite any name or path without two rows colliding.
"""

import os
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Column, Connection, LargeBinary, Table, Text, bindparam, delete, func, insert, select

from loreboard.store.tables import metadata, text_key

scans = Table(
    "code_scans",
    metadata,
    *text_key("key"),
    # Random, and new after each write, so that every process knows when to read the citations again.
    Column("revision", Text, nullable=False),
    Column("state", LargeBinary, nullable=False),
)

citations = Table(
    "code_citations", metadata, *text_key("parent", "key"), Column("citation", LargeBinary, nullable=False)
)

_REVISION = select(scans.c.revision).where(scans.c.key == bindparam("key"))


class Scan(NamedTuple):
    head: str = ""
    time: int = 0
    basis: str = ""
    # The commit of a scan whose last request is still to come.
    pending: str = ""


def revision(connection: Connection, project: str) -> str:
    return connection.scalar(_REVISION, {"key": _hash(project)}) or ""


def scan(connection: Connection, project: str) -> Scan:
    state = connection.scalar(select(scans.c.state).filter_by(key=_hash(project)))
    return Scan(*orjson.loads(state)) if state else Scan()


def set_scan(connection: Connection, project: str, state: Scan) -> None:
    connection.execute(delete(scans).filter_by(key=_hash(project)))
    row = {"key": _hash(project), "revision": os.urandom(8).hex(), "state": orjson.dumps(list(state))}
    connection.execute(insert(scans), row)


def listed(connection: Connection, project: str) -> list[dict[str, Any]]:
    rows = select(citations.c.citation).filter_by(parent=_hash(project)).order_by(citations.c.key)
    return list(map(orjson.loads, connection.scalars(rows)))


def count(connection: Connection, project: str) -> int:
    return connection.scalar(select(func.count()).where(citations.c.parent == _hash(project))) or 0


def clear(connection: Connection, project: str) -> None:
    connection.execute(delete(citations).filter_by(parent=_hash(project)))


def replace(connection: Connection, project: str, found: Mapping[str, Mapping[str, Any] | None]) -> None:
    """Store citations by name. None removes one."""
    parent = _hash(project)
    if found:
        removal = delete(citations).filter_by(parent=parent, key=bindparam("old"))
        connection.execute(removal, [{"old": _hash(name)} for name in found])
    rows = [{"parent": parent, "key": _hash(name), "citation": orjson.dumps(one)} for name, one in found.items() if one]
    if rows:
        connection.execute(insert(citations), rows)


def _hash(name: str) -> str:
    return sha256(name.encode()).hexdigest()[:24]
