"""The change log: the record of every node file that was ever stored."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection, Text, bindparam, cast, func, insert, select, update

from loreboard.model.node import Actor
from loreboard.store.tables import changes, entries

T = TypeVar("T")

_PAGE = 500


class Position(NamedTuple):
    """A place in a log. The random `uid` tells it from the same place in another database or timeline."""

    seq: int
    uid: str

    def __str__(self) -> str:
        return f"{self.seq} {self.uid}"

    @classmethod
    def parse(cls, text: str) -> "Position":
        """Read a position from its text. Anything else reads as `START`."""
        seq, _, uid = text.strip().partition(" ")
        return cls(int(seq), uid) if seq.isdecimal() and len(seq) < 18 else START


START = Position(0, "")


class Change(NamedTuple):
    node_id: str
    revision: str
    content: bytes
    fault: str | None = None
    # Given when the change is appended.
    id: int = 0


class Entry(NamedTuple):
    position: Position
    at: int
    actor: Actor
    message: str


class Edition(NamedTuple):
    """One version in a node's history."""

    change: int
    seq: int
    revision: str
    person: str | None
    source: str | None


_CHANGE = (changes.c.node_id, changes.c.revision, changes.c.content, changes.c.fault, changes.c.id)
_IN_RANGE = changes.c.seq.between(bindparam("first"), bindparam("last"))
READABLE = changes.c.fault.is_(None)

# Built once: making a statement costs more than running it.
_HEAD = select(func.coalesce(func.max(entries.c.seq), 0))
_NEWEST = select(cast(entries.c.seq, Text) + " " + entries.c.uid).where(
    entries.c.seq == _HEAD.correlate(None).scalar_subquery()
)
# The last position, as text for `Position.parse`, so that another query can bring it along as one column.
TIP = func.coalesce(_NEWEST.scalar_subquery(), "")
_TIP = select(TIP)
_ENDS = select(TIP, select(func.coalesce(func.max(changes.c.id), 0)).scalar_subquery())
_UID = select(entries.c.uid).where(entries.c.seq == bindparam("seq"))
_CONTENT = select(changes.c.content).where(changes.c.id == bindparam("id"))
_BY_IDS = select(*_CHANGE).where(changes.c.id.in_(bindparam("ids", expanding=True)))
_IDS = select(changes.c.node_id, changes.c.id).where(_IN_RANGE).order_by(changes.c.seq, changes.c.id)
_SEQS = _IDS.with_only_columns(changes.c.id, changes.c.seq).where(READABLE)
_REVISIONS = _SEQS.with_only_columns(changes.c.seq, changes.c.node_id, changes.c.revision)
_ENTRIES = select(entries).where(entries.c.seq.between(bindparam("first"), bindparam("last")))
_ADD_ENTRY, _ADD_CHANGE = insert(entries), insert(changes)
_HISTORY = (
    select(changes.c.id, changes.c.seq, changes.c.revision, entries.c.person, entries.c.source)
    .join(entries)
    .where(changes.c.node_id == bindparam("node_id"), READABLE)
    .order_by(changes.c.id.desc())
)


class Ends(NamedTuple):
    position: Position = START
    change: int = 0

    @property
    def seq(self) -> int:
        return self.position.seq


def head(connection: Connection) -> int:
    return int(connection.execute(_HEAD).scalar_one())


def tip(connection: Connection) -> Position:
    return Position.parse(connection.execute(_TIP).scalar_one())


def ends(connection: Connection) -> Ends:
    last, change = connection.execute(_ENDS).one()
    return Ends(Position.parse(last), change)


def position_at(connection: Connection, seq: int) -> Position:
    uid = connection.execute(_UID, {"seq": seq}).scalar()
    return START if uid is None else Position(seq, uid)


def time_of(connection: Connection, seq: int) -> int:
    return connection.execute(select(entries.c.at).where(entries.c.seq == seq)).scalar() or 0


def holds(connection: Connection, position: Position) -> bool:
    return position_at(connection, position.seq) == position


def append(
    connection: Connection,
    after: Ends,
    actor: Actor,
    at: int,
    message: str,
    new: Sequence[Change],
    source: str | None,
) -> tuple[Position, list[Change]]:
    """Add one entry. The caller holds the write lock, and read `after` while holding it."""
    position = Position(after.seq + 1, secrets.token_hex(8))
    who = {"person": actor.person, "name": actor.name, "email": actor.email, "via": actor.via}
    connection.execute(_ADD_ENTRY, {**position._asdict(), **who, "at": at, "message": message, "source": source})
    stored = [change._replace(id=number) for number, change in enumerate(new, after.change + 1)]
    if stored:
        connection.execute(_ADD_CHANGE, [{**change._asdict(), "seq": position.seq} for change in stored])
    return position, stored


def latest(connection: Connection, after: int, upto: int, *, readable_only: bool = False) -> dict[str, int]:
    """Return, for each node that changed in this span of entries, the id of its last change."""
    statement = _IDS.where(READABLE) if readable_only else _IDS
    return {row.node_id: row.id for row in connection.execute(statement, {"first": after + 1, "last": upto})}


def content(connection: Connection, change: int) -> bytes:
    return bytes(connection.execute(_CONTENT, {"id": change}).scalar_one())


def pages(ids: Iterable[T]) -> Iterator[list[T]]:
    """Split ids into lists that are short enough for one query, such as `fetch`."""
    remaining = iter(ids)
    while page := list(islice(remaining, _PAGE)):
        yield page


def fetch(connection: Connection, ids: Sequence[int]) -> list[Change]:
    found = {row.id: Change(*row) for row in connection.execute(_BY_IDS, {"ids": ids})}
    return [found[number] for number in ids]


def revisions(connection: Connection, upto: int) -> Iterator[str]:
    """Yield the git blob id of every file stored up to this entry."""
    statement = select(changes.c.revision).where(_IN_RANGE, READABLE)
    yield from connection.execute(statement, {"first": 1, "last": upto}).scalars()


def history(connection: Connection, node_id: str) -> list[Edition]:
    """Return a node's versions, newest first."""
    return [Edition(*row) for row in connection.execute(_HISTORY, {"node_id": node_id})]


def replay(connection: Connection, after: int, upto: int) -> Iterator[tuple[Entry, Iterator[tuple[str, bytes]]]]:
    """Yield each entry in the span that stored a node, with the id and content of its files."""
    span = {"first": after + 1, "last": upto}
    headings = _entries(connection, span)
    seqs = {row.id: row.seq for row in connection.execute(_SEQS, span)}
    # In pages, because PostgreSQL's driver holds a whole result in memory, and one import may be the whole graph.
    stored = (change for page in pages(seqs) for change in fetch(connection, page))
    for seq, files in groupby(stored, key=lambda change: seqs[change.id]):
        yield headings[seq], ((one.node_id, one.content) for one in files)


def outline(connection: Connection, after: int, upto: int) -> list[tuple[Entry, list[tuple[str, str]]]]:
    """Return what `replay` yields, with each file's revision in place of its content."""
    span = {"first": after + 1, "last": upto}
    headings = _entries(connection, span)
    stored = groupby(connection.execute(_REVISIONS, span), key=lambda row: row.seq)
    return [(headings[seq], [(node_id, revision) for _, node_id, revision in rows]) for seq, rows in stored]


def _entries(connection: Connection, span: dict[str, int]) -> dict[int, Entry]:
    rows = connection.execute(_ENTRIES, span)
    return {seq: Entry(Position(seq, uid), at, Actor(*who), message) for seq, uid, at, *who, message, _ in rows}


def mark_imported(connection: Connection, source: str) -> None:
    """Record that the entry just appended is an import, so that its nodes are as old as their dates say."""
    connection.execute(update(entries).where(entries.c.seq == head(connection)).values(source=source))
