"""Runs the jobs that a board's engine hands out, and publishes their results to the board's streams."""

import asyncio
import logging
import threading
import time
from collections.abc import Collection, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from loreboard.cards import status
from loreboard.cards.card import Card
from loreboard.cards.engine import Engine
from loreboard.cards.jobs import Compute, Computed, Fetch, Renewable
from loreboard.cards.state import CardState, Entry, SourceState
from loreboard.errors import SourceFailed
from loreboard.model.values import Fetched, Json, Steps
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import EventLoop
from loreboard.sandbox.jsonata import Jsonata
from loreboard.sandbox.pool import Unwanted
from loreboard.services.boards.live.streams import Streams
from loreboard.services.boards.sources.base import request_digest
from loreboard.services.boards.sources.registry import Sources

logger = logging.getLogger(__name__)

_FAULT = "the server failed while running this card; its log has the cause"
# A status frame describes every card, so the pause between frames is this many times what the last one cost.
_STATUS_PAUSE_FACTOR = 40

# Many threads, because a runaway expression holds its thread until its limit.
_THREADS = ThreadPoolExecutor(32, thread_name_prefix="board")
# Of those, one board's backlog may take this many, so that fetches and timers still find one.
_BACKLOG_THREADS = 8


def with_causes(failure: str, projected: Steps) -> str:
    return "; ".join([failure, *(f"projection {name}: {cause}" for name, cause in projected.errors.items())])


class Driver:
    """Owns one board's `Engine`, the fetches under way, and the record of which states are unsaved.

    Request, timer and fetch threads all move the engine on, so one re-entrant lock guards it. Jobs run outside that
    lock, and any number of threads may `drive` at once.
    """

    def __init__(self, core: Core, board: str) -> None:
        self._core, self._board = core, board
        self._lock = threading.RLock()
        self._engine = Engine()
        self.streams = Streams()
        # Our leadership generation, or 0 if we are not the leader: the engine then only follows the leader's saves.
        self.generation = 0
        self._unsaved: set[str] = set()
        self._notices: dict[Hashable, Json] = {}
        # The tokens that had a value at the last flush.
        self._published: set[str] = set()
        self._fetches: dict[Fetch, Future[None]] = {}
        self._backlog_slots = threading.Semaphore(_BACKLOG_THREADS)
        self._status_due: float | None = None
        self._status_pause = 0.0

    @contextmanager
    def locked(self) -> Iterator[Engine]:
        """Hold the lock and yield the engine. Do no I/O meanwhile, and keep no `Slot` afterwards."""
        with self._lock:
            yield self._engine

    def put(self, card: Card, entry: Entry) -> None:
        """Add or replace a card. Watchers hear of it in the same frame as of its effects."""
        with self._lock:
            self._engine.put(card, entry, self._core.clock())
            self._notices["card", card.id] = {"kind": "card_refreshed", "cardId": card.id, "card": card.document}

    def remove(self, card_id: str, *, notify: bool) -> None:
        with self._lock:
            self._engine.remove(card_id)
            if notify:
                self._notices["card", card_id] = {"kind": "card_removed", "cardId": card_id}
                self.streams.forget([("values", card_id), ("chat", card_id)])

    def restore(self, saved: Iterable[tuple[str, bytes]]) -> None:
        """Load saved states, and settle every card that needs no work, so that readers see it at once."""
        with self._lock:
            for card_id, state in saved:
                self._engine.restore(card_id, CardState.load(state))
            self._engine.next_job(self._core.clock(), work=False)
            if self.generation:
                self._engine.reconsider()

    def set_generation(self, generation: int, saved: dict[str, bytes] | None) -> None:
        """Start leading, or with 0 following. If `saved` is given, it replaces every card's state."""
        with self._lock:
            if saved is not None:
                for card_id in self._engine.slots:
                    self._engine.restore(card_id, CardState.load(saved[card_id]) if card_id in saved else CardState())
            self.generation, self._unsaved = generation, set()
            self._engine.reconsider()

    def flush(self) -> None:
        """Publish what has been computed so far, and mark it unsaved."""
        with self._lock:
            self._flush()

    def needs_saving(self) -> bool:
        return bool(self._unsaved and self.generation)

    def take_unsaved(self) -> dict[str, bytes]:
        """Return the states that have changed since the last call. If saving them fails, call `mark_unsaved`."""
        with self._lock:
            changed, self._unsaved, slots = self._unsaved, set(), self._engine.slots
            return {card_id: slots[card_id].state.dump() for card_id in changed & slots.keys()}

    def mark_unsaved(self, card_ids: Iterable[str]) -> None:
        with self._lock:
            self._unsaved.update(card_ids)

    def backlog(self) -> set[str]:
        with self._lock:
            return self._engine.backlog

    def drive(self, skip: Collection[str] = ()) -> None:
        """Run pending jobs, leaving `skip` (the backlog from before the caller's change) to other threads."""
        job = self._next_job(skip)
        while job:
            if isinstance(job, Fetch):
                job = self._next_job(skip)
                continue
            result = self._compute(job)
            # In one step, or a client could find nothing running or eligible halfway through a change.
            with self._lock:
                self._engine.computed(job, result, self._core.clock())
                job = self._next_job(skip)
        if skip:
            self._delegate_backlog()

    def tick(self) -> None:
        """Fire timers, pick up work that a slow expression is holding back, and send the status if it is due."""
        with self._lock:
            backlog = self._delegate_backlog()
            if self.generation:
                self._engine.fire_timers(self._core.clock())
                if self._engine.backlog != backlog:
                    _THREADS.submit(self.drive, backlog)
            self._engine.note_overdue(self._core.clock())
            self._flush()
            started = time.monotonic()
            if self._status_due is None or self._status_due > started:
                return
            self._status_due = None
            if self.streams:
                current = status.board_status(self._engine, self._board, self._core.clock())
                self.streams.publish({"status": {"kind": "status", "status": current}})
                self._status_pause = _STATUS_PAUSE_FACTOR * (time.monotonic() - started)

    def renewable(self) -> list[Renewable]:
        with self._lock:
            return list(self._engine.renewable(self._core.clock()))

    def renew(self, old: Renewable, result: Fetched | str) -> SourceState | None:
        """Apply a graph source's new result. Another thread computes what follows, so a slow card delays no other."""
        with self._lock:
            backlog = self._engine.backlog
            if state := self._engine.renew(old, result, self._core.clock()):
                _THREADS.submit(self.drive, backlog)
        return state

    def _delegate_backlog(self) -> set[str]:
        """Start one more thread on the backlog, if the board may have one. Return the backlog."""
        if (backlog := self.backlog()) and self._backlog_slots.acquire(blocking=False):
            _THREADS.submit(self.drive).add_done_callback(lambda _: self._backlog_slots.release())
        return backlog

    def _next_job(self, skip: Collection[str]) -> Fetch | Compute | None:
        with self._lock:
            job = self._engine.next_job(self._core.clock(), work=self.generation > 0, skip=skip)
            if isinstance(job, Fetch):
                self._fetches[job] = self._core.part(EventLoop).submit(self._fetch_all(job))
            elif job is None:
                self._flush()
            return job

    def _flush(self) -> None:
        changes, engine = self._engine.take_changes(), self._engine
        notices, self._notices = self._notices, {}
        self._unsaved |= changes.states
        for job in changes.abandoned:
            if fetching := self._fetches.pop(job, None):
                fetching.cancel()
        if changes.status and self._status_due is None:
            self._status_due = time.monotonic() + self._status_pause
        for token in changes.tokens | changes.released:
            is_there, payload = status.published(engine, token)
            if is_there and token in changes.tokens:
                self._published.add(token)
                notices["token", token] = {"kind": "data_object", "key": token, "payload": payload}
            elif not is_there and token in self._published:
                self._published.remove(token)
                notices["token", token] = {"kind": "data_object", "key": token}
        if not self.streams:
            return
        for card_id in changes.values & engine.slots.keys():
            values = engine.slots[card_id].state.computed
            notices["values", card_id] = {"kind": "computed_values", "cardId": card_id, "values": values}
        self.streams.publish(notices)

    def _compute(self, job: Compute) -> Computed | str:
        try:
            # `awaits` is safe without the lock: once false, it stays false.
            return job.run(expressions(self._core).as_long_as(lambda: self._engine.awaits(job)))
        except Unwanted:
            return "superseded"
        except Exception:
            logger.exception("Card %r of board %s could not be computed", job.card.id, self._board)
            return _FAULT

    async def _fetch_all(self, job: Fetch) -> None:
        await asyncio.gather(*(self._fetch(job, source) for source in job.sources))

    async def _fetch(self, job: Fetch, source: Json) -> None:
        result: Fetched | str
        projected = Steps({}, {})
        try:
            evaluator = expressions(self._core)
            projected = await asyncio.wrap_future(
                _THREADS.submit(job.card.projections, evaluator, source, job.requires)
            )
            result = await self._core.part(Sources).fetch(self._board, source, projected.values, job.reason)
        except SourceFailed as error:
            result = with_causes(error.message, projected)
        except Exception:
            logger.exception("A source of card %r of board %s could not be fetched", job.card.id, self._board)
            result = _FAULT
        self._core.failures["fetch"] += isinstance(result, str)
        _THREADS.submit(self._deliver, job, source["bindTo"], result, request_digest(source, projected.values))

    def _deliver(self, job: Fetch, name: str, result: Fetched | str, request: str) -> None:
        with self._lock:
            backlog = self._engine.backlog
            self._engine.fetched(job, name, result, self._core.clock(), request)
            if not job.pending:
                self._fetches.pop(job, None)
        self.drive(backlog)


def expressions(core: Core) -> Jsonata:
    """Return the home's one JSONata evaluator."""
    return core.part(_start_evaluator)


def _start_evaluator(core: Core) -> Jsonata:
    evaluator = Jsonata()
    core.closing.callback(evaluator.close)
    return evaluator
