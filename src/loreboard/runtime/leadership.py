"""Elects the one process that runs the boards and the periodic jobs."""

import logging
import threading
import time
from collections.abc import Callable
from enum import IntEnum

from sqlalchemy import Connection

from loreboard.errors import Conflict
from loreboard.runtime.core import Core
from loreboard.runtime.heartbeat import SILENT_SECONDS, Heartbeat
from loreboard.store import leader
from loreboard.store.leader import Term

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
# Shorter than the silence after which others take over, so a leader that is cut off stops first.
_VALID_SECONDS = 3


class Rank(IntEnum):
    """A candidate's priority. It replaces a leader of lower rank at once, and any other only when that one is dead."""

    NOT_A_CANDIDATE = 0
    AGENT = 1
    AGENT_WITH_BOARDS = 2
    SERVER = 3


class LostLeadership(Conflict):
    """Another process has taken the lead since this work began."""


def running_boards(core: Core, connection: Connection) -> int:
    """Return the generation of the live process that runs the boards, or 0. It needs no heartbeat of our own."""
    term = leader.current(connection)
    if term.rank <= Rank.AGENT:
        return 0
    is_alive = core.database.kind.liveness_lock("", SILENT_SECONDS).is_held_by(connection, term.process)
    return term.generation if is_alive else 0


class Leadership:
    """Owns this process's view of who leads. Its lock keeps polls from overlapping with each other or a resignation."""

    def __init__(self, core: Core) -> None:
        self._database = core.database
        self._heartbeat = core.part(Heartbeat)
        self._polling = threading.Lock()
        self.rank = Rank.NOT_A_CANDIDATE
        self._valid_until = 0.0
        # Our leadership generation as of the last poll, or 0.
        self._generation = 0

    @property
    def is_leader(self) -> bool:
        """Whether to start work that only one process should do."""
        return self._generation > 0 and time.monotonic() < self._valid_until

    def generation(self) -> int:
        """Return our leadership generation, or 0 if we are not the leader. Pass it to `fence` before a write."""
        if self._generation and not self.is_leader:
            self.poll()
        return self._generation

    def campaign(self, rank: Rank) -> None:
        """Become a candidate for leader, at this rank or the higher one that this process already has."""
        if rank > self.rank:
            self.rank = rank
            self.poll()

    def poll(self) -> None:
        """Take the lead if it is ours to take, and notice if it has been taken from us."""
        with self._polling:
            started = time.monotonic()
            with self._database.reading() as connection:
                term = leader.current(connection)
            if self._may_end(term):
                term = self._succeed(term)
            ours = term.generation if term.process == self._heartbeat.name else 0
            if ours != self._generation:
                logger.info("%s process leads, in generation %d", "This" if ours else "Another", term.generation)
            self._generation, self._valid_until = ours, started + _VALID_SECONDS

    def resign(self) -> None:
        """Leave the lead to the others, without their having to wait for this process to end."""
        with self._polling:
            led, self._generation, self.rank = self._generation, 0, Rank.NOT_A_CANDIDATE
            if led:
                with self._database.writing() as connection:
                    if leader.current(connection).generation == led:
                        leader.begin(connection, Term(led))

    def fence(self, connection: Connection, generation: int) -> None:
        """Refuse a write from a generation that is over. The caller holds the write lock."""
        if leader.current(connection)[:2] != (generation, self._heartbeat.name):
            raise LostLeadership("another process has taken the lead")

    def when_due(self, name: str, seconds: float, job: Callable[[], object]) -> None:
        """Run a job if we lead, and no process has run it for this long by the database's clock."""
        if not self.is_leader:
            return
        with self._database.reading() as connection:
            last, now = leader.last_run(connection, name), self._now(connection)
        if last is not None and 0 <= now - last < seconds:
            return
        # Noted afterwards, so that a run which dies with its process is made up for.
        try:
            if last is not None:
                job()
        finally:
            with self._database.writing() as connection:
                leader.set_last_run(connection, name, self._now(connection))

    def _now(self, connection: Connection) -> float:
        return float(connection.exec_driver_sql(self._database.kind.NOW).scalar_one())

    def _may_end(self, term: Term) -> bool:
        if not self.rank or self._heartbeat.failed_recently():
            return False
        return term.rank < self.rank or not self._heartbeat.is_alive(term.process)

    def _succeed(self, old: Term) -> Term:
        """Start the next term and return it. If another process was quicker, return its term."""
        with self._database.writing() as connection:
            if (term := leader.current(connection)) == old:
                name = self._heartbeat.name
                term = Term(old.generation + (old.process != name), name, int(self.rank))
                leader.begin(connection, term)
        return term
