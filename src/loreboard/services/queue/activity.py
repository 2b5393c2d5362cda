"""Records which nodes people read, and totals that with their writes."""

import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from loreboard.errors import LoreError
from loreboard.graph.queue.activity import EVERYONE, Activity, Tally
from loreboard.graph.queue.table import Table
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.store import activity as stored
from loreboard.store import log, redactions

# The span of heat and front.
RECENT_DAYS = 7
# How long reads are kept, and so the longest span that `active_nodes` can answer for.
KEPT_DAYS = 14


def record(core: Core, actor: Actor, node_id: str, *, own_work: bool = False) -> None:
    """Count a read, in memory only. `own_work` also puts the node on the actor's front."""
    # A wall display's reads are nobody's work.
    is_work = actor.via not in stored.NOT_WORK and not actor.credential.read_only
    if actor.person and is_work and core.cache.has_node(node_id):
        hour = _hour(core, 0)
        people = [EVERYONE, actor.person] if own_work else [EVERYONE]
        core.part(_Buffer).add([stored.Key(node_id, hour, person) for person in people])


def flush(core: Core) -> None:
    """Store what was recorded. If that fails it is kept for the next time."""
    core.part(_Buffer).flush()


def active_nodes(core: Core, days: int) -> set[str]:
    """Return the nodes that anyone has read or written in this many days."""
    hour = _hour(core, days)
    unsaved = {key.node_id for _, counts in core.part(_Buffer).unsaved() for key in counts if key.hour >= hour}
    with core.database.reading() as connection:
        return unsaved | stored.active_nodes(connection, hour)


def _hour(core: Core, days_ago: int) -> int:
    return int(core.clock() // stored.HOUR) - 24 * days_ago


@dataclass
class _Batch:
    counts: Counter[stored.Key] = field(default_factory=Counter)
    # Set before the commit, so that a reader can tell whether the database already gave it these counts.
    flush: int | None = None
    # The redaction epoch at its first count.
    epoch: log.Position = log.START


class _Buffer:
    def __init__(self, core: Core) -> None:
        self._core = core
        # Never held while waiting for anything else.
        self._lock = threading.Lock()
        self._flushing = threading.Lock()
        self._open = _Batch()
        self._closed: _Batch | None = None
        core.closing.callback(self._flush_at_close)

    def _flush_at_close(self) -> None:
        # A home that cannot be written to can still be read.
        with suppress(LoreError):
            self.flush()

    def add(self, keys: list[stored.Key]) -> None:
        with self._lock:
            if not self._open.counts:
                self._open.epoch = self._core.cache.epoch
            self._open.counts.update(keys)

    def unsaved(self) -> list[tuple[_Batch, dict[stored.Key, int]]]:
        with self._lock:
            return [(batch, dict(batch.counts)) for batch in (self._closed, self._open) if batch and batch.counts]

    def flush(self) -> None:
        with self._flushing:
            self._save()
            with self._lock:
                if self._open.counts:
                    self._closed, self._open = self._open, _Batch()
            self._save()

    def _save(self) -> None:
        batch = self._closed
        if batch is None:
            return
        try:
            with self._core.database.writing() as connection:
                batch.flush = stored.next_flush(connection)
                # Counts from before a redaction may name an id that it erased.
                if redactions.epoch(connection) == batch.epoch:
                    stored.add(connection, batch.counts, batch.flush, keep_from=_hour(self._core, KEPT_DAYS))
        except Exception:
            batch.flush = None
            raise
        self._closed = None


class Recent:
    """Counts everyone's recent work, by row of a table. It follows the database, and counts afresh each hour."""

    def __init__(self, core: Core, table: Table) -> None:
        self._core, self._table = core, table
        self._start(_hour(core, RECENT_DAYS))

    def activity(self, viewer: str, log_position: int) -> Activity:
        if (hour := _hour(self._core, RECENT_DAYS)) != self._hour:
            self._start(hour)
        unsaved = self._core.part(_Buffer).unsaved()
        self._follow(log_position)
        own_reads = Tally()
        for batch, counts in unsaved:
            if batch.flush is None or batch.flush > self._flush:
                for key, count in counts.items():
                    own_reads.add(self._table.row(key.node_id), key.person, count * (key.hour >= hour))
        size = len(self._table.facts)
        found = Activity(np.zeros(size), np.zeros(size))
        for tally in (self._writes, self._reads, own_reads):
            tally.add_to(found, viewer)
        return found

    def _start(self, hour: int) -> None:
        self._hour, self._seq, self._flush = hour, 0, 0
        self._writes, self._reads = Tally(), Tally()

    def _follow(self, seq: int) -> None:
        with self._core.database.reading() as connection:
            reads = stored.reads(connection, self._hour, self._flush)
            writes = stored.writes(connection, self._hour, self._seq, seq) if seq > self._seq else ()
        for node_id, person, count, flush in reads:
            self._reads.set(self._table.row(node_id), person, count)
            self._flush = max(self._flush, flush)
        for node_id, person, count in writes:
            for whose in (EVERYONE, person):
                self._writes.add(self._table.row(node_id), whose, count)
        self._seq = seq
