"""Schedules the git mirror's work: commits in batches spaced by their cost, and their ids as soon as writes pause."""

import logging
import threading
import time
from contextvars import ContextVar

from loreboard import limits
from loreboard.errors import LoreError
from loreboard.runtime.graph_cache import GraphCache
from loreboard.store.git.command import GitError
from loreboard.store.git.mirror import Mirror, Mirrored
from loreboard.store.git.pending import PendingCommits

logger = logging.getLogger(__name__)

# Each batch stores a whole tree, so the mirror rests this many times as long as a batch took.
_REST_FACTOR = 25
# What that comes to for a single commit, known before the first batch.
_REST_PER_NODE = 1 / 2500
_MIN_REST_SECONDS, _MAX_REST_SECONDS = 1.0, 30.0
# A check reads the whole repository, so one that keeps failing is checked no more often than this.
_CHECK_SECONDS = 60
# How long a request may spend on the ids of pending commits.
_NAMING_SECONDS = 1.0
# Hashing would slow a burst of writes, so it starts once there has been none for this long.
_NAMING_PAUSE_SECONDS = 0.01

# Unset for a request that would rather do without the mirror than wait for it.
may_wait = ContextVar("may_wait", default=True)


class Mirroring:
    """Owns the mirror's update loop. A failure is logged and retried, and never fails or delays a write."""

    def __init__(self, mirror: Mirror, pending: PendingCommits, cache: GraphCache) -> None:
        self.mirror, self.pending = mirror, pending
        self._cache = cache
        self._wanted = threading.Event()
        self._written = threading.Event()
        cache.on_change.append(lambda *_: self._written.set())
        self._tried = threading.Condition()
        self._attempts = 0
        self._stopping = False
        self._next_check = 0.0
        self.error: str | None = None
        # Set where no thread may be calling `run`, so that whoever waits for the mirror feeds it.
        self.unattended = False

    @property
    def state(self) -> Mirrored:
        return self.mirror.state

    def run(self) -> None:
        """Follow the log until `stop` is called."""
        threading.Thread(target=self.check, name="mirror-check", daemon=True).start()
        while not self._stopping:
            self._wanted.clear()
            started = time.monotonic()
            self.flush()
            rest = max(_REST_FACTOR * (time.monotonic() - started), _REST_PER_NODE * self._cache.node_count)
            self._wanted.wait(min(max(rest, _MIN_REST_SECONDS), _MAX_REST_SECONDS))

    def stop(self) -> None:
        self._stopping = True
        self._wanted.set()
        self._written.set()

    def name_ahead(self) -> None:
        """Compute the pending commits' ids, so that a reader finds them ready, then wait for another write."""
        self._written.clear()
        time.sleep(_NAMING_PAUSE_SECONDS)
        if self._written.is_set() or self._stopping:
            return
        with self._cache.read():
            upto = self._cache.position.seq
        try:
            self._extend(upto)
        finally:
            self._written.wait(_NAMING_SECONDS)

    def name_commits(self, seq: int) -> bool:
        """Have every commit up to this entry in the mirror or in `pending`. Return False if that takes too long."""
        if self._is_named(seq):
            return True
        deadline = time.monotonic() + _NAMING_SECONDS
        if self.unattended:
            self.look()
        if self.state.seq < seq and may_wait.get():
            self._extend(seq)
        return self._is_named(seq) or self.wait_for(seq, deadline - time.monotonic()) is not None

    def _is_named(self, seq: int) -> bool:
        return self.state.seq >= seq or self.pending.known()[0] >= seq

    def _extend(self, upto: int) -> None:
        try:
            self.pending.extend(upto, _NAMING_SECONDS)
        except (GitError, OSError) as error:
            # The next batch meets the same fault, and reports it.
            logger.debug("The git mirror's files could not be read: %s", error)

    def trouble(self) -> str:
        """Say why the mirror is behind. The error itself may hold paths, and is in the status."""
        return f"the git mirror is {'failing (see /v1/status)' if self.error else 'still catching up'}"

    def look(self) -> None:
        self.mirror.refresh()

    def check(self) -> None:
        """Have a damaged mirror rebuilt."""
        try:
            if damage := self.mirror.repair(limits.MIRROR_WAIT_SECONDS):
                logger.warning("The git mirror was damaged, and is being rebuilt: %s", damage)
                self._wanted.set()
        except (GitError, LoreError, OSError) as error:
            logger.warning("The git mirror could not be checked: %s", error)

    def flush(self) -> None:
        """Feed the mirror in this thread, until it has caught up with the log or the time for that is up."""
        deadline = time.monotonic() + limits.MIRROR_WAIT_SECONDS
        upto = self._cache.position.seq
        try:
            while self.state.seq < upto and (left := deadline - time.monotonic()) > 0:
                self.mirror.step(upto, left)
            self.error = None
            if self.state.seq < upto:
                self._wanted.set()
        except (GitError, LoreError, OSError) as error:
            # Once for each outage, since git's message may name a new scratch file each time.
            if self.error is None:
                logger.warning("The git mirror is behind, and will be retried: %s", error)
            self.error = str(error)
            if isinstance(error, GitError) and time.monotonic() >= self._next_check:
                self._next_check = time.monotonic() + _CHECK_SECONDS
                self.check()
        with self._tried:
            self._attempts += 1
            self._tried.notify_all()

    def wait_for(self, seq: int, seconds: float = limits.MIRROR_WAIT_SECONDS) -> Mirrored | None:
        """Have `run` reach this entry now. Return None if it fails or takes too long."""
        if (self.unattended or not may_wait.get()) and self.state.seq < seq:
            self.look()
            if may_wait.get():
                self.flush()
            return self.state if self.state.seq >= seq else None
        if (state := self.state).seq >= seq:
            return state
        with self._tried:
            before = self._attempts
            self._wanted.set()
            self._tried.wait_for(
                lambda: self.state.seq >= seq or (self.error is not None and self._attempts > before),
                seconds,
            )
        state = self.state
        return state if state.seq >= seq else None
