"""Rank nodes for the search box: no gate, no link boost, and the last word may be unfinished."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from math import log
from typing import NamedTuple

import numpy as np

from loreboard.search import matching, prompt, terms
from loreboard.search.snapshot import Rows, Scores, Snapshot

# A word that only starts as typed counts for less than the word itself.
PREFIX_WEIGHT = 0.8
# A longer text has so many common words that it matches nearly every node, slowly.
QUERY_CHARS = 2_000
_SORTED_FIRST = 1_000


class Wanted(NamedTuple):
    """Which documents may be hits. `among` and `projects`, where given, spare `accepts` most of its calls."""

    accepts: Callable[[str], bool]
    among: Collection[str] | None
    projects: Collection[str]
    # How many hits are needed, if there are so many.
    depth: int = 0


def look_up(snapshot: Snapshot, text: str, completions: Sequence[str], wanted: Wanted) -> list[tuple[str, float]]:
    """Return hits, best first, with scores as shares of the best. Past the pool, only words count."""
    passage = prompt.passage(prompt.clipped(text, QUERY_CHARS))
    lexical = matching.match(snapshot, passage)
    scores = lexical.scores + _completed(snapshot, completions)
    kept, rows = np.zeros(len(scores)), _best_rows(snapshot, scores, wanted)
    kept[rows[: 2 * matching.POOL]] = 1
    # Raise every score above the cut-off that hides weak matches from agents.
    scores += 2 * matching.MIN_LEXICAL_SHARE * (scores * kept).max(initial=0)
    lexical = lexical._replace(scores=scores * kept, named=None if lexical.named is None else lexical.named * kept)
    # Half a word means nothing to the embedding, so its likeliest ending is read with it.
    pool = matching.rerank(snapshot, passage._replace(text=" ".join([passage.text, *completions[:1]])), lexical, ())
    if pool is None:
        return []
    hits = zip(map(snapshot.id, pool.rows.tolist()), (pool.scores / pool.scores[0]).tolist(), strict=True)
    ranked, pooled = sorted(hits, key=lambda hit: (-hit[1], hit[0])), set(pool.rows.tolist())
    rest = [row for row in rows if row not in pooled][: max(wanted.depth - len(ranked), 0)]
    return ranked + [(snapshot.id(row), float(ranked[-1][1] * scores[row] / scores[rows[0]])) for row in rest]


def _completed(snapshot: Snapshot, completions: Sequence[str]) -> Scores:
    """Score the completions as one term, or the rarest of them would always win."""
    keys = np.unique(terms.unpack(terms.packed_keys(" ".join(completions))))
    keys = keys[keys & terms.KIND_BITS == terms.WORD]
    impacts = np.minimum(snapshot.total(snapshot.find(keys), np.ones(len(keys))), 1)
    rarity = log((len(snapshot) + matching.UNSEEN_NODES) / max(int(np.count_nonzero(impacts)), 1))
    return PREFIX_WEIGHT * rarity * impacts


def _best_rows(snapshot: Snapshot, scores: Scores, wanted: Wanted) -> list[int]:
    rows = np.flatnonzero(scores > 0)
    if wanted.among is not None:
        rows = rows[np.isin(rows, snapshot.rows(wanted.among))]
    if wanted.projects and len(rows):
        rows = rows[snapshot.in_projects(wanted.projects)[rows]]
    accepted = (row for row in _best_first(rows, scores[rows]) if wanted.accepts(snapshot.id(row)))
    return list(islice(accepted, max(2 * matching.POOL, wanted.depth)))


def _best_first(rows: Rows, scores: Scores) -> Iterator[int]:
    """Yield rows by descending score. The top ones are sorted first, since the rest are seldom needed."""
    cut = np.partition(scores, -_SORTED_FIRST)[-_SORTED_FIRST] if len(rows) > _SORTED_FIRST else 0
    for part in (scores >= cut, scores < cut):
        yield from rows[part][np.argsort(-scores[part], kind="stable")].tolist()
