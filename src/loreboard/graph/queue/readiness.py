"""Find the work that is not ready although no `blocks` edge leads to it: because of a hold, a parent or a child."""

from collections.abc import Iterator

import numpy as np

from loreboard.graph.queue.table import Array, Table

# How many levels of parents count. The limit also ends a cycle of them.
MAX_DEPTH = 32


class Readiness:
    """Holds one request's answer, by row of the table. `own` marks the work that is not someone else's."""

    def __init__(self, table: Table, own: Array, today: float) -> None:
        facts, self._ids = table.facts, table.ids
        edges = np.flatnonzero(table.child_of)
        children, parents = table.sources[edges], table.targets[edges]
        is_open = facts["queued"][children] & facts["open"][parents]
        self._children, self._parents = children[is_open], parents[is_open]
        self.elsewhere: Array = facts["started"] & ~own
        self.unready: Array = facts["on_hold"] | self.elsewhere
        self._stopped = self._stopped_rows(table, today) if len(self._children) else self.unready
        self.unready[self._parents] = True
        self.unready[self._children[self._stopped[self._parents]]] = True

    def open_children(self, row: int) -> list[str]:
        return sorted(self._named(self._children[self._parents == row]))

    def stopped_parents(self, row: int) -> list[str]:
        parents = self._parents[self._children == row]
        return sorted(self._named(parents[self._stopped[parents]]))

    def _named(self, rows: Array) -> Iterator[str]:
        return (self._ids[row] for row in rows.tolist())

    def _stopped_rows(self, table: Table, today: float) -> Array:
        """Mark the parents that are blocked, on hold or dormant, and all that is below them."""
        facts, children, parents = table.facts, self._children, self._parents
        stopped = table.marked(parents[facts["on_hold"][parents] | (facts["wake"][parents] > np.float64(today))])
        stopped[self._blocked_parents(table)] = True
        for _ in range(MAX_DEPTH):
            reached = children[stopped[parents] & ~stopped[children]]
            if not len(reached):
                break
            stopped[reached] = True
        return stopped

    def _blocked_parents(self, table: Table) -> Array:
        """Return the parents that have an open blocker. Their own descendants do not count, or neither could start."""
        edges = np.flatnonzero(table.blocks)
        blockers, waiting = table.sources[edges], table.targets[edges]
        counted = table.marked(self._parents)[waiting] & table.facts["open"][blockers]
        blockers, waiting = blockers[counted], waiting[counted]
        blocked: Array = waiting[~self._are_below(blockers, waiting, len(table.facts))]
        return blocked

    def _are_below(self, lower: Array, upper: Array, size: int) -> Array:
        """Mark the pairs in which the lower row descends from the upper, through any of its parents."""
        is_below = np.zeros(len(lower), bool)
        if not len(lower):
            return is_below
        parents = self._parents[np.argsort(self._children)]
        counts = np.bincount(self._children, minlength=size)
        ends = np.cumsum(counts)
        # Each pair that is still undecided, once for each of its ancestors at this level.
        pairs, rows = np.arange(len(lower)), lower
        for _ in range(MAX_DEPTH):
            fan = counts[rows]
            places = np.repeat(ends[rows] - np.cumsum(fan), fan) + np.arange(fan.sum())
            pairs, rows = np.repeat(pairs, fan), parents[places]
            is_below[pairs[rows == upper[pairs]]] = True
            pairs, rows = np.divmod(np.unique((pairs * size + rows)[~is_below[pairs]]), size)
            if not len(pairs):
                break
        return is_below
