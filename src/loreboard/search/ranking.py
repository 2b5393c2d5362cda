"""Turns a prompt into ranked nodes: its passages are matched, and the best hits lend along their edges."""

from collections.abc import Callable, Collection, Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from loreboard.search import gate, matching, prompt
from loreboard.search.matching import Pool
from loreboard.search.snapshot import Snapshot

# Scores here are shares of the best hit's.
WEAKEST_HIT = 0.4
LENDERS = 10
MAX_LINKS = 32
LENT_SHARE = 0.25
# A node that matched nothing borrows as if it scored this, and is kept if a top hit lends to it.
UNMATCHED = 0.3
WEAKEST_LOAN = 0.06
# The evidence of a prompt that cites a node's id: as sure as `top_sim` can say.
CITED = 4.0
# The least overlap that `similar` counts, as a share of one rarest term or of the whole text.
LEAST_OVERLAP = 0.3

Hits = list[tuple[str, float]]
Links = Callable[[str], Iterable[str]]


class Ranking(NamedTuple):
    """Hits, best first, and the gate's evidence from 0 to 1, where 0.08 opens the gate."""

    hits: Hits
    top_sim: float


class Reading(NamedTuple):
    """What one passage of the prompt found."""

    evidence: float
    scores: dict[str, float]


def search(snapshot: Snapshot, query: str, links: Links, favoured: Collection[str], limit: int) -> Ranking:
    query = prompt.clipped(query, prompt.MAX_PROMPT_CHARS)
    evidence, scores = _combined(_readings(snapshot, query, favoured))
    scores = _with_loans(snapshot, scores, links)
    if cited := [node_id for node_id in prompt.possible_ids(query) if node_id in snapshot]:
        best = max(scores.values(), default=0)
        scores |= {node_id: 1 + best + scores.get(node_id, 0) for node_id in cited}
        evidence = CITED
    return Ranking(_ordered(scores)[:limit], gate.top_sim(evidence))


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
    least = LEAST_OVERLAP * min(lexical.rarest, lexical.weights.sum())
    lexical.scores[~allowed | (lexical.scores < least)] = 0
    pool = matching.rerank(snapshot, passage, lexical, favoured)
    return _ordered(_by_id(snapshot, pool))[:limit] if pool else []


def _readings(snapshot: Snapshot, query: str, favoured: Collection[str]) -> list[Reading]:
    """Read a short prompt whole. Read it by sentences if it is long, or if the whole found too little."""
    readings = []
    if len(query) <= prompt.MAX_SENTENCE_CHARS:
        readings.append(_read(snapshot, query, favoured))
        if readings[0].evidence >= 1:
            return readings
    odds = prompt.sentences(query)
    if readings and list(odds) == [query]:
        return readings
    parts = [_read(snapshot, sentence, favoured) for sentence in odds]
    evidences = gate.discounted([part.evidence for part in parts], list(odds.values()))
    return readings + [Reading(evidence, part.scores) for evidence, part in zip(evidences, parts, strict=True)]


def _read(snapshot: Snapshot, text: str, favoured: Collection[str]) -> Reading:
    passage = prompt.passage(text)
    lexical = matching.match(snapshot, passage)
    if pool := matching.rerank(snapshot, passage, lexical, favoured):
        return Reading(gate.evidence(passage, lexical, pool), _by_id(snapshot, pool))
    return Reading(0.0, {})


def _combined(readings: list[Reading]) -> Reading:
    """Give each node its best score over the passages that open the gate, or over the best that does not."""
    best = max((reading.evidence for reading in readings), default=0.0)
    combined: dict[str, float] = {}
    for evidence, scores in readings:
        if evidence >= min(best, 1):
            weight = evidence / best if best else 1
            for node_id, score in scores.items():
                if score * weight >= max(WEAKEST_HIT, combined.get(node_id, 0)):
                    combined[node_id] = score * weight
    return Reading(best, combined)


def _with_loans(snapshot: Snapshot, scores: dict[str, float], links: Links) -> dict[str, float]:
    """Raise the nodes that top hits point at, in proportion to their own scores, so hubs do not take over."""
    loans: dict[str, float] = {}
    for lender, score in _ordered(scores)[:LENDERS]:
        for target in set(islice(links(lender), MAX_LINKS)) - {lender}:
            loans[target] = loans.get(target, 0) + LENT_SHARE * score**3 * scores.get(target, UNMATCHED)
    return scores | {
        target: scores.get(target, 0) + loan
        for target, loan in loans.items()
        if target in scores or (loan >= WEAKEST_LOAN and target in snapshot)
    }


def _by_id(snapshot: Snapshot, pool: Pool) -> dict[str, float]:
    shares = pool.scores / pool.scores[0]
    return dict(zip(map(snapshot.id, pool.rows.tolist()), shares.tolist(), strict=True))


def _ordered(scores: dict[str, float]) -> Hits:
    return sorted(scores.items(), key=lambda hit: (-hit[1], hit[0]))
