"""Counts of recent work on each row of the table."""

from typing import NamedTuple

import numpy as np

from loreboard.graph.queue.table import Array, grown

EVERYONE = ""


class Activity(NamedTuple):
    """By row: everyone's work, and the viewer's own."""

    work: Array
    front: Array


class Tally:
    """Counts activity by row and person. `EVERYONE` has its own count, which is not the sum of the others."""

    def __init__(self) -> None:
        self._everyone: Array = np.zeros(0, np.int32)
        # Most people work on few nodes, so an array for each would be mostly zeros.
        self._own: dict[str, dict[int, int]] = {}

    def add(self, row: int, person: str, count: int) -> None:
        self.set(row, person, self._get(row, person) + count)

    def set(self, row: int, person: str, count: int) -> None:
        if person == EVERYONE:
            self._everyone = grown(self._everyone, row + 1)
            self._everyone[row] = count
        else:
            self._own.setdefault(person, {})[row] = count

    def add_to(self, activity: Activity, viewer: str) -> None:
        """Add these counts to `activity`, skipping rows that the table does not have yet."""
        size = len(activity.work)
        everyone = self._everyone[:size]
        activity.work[: len(everyone)] += everyone
        if own := self._own.get(viewer):
            rows, counts = np.fromiter(own, np.intp, len(own)), np.fromiter(own.values(), np.intp, len(own))
            activity.front[rows[rows < size]] += counts[rows < size]

    def _get(self, row: int, person: str) -> int:
        if person == EVERYONE:
            return int(self._everyone[row]) if row < len(self._everyone) else 0
        return self._own.get(person, {}).get(row, 0)
