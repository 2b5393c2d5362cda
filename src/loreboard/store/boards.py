"""Boards, every card's definitions, and the values last worked out for it.

Each change raises its board's `seq` and stamps the row it touched. That is the feed which other processes follow,
and it needs no pruning.
"""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Column, Connection, Index, Table, bindparam, case, delete, false, func, insert, select, update
from sqlalchemy.types import BigInteger, Boolean, LargeBinary, Text

from loreboard import limits
from loreboard.store.tables import Int64, metadata, of_card, required, text_key

boards = Table(
    "boards",
    metadata,
    Column("id", Text, primary_key=True),
    Column("label", Text, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("archived", Boolean, nullable=False, server_default=false()),
)

cards = Table(
    "cards",
    metadata,
    *text_key("board", "card_id"),
    *required(BigInteger, "seq", "place", "revision", "run", "retriggered"),
    Column("removed", Boolean, nullable=False),
    Index("cards_by_seq", "board", "seq"),
)

versions = Table(
    "card_versions",
    metadata,
    *text_key("board", "card_id"),
    Column("revision", Int64, primary_key=True, autoincrement=False),
    Column("at", BigInteger, nullable=False),
    Column("person", Text),
    *required(Text, "author", "via", "action"),
    Column("definition", LargeBinary, nullable=False),
)

states = Table(
    "card_states",
    metadata,
    *text_key("board", "card_id"),
    Column("seq", BigInteger, nullable=False),
    Column("state", LargeBinary, nullable=False),
    Index("card_states_by_seq", "board", "seq"),
)


class BoardRow(NamedTuple):
    id: str
    label: str
    seq: int
    archived: bool


class CardRow(NamedTuple):
    card_id: str
    place: int
    revision: int
    run: int
    retriggered: int
    removed: bool


class Version(NamedTuple):
    revision: int
    at: int
    person: str | None
    author: str
    via: str
    action: str


_IS_BOARD = boards.c.id == bindparam("of")
_SEQ = select(boards.c.seq).where(_IS_BOARD)
_ALL = select(boards).order_by(boards.c.id)
_ONE = select(boards).where(_IS_BOARD)
_RAISE = update(boards).where(_IS_BOARD).values(seq=boards.c.seq + 1).returning(boards.c.seq)
_ROWS = (
    select(*cards.c[CardRow._fields])
    .join(versions, (versions.c.board == cards.c.board) & (versions.c.card_id == cards.c.card_id))
    .where(versions.c.revision == cards.c.revision)
)
_CARDS = (
    _ROWS.add_columns(case((cards.c.removed, None), else_=versions.c.definition))
    .where(cards.c.board == bindparam("of"), cards.c.seq > bindparam("after"))
    .order_by(cards.c.place)
)
_CARD = _ROWS.add_columns(versions.c.definition).where(of_card(cards))
_REVISION = select(cards.c.revision).where(of_card(cards))
_DEFINITION = select(versions.c.definition).where(of_card(versions), versions.c.revision == bindparam("number"))
_STATES = select(*states.c["card_id", "state"]).where(
    states.c.board == bindparam("of"), states.c.seq > bindparam("after")
)
_SET_CARD, _ADD_CARD = update(cards).where(of_card(cards)), insert(cards)
_ADD_VERSION = insert(versions)
_PRUNE = delete(versions).where(of_card(versions), versions.c.revision <= bindparam("upto"))
_DROP_STATE, _ADD_STATE = delete(states).where(of_card(states)), insert(states)


def listed(connection: Connection) -> list[BoardRow]:
    return [BoardRow(*row) for row in connection.execute(_ALL)]


def find(connection: Connection, board: str) -> BoardRow | None:
    row = connection.execute(_ONE, {"of": board}).first()
    return BoardRow(*row) if row else None


def set_board(connection: Connection, board: str, label: str, archived: bool) -> None:
    connection.execute(update(boards).where(_IS_BOARD), {"of": board, "label": label, "archived": archived})


def create(connection: Connection, board: str, label: str) -> None:
    connection.execute(insert(boards), {"id": board, "label": label, "seq": 0})


def seq_of(connection: Connection, board: str) -> int | None:
    return connection.execute(_SEQ, {"of": board}).scalar()


def next_seq(connection: Connection, board: str) -> int:
    """Raise the board's `seq` and return it. The caller holds the write lock."""
    return int(connection.execute(_RAISE, {"of": board}).scalar_one())


def cards_since(connection: Connection, board: str, after: int) -> list[tuple[CardRow, bytes | None]]:
    """Return the cards changed after this `seq`, each with its definition unless it is removed."""
    return [(CardRow(*row[:-1]), row[-1]) for row in connection.execute(_CARDS, {"of": board, "after": after})]


def find_card(connection: Connection, board: str, card_id: str) -> tuple[CardRow, bytes] | None:
    row = connection.execute(_CARD, {"of": board, "card": card_id}).first()
    return None if row is None else (CardRow(*row[:-1]), row[-1])


def revision_of(connection: Connection, board: str, card_id: str) -> int:
    """Return a card's revision, or 0 if it was never stored."""
    return connection.execute(_REVISION, {"of": board, "card": card_id}).scalar() or 0


def states_since(connection: Connection, board: str, after: int) -> list[tuple[str, bytes]]:
    return [(row.card_id, row.state) for row in connection.execute(_STATES, {"of": board, "after": after})]


def set_card(connection: Connection, board: str, seq: int, row: CardRow) -> None:
    fields = {**row._asdict(), "seq": seq}
    del fields["card_id"]
    if not connection.execute(_SET_CARD, {"of": board, "card": row.card_id, **fields}).rowcount:
        connection.execute(_ADD_CARD, {"board": board, "card_id": row.card_id, **fields})
    if row.removed:
        connection.execute(_DROP_STATE, {"of": board, "card": row.card_id})


def add_version(connection: Connection, board: str, card_id: str, version: Version, definition: bytes) -> None:
    connection.execute(
        _ADD_VERSION, {"board": board, "card_id": card_id, **version._asdict(), "definition": definition}
    )
    # Prune only every tenth revision, to spare most edits the work.
    if version.revision % 10 == 0:
        sizes = select(versions.c.revision, func.length(versions.c.definition)).where(of_card(versions))
        card, room = {"of": board, "card": card_id}, limits.CARD_HISTORY_BYTES
        newest_first = connection.execute(sizes.order_by(versions.c.revision.desc()), card).all()
        for count, (revision, size) in enumerate(newest_first):
            room -= size
            if room < 0 or count >= limits.CARD_VERSIONS:
                connection.execute(_PRUNE, {**card, "upto": revision})
                break


def history(connection: Connection, board: str, card_id: str) -> list[Version]:
    """Return a card's versions, newest first."""
    statement = select(*versions.c[Version._fields]).where(of_card(versions)).order_by(versions.c.revision.desc())
    return [Version(*row) for row in connection.execute(statement, {"of": board, "card": card_id})]


def definition(connection: Connection, board: str, card_id: str, revision: int) -> bytes | None:
    return connection.execute(_DEFINITION, {"of": board, "card": card_id, "number": revision}).scalar()


def count_removed(connection: Connection, board: str) -> int:
    return connection.execute(select(func.count()).where(cards.c.board == board, cards.c.removed)).scalar_one()


def removals(connection: Connection, board: str, limit: int, offset: int) -> list[tuple[str, Version]]:
    """Return the ids of removed cards, the last removed first, each with the version that removed it."""
    found = _ROWS.with_only_columns(cards.c.card_id, *versions.c[Version._fields])
    page = found.where(cards.c.board == board, cards.c.removed).order_by(cards.c.seq.desc()).limit(limit).offset(offset)
    return [(card_id, Version(*rest)) for card_id, *rest in connection.execute(page)]


def copy_removed(connection: Connection, board: str, row: CardRow, new_id: str, definition: bytes) -> None:
    """Store a removed card again under another id, with only the version that removed it."""
    card = {"of": board, "card": row.card_id}
    removal = select(*versions.c[Version._fields]).where(of_card(versions), versions.c.revision == row.revision)
    set_card(connection, board, seq_of(connection, board) or 0, row._replace(card_id=new_id))
    add_version(connection, board, new_id, Version(*connection.execute(removal, card).one()), definition)


def save_states(connection: Connection, board: str, seq: int, saved: Iterable[tuple[str, bytes]]) -> None:
    rows = [{"board": board, "card_id": card_id, "seq": seq, "state": state} for card_id, state in saved]
    if rows:
        connection.execute(_DROP_STATE, [{"of": board, "card": row["card_id"]} for row in rows])
        connection.execute(_ADD_STATE, rows)
