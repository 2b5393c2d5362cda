"""Decides whether a prompt is about anything in the graph. Evidence of 1 opens the gate."""

from loreboard.search.matching import Lexical, Pool
from loreboard.search.prompt import Passage

GATE = 0.08


def evidence(passage: Passage, lexical: Lexical, pool: Pool) -> float:
    if passage.small_talk:
        return 0.0
    overlap = pool.lexical.max() / (lexical.rarest**0.75 * lexical.weights.sum() ** 0.25)
    return float(overlap + 2 * pool.cosines[:3].max() + pool.named.max()) / 1.0


def top_sim(evidence: float) -> float:
    """Scale evidence to 0..1, with the gate at exactly `GATE`."""
    return min(GATE * max(evidence, 0) ** 2, 1.0)
