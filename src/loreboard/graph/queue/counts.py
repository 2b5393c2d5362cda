"""How a whole ranking divides by type, project and suggestion."""

from collections.abc import Sequence

import numpy as np

from loreboard.graph.queue.ranking import SUGGESTIONS, Ranking
from loreboard.graph.queue.table import Array

NO_PROJECT = "(none)"


def counts(ranking: Ranking, types: Sequence[str], projects: Sequence[str]) -> dict[str, dict[str, int]]:
    """The names come in the order of the table's numbers, which for types start at 1."""
    return {
        "counts_by_type": _by_name(ranking.facts["kind"], ["", *types]),
        "counts_by_project": _by_name(ranking.facts["project"], [name or NO_PROJECT for name in projects]),
        "counts_by_suggest": _by_name(ranking.suggestions, SUGGESTIONS),
    }


def _by_name(numbers: Array, names: Sequence[str]) -> dict[str, int]:
    return dict(sorted(pair for pair in zip(names, np.bincount(numbers).tolist(), strict=False) if pair[1]))
