"""Which one process runs the boards and the periodic jobs."""

import logging
import threading
import time
from collections.abc import Callable
from enum import IntEnum

from sqlalchemy import Connection

from loreboard.errors import Conflict
from loreboard.runtime.core import Core
from loreboard.runtime.heartbeat import Heartbeat
from loreboard.store import leader
from loreboard.store.leader import Term

logger = logging.getLogger(__name__)

LOOK_SECONDS = 0.25
# Shorter than the silence after which others take over, so a leader that is cut off stops first.
_SURE_SECONDS = 3


class Rank(IntEnum):
    """A process takes the lead from a lower one at once, and from any other only when that one is dead."""

    BYSTANDER = 0
    AGENT = 1
    AGENT_WITH_BOARDS = 2
    SERVER = 3


class Deposed(Conflict):
    """Another process has taken the lead since this work began."""


class Leadership:
    def __init__(self, core: Core) -> None:
        self._database = core.database
        self._heartbeat = core.part(Heartbeat)
        self._looking = threading.Lock()
        self.rank = Rank.BYSTANDER
        self._sure_until = 0.0
        # The one in which we lead, as far as we know, or 0.
        self._generation = 0

    @property
    def is_leader(self) -> bool:
        """Whether to start work that only one process should do."""
        return self._generation > 0 and time.monotonic() < self._sure_until

    def generation(self) -> int:
        """Return the one in which we lead, or 0. What is done in it may be stored only after `fence`."""
        if self._generation and not self.is_leader:
            self.look()
        return self._generation

    def stand(self, rank: Rank) -> None:
        """Be willing to lead, at this rank or the higher one that this process already has."""
        if rank > self.rank:
            self.rank = rank
            self.look()

    def look(self) -> None:
        """Take the lead if it is ours to take, and notice if it has been taken from us."""
        with self._looking:
            started = time.monotonic()
            with self._database.reading() as connection:
                term = leader.current(connection)
            if self._may_end(term):
                term = self._succeed(term)
            ours = term.generation if term.process == self._heartbeat.name else 0
            if ours != self._generation:
                logger.info("%s process leads, in generation %d", "This" if ours else "Another", term.generation)
            self._generation, self._sure_until = ours, started + _SURE_SECONDS

    def resign(self) -> None:
        """Leave the lead to the others, without their having to wait for this process to end."""
        with self._looking:
            led, self._generation, self.rank = self._generation, 0, Rank.BYSTANDER
            if led:
                with self._database.writing() as connection:
                    if leader.current(connection).generation == led:
                        leader.begin(connection, Term(led))

    def fence(self, connection: Connection, generation: int) -> None:
        """Refuse a write from a generation that is over. The caller holds the write lock."""
        if leader.current(connection)[:2] != (generation, self._heartbeat.name):
            raise Deposed("another process has taken the lead")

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
        if not self.rank or self._heartbeat.is_in_doubt():
            return False
        return term.rank < self.rank or not self._heartbeat.is_alive(term.process)

    def _succeed(self, old: Term) -> Term:
        """Return the term that follows, which is another's if they were quicker."""
        with self._database.writing() as connection:
            if (term := leader.current(connection)) == old:
                name = self._heartbeat.name
                term = Term(old.generation + (old.process != name), name, int(self.rank))
                leader.begin(connection, term)
        return term
