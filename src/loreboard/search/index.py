"""The search index: the only mutable state of a ranking. It owns the locks and decides when segments merge."""

import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Self

from loreboard import memory
from loreboard.search import lookup, prompt, ranking, storage, terms
from loreboard.search.embedding import embed
from loreboard.search.matching import ANYWHERE, Scope
from loreboard.search.ranking import Ranking
from loreboard.search.segment import Document, Segment
from loreboard.search.snapshot import Snapshot

# Sizes in documents. Capping a segment caps the time and memory of any merge, however large the graph.
BATCH = 512
MAX_QUICK_MERGE_SIZE = 2_048
MAX_SEGMENT_SIZE = 16_384
# A write merges the newest segments until each is this many times the next, so there are always few.
GROWTH = 6
# Even the smallest merge costs half as much as indexing a node, so single writes share one.
MAX_SINGLES = 2


class Index:
    """Owns the current snapshot of searchable documents. It is safe to share between threads.

    A search reads an immutable snapshot, so it takes no lock. `_writing` lets one thread at a time replace the
    snapshot. `_compacting` allows one long merge at a time, which runs outside `_writing` so that writes go on.
    """

    def __init__(self) -> None:
        self._snapshot = Snapshot()
        self._writing = threading.Lock()
        self._compacting = threading.Lock()
        self._claimed: list[Segment] = []

    def ids(self) -> Collection[str]:
        """Return the ids indexed at this moment."""
        return self._snapshot

    def put(self, documents: Iterable[Document]) -> None:
        """Add or replace documents, reading them a batch at a time. Unchanged ones cost only a hash."""
        stream = iter(documents)
        added = 0
        while batch := {document.id: document for document in islice(stream, BATCH)}:
            added += self._add(batch.values())
            if added >= MAX_SEGMENT_SIZE:
                self._compact()
                added = 0
        if added >= BATCH:
            self._compact()
            memory.release()

    def warm_up(self, texts: Iterable[str]) -> None:
        """Load the model, and fill the caches of word keys from texts like those to come."""
        embed("")
        for text in texts:
            terms.packed_keys(text[: prompt.MAX_PASSAGE_CHARS])

    def remove(self, node_id: str) -> None:
        with self._writing:
            self._snapshot = Snapshot(segment.without([node_id]) for segment in self._snapshot.segments)

    def search(
        self,
        query: str,
        *,
        links: Callable[[str], Iterable[str]],
        scope: Scope = ANYWHERE,
        limit: int = 20,
    ) -> Ranking:
        """Rank documents for a prompt. Hits are returned even when `top_sim` is below the gate.

        `links` gives the targets of a node's outgoing edges. A node outside `scope` is found only by an edge or its id.
        """
        return ranking.search(self._snapshot, query, links, scope, limit)

    def similar(
        self,
        text: str,
        *,
        scope: Scope = ANYWHERE,
        among: Collection[str] | None = None,
        skip: Collection[str] = (),
        limit: int = 8,
    ) -> list[tuple[str, float]]:
        """Return the documents most like a text, best first, with no gate and no regard to edges."""
        return ranking.similar(self._snapshot, text, scope, among, skip, limit)

    def nearest(self, text: str, limit: int) -> ranking.Nearest:
        """Compare a text with the documents by their terms alone, which is quick."""
        return ranking.nearest(self._snapshot, text, limit)

    def look_up(self, text: str, completions: Sequence[str], wanted: lookup.Wanted) -> list[tuple[str, float]]:
        """Rank documents for the search box. The last word may become any of `completions`."""
        return lookup.look_up(self._snapshot, text, completions, wanted)

    def drop_replaced(self) -> None:
        """Purge the terms and vectors of replaced and removed documents, which are otherwise only masked."""
        with self._compacting:
            for postings in [segment.postings for segment in self._snapshot.segments]:
                with self._writing:
                    current = self._snapshot.segments
                    self._claimed = [one for one in current if one.postings is postings and one.size < len(one.ids)]
                if self._claimed:
                    self._replace_claimed(Segment.merge(self._claimed))

    def save(self, path: Path, mark: str) -> None:
        """Write the index atomically. Other threads can search and write meanwhile."""
        self._compact()
        storage.write(path, self._snapshot.segments, mark)
        memory.release()

    @classmethod
    def load(cls, path: Path) -> tuple[Self, str] | None:
        """Return a saved index and its mark, or None if it is missing, damaged or of another format."""
        saved = storage.read(path)
        if saved is None:
            return None
        segments, mark = saved
        index = cls()
        index._snapshot = Snapshot(segments)
        return index, mark

    def _add(self, documents: Iterable[Document]) -> int:
        with self._writing:
            segments = self._snapshot.segments
            changed = [new for new in documents if not any(segment.holds(new) for segment in segments)]
            if changed:
                added = Segment.build(changed)
                older = [segment.without(added.ids) for segment in segments]
                newest = [added]
                due = added.size > 1 or sum(segment.size == 1 for segment in older) >= MAX_SINGLES
                while due and older and self._worth_merging(older[-1], sum(one.size for one in newest)):
                    newest.insert(0, older.pop())
                self._snapshot = Snapshot([*older, Segment.merge(newest) if len(newest) > 1 else added])
            return len(changed)

    def _worth_merging(self, segment: Segment, newer: int) -> bool:
        return (
            segment.size < GROWTH * newer
            and len(segment.ids) + newer <= MAX_QUICK_MERGE_SIZE
            and not any(segment.postings is claimed.postings for claimed in self._claimed)
        )

    def _compact(self) -> None:
        """Merge small segments into large ones and drop replaced documents, without holding up writers."""
        with self._compacting:
            # Counted beforehand, so that a steady stream of writes cannot keep this going.
            for _ in range(len(self._snapshot.segments)):
                with self._writing:
                    self._claimed = _next_to_compact(self._snapshot.segments)
                if not self._claimed:
                    break
                self._replace_claimed(Segment.merge(self._claimed))
                memory.release()

    def _replace_claimed(self, merged: Segment) -> None:
        with self._writing:
            current = {id(segment.postings): segment for segment in self._snapshot.segments}
            dropped_meanwhile: list[str] = []
            for before in self._claimed:
                now = current.pop(id(before.postings), None)
                dropped = before.alive & ~now.alive if now else before.alive
                dropped_meanwhile += [before.ids[row] for row in dropped.nonzero()[0]]
            segments = [merged.without(dropped_meanwhile), *current.values()]
            self._snapshot = Snapshot(sorted(segments, key=lambda segment: -segment.size))
            self._claimed = []


def _next_to_compact(segments: list[Segment]) -> list[Segment]:
    """Choose the smallest segments that fit in one, or else one that is largely replaced documents."""
    group: list[Segment] = []
    room = MAX_SEGMENT_SIZE
    for segment in sorted(segments, key=lambda segment: segment.size):
        room -= segment.size
        if room >= 0:
            group.append(segment)
    if len(group) > 1:
        return group
    return [segment for segment in segments if segment.size < 0.8 * len(segment.ids)][:1]
