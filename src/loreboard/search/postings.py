"""An immutable inverted index: for each term, the rows that hold it and how strongly."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loreboard.search import terms
from loreboard.search.terms import Keys

# BM25F over title, summary and body. Lengths are measured against fixed norms rather than the graph's
# averages, so an impact is computed once and never depends on what else was written.
FIELD_WEIGHTS = np.array([3.0, 2.0, 1.0])
USUAL_LENGTHS = np.array([5.0, 25.0, 150.0])
K1 = 1.2
B = 0.5
FULL_IMPACT = 255

_MERGE_STEP = 100_000


class Matches(NamedTuple):
    """The postings of some terms, end to end; `counts` says how many belong to each term."""

    counts: NDArray[np.intp]
    rows: NDArray[np.uint16]
    impacts: NDArray[np.uint8]


class Postings(NamedTuple):
    """Term `keys[i]` owns `rows` and `impacts` from `starts[i]` up to `starts[i + 1]`. Keys are sorted."""

    keys: Keys
    starts: NDArray[np.uint32]
    rows: NDArray[np.uint16]
    impacts: NDArray[np.uint8]

    def find(self, keys: Keys) -> Matches:
        starts = self.starts[self.keys.searchsorted(keys)]
        ends = self.starts[self.keys.searchsorted(keys, "right")]
        spans = [slice(a, b) for a, b in zip(starts.tolist(), ends.tolist(), strict=True) if a < b]
        spans = spans or [slice(0)]
        return Matches(
            (ends - starts).astype(np.intp),
            np.concatenate([self.rows[span] for span in spans]),
            np.concatenate([self.impacts[span] for span in spans]),
        )


def build(texts: Sequence[tuple[str, str, str]]) -> Postings:
    """Index one row for each (title, summary, body)."""
    keys, fields, lengths = _occurrences([text for row in texts for text in row])
    weights = (FIELD_WEIGHTS / (1 - B + B * lengths.reshape(-1, 3) / USUAL_LENGTHS)).ravel()
    order = keys.argsort(kind="stable")
    keys, fields = keys[order], fields[order]
    rows = (fields // 3).astype(np.uint16)
    firsts = np.flatnonzero(_changes(keys) | _changes(rows))
    frequencies = np.add.reduceat(weights[fields], firsts)
    impacts = np.ceil(FULL_IMPACT * frequencies / (frequencies + K1)).astype(np.uint8)
    return _grouped(keys[firsts], rows[firsts], impacts)


def merge(parts: Sequence[Postings], kept: Sequence[NDArray[np.bool_]]) -> Postings:
    """Join the parts' kept rows, numbering them in order."""
    joined = np.concatenate(kept)
    numbers = np.where(joined, joined.cumsum() - 1, -1)
    renumberings = np.split(numbers, np.cumsum([len(mask) for mask in kept[:-1]], dtype=np.intp))
    # Keys are spread evenly, so equal ranges of them make short steps that need little scratch memory.
    steps = sum(len(part.rows) for part in parts) // _MERGE_STEP + 1
    bounds = np.array([2**64 * step // steps for step in range(steps)], np.uint64)
    cuts = [pairwise([*part.keys.searchsorted(bounds), len(part.keys)]) for part in parts]
    pieces = [_merge_range(parts, renumberings, spans) for spans in zip(*cuts, strict=True)]
    return pieces[0] if steps == 1 else _chained(pieces)


def _occurrences(texts: list[str]) -> tuple[Keys, NDArray[np.intp], NDArray[np.intp]]:
    """Return every term occurrence's key and the number of its text, and each text's length in words."""
    packed = [terms.packed_keys(text) for text in texts]
    keys = terms.unpack(b"".join(packed))
    fields = np.arange(len(texts)).repeat([len(field) // 8 for field in packed])
    is_stem = keys & terms.KIND_BITS == terms.STEM
    stem_fields = fields[is_stem]
    adjacent = stem_fields[1:] == stem_fields[:-1]
    return (
        np.concatenate([keys, terms.pair_keys(keys[is_stem])[adjacent]]),
        np.concatenate([fields, stem_fields[1:][adjacent]]),
        np.bincount(stem_fields, minlength=len(texts)),
    )


def _merge_range(
    parts: Sequence[Postings], renumberings: Sequence[NDArray[np.intp]], spans: Sequence[tuple[int, int]]
) -> Postings:
    columns = []
    for part, numbers, (low, high) in zip(parts, renumberings, spans, strict=True):
        starts = part.starts[low : high + 1]
        span = slice(starts[0], starts[-1])
        keys = part.keys[low:high].repeat(starts[1:] - starts[:-1])
        columns.append((keys, numbers.take(part.rows[span]), part.impacts[span]))
    keys, rows, impacts = map(np.concatenate, zip(*columns, strict=True))
    order = keys.argsort(kind="stable")
    order = order[rows[order] >= 0]
    return _grouped(keys[order], rows[order].astype(np.uint16), impacts[order])


def _chained(pieces: list[Postings]) -> Postings:
    keys, starts, rows, impacts = zip(*pieces, strict=True)
    counts = np.concatenate([np.zeros(1, np.uint32), *map(np.diff, starts)])
    return Postings(np.concatenate(keys), counts.cumsum(dtype=np.uint32), np.concatenate(rows), np.concatenate(impacts))


def _grouped(sorted_keys: Keys, rows: NDArray[np.uint16], impacts: NDArray[np.uint8]) -> Postings:
    firsts = np.flatnonzero(_changes(sorted_keys))
    return Postings(sorted_keys[firsts], np.append(firsts, len(rows)).astype(np.uint32), rows, impacts)


def _changes(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    changed = np.ones(len(values), np.bool_)
    changed[1:] = values[1:] != values[:-1]
    return changed
