"""What scans have found in each repository, and how far they have come.

Keys are hashes, so that a redaction can rewrite any name or path without two rows colliding.
"""

import os
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Column, Connection, Exists, Table, bindparam, delete, exists, func, insert, select, update
from sqlalchemy.types import Boolean, LargeBinary, Text

from loreboard.store.tables import metadata, text_key

scans = Table(
    "code_scans",
    metadata,
    *text_key("key"),
    # Random, and new whenever the citations change, so that every process knows when to read them again.
    Column("revision", Text, nullable=False),
    Column("state", LargeBinary, nullable=False),
)

citations = Table(
    "code_citations",
    metadata,
    # The parent is the repository, or its scan under way, in which an empty citation stands for a removal.
    *text_key("parent", "key"),
    Column("citation", LargeBinary, nullable=False),
    # A redaction has changed it. Git still holds the text, so no scan may replace or remove this row.
    Column("erased", Boolean, nullable=False),
)

_REVISION = select(scans.c.revision).where(scans.c.key == bindparam("key"))


class Scan(NamedTuple):
    head: str = ""
    time: int = 0
    basis: str = ""
    has_history: bool = False
    # The checksums of cited ids that named no node.
    awaited: Sequence[int] = ()
    # The id of a scan whose last request is still to come.
    pending: str = ""


def revision(connection: Connection, project: str) -> str:
    """Return "" if nothing was ever found."""
    return connection.scalar(_REVISION, {"key": _hash(project)}) or ""


def scan(connection: Connection, project: str) -> Scan:
    state = connection.scalar(select(scans.c.state).filter_by(key=_hash(project)))
    return Scan(*orjson.loads(state)) if state else Scan()


def set_scan(connection: Connection, project: str, state: Scan, *, has_changed: bool = False) -> None:
    now = os.urandom(8).hex() if has_changed else revision(connection, project)
    connection.execute(delete(scans).filter_by(key=_hash(project)))
    connection.execute(insert(scans), {"key": _hash(project), "revision": now, "state": orjson.dumps(list(state))})


def sources(connection: Connection, project: str) -> tuple[str, bytes]:
    """Return the revision and the JSON of what is known of a repository's imported sources."""
    row = connection.execute(select(scans.c.revision, scans.c.state).filter_by(key=_sources_key(project))).first()
    return (row.revision, row.state) if row else ("", b"{}")


def set_sources(connection: Connection, project: str, state: bytes) -> str:
    """Return the new revision."""
    row = {"key": _sources_key(project), "revision": os.urandom(8).hex(), "state": state}
    connection.execute(delete(scans).filter_by(key=row["key"]))
    connection.execute(insert(scans), row)
    return str(row["revision"])


def _sources_key(project: str) -> str:
    return _hash(f"{project}\0sources")


def first_scanned(connection: Connection, projects: Sequence[str]) -> str | None:
    """Return the first of these names under which a scan is stored."""
    has_row = select(scans.c.key).where(scans.c.key == bindparam("key"))
    return next((name for name in projects if connection.scalar(has_row, {"key": _hash(name)})), None)


def listed(connection: Connection, project: str) -> list[dict[str, Any]]:
    rows = select(citations.c.citation).filter_by(parent=_hash(project)).order_by(citations.c.key)
    return list(map(orjson.loads, connection.scalars(rows)))


def count(connection: Connection, project: str) -> int:
    return connection.scalar(select(func.count()).where(citations.c.parent == _hash(project))) or 0


def count_staged(connection: Connection, project: str) -> int:
    return count(connection, _staging(project))


def drop_staged(connection: Connection, project: str) -> None:
    connection.execute(delete(citations).filter_by(parent=_hash(_staging(project))))


def stage(connection: Connection, project: str, found: Mapping[str, Mapping[str, Any] | None]) -> None:
    """Keep citations by name until `publish`. None removes one."""
    parent = _hash(_staging(project))
    rows = [
        {"parent": parent, "key": _hash(name), "citation": orjson.dumps(one) if one else b"", "erased": False}
        for name, one in found.items()
    ]
    if rows:
        removal = delete(citations).filter_by(parent=parent, key=bindparam("old"))
        connection.execute(removal, [{"old": row["key"]} for row in rows])
        connection.execute(insert(citations), rows)


def publish(connection: Connection, project: str, *, whole: bool) -> bool:
    """Put the staged citations in place of those of the same names, or of all. Return whether any has changed."""
    live, staged, other = _hash(project), _hash(_staging(project)), citations.alias()

    def is_in(parent: str) -> Exists:
        return exists().where(other.c.parent == parent, other.c.key == citations.c.key)

    replaced = delete(citations).filter_by(parent=live, erased=False)
    if not whole:
        replaced = replaced.where(citations.c.key.in_(select(other.c.key).where(other.c.parent == staged)))
    unchanged = is_in(staged).where(other.c.citation == citations.c.citation)
    removed = connection.execute(replaced.where(~unchanged)).rowcount
    connection.execute(delete(citations).filter_by(parent=staged).where(is_in(live) | (citations.c.citation == b"")))
    added = connection.execute(update(citations).filter_by(parent=staged).values(parent=live)).rowcount
    return bool(removed or added)


def _staging(project: str) -> str:
    return f"{project}\0staged"


def _hash(name: str) -> str:
    return sha256(name.encode()).hexdigest()[:24]
