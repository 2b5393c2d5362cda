"""Each card's messages, and whether a reply is on its way."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson
from sqlalchemy import Column, Connection, Table, bindparam, delete, func, insert, select, update
from sqlalchemy.types import BigInteger, Float, LargeBinary, Text

from loreboard.model.values import Json
from loreboard.store.tables import metadata, of_card, required, text_key

# A card keeps its newest messages, within both of these.
HISTORY_MESSAGES = 2000
HISTORY_BYTES = 8 * 1024 * 1024

# `seq` is the board's when the chat last changed. The totals count dropped messages too.
chats = Table(
    "chats",
    metadata,
    *text_key("board", "card_id"),
    *required(BigInteger, "seq", "total_messages", "total_bytes"),
)

# `number` and `start` are the chat's totals before the message, so its newest bytes are found without adding up.
messages = Table(
    "chat_messages",
    metadata,
    *text_key("board", "card_id"),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    *required(BigInteger, "seq", "start", "size"),
    *required(Text, "role", "turn"),
    Column("message", LargeBinary, nullable=False),
)

claims = Table(
    "chat_claims",
    metadata,
    *text_key("board", "card_id"),
    *required(Text, "run", "turn"),
    Column("until", Float, nullable=False),
)

# The messages that a handler is answering or is yet to, and the process that will run it.
runs = Table(
    "chat_runs",
    metadata,
    *text_key("board", "run"),
    *required(Text, "card_id", "turn", "process"),
    Column("seq", BigInteger, nullable=False),
)


class HandlerRun(NamedTuple):
    run: str
    card_id: str
    turn: str
    process: str


class Heading(NamedTuple):
    """A message without its content. They sort in the order they were written."""

    seq: int
    number: int
    card_id: str
    size: int
    role: str
    turn: str


class Claim(NamedTuple):
    """A card's processing flag. It lasts as long as a handler's `run` does, or without one `until` a time."""

    run: str = ""
    turn: str = ""
    until: float = 0


_TOTALS = select(chats.c.total_messages, chats.c.total_bytes).where(of_card(chats))
_SET_CHAT = update(chats).where(of_card(chats))
_CHANGED = select(chats.c.card_id).where(chats.c.board == bindparam("of"), chats.c.seq > bindparam("after"))
_COUNTS = select(chats.c.card_id, chats.c.total_messages).where(chats.c.board == bindparam("of"))
_PRUNE = delete(messages).where(
    of_card(messages), (messages.c.number < bindparam("first")) | (messages.c.start < bindparam("byte"))
)
_HEADINGS = select(*messages.c[Heading._fields]).where(of_card(messages)).order_by(messages.c.number)
_READ = select(messages.c.number, messages.c.message).where(
    of_card(messages), messages.c.number.in_(bindparam("numbers", expanding=True))
)
_NEWEST = (
    select(messages.c.number, messages.c.message)
    .where(of_card(messages), messages.c.number >= bindparam("first"), messages.c.start >= bindparam("byte"))
    .order_by(messages.c.number)
)
_FIRST = select(func.min(messages.c.number)).where(of_card(messages))
_CLAIMS = select(claims.c.card_id, *claims.c[Claim._fields]).where(claims.c.board == bindparam("of"))
_RUNS = select(*runs.c[HandlerRun._fields]).where(runs.c.board == bindparam("of")).order_by(runs.c.seq)
_DROP_CLAIM = delete(claims).where(of_card(claims))


def append(connection: Connection, board: str, card_id: str, seq: int, added: Sequence[Json]) -> None:
    """Add messages to a chat. Even with none, this marks the chat as changed for other processes to notice."""
    card, key = {"of": board, "card": card_id}, {"board": board, "card_id": card_id, "seq": seq}
    totals = connection.execute(_TOTALS, card).first()
    number, start = totals or (0, 0)
    for one in added:
        content = orjson.dumps(one)
        row = {"number": number, "start": start, "size": len(content), "role": one["role"], "turn": one["turn"]}
        connection.execute(insert(messages), {**key, **row, "message": content})
        number, start = number + 1, start + len(content)
    fields = {"seq": seq, "total_messages": number, "total_bytes": start}
    if totals:
        connection.execute(_SET_CHAT, card | fields)
    else:
        connection.execute(insert(chats), key | fields)
    if number > HISTORY_MESSAGES or start > HISTORY_BYTES:
        connection.execute(_PRUNE, {**card, "first": number - HISTORY_MESSAGES, "byte": start - HISTORY_BYTES})


def exists(connection: Connection, board: str, card_id: str) -> bool:
    return connection.execute(_FIRST, {"of": board, "card": card_id}).scalar() is not None


def move(connection: Connection, board: str, card_id: str, new_id: str) -> None:
    """Give a card's messages to another id, which has none. A reply that is on its way is no longer awaited."""
    for table in (chats, messages):
        connection.execute(update(table).filter_by(board=board, card_id=card_id).values(card_id=new_id))
    for table in (claims, runs):
        connection.execute(delete(table).filter_by(board=board, card_id=card_id))


def changed_since(connection: Connection, board: str, after: int = -1) -> Sequence[str]:
    return connection.execute(_CHANGED, {"of": board, "after": after}).scalars().all()


def totals(connection: Connection, board: str) -> dict[str, int]:
    """Return how many messages each card has ever had."""
    return {row.card_id: row.total_messages for row in connection.execute(_COUNTS, {"of": board})}


def headings(connection: Connection, board: str, card_id: str) -> list[Heading]:
    return [Heading(*row) for row in connection.execute(_HEADINGS, {"of": board, "card": card_id}).all()]


def read(connection: Connection, board: str, card_id: str, numbers: Sequence[int]) -> dict[int, Json]:
    rows = connection.execute(_READ, {"of": board, "card": card_id, "numbers": numbers}).all()
    return {number: orjson.loads(content) for number, content in rows}


def newest(connection: Connection, board: str, card_id: str, most: int, most_bytes: int) -> tuple[list[Json], int]:
    """Return the newest messages that fit, and how many earlier ones are stored."""
    card = {"of": board, "card": card_id}
    total, size = connection.execute(_TOTALS, card).first() or (0, 0)
    rows = connection.execute(_NEWEST, {**card, "first": total - most, "byte": size - most_bytes}).all()
    shown_from = rows[0].number if rows else total
    omitted = max(0, shown_from - (connection.execute(_FIRST, card).scalar() or 0)) if shown_from else 0
    return [orjson.loads(row.message) for row in rows], omitted


def claimed(connection: Connection, board: str) -> dict[str, Claim]:
    return {card_id: Claim(*rest) for card_id, *rest in connection.execute(_CLAIMS, {"of": board})}


def set_claim(connection: Connection, board: str, card_id: str, claim: Claim | None) -> None:
    connection.execute(_DROP_CLAIM, {"of": board, "card": card_id})
    if claim:
        connection.execute(insert(claims), {"board": board, "card_id": card_id, **claim._asdict()})


def unfinished(connection: Connection, board: str) -> list[HandlerRun]:
    """Return the board's unfinished handler runs, oldest first."""
    return [HandlerRun(*row) for row in connection.execute(_RUNS, {"of": board})]


def add_run(connection: Connection, board: str, seq: int, run: HandlerRun) -> None:
    connection.execute(insert(runs), {"board": board, "seq": seq, **run._asdict()})


def drop_run(connection: Connection, board: str, run: str) -> bool:
    return bool(connection.execute(delete(runs).where(runs.c.board == board, runs.c.run == run)).rowcount)
