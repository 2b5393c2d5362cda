"""All segments at one moment, read as one table of numbered rows. Readers need no lock."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate, compress, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loreboard.search.embedding import Vectors
from loreboard.search.postings import FULL_IMPACT, Matches
from loreboard.search.segment import Segment
from loreboard.search.terms import Keys, digest

Rows = NDArray[np.intp]
Scores = NDArray[np.float64]


class Found(NamedTuple):
    """Where some terms occur: in how many living documents each, and the matches in each segment."""

    frequencies: NDArray[np.intp]
    matches: list[Matches]


class Snapshot(Collection[str]):
    """The ids of the living documents, and their rows."""

    def __init__(self, segments: Iterable[Segment] = ()) -> None:
        self.segments = [segment for segment in segments if segment.size]
        self._offsets = [0, *accumulate(len(segment.ids) for segment in self.segments)]

    def __len__(self) -> int:
        return sum(segment.size for segment in self.segments)

    def __iter__(self) -> Iterator[str]:
        for segment in self.segments:
            yield from compress(segment.ids, segment.alive.tolist())

    def __contains__(self, node_id: object) -> bool:
        return isinstance(node_id, str) and self.row(node_id) is not None

    def row(self, node_id: str) -> int | None:
        for offset, segment in zip(self._offsets, self.segments, strict=False):
            if (row := segment.row(node_id)) is not None:
                return offset + row
        return None

    def rows(self, ids: Iterable[str]) -> list[int]:
        return [row for node_id in ids if (row := self.row(node_id)) is not None]

    def id(self, row: int) -> str:
        number = bisect_right(self._offsets, row) - 1
        return self.segments[number].ids[row - self._offsets[number]]

    def vectors(self, sorted_rows: Rows) -> Vectors:
        return np.concatenate([part.columns.vectors[rows] for part, rows in self._split(sorted_rows)])

    def in_projects(self, projects: Collection[str]) -> NDArray[np.bool_]:
        """Return, for every row, whether it is of one of these projects."""
        found = np.zeros(self._offsets[-1], bool)
        for stamp in map(digest, projects):
            for (start, end), segment in zip(pairwise(self._offsets), self.segments, strict=True):
                found[start:end] |= segment.columns.projects == np.uint64(stamp)
        return found

    def find(self, keys: Keys) -> Found:
        frequencies = np.zeros(len(keys), np.intp)
        found = [segment.postings.find(keys) for segment in self.segments]
        for segment, matches in zip(self.segments, found, strict=True):
            frequencies += matches.counts
            if segment.size < len(segment.ids):
                dead = np.flatnonzero(~segment.alive.take(matches.rows))
                matches.impacts[dead] = 0
                owners = matches.counts.cumsum().searchsorted(dead, "right")
                frequencies -= np.bincount(owners, minlength=len(keys))
        return Found(frequencies, found)

    def total(self, found: Found, weights: Scores) -> Scores:
        """Return, for every row, the sum over the terms of weight times impact (from 0 to 1)."""
        weights = weights / FULL_IMPACT
        totals = np.empty(self._offsets[-1])
        for (start, end), matches in zip(pairwise(self._offsets), found.matches, strict=True):
            products = weights.repeat(matches.counts)
            products *= matches.impacts
            totals[start:end] = np.bincount(matches.rows, products, end - start)
        return totals

    def _split(self, sorted_rows: Rows) -> Iterator[tuple[Segment, Rows]]:
        cuts = pairwise(sorted_rows.searchsorted(self._offsets).tolist())
        for offset, segment, (start, end) in zip(self._offsets, self.segments, cuts, strict=False):
            if start < end:
                yield segment, sorted_rows[start:end] - offset
