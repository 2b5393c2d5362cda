"""Scores documents against one passage: BM25F picks a pool, and embeddings rerank it."""

from collections.abc import Collection
from math import log
from typing import NamedTuple

import numpy as np

from loreboard.search import terms
from loreboard.search.embedding import cosines, embed
from loreboard.search.prompt import Passage
from loreboard.search.snapshot import Rows, Scores, Snapshot

# Indexed by the kind of term: word, stem, pair, name.
KIND_WEIGHTS = np.array([0.5, 0.5, 0.35, 0.25])
POOL = 50
COSINE_WEIGHT = 0.7
PROJECT_BOOST = 1.25
# Rarity is judged as if the graph held this many more nodes, all about other things.
UNSEEN_NODES = 30
# Added to the lexical share, so that a rare name outweighs the ordinary words around it.
NAME_BONUS = 1.0
# Rows below this share of the best lexical score cannot be saved by their embedding.
MIN_LEXICAL_SHARE = 0.15


class Scope(NamedTuple):
    """Which documents a search boosts, and which it may find."""

    # The projects whose documents are boosted.
    favoured: Collection[str] = ()
    # Whether to leave out the documents of all other projects. Those of no project stay.
    is_strict: bool = False
    hidden: Collection[str] = ()


ANYWHERE = Scope()


class Lexical(NamedTuple):
    """A passage's BM25F score for every row, and what it could have scored.

    `named` is each row's share of the passage's names, where a unique name at full impact counts 1.
    `rarest` is the idf of a term that one node holds.
    """

    scores: Scores
    named: Scores | None
    weights: Scores
    rarest: float
    # How many documents hold each term.
    frequencies: Rows


class Pool(NamedTuple):
    """The best rows for a passage, best first, and the signals behind their scores."""

    rows: Rows
    scores: Scores
    lexical: Scores
    cosines: Scores
    named: Scores


def match(snapshot: Snapshot, passage: Passage, scope: Scope = ANYWHERE) -> Lexical:
    found = snapshot.find(passage.keys)
    kinds = (passage.keys & terms.KIND_BITS).astype(np.intp)
    nodes = len(snapshot) + UNSEEN_NODES
    rarities = np.log(nodes / np.maximum(found.frequencies, 1))
    weights = KIND_WEIGHTS[kinds] * passage.stress * rarities
    is_name = (kinds == terms.NAME) & (found.frequencies > 0)
    named = None
    if is_name.any():
        # Squared, so that a household name such as `UTF-8` counts for little.
        shares = (rarities[is_name] / log(nodes)) ** 2
        named = snapshot.total(snapshot.find(passage.keys[is_name]), shares)
    scores = snapshot.total(found, weights)
    for column in (scores,) if named is None else (scores, named):
        column[snapshot.rows(scope.hidden)] = 0
        if scope.is_strict:
            column *= snapshot.in_projects([*scope.favoured, ""])
    return Lexical(scores, named, weights, log(nodes), found.frequencies)


def rerank(snapshot: Snapshot, passage: Passage, lexical: Lexical, favoured: Collection[str]) -> Pool | None:
    """Return the pool, or None if no document shares a term with the passage."""
    top = lexical.scores.max(initial=0)
    if not top:
        return None
    base = lexical.scores / top
    if lexical.named is not None:
        base += NAME_BONUS * np.minimum(lexical.named, 1)
    rows = np.flatnonzero(base >= MIN_LEXICAL_SHARE)
    boosts = np.ones(len(rows))
    if favoured:
        boosts[snapshot.in_projects(favoured)[rows]] = PROJECT_BOOST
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
    tied = sorted(np.flatnonzero(scores == cut).tolist(), key=lambda position: snapshot.id(int(rows[position])))
    chosen[tied[: count - np.count_nonzero(chosen)]] = True
    return np.flatnonzero(chosen)
