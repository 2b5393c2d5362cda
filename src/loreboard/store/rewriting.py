"""Reading and replacing stored rows wholesale, which only a redaction does."""

import pkgutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select, tuple_, update

from loreboard import store
from loreboard.model.node import Actor
from loreboard.store import log
from loreboard.store.attachments import PART_BYTES, parts
from loreboard.store.boards import boards
from loreboard.store.db.database import Database
from loreboard.store.tables import changes, entries, metadata

Row = Mapping[str, Any]

_PAGE = 200


def tables() -> list[Table]:
    """Return every table. It imports each module directly in `store/`, so a table must be defined in one of those."""
    for module in pkgutil.iter_modules(store.__path__):
        import_module(f"{store.__name__}.{module.name}")
    return metadata.sorted_tables


def rows(database: Database, table: Table, span: tuple[int, int] | None = None) -> Iterator[Row]:
    """Yield a table in the order of its key, holding no connection and little memory between pages.

    With a `span`, only the rows whose number is above its first and up to its second.
    """
    key = list(table.primary_key)
    first = page = select(table).order_by(*key).limit(_PAGE)
    if span:
        # Later pages have their own lower bound. Given two, SQLite may start each page from the wrong one.
        first = first.where(key[0] <= span[1])
        page = first.where(key[0] > span[0])
    while True:
        with database.reading() as connection:
            found = connection.execute(page).all()
        names = table.c.keys()
        yield from (dict(zip(names, row, strict=True)) for row in found)
        if len(found) < _PAGE:
            return
        page = first.where(tuple_(*key) > tuple_(*(found[-1]._mapping[column] for column in key)))


def key_of(table: Table, row: Row) -> Row:
    return {column.name: row[column.name] for column in table.primary_key}


def find(connection: Connection, table: Table, key: Row) -> Row | None:
    row = connection.execute(select(table).filter_by(**key)).first()
    return None if row is None else row._asdict()


def replace(connection: Connection, table: Table, replaced: Iterable[tuple[Row, Row]]) -> None:
    """Give each row, named by its old key, all its new values."""
    statement = update(table).where(*(column == bindparam(f"old_{column.name}") for column in table.primary_key))
    values = [{**new, **{f"old_{name}": one for name, one in key.items()}} for key, new in replaced]
    if values:
        connection.execute(statement, values)


def attachment(connection: Connection, blob: str) -> bytes:
    return b"".join(connection.scalars(select(parts.c.content).filter_by(blob=blob).order_by(parts.c.number)))


def replace_attachment(connection: Connection, blob: str, content: bytes) -> None:
    """Overwrite an attachment's bytes with content of the same length."""
    for number, start in enumerate(range(0, len(content), PART_BYTES)):
        part = update(parts).filter_by(blob=blob, number=number)
        connection.execute(part.values(content=content[start : start + PART_BYTES]))


def node_ids(connection: Connection) -> set[str]:
    return set(connection.scalars(select(changes.c.node_id).distinct()))


def start_epoch(
    connection: Connection, actor: Actor, at: int, message: str, since: int, rewritten: Sequence[str]
) -> log.Position:
    """Append an entry that announces a redaction and repeats the newest version of each rewritten node.

    Entries from `since` on get a new uid, so that no cache, mirror or clone of them passes for part of this log.
    """
    ends, wanted = log.ends(connection), set(rewritten)
    newest = sorted(change for node_id, change in log.latest(connection, 0, ends.seq).items() if node_id in wanted)
    repeated = [change for page in log.pages(newest) for change in log.fetch(connection, page)]
    position, _ = log.append(connection, ends, actor, at, message, repeated, None)
    connection.execute(update(entries).where(entries.c.seq >= since).values(uid=position.uid))
    # Whoever has a board open looks at the epoch only when the board has changed.
    connection.execute(update(boards).values(seq=boards.c.seq + 1))
    return position
