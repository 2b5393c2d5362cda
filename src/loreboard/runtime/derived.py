"""Keeps an index that is computed from the graph up to date, without slowing writes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar

from loreboard.graph.graph import Graph
from loreboard.model.node import Node
from loreboard.runtime.graph_cache import GraphCache

# Each changed node as the index last saw it (None if it never has), and as it is now.
Changes = Sequence[tuple[Node | None, Node]]


class Updatable(Protocol):
    def update(self, changes: Changes) -> None: ...


T = TypeVar("T", bound=Updatable)


class DerivedIndex(Generic[T]):
    """Owns one index, the set of nodes that changed since its last update, and the lock that its readers share.

    A write only marks its node as dirty, and the next reader updates the index. After a redaction or a failed
    update the index is dropped, and the next reader builds it again. Take this lock before the graph's.
    """

    def __init__(self, cache: GraphCache, make: Callable[[Graph], T]) -> None:
        self._cache, self._make = cache, make
        self._lock = threading.Lock()
        # The graph's lock guards these two.
        self._index: T | None = None
        self._dirty: dict[str, Node | None] = {}
        cache.on_change.append(self._mark)
        cache.on_reset.append(self._drop)

    @contextmanager
    def current(self) -> Iterator[T]:
        """Lock the index and bring it up to date. Writes to the graph go on meanwhile."""
        with self._lock:
            yield self._updated()

    @contextmanager
    def locked(self) -> Iterator[Callable[[], T]]:
        """Lock the index, and yield the function that updates it, for a caller that must hold the graph meanwhile."""
        with self._lock:
            yield self._updated

    def _updated(self) -> T:
        with self._cache.read() as graph:
            if self._index is None:
                self._index, self._dirty = self._make(graph), dict.fromkeys(graph.nodes)
            index, changes = self._index, [(old, graph.nodes[node_id]) for node_id, old in self._dirty.items()]
            self._dirty = {}
        try:
            index.update(changes)
        except BaseException:
            self._drop()
            raise
        return index

    def _mark(self, old: Node | None, new: Node) -> None:
        if self._index is not None:
            self._dirty.setdefault(new.id, old)

    def _drop(self) -> None:
        with self._cache.read():
            self._index, self._dirty = None, {}
