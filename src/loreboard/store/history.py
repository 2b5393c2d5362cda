"""Queries on nodes' history, answered from the change log by its indexes."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, exists, func, literal_column, select

from loreboard.model.node import Actor
from loreboard.store.log import READABLE
from loreboard.store.tables import changes, entries

# A batch's message has a line for each of its changes. Of a large one, only the start is read.
_MESSAGE_CHARS = 2000


class Event(NamedTuple):
    """One change to one node, with the entry that made it."""

    change: int
    seq: int
    at: int
    actor: Actor
    message: str
    revision: str
    is_first: bool


class Stored(NamedTuple):
    """One version of a node's file."""

    at: int
    imported: bool
    content: bytes


_IMPORTED = entries.c.source.is_not(None)
_other = changes.alias("other")
_SAME_NODE = (_other.c.node_id == changes.c.node_id, _other.c.fault.is_(None))
# In the statement's text, because PostgreSQL's substr takes no 64-bit parameter.
_MESSAGE_START = func.substr(entries.c.message, literal_column("1"), literal_column(str(_MESSAGE_CHARS)))
_IS_FIRST = ~exists().where(*_SAME_NODE, _other.c.id < changes.c.id)
_EVENTS = (
    select(changes.c.id, changes.c.seq, entries.c.at, entries.c.person, entries.c.name, entries.c.email, entries.c.via)
    .add_columns(_MESSAGE_START, changes.c.revision, _IS_FIRST)
    .join_from(changes, entries)
    .where(READABLE)
    .order_by(changes.c.id.desc())
)
_BY_IDS = _EVENTS.where(changes.c.id.in_(bindparam("ids", expanding=True)))
_LAST = select(changes.c.node_id, changes.c.id).where(READABLE).order_by(changes.c.id.desc()).limit(bindparam("limit"))
_OF_NODE = _EVENTS.where(changes.c.node_id == bindparam("node_id"))
_NEWEST = _OF_NODE.limit(bindparam("limit"))
# The sum keeps SQLite off the index by entry, where one import may have every node.
_IN_ENTRY = _OF_NODE.where(changes.c.seq + 0 == bindparam("seq"))
_BEFORE = (
    select(changes.c.content)
    .where(changes.c.node_id == bindparam("node_id"), changes.c.seq < bindparam("seq"), READABLE)
    .order_by(changes.c.id.desc())
    .limit(1)
)

_OF_NODES = changes.c.node_id.in_(bindparam("node_ids", expanding=True))
_VERSIONS = (
    select(changes.c.node_id, changes.c.id, entries.c.at, _IMPORTED, changes.c.content)
    .join_from(changes, entries)
    .where(_OF_NODES, READABLE)
    .order_by(changes.c.node_id, changes.c.id)
)
_first_id = select(_other.c.id).where(*_SAME_NODE).order_by(_other.c.id).limit(1).scalar_subquery()
_firsts = select(_first_id).select_from(changes).where(changes.c.id.in_(bindparam("ids", expanding=True)))
_born = changes.alias("born")
_BIRTHS = select(_born.c.node_id, entries.c.at, _IMPORTED).join_from(_born, entries).where(_born.c.id.in_(_firsts))


def events(connection: Connection, change_ids: Sequence[int]) -> list[Event]:
    """Return these changes, newest first."""
    return list(map(_event, connection.execute(_BY_IDS, {"ids": change_ids})))


def newest(connection: Connection, limit: int) -> list[tuple[str, int]]:
    """Return the node and id of the last changes, newest first."""
    return [(node_id, change) for node_id, change in connection.execute(_LAST, {"limit": limit})]


def of_node(connection: Connection, node_id: str, limit: int) -> list[Event]:
    return list(map(_event, connection.execute(_NEWEST, {"node_id": node_id, "limit": limit})))


def in_entry(connection: Connection, node_id: str, seq: int) -> Event | None:
    row = connection.execute(_IN_ENTRY, {"node_id": node_id, "seq": seq}).first()
    return None if row is None else _event(row)


def content_before(connection: Connection, node_id: str, seq: int) -> bytes | None:
    """Return a node's file as it was before this entry, or None if it had none."""
    content = connection.execute(_BEFORE, {"node_id": node_id, "seq": seq}).scalar()
    return None if content is None else bytes(content)


def births(connection: Connection, change_ids: Sequence[int]) -> dict[str, Stored]:
    """Return the first version, without its content, of the node that each change belongs to."""
    rows = connection.execute(_BIRTHS, {"ids": change_ids}).all()
    return {node_id: Stored(at, imported, b"") for node_id, at, imported in rows}


def versions(connection: Connection, upto: dict[str, int]) -> Iterator[tuple[str, list[Stored]]]:
    """Yield each node's versions from its first up to the given change."""
    rows = connection.execute(_VERSIONS, {"node_ids": list(upto)})
    for node_id, own in groupby(rows, key=lambda row: row[0]):
        last = upto[node_id]
        yield node_id, [Stored(at, imported, content) for _, change, at, imported, content in own if change <= last]


def _event(row: Sequence[Any]) -> Event:
    change, seq, at, person, name, email, via, message, revision, is_first = row
    if len(message) == _MESSAGE_CHARS:
        message = message.partition("\n")[0]
    return Event(change, seq, at, Actor(person, name, email, via), message, revision, bool(is_first))
