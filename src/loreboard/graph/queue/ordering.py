"""Rounding and ordering of scores."""

import heapq
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal

import numpy as np

from loreboard.graph.queue.table import Array

_PASSES = 10


def hundredths(values: Array) -> Array:
    """Return whole hundredths, rounded as JavaScript's `toFixed` does: exact ties go away from zero."""
    scaled = values * 100
    rounded: Array = np.rint(scaled)
    # The product is itself rounded, so what looks like a tie may not be one.
    for value in np.unique(values[np.abs(scaled - rounded) == 0.5]).tolist():
        rounded[values == value] = int(Decimal(value).quantize(Decimal("0.01"), ROUND_HALF_UP) * 100)
    return rounded + 0.0


def below_blockers(points: Array, blockers: Array, waiting: Array) -> Array:
    """Lower each waiting item to one point under its lowest blocker. The passes are limited because of cycles."""
    points = points.copy()
    for _ in range(_PASSES):
        ceilings = points[blockers] - 1
        if not (points[waiting] > ceilings).any():
            break
        np.minimum.at(points, waiting, ceilings)
    return points


def first(keys: Sequence[Array], nodes: Array, count: int) -> list[int]:
    """Return the first places in order of each key descending, then of id. The rest are never sorted."""
    if not count:
        return []
    chosen: list[int] = []
    tied = np.arange(len(nodes))
    for key in keys:
        wanted = count - len(chosen)
        if len(tied) > wanted:
            values = key[tied]
            cut = np.partition(values, -wanted)[-wanted]
            chosen += tied[values > cut].tolist()
            tied = tied[values == cut]
    by_id = zip([node.id for node in nodes[tied].tolist()], tied.tolist(), strict=True)
    chosen += [place for _, place in heapq.nsmallest(count - len(chosen), by_id)]
    columns = [(-key[chosen]).tolist() for key in keys]
    return [row[-1] for row in sorted(zip(*columns, [node.id for node in nodes[chosen]], chosen, strict=True))]
