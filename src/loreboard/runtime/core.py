"""An open home: its database, graph cache and mirror, and the one way to change the graph."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, Generic, Self, TypeVar, cast

import orjson
from sqlalchemy import Connection

from loreboard.errors import NotReady
from loreboard.graph.graph import Graph
from loreboard.graph.queue.leases import closed_or_reopened
from loreboard.graph.writes.draft import Draft
from loreboard.model.node import Actor
from loreboard.model.nodefile import NodeFile, revision_of
from loreboard.model.scripts import Scripts
from loreboard.runtime import idempotency
from loreboard.runtime.derived import DerivedIndex, Updatable
from loreboard.runtime.graph_cache import GraphCache
from loreboard.runtime.mirroring import Mirroring
from loreboard.runtime.redaction_cleanup import RedactionCleanup
from loreboard.sandbox.javascript import JavaScript
from loreboard.settings import Settings
from loreboard.store import counters, leases, log
from loreboard.store.db.database import Database
from loreboard.store.git.mirror import Mirror
from loreboard.store.git.pending import PendingCommits

logger = logging.getLogger(__name__)

T = TypeVar("T")
Index = TypeVar("Index", bound=Updatable)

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


class _WriteScripts(Scripts):
    """Runs a write's scripts with the graph unlocked, so that slow code holds up nobody else.

    If the graph changes meanwhile, `Core.commit` plans the write again. Scripts are pure, so that pass reuses
    the results of the first.
    """

    def __init__(self, scripts: Scripts, cache: GraphCache) -> None:
        self._scripts, self._cache = scripts, cache
        self._results: dict[tuple[str, str, bytes], list[Any]] = {}

    def call_each(self, code: str, function: str, calls: Sequence[Sequence[Any]]) -> list[Any]:
        key = code, function, orjson.dumps(calls)
        if key not in self._results:
            with self._cache.unlocked():
                self._results[key] = self._scripts.call_each(code, function, calls)
        return self._results[key]


class Core:
    """One open home. It owns the database, the graph cache, the mirror, the script workers and features' state.

    Read the graph with `read`. Write it with `edit`, and other tables with `write`. A write takes the database's
    write lock before the graph's lock, never after.
    """

    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time, *, fail_fast: bool = False) -> None:
        """With `fail_fast`, raise `NotReady` rather than create, migrate or reindex the home."""
        self.settings = settings
        self.clock = clock
        self.started = time.monotonic()
        self.metrics: Counter[str] = Counter()
        # Counts failures of background work, by kind.
        self.failures: Counter[str] = Counter()
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.database = Database(settings.database, migrate=not fail_fast)
        self.cache = GraphCache(self.database, settings.home / "cache", fail_fast=fail_fast)
        self.archive = self.cache.archive
        mirror = Mirror(settings.home / "graph.git", self.database)
        self.mirroring = Mirroring(mirror, PendingCommits(mirror, self.database), self.cache)
        self.redaction_cleanup = RedactionCleanup(settings.home, self.database, self.cache, mirror)
        if not fail_fast:
            self.redaction_cleanup.finish()
        elif not self.redaction_cleanup.is_done():
            raise NotReady("a redaction is still being finished")
        self.scripts = JavaScript()
        self._parts: dict[object, object] = {}
        self.wrote = False
        # Set while serving: where programs on this machine reach this process.
        self.url = ""
        # Whether this process stays to answer others, and so gains by loading ahead.
        self.is_shared = False
        # Set first at shutdown, so that a load balancer can stop sending requests while they still succeed.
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
        """Close the home, leaving the mirror and the caches as they are."""
        self.closing.close()
        self.scripts.close()
        self.database.close()

    def read(self) -> AbstractContextManager[Graph]:
        """Lock the graph for a `with` block, and yield it. Keep the block short: every request needs this lock."""
        return self.cache.read()

    def commit(self, actor: Actor, plan: Callable[[Draft], Planned[T]]) -> T:
        """Run a plan on a new draft and append its changes as one entry. They are durable when this returns.

        The plan runs without the write lock, so that a refused write holds nobody up. If the log has moved
        in the meantime, it runs again holding the lock.
        """
        cache, scripts = self.cache, _WriteScripts(self.scripts, self.cache)

        def run_plan() -> tuple[log.Position, Planned[T]]:
            with cache.read() as graph:
                return cache.position, plan(Draft(graph, self.archive, scripts, self.settings, actor, self.now()))

        seen, planned = run_plan()
        if not planned.changes:
            return planned.result
        with self.database.writing() as connection:
            ends = log.ends(connection)
            if ends.position != seen:
                cache.catch_up(ends.position)
                _, planned = run_plan()
                if not planned.changes:
                    return planned.result
            now = int(self.clock())
            position, stored = log.append(
                connection, ends, actor, now, planned.message, planned.changes, planned.source
            )
            planned.finish(connection)
            idempotency.keep(connection, planned.result)
        self.wrote = True
        cache.appended(position, stored, planned.files)
        return planned.result

    def edit(
        self, actor: Actor, change: Callable[[Draft], T], also: Callable[[Connection, T], object] | None = None
    ) -> T:
        """Commit what `change` stages on a draft. It may run twice, so it must have no other effect.

        Its result is the operation's reply, which is stored with the write if the request has an idempotency key.
        If it stages anything, `also` gets that result and writes other tables in the same transaction.
        By then, any work that it closes or reopens has lost its lease.
        """

        def plan(draft: Draft) -> Planned[T]:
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

    def write(self, change: Callable[[Connection], T]) -> T:
        """Run `change` in a write transaction, for an operation that changes no node. It returns the reply."""
        with self.database.writing() as connection:
            reply = change(connection)
            idempotency.keep(connection, reply)
        return reply

    def save_caches(self, least_changes: int = _SAVE_AFTER_CHANGES) -> None:
        if self.cache.unsaved < least_changes:
            return
        try:
            self.cache.save()
        except OSError as error:
            logger.warning("The cache could not be saved, so the next start will be slower: %s", error)

    def part(self, kind: Callable[["Core"], T]) -> T:
        """Return this home's one instance of a feature's long-lived state, made on first use."""
        return self._once(kind, lambda: kind(self))

    def view(self, kind: Callable[["Core", Graph], T]) -> T:
        """Return a feature's state that belongs to the present graph. After a redaction it is made afresh."""
        return self.cache.view(kind, partial(kind, self))

    def derived(self, kind: Callable[["Core", Graph], Index]) -> DerivedIndex[Index]:
        """Return this home's one instance of an index that is updated when it is read."""
        return self._once(kind, lambda: DerivedIndex(self.cache, partial(kind, self)))

    def _once(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._parts:
            with self.read():
                if key not in self._parts:
                    self._parts[key] = make()
        return cast(T, self._parts[key])

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.clock(), UTC)
