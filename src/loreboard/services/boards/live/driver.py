"""Does the jobs that a board's engine hands out, and tells its watchers what came of them."""

import asyncio
import logging
import threading
import time
from collections.abc import Collection, Hashable
from concurrent.futures import Future, ThreadPoolExecutor

from loreboard.cards import status
from loreboard.cards.engine import Engine
from loreboard.cards.jobs import Compute, Computed, Fetch, Renewable
from loreboard.cards.state import SourceState
from loreboard.errors import SourceFailed
from loreboard.model.values import Fetched, Json, Steps
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import EventLoop
from loreboard.sandbox.jsonata import Jsonata
from loreboard.sandbox.pool import Unwanted
from loreboard.services.boards.live.streams import Streams
from loreboard.services.boards.sources.fetching import Sources

logger = logging.getLogger(__name__)

_FAULT = "the server failed while running this card; its log has the cause"
# A status frame describes every card, so frames rest this many times as long as the last took to make.
_STATUS_REST_FACTOR = 40

# Many, because a runaway expression holds its thread until its limit.
_DRIVERS = ThreadPoolExecutor(32, thread_name_prefix="board")
# Of those, one board's backlog may take this many, so that fetches and timers still find one.
_HELPERS = 8


def with_causes(failure: str, projected: Steps) -> str:
    return "; ".join([failure, *(f"projection {name}: {cause}" for name, cause in projected.errors.items())])


class Driver:
    """Hold `lock` while touching `engine`. Any number of threads may `drive`; each takes jobs until none is left."""

    def __init__(self, core: Core, board: str) -> None:
        self._core, self._board = core, board
        self.lock = threading.RLock()
        self.engine = Engine()
        self.streams = Streams()
        # The one in which this process leads. With 0, the engine only follows the states that the leader saves.
        self.generation = 0
        self.unsaved: set[str] = set()
        self._notices: dict[Hashable, Json] = {}
        # The tokens that had a value at the last flush.
        self._published: set[str] = set()
        self._fetches: dict[Fetch, Future[None]] = {}
        self._helpers = threading.Semaphore(_HELPERS)
        self._status_due: float | None = None
        self._status_rest = 0.0

    def notice(self, card_id: str, notification: Json) -> None:
        """Tell watchers of a change to a card's definition, in the same frame as its effects."""
        self._notices["card", card_id] = notification
        if notification["kind"] == "card_removed":
            self.streams.forget([("values", card_id), ("chat", card_id)])

    def backlog(self) -> set[str]:
        with self.lock:
            return self.engine.backlog

    def drive(self, leave: Collection[str] = ()) -> None:
        """`leave` is the backlog from before the caller's change. It may be full of runaways, and is for others."""
        while job := self._next_job(leave):
            if isinstance(job, Fetch):
                continue
            result = self._compute(job)
            with self.lock:
                self.engine.computed(job, result, self._core.clock())
        if leave:
            self._hand_on()

    def tick(self) -> None:
        """Ring timers, pick up work that a slow expression is holding back, and send the status if it is due."""
        with self.lock:
            backlog = self._hand_on()
            if self.generation:
                self.engine.ring_timers(self._core.clock())
                if self.engine.backlog != backlog:
                    _DRIVERS.submit(self.drive, backlog)
            self._flush()
            if self._status_due is None or self._status_due > (started := time.monotonic()):
                return
            self._status_due = None
            if self.streams:
                current = status.board_status(self.engine, self._board, self._core.clock())
                self.streams.publish({"status": {"kind": "status", "status": current}})
                self._status_rest = _STATUS_REST_FACTOR * (time.monotonic() - started)

    def renewable(self) -> list[Renewable]:
        with self.lock:
            return list(self.engine.renewable(self._core.clock()))

    def renew(self, old: Renewable, result: Fetched | str) -> SourceState | None:
        """Another thread computes what follows, so that a slow card holds up no other's source."""
        with self.lock:
            backlog = self.engine.backlog
            if state := self.engine.renew(old, result, self._core.clock()):
                _DRIVERS.submit(self.drive, backlog)
        return state

    def _hand_on(self) -> set[str]:
        """Give the backlog one more thread, if it may have one, and return it."""
        if (backlog := self.backlog()) and self._helpers.acquire(blocking=False):
            _DRIVERS.submit(self.drive).add_done_callback(lambda _: self._helpers.release())
        return backlog

    def _next_job(self, leave: Collection[str]) -> Fetch | Compute | None:
        with self.lock:
            job = self.engine.next_job(self._core.clock(), work=self.generation > 0, leave=leave)
            if isinstance(job, Fetch):
                self._fetches[job] = self._core.part(EventLoop).submit(self._fetch_all(job))
            elif job is None:
                self._flush()
            return job

    def _flush(self) -> None:
        changes, engine = self.engine.take_changes(), self.engine
        notices, self._notices = self._notices, {}
        self.unsaved |= changes.states
        for job in changes.abandoned:
            if fetching := self._fetches.pop(job, None):
                fetching.cancel()
        if changes.status and self._status_due is None:
            self._status_due = time.monotonic() + self._status_rest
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
            return job.run(expressions(self._core).as_long_as(lambda: self.engine.awaits(job)))
        except Unwanted:
            return "superseded"
        except Exception:
            logger.exception("Card %r of board %s could not be computed", job.card.id, self._board)
            return _FAULT

    async def _fetch_all(self, job: Fetch) -> None:
        await asyncio.gather(*(self._fetch(job, source) for source in job.sources))

    async def _fetch(self, job: Fetch, source: Json) -> None:
        result: Fetched | str
        try:
            evaluator = expressions(self._core)
            projected = await asyncio.wrap_future(
                _DRIVERS.submit(job.card.projections, evaluator, source, job.requires)
            )
            result = await self._core.part(Sources).fetch(self._board, source, projected.values, job.reason)
        except SourceFailed as error:
            result = with_causes(error.message, projected)
        except Exception:
            logger.exception("A source of card %r of board %s could not be fetched", job.card.id, self._board)
            result = _FAULT
        self._core.failures["fetch"] += isinstance(result, str)
        _DRIVERS.submit(self._deliver, job, source["bindTo"], result)

    def _deliver(self, job: Fetch, name: str, result: Fetched | str) -> None:
        with self.lock:
            backlog = self.engine.backlog
            self.engine.fetched(job, name, result, self._core.clock())
            if not job.pending:
                self._fetches.pop(job, None)
        self.drive(backlog)


def expressions(core: Core) -> Jsonata:
    return core.part(_start)


def _start(core: Core) -> Jsonata:
    evaluator = Jsonata()
    core.closing.callback(evaluator.close)
    return evaluator
