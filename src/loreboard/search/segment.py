"""A segment: an immutable group of documents, indexed together. Dropping a document makes a shallow copy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from loreboard.search import postings
from loreboard.search.embedding import embed
from loreboard.search.postings import Postings
from loreboard.search.terms import digest, fold


class Document(NamedTuple):
    """The searchable text of a node. `project` is empty if it has none."""

    id: str
    title: str
    summary: str
    body: str
    project: str


def fingerprint(document: Document) -> int:
    return digest("\0".join(document))


class Columns(NamedTuple):
    """Each row's data other than its terms."""

    fingerprints: NDArray[np.uint64]
    projects: NDArray[np.uint64]
    vectors: NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Segment:
    ids: list[str]
    rows: dict[str, int]
    columns: Columns
    postings: Postings
    alive: NDArray[np.bool_]

    @classmethod
    def of(cls, ids: list[str], columns: Columns, postings: Postings) -> Self:
        rows = {node_id: row for row, node_id in enumerate(ids)}
        return cls(ids, rows, columns, postings, np.ones(len(ids), np.bool_))

    @classmethod
    def build(cls, documents: Sequence[Document]) -> Self:
        """Index at least one document. Ids must differ."""
        columns = Columns(
            np.array([fingerprint(document) for document in documents], np.uint64),
            np.array([digest(document.project) for document in documents], np.uint64),
            np.array([embed(fold(f"{document.title}. {document.summary}")) for document in documents]),
        )
        # An id's words describe the node too, all but its type prefix.
        texts = [(d.title, d.summary, f"{d.body} {' '.join(d.id.split('-')[1:])}") for d in documents]
        return cls.of([document.id for document in documents], columns, postings.build(texts))

    @classmethod
    def merge(cls, segments: Sequence["Segment"]) -> Self:
        """Join the segments' living documents, in order."""
        masks = [segment.alive for segment in segments]
        kept = np.concatenate(masks)
        ids = [node_id for segment in segments for node_id in compress(segment.ids, segment.alive.tolist())]
        columns = zip(*(segment.columns for segment in segments), strict=True)
        return cls.of(
            ids,
            Columns(*(np.concatenate(column)[kept] for column in columns)),
            postings.merge([segment.postings for segment in segments], masks),
        )

    @cached_property
    def size(self) -> int:
        """The number of living documents."""
        return int(np.count_nonzero(self.alive))

    def row(self, node_id: str) -> int | None:
        row = self.rows.get(node_id)
        return row if row is not None and self.alive[row] else None

    def holds(self, document: Document) -> bool:
        row = self.row(document.id)
        return row is not None and int(self.columns.fingerprints[row]) == fingerprint(document)

    def without(self, ids: Iterable[str]) -> Self:
        rows = [row for node_id in ids if (row := self.row(node_id)) is not None]
        if not rows:
            return self
        alive = self.alive.copy()
        alive[rows] = False
        return replace(self, alive=alive)
