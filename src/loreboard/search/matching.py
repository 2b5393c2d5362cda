"""Scores documents against one passage: BM25F picks a pool, and embeddings rerank it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from loreboard.search import terms
from loreboard.search.embedding import cosines, embed
from loreboard.search.postings import FULL_IMPACT
from loreboard.search.prompt import Passage
from loreboard.search.snapshot import Rows, Scores, Snapshot

# Indexed by the kind of term: word, stem, pair, name.
KIND_WEIGHTS = np.array([0.5, 0.5, 0.3, 0.5])
POOL = 50
COSINE_WEIGHT = 0.5
PROJECT_BOOST = 1.25
# Rarity is judged as if the graph held this many more nodes, all about other things.
UNSEEN_NODES = 30
# A name in at most this many nodes, or this share of them, points at those nodes.
RARE_COUNT, RARE_SHARE = 3, 0.003
NAME_BONUS = 0.5
WEAKEST = 0.15


class Lexical(NamedTuple):
    """Each row's BM25F score and the impact of rare names on it; and each term's weight."""

    scores: Scores
    named: Scores | None
    weights: Scores
    rarest: float


class Pool(NamedTuple):
    """The best rows for a passage, best first, and the signals behind their scores."""

    rows: Rows
    scores: Scores
    lexical: Scores
    cosines: Scores
    named: Scores


def match(snapshot: Snapshot, passage: Passage) -> Lexical:
    found = snapshot.find(passage.keys)
    kinds = (passage.keys & terms.KIND_BITS).astype(np.intp)
    nodes = len(snapshot) + UNSEEN_NODES
    weights = KIND_WEIGHTS[kinds] * np.log(nodes / np.maximum(found.frequencies, 1))
    rare = (found.frequencies > 0) & (found.frequencies <= max(RARE_COUNT, RARE_SHARE * nodes))
    names = passage.keys[rare & (kinds == terms.NAME)]
    named = snapshot.total(snapshot.find(names), np.full(len(names), 1 / FULL_IMPACT)) if len(names) else None
    return Lexical(snapshot.total(found, weights / FULL_IMPACT), named, weights, float(np.log(nodes)))


def rerank(snapshot: Snapshot, passage: Passage, lexical: Lexical, favoured: Collection[str]) -> Pool | None:
    """Return the pool, or None if no document shares a term with the passage."""
    top = lexical.scores.max(initial=0)
    if not top:
        return None
    base = lexical.scores / top
    if lexical.named is not None:
        base += NAME_BONUS * np.minimum(lexical.named, 1)
    rows = np.flatnonzero(base >= WEAKEST)
    boosts = np.ones(len(rows))
    if favoured:
        boosts[snapshot.in_projects(rows, favoured)] = PROJECT_BOOST
    chosen = _best(snapshot, rows, base[rows] * boosts, POOL)
    rows = rows[chosen]
    closeness = cosines(snapshot.vectors(rows), embed(passage.text))
    scores = (base[rows] + COSINE_WEIGHT * closeness) * boosts[chosen]
    named = np.zeros(len(rows)) if lexical.named is None else lexical.named[rows]
    order = np.lexsort((closeness, -scores))
    return Pool(rows[order], scores[order], lexical.scores[rows[order]], closeness[order], named[order])


def _best(snapshot: Snapshot, rows: Rows, scores: Scores, count: int) -> Rows:
    """Return the positions of the highest scores, ascending. Ids settle a tie for the last places."""
    if len(rows) <= count:
        return np.arange(len(rows))
    cut = np.partition(scores, -count)[-count]
    chosen = scores > cut
    tied = sorted(np.flatnonzero(scores == cut).tolist(), key=lambda position: snapshot.id(rows[position]))
    chosen[tied[: count - np.count_nonzero(chosen)]] = True
    return np.flatnonzero(chosen)
