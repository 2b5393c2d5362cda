"""An open home: its database, replica and mirror, and the one way to change the graph."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Generic, Self, TypeVar, cast

from sqlalchemy import Connection

from loreboard.errors import NotReady
from loreboard.graph.graph import Graph
from loreboard.graph.queue.leases import closed_or_reopened
from loreboard.graph.writes.draft import Draft
from loreboard.model.node import Actor
from loreboard.model.nodefile import NodeFile, revision_of
from loreboard.runtime import idempotency
from loreboard.runtime.graph_cache import GraphCache
from loreboard.runtime.mirroring import Mirroring
from loreboard.runtime.redaction_cleanup import RedactionCleanup
from loreboard.runtime.scripting import WriteScripts
from loreboard.sandbox.javascript import JavaScript
from loreboard.settings import Settings
from loreboard.store import counters, leases, log
from loreboard.store.db.database import Database
from loreboard.store.git.mirror import Mirror

logger = logging.getLogger(__name__)

T = TypeVar("T")

# A start replays up to this many changes, at about half a millisecond each.
_SAVE_AFTER_CHANGES = 1000


@dataclass(frozen=True)
class Planned(Generic[T]):
    """The result of a write, and the changes that must be stored before anyone is told it."""

    result: T
    message: str
    changes: Sequence[log.Change]
    files: Mapping[str, NodeFile] = field(default_factory=dict)
    source: str | None = None
    finish: Callable[[Connection], None] = lambda _: None


class Core:
    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time, *, fail_fast: bool = False) -> None:
        """A `fail_fast` one raises `NotReady` rather than create, migrate or reindex the home."""
        self.settings = settings
        self.clock = clock
        self.started = time.monotonic()
        self.metrics: Counter[str] = Counter()
        # Of work that no request's outcome shows, by kind.
        self.failures: Counter[str] = Counter()
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.database = Database(settings.database, migrate=not fail_fast)
        self.cache = GraphCache(self.database, settings.home / "cache", fail_fast=fail_fast)
        self.archive = self.cache.archive
        self.mirroring = Mirroring(Mirror(settings.home / "graph.git", self.database), self.cache)
        self.redaction_cleanup = RedactionCleanup(settings.home, self.database, self.cache, self.mirroring.mirror)
        if not fail_fast:
            self.redaction_cleanup.finish()
        elif not self.redaction_cleanup.is_done():
            raise NotReady("a redaction is still being finished")
        self.scripts = JavaScript()
        self._parts: dict[object, object] = {}
        self.wrote = False
        # Set while serving: where programs on this machine reach this process.
        self.url = ""
        # Set first, so that a load balancer can look away while all else still works.
        self.draining = threading.Event()
        self.stopping = threading.Event()
        # For parts that have something to shut down.
        self.closing = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.close()
        if self.wrote:
            self.mirroring.flush()
        self.save_caches()
        self.close()

    def close(self) -> None:
        """Let go of the home, leaving the mirror and the caches as they are."""
        self.closing.close()
        self.scripts.close()
        self.database.close()

    @contextmanager
    def read(self) -> Iterator[Graph]:
        with self.cache.lock:
            yield self.cache.graph

    def commit(self, actor: Actor, plan: Callable[[], Planned[T]]) -> T:
        """Run a plan and append its changes as one entry. They are durable when this returns.

        The plan runs without the write lock, so that a refused write holds nobody up. If the log has moved
        in the meantime, it runs again holding the lock.
        """
        replica = self.cache
        with replica.lock:
            seen = replica.position
            planned = plan()
        if not planned.changes:
            return planned.result
        with self.database.writing() as connection:
            ends = log.ends(connection)
            if ends.position != seen:
                replica.catch_up(ends.position)
                with replica.lock:
                    planned = plan()
                if not planned.changes:
                    return planned.result
            now = int(self.clock())
            position, stored = log.append(
                connection, ends, actor, now, planned.message, planned.changes, planned.source
            )
            planned.finish(connection)
            idempotency.keep(connection, planned.result)
        self.wrote = True
        replica.appended(position, stored, planned.files)
        return planned.result

    def edit(
        self, actor: Actor, change: Callable[[Draft], T], also: Callable[[Connection, T], None] | None = None
    ) -> T:
        """Commit what `change` stages on a draft. It may run twice, so it must have no other effect.

        If it stages anything, `also` gets its result and writes other tables in the same transaction.
        By then, any work that it closes or reopens has lost its lease.
        """
        scripts = WriteScripts(self.scripts, self.cache)

        def plan() -> Planned[T]:
            draft = Draft(self.cache.graph, self.cache.archive, scripts, self.settings, actor, self.now())
            result = change(draft)
            contents = {node_id: file.text.encode() for node_id, file in draft.files.items()}
            heading = [f"Make {len(draft.summaries)} changes", ""] if len(draft.summaries) > 1 else []
            changes = [log.Change(node_id, revision_of(content), content) for node_id, content in contents.items()]
            ended = closed_or_reopened(draft)

            def finish(connection: Connection) -> None:
                leases.drop(connection, ended)
                counters.add(connection, draft.counts)
                if also:
                    also(connection, result)

            return Planned(result, "\n".join([*heading, *draft.summaries]), changes, draft.files, finish=finish)

        return self.commit(actor, plan)

    def save_caches(self, least_changes: int = _SAVE_AFTER_CHANGES) -> None:
        if self.cache.unsaved < least_changes:
            return
        try:
            self.cache.save()
        except OSError as error:
            logger.warning("The cache could not be saved, so the next start will be slower: %s", error)

    def part(self, kind: Callable[["Core"], T]) -> T:
        """Return this home's one instance of a feature's long-lived state, made on first use."""
        if kind not in self._parts:
            with self.cache.lock:
                if kind not in self._parts:
                    self._parts[kind] = kind(self)
        return cast(T, self._parts[kind])

    def view(self, kind: Callable[["Core"], T]) -> T:
        """Like `part`, for state that is worked out from the graph. After a redaction it is made afresh."""
        replica = self.cache
        if (found := replica.views.get(kind)) is None:
            with replica.lock:
                if (found := replica.views.get(kind)) is None:
                    found = replica.views[kind] = kind(self)
        return cast(T, found)

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.clock(), UTC)
