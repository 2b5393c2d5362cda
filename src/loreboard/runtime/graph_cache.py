"""This process's copy of the graph and its search index, kept up to date with the change log."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, cast

from filelock import FileLock

from loreboard.errors import NotReady
from loreboard.graph.graph import BrokenFile, Graph
from loreboard.graph.writes.draft import Version
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile, body_of
from loreboard.search import Document, Index
from loreboard.store import log, redactions
from loreboard.store.db.database import Database
from loreboard.store.files import snapshot
from loreboard.store.log import START, Change, Position

logger = logging.getLogger(__name__)

# Wraps a stream of this many items, to show how far it has come.
Progress = Callable[[Iterable[Document], int], Iterable[Document]]

T = TypeVar("T")

_WARM_NODES = 1000
FAIL_FAST_CHANGES = 200


class GraphCache:
    """Owns the graph's headers in memory, the search index, and the cache files of both.

    Requests read from many threads while writes and other processes' changes are applied, so one reentrant lock
    guards the graph. `read` is the only way to its nodes.
    """

    def __init__(self, database: Database, cache: Path, *, fail_fast: bool = False) -> None:
        """With `fail_fast`, raise `NotReady` rather than replay or index more than a few changes."""
        self._fail_fast = fail_fast
        self._database = database
        self._graph_file, self._index_file = cache / "graph.jsonl", cache / "search.index"
        self._index: Index | None = None
        self._saving = FileLock(cache.with_suffix(".lock"))
        self.archive = LogArchive(database)
        self._lock = threading.RLock()
        self._graph, self.position = Graph(), START
        with database.reading() as connection:
            # Where in the log the last redaction is.
            self.epoch = redactions.epoch(connection)
        # Called under the lock with each changed node, as it was and as it is.
        self.on_change: list[Callable[[Node | None, Node], object]] = []
        # Called under the lock when a redaction or lost entries have made us replace the graph.
        self.on_reset: list[Callable[[], object]] = []
        self._views: dict[object, object] = {}
        self._saved_epoch = START
        saved = snapshot.load(self._graph_file)
        if saved and self._in_log(saved.position):
            self._graph, self.position = Graph(saved.nodes), saved.position
            self._graph.broken.update((node_id, BrokenFile(*why)) for node_id, why in saved.broken.items())
        # Changes that a start would have to replay.
        self.unsaved = 0
        self.catch_up()

    @contextmanager
    def read(self) -> Iterator[Graph]:
        """Yield the graph, which does not change until the block ends. Keep the block short."""
        with self._lock:
            yield self._graph

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """Let go of the graph for a while, inside `read`. Only a caller that checks `position` afterwards may."""
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()

    @property
    def node_count(self) -> int:
        return len(self._graph.nodes)

    def has_node(self, node_id: str) -> bool:
        """Look up an id without waiting for the lock."""
        return node_id in self._graph.nodes

    def view(self, key: object, make: Callable[[Graph], T]) -> T:
        """Return the state kept under `key`, making it on first use and again after a reset."""
        with self._lock:
            if key not in self._views:
                self._views[key] = make(self._graph)
            return cast(T, self._views[key])

    def catch_up(self, head: Position | None = None) -> None:
        """Apply what other processes have written. Pass the tip of the log if you have just read it."""
        if head is None:
            with self._database.reading() as connection:
                head = log.tip(connection)
        ours = self.position
        # Most often we are ahead only because a write has come since `head` was read.
        if head == ours or (head.seq <= ours.seq and self._in_log(ours)):
            return
        with self._lock:
            if head == self.position:
                return
            with self._database.reading() as connection:
                continues = log.holds(connection, self.position)
                changed = log.latest(connection, self.position.seq, head.seq)
                epoch = redactions.epoch(connection)
            self._refuse_backlog(len(changed))
            if not continues or epoch != self.epoch:
                self._rebuild()
            elif head.seq > self.position.seq:
                self._apply(self.archive.pages(sorted(changed.values())), {})
                self.position = head

    def appended(self, position: Position, changes: Sequence[Change], files: Mapping[str, NodeFile]) -> None:
        """Apply an entry that this process has just committed, unless another thread has caught up with it."""
        with self._lock:
            if position.seq == self.position.seq + 1:
                self._apply([changes], files)
                self.position = position

    def index(self, progress: Progress = lambda documents, _: documents) -> Index:
        """Return the search index. It is opened on first use, because most commands never search."""
        with self._lock:
            if self._index is None:
                index, mark = Index.load(self._index_file) or (Index(), "")
                indexed = Position.parse(mark)
                if indexed.seq > self.position.seq:
                    self.catch_up()
                if not self._in_log(indexed):
                    index, indexed = Index(), START
                with self._database.reading() as connection:
                    changed = log.latest(connection, indexed.seq, self.position.seq)
                self._reconcile(index, changed, progress)
                self._index = index
            return self._index

    def warm_up(self) -> None:
        """Open the index, and have it learn this graph's common words before the first request."""
        index = self.index()
        with self._lock:
            recent = [node.change for node in list(self._graph.nodes.values())[-_WARM_NODES:]]
        index.warm_up(change.content.decode() for page in self.archive.pages(recent) for change in page)

    def save(self) -> None:
        """Write the graph, and the index if it is open, for the next start."""
        with self._saving:
            with self._lock:
                saved = snapshot.Snapshot(self.position, list(self._graph.nodes.values()), dict(self._graph.broken))
                self.unsaved, epoch = 0, self.epoch
            # A redaction deletes the files under the same lock, so they cannot come back with what it erased.
            with self._database.reading() as connection:
                if redactions.epoch(connection) != epoch:
                    return
            self._graph_file.parent.mkdir(exist_ok=True)
            snapshot.save(self._graph_file, saved)
            if self._index is not None:
                if self._saved_epoch != epoch:
                    self._index.drop_replaced()
                self._index.save(self._index_file, str(saved.position))
                self._saved_epoch = epoch

    def delete_saved(self) -> None:
        with self._saving:
            if self._graph_file.parent.exists():
                shutil.rmtree(self._graph_file.parent)
        self.unsaved = max(self.unsaved, len(self._graph.nodes))

    def _rebuild(self) -> None:
        """Replace the graph after a redaction or lost entries. If this fails, the next catch-up repeats it."""
        with self._database.snapshot() as connection:
            position, epoch = log.tip(connection), redactions.epoch(connection)
            newest = log.latest(connection, 0, position.seq)
        if epoch.seq > self.position.seq:
            # A redaction's entry repeats every node that it touched, so all others can be kept.
            self._graph = Graph(node for node in self._graph.nodes.values() if newest.get(node.id) == node.change)
        else:
            logger.warning("The database no longer holds entry %d, so the graph is read afresh", self.position.seq)
            self._graph = Graph()
        self._views = {}
        due = sorted(change for node_id, change in newest.items() if node_id not in self._graph.nodes)
        self._apply(self.archive.pages(due), {})
        if self._index is not None:
            self._reconcile(self._index, ())
        self.position, self.epoch, self.unsaved = position, epoch, max(self.unsaved, len(newest))
        for listener in self.on_reset:
            listener()

    def _refuse_backlog(self, changes: int) -> None:
        if self._fail_fast and changes > FAIL_FAST_CHANGES:
            self.unsaved = max(self.unsaved, changes)
            raise NotReady("the home's caches are still being made")

    def _in_log(self, position: Position) -> bool:
        with self._database.reading() as connection:
            return log.holds(connection, position)

    def _apply(self, pages: Iterable[Sequence[Change]], files: Mapping[str, NodeFile]) -> None:
        hidden = self._graph.registry.hidden_types
        for page in pages:
            documents = [document for change in page if (document := self._put(change, files))]
            if self._index is not None:
                unwanted = {one.id for one in documents if not self._graph.searchable(self._graph.nodes[one.id])}
                self._index.put([one for one in documents if one.id not in unwanted])
                for node_id in unwanted:
                    self._index.remove(node_id)
        if self._index is not None and self._graph.registry.hidden_types != hidden:
            self._reconcile(self._index, ())

    def _put(self, change: Change, files: Mapping[str, NodeFile]) -> Document | None:
        self.unsaved += 1
        if change.fault:
            self._graph.broken[change.node_id] = BrokenFile(change.revision, change.fault)
        elif change.fault == "":
            self._graph.broken.pop(change.node_id, None)
        if change.fault is not None:
            return None
        file = files.get(change.node_id) or NodeFile.decode(change.content)
        node = Node.of(file, change.id)
        old = self._graph.nodes.get(node.id)
        self._graph.put(node)
        for listener in self.on_change:
            listener(old, node)
        return _document(node, file.body)

    def _reconcile(
        self, index: Index, changed: Iterable[str], progress: Progress = lambda documents, _: documents
    ) -> None:
        """Make the index hold exactly the searchable nodes, given those whose text it may have wrong."""
        nodes = self._graph.nodes
        wanted = {node.id for node in filter(self._graph.searchable, nodes.values())}
        held = set(index.ids())
        for node_id in held - wanted:
            index.remove(node_id)
        due = sorted(nodes[node_id].change for node_id in wanted - held.difference(changed))
        self._refuse_backlog(len(due))
        documents = (
            _document(nodes[change.node_id], body_of(change.content.decode()))
            for page in self.archive.pages(due)
            for change in page
        )
        index.put(progress(documents, len(due)))
        self.unsaved = max(self.unsaved, len(due))


def _document(node: Node, body: str) -> Document:
    return Document(node.id, node.title, node.summary, body, node.project)


class LogArchive:
    """Reads whole node files from the change log, for rules that need more than the header in memory."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def file(self, node: Node) -> NodeFile:
        return self._file(node.change)

    def versions(self, node: Node) -> Iterator[Version]:
        with self._database.reading() as connection:
            editions = log.history(connection, node.id)
        return (Version(self._file(one.change), one.person) for one in editions if one.change <= node.change)

    def pages(self, change_ids: Iterable[int]) -> Iterator[list[log.Change]]:
        """Yield many changes, holding no connection and little memory between pages."""
        for page in log.pages(change_ids):
            with self._database.reading() as connection:
                changes = log.fetch(connection, page)
            yield changes

    def _file(self, change: int) -> NodeFile:
        with self._database.reading() as connection:
            return NodeFile.decode(log.content(connection, change))
