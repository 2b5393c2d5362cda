"""Applies a write once, however often it is sent with the same idempotency key."""

import os
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256
from typing import Any
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from loreboard.errors import Conflict, Invalid, LoreError
from loreboard.model.api.base import Operation, Reply, Request
from loreboard.model.node import Actor
from loreboard.store import idempotency as stored
from loreboard.store.db.database import Database

KEY_CHARS = 255


@dataclass
class _Due:
    receipt: stored.Receipt
    output: type[Reply]
    is_kept: bool = False


class _DuplicateRequestError(Exception):
    """Another process has stored this key's write, so ours is rolled back."""


_due: ContextVar[_Due | None] = ContextVar("due", default=None)
_turns: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
_turns_lock = threading.Lock()


def once(
    database: Database,
    actor: Actor,
    operation: Operation[Any, Any],
    request: Request,
    key: object,
    run: Callable[[], Any],
) -> Any:
    """Return what `run` returns, or what it returned the first time. A refusal is not remembered."""
    if not isinstance(key, str) or len(key) > KEY_CHARS:
        raise Invalid(f"idempotency_key: give text of at most {KEY_CHARS} characters")
    # Without defaults, so that a field added by an upgrade does not make a retry look like another request.
    asked = _hash(operation.name, request.model_dump(exclude_defaults=True))
    mine = stored.Receipt(_hash(actor.person, key), asked, os.urandom(8).hex())
    with _turns_lock:
        turn = _turns.setdefault(mine.key, threading.Semaphore())
    with turn:
        while (first := _find(database, mine.key)) is None:
            with suppress(_DuplicateRequestError):
                return _first_time(database, _Due(mine, operation.output), run)
    if first.request != mine.request:
        raise Invalid("idempotency_key: it belongs to another request, so this one was NOT applied; send a new key")
    if first.reply is None:
        raise Conflict("a request with this idempotency key has been applied, but its reply was not kept")
    return operation.output.model_validate_json(first.reply)


def keep(connection: Connection, result: object) -> None:
    """Store the running request's receipt, if it has a key, in the transaction of its write."""
    if (due := _due.get()) is None:
        return
    reply = result.model_dump_json() if isinstance(result, due.output) else None
    if (found := stored.find(connection, due.receipt.key)) is None:
        stored.add(connection, due.receipt._replace(reply=reply))
    elif found.attempt != due.receipt.attempt:
        raise _DuplicateRequestError
    elif reply:
        stored.set_reply(connection, found.key, reply)
    due.is_kept = True


def _first_time(database: Database, due: _Due, run: Callable[[], Any]) -> Any:
    before = _due.set(due)
    try:
        reply = run()
        # Once the write is stored, a database that fails must not make it look refused.
        with suppress(LoreError) if due.is_kept else nullcontext():
            # A write that changed nothing needs a receipt too, or a late repeat could undo what came after it.
            if _find(database, due.receipt.key) != due.receipt._replace(reply=reply.model_dump_json()):
                with database.writing() as connection:
                    keep(connection, reply)
        return reply
    finally:
        _due.reset(before)


def _find(database: Database, key: str) -> stored.Receipt | None:
    with database.reading() as connection:
        return stored.find(connection, key)


def _hash(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]
