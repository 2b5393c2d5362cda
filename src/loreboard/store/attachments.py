"""The bytes of cards' files, in parts, so that neither a write nor a read handles a whole large file at once."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Connection, LargeBinary, Table, Text, delete, func, insert, select, update

from loreboard.store.tables import Int64, metadata, text_key

# Part of the stored format.
PART_BYTES = 1024 * 1024

attachments = Table(
    "attachments",
    metadata,
    *text_key("board", "card_id", "stored_name"),
    Column("blob", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
)

parts = Table(
    "attachment_parts",
    metadata,
    Column("blob", Text, primary_key=True),
    Column("number", Int64, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)

# Outlives a card's entries and their bytes, so that a stored name is never given out twice.
serials = Table(
    "attachment_serials",
    metadata,
    *text_key("board", "card_id"),
    Column("serial", BigInteger, nullable=False),
)


class Attachment(NamedTuple):
    card_id: str
    stored_name: str
    # Sorts by the time of the upload.
    blob: str
    size: int


_ATTACHMENTS = select(*attachments.c[Attachment._fields])


def last_serial(connection: Connection, board: str, card_id: str) -> int:
    return connection.execute(select(serials.c.serial).filter_by(board=board, card_id=card_id)).scalar() or 0


def set_serial(connection: Connection, board: str, card_id: str, serial: int) -> None:
    connection.execute(delete(serials).filter_by(board=board, card_id=card_id))
    connection.execute(insert(serials), {"board": board, "card_id": card_id, "serial": serial})


def add_part(connection: Connection, blob: str, number: int, content: memoryview) -> None:
    connection.execute(insert(parts), {"blob": blob, "number": number, "content": content})


def read_part(connection: Connection, blob: str, number: int) -> bytes | None:
    return connection.execute(select(parts.c.content).filter_by(blob=blob, number=number)).scalar()


def add(connection: Connection, board: str, attachment: Attachment) -> None:
    connection.execute(insert(attachments), {"board": board, **attachment._asdict()})


def find(connection: Connection, board: str, card_id: str, stored_name: str) -> Attachment | None:
    row = connection.execute(_ATTACHMENTS.filter_by(board=board, card_id=card_id, stored_name=stored_name)).first()
    return Attachment(*row) if row else None


def exists(connection: Connection, board: str, card_id: str) -> bool:
    return connection.execute(_ATTACHMENTS.filter_by(board=board, card_id=card_id).limit(1)).first() is not None


def move(connection: Connection, board: str, card_id: str, new_id: str) -> None:
    """Give a card's files to another id, which has none. Neither id will reuse one of their stored names."""
    connection.execute(update(attachments).filter_by(board=board, card_id=card_id).values(card_id=new_id))
    set_serial(connection, board, new_id, last_serial(connection, board, card_id))


def usage(connection: Connection, board: str) -> tuple[int, int]:
    """Return how many files, and how many bytes, a board holds."""
    statement = select(func.count(), func.sum(attachments.c.size)).where(attachments.c.board == board)
    count, size = connection.execute(statement).one()
    return count, int(size or 0)


def oldest_first(connection: Connection, board: str) -> list[Attachment]:
    statement = _ATTACHMENTS.filter_by(board=board).order_by(attachments.c.blob)
    return [Attachment(*row) for row in connection.execute(statement).all()]


def remove(connection: Connection, board: str, attachment: Attachment) -> None:
    key = {"board": board, "card_id": attachment.card_id, "stored_name": attachment.stored_name}
    connection.execute(delete(attachments).filter_by(**key))
    connection.execute(delete(parts).filter_by(blob=attachment.blob))


def drop_unfinished(connection: Connection, blobs: Sequence[str]) -> None:
    """Delete the parts of those of these uploads that never became attachments."""
    connection.execute(delete(parts).where(parts.c.blob.in_(blobs), parts.c.blob.not_in(select(attachments.c.blob))))


def unfinished(connection: Connection, before: str) -> Sequence[str]:
    statement = select(parts.c.blob).where(parts.c.blob < before).except_(select(attachments.c.blob))
    return connection.execute(statement).scalars().all()
