"""Reads the cards that decisions assume, in the process that runs the boards, and stores what they say for all."""

import logging
import threading
import time
from collections.abc import Mapping
from functools import partial

from loreboard.cards import assumptions as cards
from loreboard.errors import LoreError
from loreboard.graph.graph import Graph
from loreboard.graph.upkeep import assumptions
from loreboard.graph.upkeep.findings import GARDENER
from loreboard.graph.writes.draft import Draft
from loreboard.model.assumption import Assumption, Reading
from loreboard.runtime import idempotency
from loreboard.runtime.core import Core
from loreboard.runtime.leadership import Leadership, LostLeadership, Rank
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.driver import Driver
from loreboard.services.boards.live.registry import Boards
from loreboard.store import boards, redactions
from loreboard.store import drift as stored
from loreboard.store.drift import Record

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
# While a card works out its next value, its last reading stands for this long. Otherwise each change would blink.
_WORKING_SECONDS = 2
# Polling takes at most this share of the time.
_SHARE = 0.05
_MAX_PAUSE_SECONDS = 5

_ARCHIVED = Reading(None, "its board is archived")


class AssumptionWatch:
    """Keeps each assuming decision's record and finding up to date. Its lock lets one check run at a time."""

    def __init__(self, core: Core) -> None:
        self._core, self._leadership = core, core.part(Leadership)
        self._lock = threading.Lock()
        # By leadership generation and assumption: the last reading, and since when its card has been at work.
        self._last: dict[tuple[int, Assumption], tuple[Reading, float | None]] = {}
        self._pause_until = 0.0

    def poll(self) -> None:
        if time.monotonic() >= self._pause_until:
            started = time.thread_time()
            self.check()
            self._pause_until = time.monotonic() + min((time.thread_time() - started) / _SHARE, _MAX_PAUSE_SECONDS)

    def check(self) -> None:
        """Read every assumption, if this process runs the boards, and store what has changed."""
        leadership = self._leadership
        with self._lock, idempotency.unkeyed():
            generation = leadership.generation()
            if generation and leadership.rank > Rank.AGENT:
                try:
                    self._check(generation)
                except LostLeadership:
                    leadership.poll()

    def _check(self, generation: int) -> None:
        core = self._core
        with core.database.reading() as connection:
            epoch, old = redactions.epoch(connection), stored.assumptions(connection)
        # A record may be newer than this process's graph, just after it has taken the lead.
        if any(record["generation"] != generation for record in old.values()):
            core.cache.catch_up()
        with core.read() as graph:
            noticing = [(node, one) for node in graph.assuming.values() if (one := assumptions.noticing(graph, node))]
        readings, now = self._read({one for _, one in noticing}, generation), core.clock()
        new = {
            node.id: assumptions.followed(node, one, old.get(node.id), readings[one], now) | {"generation": generation}
            for node, one in noticing
        }
        if new == old:
            return
        # Findings first: if the process dies in between, the next one finds the same change to make.
        changed = [one for one in old | new if _finding_for(old, one) != _finding_for(new, one)]
        fence = partial(self._leadership.fence, generation=generation)
        if changed:
            core.edit(GARDENER, partial(_write_findings, graph, changed, new), lambda connection, _: fence(connection))
        with core.database.writing() as connection:
            fence(connection)
            # What was read before a redaction may quote what it erased.
            if redactions.epoch(connection) == epoch:
                stored.set_assumptions(connection, new.values())

    def _read(self, wanted: set[Assumption], generation: int) -> dict[Assumption, Reading]:
        self._last = {key: one for key, one in self._last.items() if key[0] == generation and key[1] in wanted}
        if not wanted:
            return {}
        with self._core.database.reading() as connection:
            archived = {one.id: one.archived for one in boards.listed(connection)}
        drivers, readings = self._core.part(Boards).led(), {}
        for one in wanted:
            if one.board not in archived:
                readings[one] = Reading(None, "its board does not exist")
            elif archived[one.board]:
                readings[one] = _ARCHIVED
            elif one.board not in drivers:
                readings[one] = Reading(None, "its board is not running")
            else:
                readings[one] = self._read_card(drivers[one.board], one, generation)
        return readings

    def _read_card(self, driver: Driver, assumed: Assumption, generation: int) -> Reading:
        with driver.locked() as engine:
            reading, is_working = cards.read(engine, assumed, self._core.clock()), assumed.card in engine.unsettled
        key, now = (generation, assumed), time.monotonic()
        if reading.holds is not None or not is_working:
            self._last[key] = reading, None
            return reading
        last, since = self._last.get(key, (reading, None))
        self._last[key] = last, since or now
        return last if now - (since or now) < _WORKING_SECONDS else reading


def reading_of(board: Board, assumed: Assumption) -> Reading:
    """Return what an open board says of an assumption at this moment."""
    with board.driver.locked() as engine:
        return _ARCHIVED if board.archived else cards.read(engine, assumed, board.core.clock())


def _finding_for(records: Mapping[str, Record], node_id: str) -> object:
    """Return the breach that a decision should have an open finding for, or None."""
    record = records.get(node_id)
    return (record["of"], record["breaches"]) if record and record["has_finding"] else None


def _write_findings(read: Graph, node_ids: list[str], records: Mapping[str, Record], draft: Draft) -> None:
    """Open or close each decision's finding. One that a schema refuses stops no other, and its mark still shows."""
    for node_id in node_ids if draft.base is read else ():
        try:
            if _finding_for(records, node_id):
                assumptions.open_finding(draft, node_id, records[node_id]["detail"])
            else:
                assumptions.close_finding(draft, node_id)
        except LoreError as error:
            logger.warning("The finding on what %s assumes could not be written: %s", node_id, error)
