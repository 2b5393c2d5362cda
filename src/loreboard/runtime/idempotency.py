"""Applies a write once, however often it is sent with the same idempotency key."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256
from typing import Any
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from loreboard.errors import Conflict, Invalid, NotFound
from loreboard.model.api.base import Operation, Reply, Request
from loreboard.model.node import Actor
from loreboard.store import idempotency as stored
from loreboard.store.db.database import Database

KEY_CHARS = 255


@dataclass
class _KeyedRequest:
    record: stored.Record
    output: type[Reply]
    is_stored: bool = False


class _DuplicateRequestError(Exception):
    """Another process has stored this key's write, so ours is rolled back."""


_running: ContextVar[_KeyedRequest | None] = ContextVar("keyed_request", default=None)
# Makes a duplicate wait for the first request with its key in this process.
_key_locks: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
_key_locks_lock = threading.Lock()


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
    given = request.model_dump(exclude_defaults=True)
    given |= {name: sha256(value).hexdigest() for name, value in given.items() if isinstance(value, bytes)}
    mine = stored.Record(_hash(actor.person or actor.board, key), _hash(operation.name, given))
    with _key_locks_lock:
        lock = _key_locks.setdefault(mine.key, threading.Semaphore())
    with lock:
        while (first := _find(database, mine.key)) is None:
            try:
                return _first_time(database, _KeyedRequest(mine, operation.output), run)
            except _DuplicateRequestError:
                continue
            except (Conflict, NotFound):
                # What it ran into may be its own duplicate, stored by another process.
                if _find(database, mine.key) is None:
                    raise
    if first.request != mine.request:
        raise Invalid("idempotency_key: it belongs to another request, so this one was NOT applied; send a new key")
    if first.reply is None:
        raise Conflict("a request with this idempotency key has been applied, but its reply was not kept")
    return operation.output.model_validate_json(first.reply)


def keep(connection: Connection, reply: object) -> None:
    """Store the reply of the running request, if it has a key, in the transaction of its write."""
    request = _running.get()
    if request is None:
        return
    if request.is_stored or not isinstance(reply, request.output):
        raise TypeError(f"a keyed operation makes one write, whose result is its {request.output.__name__}")
    if stored.find(connection, request.record.key):
        raise _DuplicateRequestError
    stored.add(connection, request.record._replace(reply=reply.model_dump_json()))
    request.is_stored = True


@contextmanager
def _as_running(request: _KeyedRequest | None) -> Iterator[None]:
    before = _running.set(request)
    try:
        yield
    finally:
        _running.reset(before)


def unkeyed() -> AbstractContextManager[None]:
    """Exempt the writes that come before an operation's last one. They must be safe to repeat."""
    return _as_running(None)


def _first_time(database: Database, request: _KeyedRequest, run: Callable[[], Any]) -> Any:
    with _as_running(request):
        reply = run()
        # A write that changed nothing needs a record too, or a late repeat could undo what came after it.
        if not request.is_stored:
            with database.writing() as connection:
                keep(connection, reply)
    return reply


def _find(database: Database, key: str) -> stored.Record | None:
    with database.reading() as connection:
        return stored.find(connection, key)


def _hash(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]
