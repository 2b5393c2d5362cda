"""Which process holds each client's event stream, and what the stream is subscribed to."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Column, Connection, Table, Text, delete, func, insert, select, update

from loreboard.store.tables import metadata, required, text_key

# `opened` and `seq` are the board's seq when the stream began, and when its topics last changed.
streams = Table(
    "board_streams",
    metadata,
    *text_key("board", "client"),
    Column("process", Text, nullable=False),
    *required(BigInteger, "opened", "seq"),
)

topics = Table(
    "stream_topics",
    metadata,
    *text_key("board", "client", "topic"),
    Column("seq", BigInteger, nullable=False),
)


class StreamOwner(NamedTuple):
    process: str
    opened: int
    seq: int


def _of(table: Table, board: str, client: str) -> Any:
    return (table.c.board == board) & (table.c.client == client)


def find(connection: Connection, board: str, client: str) -> StreamOwner | None:
    row = connection.execute(select(*streams.c[StreamOwner._fields]).where(_of(streams, board, client))).first()
    return StreamOwner(*row) if row else None


def held_by(connection: Connection, board: str, process: str) -> dict[str, StreamOwner]:
    statement = select(streams.c.client, *streams.c[StreamOwner._fields])
    rows = connection.execute(statement.where(streams.c.board == board, streams.c.process == process))
    return {client: StreamOwner(*rest) for client, *rest in rows}


def holders(connection: Connection, board: str) -> list[str]:
    return list(connection.execute(select(streams.c.process).where(streams.c.board == board).distinct()).scalars())


def add(connection: Connection, board: str, client: str, owner: StreamOwner) -> None:
    drop(connection, board, [client])
    connection.execute(insert(streams), {"board": board, "client": client, **owner._asdict()})


def drop(connection: Connection, board: str, clients: Collection[str]) -> None:
    for table in (streams, topics):
        connection.execute(delete(table).where(table.c.board == board, table.c.client.in_(clients)))


def topics_of(connection: Connection, board: str, client: str) -> dict[str, int]:
    """Return the board's seq when each was last asked for."""
    rows = connection.execute(select(topics.c.topic, topics.c.seq).where(_of(topics, board, client)))
    return {row.topic: row.seq for row in rows}


def count_topics(connection: Connection, board: str, client: str) -> int:
    return connection.execute(select(func.count()).where(_of(topics, board, client))).scalar_one()


def set_topic(connection: Connection, board: str, client: str, seq: int, topic: str, wanted: bool) -> None:
    connection.execute(update(streams).where(_of(streams, board, client)).values(seq=seq))
    connection.execute(delete(topics).where(_of(topics, board, client), topics.c.topic == topic))
    if wanted:
        connection.execute(insert(topics), {"board": board, "client": client, "topic": topic, "seq": seq})
