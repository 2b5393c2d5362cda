"""Finding expired rows and deleting them in small batches. None of them holds users' own data."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, func, or_, select, tuple_

from loreboard.model.dates import timestamp
from loreboard.store import activity, attachments, boards, oauth
from loreboard.store.derived_tokens import derived_tokens
from loreboard.store.leases import task_leases
from loreboard.store.tables import tokens

DAY = 86400
# An expired token stays listed this long, so that its holder can see why it stopped working.
DEAD_TOKEN_DAYS = 90
BATCH_ROWS = 500


class Expired(NamedTuple):
    table: Table
    condition: ColumnElement[bool]
    batch: int = BATCH_ROWS


def expired(now: int, *, activity_days: int) -> list[Expired]:
    cards, states, parts = boards.cards.c, boards.states.c, attachments.parts.c
    on_its_board = exists().where(cards.board == states.board, cards.card_id == states.card_id, ~cards.removed)
    unfinished = (parts.blob < timestamp(now - DAY)) & parts.blob.not_in(select(attachments.attachments.c.blob))
    return [
        Expired(activity.activity, activity.activity.c.hour < (now - activity_days * DAY) // activity.HOUR),
        Expired(derived_tokens, derived_tokens.c.expires <= now),
        Expired(tokens, _long_dead(now - DEAD_TOKEN_DAYS * DAY)),
        Expired(oauth.grants, ~oauth.has_tokens(now)),
        Expired(oauth.codes, oauth.codes.c.expires <= now),
        # A device that is still polling is told that its code has expired, rather than that it is unknown.
        Expired(oauth.devices, oauth.devices.c.expires <= now - activity.HOUR),
        Expired(task_leases, task_leases.c.expires <= now * 1000),
        Expired(boards.states, ~on_its_board),
        # A megabyte each.
        Expired(attachments.parts, unfinished, batch=8),
    ]


def _long_dead(before: int) -> ColumnElement[bool]:
    """Match tokens that ended before this time. One always stays, or the next start would print a new admin's."""
    kept = select(func.min(tokens.alias().c.hash)).scalar_subquery()
    ended = or_(tokens.c.revoked < before, tokens.c.expires < before)
    return ended & (tokens.c.created < before) & (tokens.c.hash != kept)


def any_left(connection: Connection, rows: Expired) -> bool:
    return connection.execute(select(*rows.table.primary_key).where(rows.condition).limit(1)).first() is not None


def delete_some(connection: Connection, rows: Expired) -> int:
    key = list(rows.table.primary_key)
    some = select(*key).where(rows.condition).limit(rows.batch).correlate(None)
    return connection.execute(delete(rows.table).where(tuple_(*key).in_(some))).rowcount
