"""Rank nodes for a prompt: match its passages, then boost the nodes that the best hits link to."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from loreboard.search import gate, matching, prompt, terms
from loreboard.search.matching import Pool, Scope
from loreboard.search.snapshot import Snapshot

# Scores here are shares of the best hit's.
MIN_HIT_SCORE = 0.4
BOOSTING_HITS = 10
MAX_LINKS = 32
BOOST_SHARE = 0.25
# A node that matched nothing is boosted as if it scored this, and is kept if its boost reaches `MIN_BOOST`.
UNMATCHED = 0.3
MIN_BOOST = 0.06
# The evidence of a prompt that cites a node's id: enough for the highest `top_sim`.
CITED = 4.0
# The least overlap that `similar` counts, as a share of one rarest term or of the whole text.
MIN_OVERLAP = 0.3

Hits = list[tuple[str, float]]
Links = Callable[[str], Iterable[str]]


class Match(NamedTuple):
    """How well a document fits a passage, on scales that mean the same in any graph."""

    # BM25F, in rarest terms, and less for a longer passage.
    overlap: float
    # Its share of what the passage could have scored.
    coverage: float
    cosine: float


class Ranking(NamedTuple):
    """Hits, best first, and the gate's evidence from 0 to 1, where 0.08 opens the gate."""

    hits: Hits
    top_sim: float
    # For the hits that matched by themselves, and not only by an edge or their id.
    matches: dict[str, Match]
    # The gate's evidence before it is scaled, where 1 opens the gate.
    evidence: float


class Nearest(NamedTuple):
    """The documents that share most terms with a text, in no order, each scored from 0 to 1."""

    hits: Hits
    # The best score, in rarest terms.
    overlap: float
    # The share of the text's words that any document has.
    vocabulary: float


class PassageResult(NamedTuple):
    """What one passage of the prompt found. `signals` has a row of a `Match`'s fields for each of `scores`."""

    evidence: float
    scores: dict[str, float]
    signals: Sequence[Sequence[float]] = ()


def search(snapshot: Snapshot, query: str, links: Links, scope: Scope, limit: int) -> Ranking:
    query = prompt.clipped(query, prompt.MAX_PROMPT_CHARS)
    evidence, scores, signals = _combined(_search_passages(snapshot, query, scope))
    matches = dict(zip(scores, signals, strict=True))
    scores = _with_link_boosts(snapshot, scores, links)
    if cited := [node_id for node_id in prompt.possible_ids(query) if node_id in snapshot]:
        best = max(scores.values(), default=0)
        scores |= {node_id: 1 + best + scores.get(node_id, 0) for node_id in cited}
        evidence = CITED
    hits = _ordered(scores)[:limit]
    return Ranking(
        hits, gate.top_sim(evidence), {one: Match(*matches[one]) for one, _ in hits if one in matches}, evidence
    )


def nearest(snapshot: Snapshot, text: str, limit: int) -> Nearest:
    passage = prompt.passage(text)
    lexical = matching.match(snapshot, passage)
    scores, possible = lexical.scores, lexical.weights.sum()
    rows = np.argpartition(scores, -limit)[-limit:] if len(scores) > limit else np.arange(len(scores))
    hits = [
        (snapshot.id(row), score / possible)
        for row, score in zip(rows.tolist(), scores[rows].tolist(), strict=True)
        if score
    ]
    topical = (passage.keys & terms.KIND_BITS == terms.STEM) & (passage.stress >= 1)
    known = float((lexical.frequencies[topical] > 0).mean()) if topical.any() else 0.0
    return Nearest(hits, float(scores.max(initial=0)) / lexical.rarest, known)


def similar(
    snapshot: Snapshot,
    text: str,
    scope: Scope,
    among: Collection[str] | None,
    skip: Collection[str],
    limit: int,
) -> Hits:
    passage = prompt.passage(text)
    lexical = matching.match(snapshot, passage, scope)._replace(named=None)
    allowed = np.full(len(lexical.scores), among is None)
    allowed[snapshot.rows(among or ())] = True
    allowed[snapshot.rows(skip)] = False
    min_score = MIN_OVERLAP * min(lexical.rarest, lexical.weights.sum())
    lexical.scores[~allowed | (lexical.scores < min_score)] = 0
    pool = matching.rerank(snapshot, passage, lexical, scope.favoured)
    return _ordered(_by_id(snapshot, pool))[:limit] if pool else []


def _search_passages(snapshot: Snapshot, query: str, scope: Scope) -> list[PassageResult]:
    """Search for a short prompt whole. Search by sentence if it is long, or if the whole found too little."""
    results = []
    if len(query) <= prompt.MAX_SENTENCE_CHARS:
        results.append(_search_passage(snapshot, query, scope))
        if results[0].evidence >= 1:
            return results
    odds = prompt.sentences(query)
    if results and list(odds) == [query]:
        return results
    parts = [_search_passage(snapshot, sentence, scope) for sentence in odds]
    evidences = gate.discounted([part.evidence for part in parts], list(odds.values()))
    return results + [part._replace(evidence=evidence) for evidence, part in zip(evidences, parts, strict=True)]


def _search_passage(snapshot: Snapshot, text: str, scope: Scope) -> PassageResult:
    passage = prompt.passage(text)
    lexical = matching.match(snapshot, passage, scope)
    if pool := matching.rerank(snapshot, passage, lexical, scope.favoured):
        possible = lexical.weights.sum()
        overlaps = pool.lexical / lexical.rarest / gate.length(lexical)
        signals = np.column_stack([overlaps, pool.lexical / possible, pool.cosines]).tolist()
        return PassageResult(gate.evidence(passage, lexical, pool), _by_id(snapshot, pool), signals)
    return PassageResult(0.0, {})


def _combined(results: list[PassageResult]) -> PassageResult:
    """Give each node its best score over the passages that open the gate, or over the best that does not."""
    best = max((result.evidence for result in results), default=0.0)
    combined: dict[str, float] = {}
    signals: dict[str, Sequence[float]] = {}
    for evidence, scores, own_signals in results:
        if evidence >= min(best, 1):
            weight = evidence / best if best else 1
            for (node_id, score), own in zip(scores.items(), own_signals, strict=True):
                if score * weight >= max(MIN_HIT_SCORE, combined.get(node_id, 0)):
                    combined[node_id], signals[node_id] = score * weight, own
    return PassageResult(best, combined, list(signals.values()))


def _with_link_boosts(snapshot: Snapshot, scores: dict[str, float], links: Links) -> dict[str, float]:
    """Raise the nodes that top hits point at, in proportion to their own scores, so hubs do not take over."""
    boosts: dict[str, float] = {}
    for source, score in _ordered(scores)[:BOOSTING_HITS]:
        for target in set(islice(links(source), MAX_LINKS)) - {source}:
            boosts[target] = boosts.get(target, 0) + BOOST_SHARE * score**3 * scores.get(target, UNMATCHED)
    return scores | {
        target: scores.get(target, 0) + boost
        for target, boost in boosts.items()
        if target in scores or (boost >= MIN_BOOST and target in snapshot)
    }


def _by_id(snapshot: Snapshot, pool: Pool) -> dict[str, float]:
    shares = pool.scores / pool.scores[0]
    return dict(zip(map(snapshot.id, pool.rows.tolist()), shares.tolist(), strict=True))


def _ordered(scores: dict[str, float]) -> Hits:
    return sorted(scores.items(), key=lambda hit: (-hit[1], hit[0]))
