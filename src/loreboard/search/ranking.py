"""Turns a prompt into ranked nodes: its passages are matched, and the best hits lend along their edges."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np

from loreboard.search import gate, matching, prompt
from loreboard.search.snapshot import Snapshot

LENDERS = 10
LENT_SHARE = 0.2

Hits = list[tuple[str, float]]


class Ranking(NamedTuple):
    """Hits, best first, and the gate's evidence from 0 to 1, where 0.08 opens the gate."""

    hits: Hits
    top_sim: float


def search(
    snapshot: Snapshot,
    query: str,
    links: Callable[[str], Iterable[str]],
    favoured: Collection[str],
    limit: int,
) -> Ranking:
    passage = prompt.passage(query)
    lexical = matching.match(snapshot, passage)
    pool = matching.rerank(snapshot, passage, lexical, favoured)
    if pool is None:
        return Ranking([], 0.0)
    scores = dict(zip(map(snapshot.id, pool.rows.tolist()), pool.scores.tolist(), strict=True))
    return Ranking(_ordered(scores)[:limit], gate.top_sim(gate.evidence(passage, lexical, pool)))


def similar(
    snapshot: Snapshot,
    text: str,
    favoured: Collection[str],
    among: Collection[str] | None,
    skip: Collection[str],
    limit: int,
) -> Hits:
    passage = prompt.passage(text)
    lexical = matching.match(snapshot, passage)._replace(named=None)
    allowed = np.full(len(lexical.scores), among is None)
    allowed[snapshot.rows(among or ())] = True
    allowed[snapshot.rows(skip)] = False
    lexical.scores[~allowed] = 0
    pool = matching.rerank(snapshot, passage, lexical, favoured)
    if pool is None:
        return []
    return _ordered(dict(zip(map(snapshot.id, pool.rows.tolist()), pool.scores.tolist(), strict=True)))[
        :limit
    ]


def _ordered(scores: dict[str, float]) -> Hits:
    return sorted(scores.items(), key=lambda hit: (-hit[1], hit[0]))
