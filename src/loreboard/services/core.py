"""An open home: its database, replica and mirror, and the one way to change the graph."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Generic, Self, TypeVar

from loreboard import limits
from loreboard.errors import LoreError
from loreboard.graph.draft import Draft
from loreboard.model.node import Actor
from loreboard.model.nodefile import NodeFile, revision_of
from loreboard.services.mirroring import Mirroring
from loreboard.services.replica import Replica
from loreboard.settings import Settings
from loreboard.store import log
from loreboard.store.database import Database
from loreboard.store.mirror import Mirror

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


class Core:
    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self.settings = settings
        self.clock = clock
        self.started = time.monotonic()
        self.metrics: Counter[str] = Counter()
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.database = Database(settings.home / "loreboard.db")
        self.replica = Replica(self.database, settings.home / "cache")
        self.mirroring = Mirroring(Mirror(settings.home / "graph.git", self.database), self.replica)
        self._wrote = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._wrote:
            self.mirroring.flush()
        self.save_caches(_SAVE_AFTER_CHANGES)
        self.database.close()

    def commit(self, actor: Actor, plan: Callable[[], Planned[T]]) -> T:
        """Run a plan and append its changes as one entry. They are durable when this returns.

        The plan runs without the write lock, so that a refused write holds nobody up. If the log has moved
        in the meantime, it runs again holding the lock.
        """
        replica = self.replica
        with replica.lock:
            seen = replica.position.seq
            planned = plan()
        if not planned.changes:
            return planned.result
        with self.database.writing() as connection:
            ends = log.ends(connection)
            if ends.seq != seen:
                replica.catch_up(ends.seq)
                with replica.lock:
                    planned = plan()
                if not planned.changes:
                    return planned.result
            now = int(self.clock())
            position, stored = log.append(
                connection, ends, actor, now, planned.message, planned.changes, planned.source
            )
        self._wrote = True
        replica.appended(position, stored, planned.files)
        return planned.result

    def edit(self, actor: Actor, change: Callable[[Draft], T]) -> T:
        """Commit what this function stages on a draft."""

        def plan() -> Planned[T]:
            today = datetime.fromtimestamp(self.clock(), UTC).date()
            root_id = self.settings.root_id
            draft = Draft(self.replica.graph, self.replica.archive, actor, root_id=root_id, today=today)
            result = change(draft)
            contents = {node_id: file.text.encode() for node_id, file in draft.files.items()}
            heading = [f"Make {len(draft.summaries)} changes", ""] if len(draft.summaries) > 1 else []
            changes = [
                log.Change(node_id, revision_of(content), content) for node_id, content in contents.items()
            ]
            return Planned(result, "\n".join([*heading, *draft.summaries]), changes, draft.files)

        return self.commit(actor, plan)

    def save_caches(self, least_changes: int = 1) -> None:
        if self.replica.unsaved < least_changes:
            return
        try:
            self.replica.save()
        except OSError as error:
            logger.warning("The cache could not be saved, so the next start will be slower: %s", error)

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Open the search index, and keep the mirror and caches fresh in the background."""
        self.replica.warm_up()
        self.mirroring.look()
        stopping = threading.Event()
        threads = [
            threading.Thread(target=self.mirroring.run, name="mirror", daemon=True),
            threading.Thread(target=self._follow, args=[stopping], name="follow", daemon=True),
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stopping.set()
            self.mirroring.stop()
            for thread in threads:
                thread.join(limits.MIRROR_WAIT_SECONDS)
            self.save_caches()

    def _follow(self, stopping: threading.Event) -> None:
        while not stopping.wait(1):
            try:
                self.replica.catch_up()
            except LoreError as error:
                logger.warning("The log could not be read: %s", error)
            self.save_caches(_SAVE_AFTER_CHANGES)
