"""Keeps `graph` sources up to date with the graph.

It reads each one outside the engine and hands over only a result that differs. So a write that does not concern a card
costs it no run, no event and no save.
"""

import logging
import threading
import time
from typing import Any, NamedTuple

from loreboard.cards.jobs import Renewable
from loreboard.cards.state import SourceState
from loreboard.errors import SourceFailed
from loreboard.model.values import Fetched, digest
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import EventLoop
from loreboard.services.boards.live.driver import Driver, expressions, with_causes
from loreboard.services.boards.live.registry import Boards
from loreboard.services.boards.sources.graph import GraphSource, is_same, read_graph
from loreboard.services.boards.sources.registry import Sources
from loreboard.services.queue import leases

logger = logging.getLogger(__name__)

# Polling finds the changes that send no signal: leases, other processes' writes, and cards that were busy.
_POLL_SECONDS = 0.2
# Ages, deadlines and heat move without a write.
_AGE_SECONDS = 60
# Lets a write's reply leave before we compete with it for the interpreter.
_YIELD_SECONDS = 0.005
# While writes follow each other more closely than that, cards are refreshed only this often.
_BURST_SECONDS = 0.4
# Reading takes at most this share of the time, beyond the credit that an idle period earns.
_SHARE = 0.1
_CREDIT_SECONDS = 0.5


class _Checked(NamedTuple):
    """A source's state, with the graph's seq, the minute and the leases at which it was last found current."""

    state: SourceState
    world: tuple[Any, ...]


class GraphWatch:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._wake = threading.Event()
        self._checked: dict[tuple[Driver, str, str], _Checked] = {}
        self._pause_until = 0.0
        # This is all that a write does for boards.
        core.cache.on_change.append(lambda _old, _new: self._wake.set())

    def run(self) -> None:
        while not self._core.stopping.wait(max(self._pause_until - time.monotonic(), 0)):
            if self._wake.wait(_POLL_SECONDS):
                self._wait_for_a_pause()
            try:
                self._refresh_all()
            except Exception:
                logger.exception("Graph sources could not be refreshed, and will be tried again")
                self._pause_until = time.monotonic() + 1

    def _wait_for_a_pause(self) -> None:
        deadline = time.monotonic() + _BURST_SECONDS
        while self._wake.is_set() and time.monotonic() < deadline:
            self._wake.clear()
            time.sleep(_YIELD_SECONDS)

    def _refresh_all(self) -> None:
        core = self._core
        found = {
            (driver, one.card.id, one.source["bindTo"]): one
            for driver in core.part(Boards).led().values()
            for one in driver.renewable()
        }
        self._checked = {key: checked for key, checked in self._checked.items() if key in found}
        if not found:
            return
        core.cache.catch_up()
        with core.read():
            seq = core.cache.position.seq
        world = (seq, core.clock() // _AGE_SECONDS, leases.live(core))
        # Cards that ask the same question share one answer.
        answers: dict[str, Fetched | str] = {}
        for key, one in found.items():
            last = self._checked.get(key)
            if not one.ready or (last and last.state is one.state and last.world == world):
                continue
            started = time.monotonic()
            if state := self._renew(key[0], one, answers):
                self._checked[key] = _Checked(state, world)
            # A first read may build an index, which says nothing of what the next will cost.
            if last:
                paused = max(self._pause_until, started - _CREDIT_SECONDS)
                self._pause_until = paused + (time.monotonic() - started) / _SHARE

    def _renew(self, driver: Driver, one: Renewable, answers: dict[str, Fetched | str]) -> SourceState | None:
        """Read a source again and return its current state, or None if the card changed meanwhile."""
        core = self._core
        try:
            _, source = core.part(EventLoop).run(core.part(Sources).resolve(one.source))
        except SourceFailed:
            return one.state
        # A task executor may have taken the kind over.
        if not isinstance(source, GraphSource):
            return one.state
        projected = one.card.projections(expressions(core), one.source, one.requires)
        question = digest([*source, projected.values])
        if question not in answers:
            answers[question] = self._answer(source, projected.values)
        answer, state = answers[question], one.state
        if isinstance(answer, str):
            answer = with_causes(answer, projected)
            return state if answer == state.error else driver.renew(one, answer)
        if state.error or not is_same(source, state.value, answer.value):
            return driver.renew(one, answer)
        state.at = answer.at
        return state

    def _answer(self, source: GraphSource, projections: dict[str, Any]) -> Fetched | str:
        try:
            return Fetched(read_graph(self._core, source, projections), self._core.clock())
        except SourceFailed as error:
            return error.message
        except Exception:
            logger.exception("A graph source could not be read")
            return "the server failed while reading the graph; its log has the cause"
