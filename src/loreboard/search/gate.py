"""Weigh the evidence that a passage is about something in the graph. Evidence of 1 opens the relevance gate."""

from math import log1p

import numpy as np

from loreboard.search.matching import Lexical, Pool
from loreboard.search.prompt import Passage

# The value of `top_sim` at which the gate opens.
GATE = 0.08

# Each of three signals is enough alone, at these levels.
ENOUGH_RESEMBLANCE = 0.67
ENOUGH_COVERAGE = 0.45
ENOUGH_NAME = 0.08
# Coverage and names come cheap in a long prompt, so they count for little more than opening the gate.
MAX_SHORTCUT = 1.25

# Part of this place's score is background: what a passage earns from any graph in its own field.
BACKGROUND_PLACE = 10
BACKGROUND_SHARE = 0.5
# How steeply rival sentences raise the bar.
DOUBT = 0.35


def evidence(passage: Passage, lexical: Lexical, pool: Pool) -> float:
    if passage.small_talk:
        return 0.0
    best = np.sort(pool.lexical)[::-1]
    background = best[BACKGROUND_PLACE - 1] if len(best) >= BACKGROUND_PLACE else 0
    possible = lexical.weights.sum()
    # Scores are measured in rarest terms, to mean the same in any size of graph.
    overlap = (best[0] - BACKGROUND_SHARE * background) / lexical.rarest / length(lexical)
    resemblance = (overlap + pool.cosines[:3].max()) / ENOUGH_RESEMBLANCE
    coverage = best[0] / possible / ENOUGH_COVERAGE
    name = pool.named.max() / length(lexical) ** 2 / ENOUGH_NAME
    return float(max(resemblance, min(max(coverage, name), MAX_SHORTCUT)))


def length(lexical: Lexical) -> float:
    """Return how much more overlap a passage needs because it is long."""
    return float((lexical.weights.sum() / lexical.rarest) ** 0.25)


def discounted(evidences: list[float], odds: list[float]) -> list[float]:
    """Lower each sentence's evidence by how many rivals it has, since among many one will match by luck.

    `odds` are each sentence's odds of being the request. One that comes nowhere near matching is no rival.
    """
    claims = [chance * min(found, 1) ** 2 for found, chance in zip(evidences, odds, strict=True)]
    total = sum(claims)
    return [
        found / (1 + DOUBT * log1p((total - claim) / chance))
        for found, chance, claim in zip(evidences, odds, claims, strict=True)
    ]


def top_sim(evidence: float) -> float:
    """Scale evidence to 0..1, with the gate at exactly `GATE`."""
    return min(GATE * evidence**2, 1.0)
