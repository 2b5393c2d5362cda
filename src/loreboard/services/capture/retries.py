"""Recognises a retried capture, by its stored reply or by a duplicate request that is still running."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from hashlib import sha256

import orjson
from sqlalchemy import Connection

from loreboard.graph.capture.intent import filed_as, intent_of
from loreboard.graph.capture.replies import as_duplicate, duplicate_reply
from loreboard.graph.capture.similar import is_current
from loreboard.graph.lifecycle import successors
from loreboard.graph.writes.draft import Draft
from loreboard.model.api.capture import Capture, Captured
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.store import captures


class RequestKey:
    """Identifies a request by its sender, with their idempotency key or else all that they sent."""

    def __init__(self, core: Core, actor: Actor, request: Capture) -> None:
        self._database = core.database
        self._request = request
        self._keyed = bool(request.idempotency_key)
        self._key = _hash([actor.person, request.idempotency_key or [request.text, request.context.model_dump()]])
        self._text_hash = _hash(request.text)
        self.name = self._key + self._text_hash

    def first_result(self, draft: Draft) -> Captured | None:
        with self._database.reading() as connection:
            stored = captures.find_reply(connection, self._key)
        if stored is None:
            return None
        first = Captured.model_validate_json(stored.reply)
        if stored.text_hash != self._text_hash:
            first.warnings.append("this text was NOT stored: its idempotency_key belongs to another; send a new key")
        if self._keyed:
            return first
        node = draft.nodes.get(first.ids[0])
        if node is None:
            return as_duplicate(draft, first)
        filed = filed_as(draft, node)
        node = filed or node
        # Words said again after their node was dismissed, closed, replaced or rewritten are news.
        stands = is_current(draft, node) and draft.file(node.id).body.startswith(self._request.text)
        if stands and all(node.id in successors(draft, old) for old in intent_of(draft, self._request).superseded_ids):
            return duplicate_reply(draft, filed) if filed else as_duplicate(draft, first)
        return None

    def keep(self, connection: Connection, result: Captured) -> None:
        captures.store_reply(connection, captures.StoredReply(self._key, self._text_hash, result.model_dump_json()))

    def keep_unwritten(self, result: Captured) -> None:
        """Hold a key to a result that changed no node. Without a key, the duplicate check finds it again."""
        if self._keyed:
            with self._database.writing() as connection:
                if captures.find_reply(connection, self._key) is None:
                    self.keep(connection, result)


class InFlight:
    """Makes a retry wait for the first request in this process, so that a model is asked once."""

    def __init__(self, _core: Core) -> None:
        self._lock = threading.Lock()
        self._runs: dict[str, Future[Captured]] = {}

    def once(self, name: str, run: Callable[[], Captured]) -> Captured:
        mine: Future[Captured] = Future()
        with self._lock:
            first = self._runs.setdefault(name, mine)
        if first is not mine:
            # Its failure is ours too. After its success, a run finds the stored reply.
            first.result()
            return run()
        try:
            mine.set_result(run())
        except BaseException as error:
            mine.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._runs[name]
        return mine.result()


def _hash(value: object) -> str:
    return sha256(orjson.dumps(value)).hexdigest()[:32]
