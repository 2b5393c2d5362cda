"""Compute each queued node's signals, blend them into a score, and order and count the results."""

import heapq
from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from hashlib import sha256
from math import floor
from typing import Any

import numpy as np

from loreboard.graph.queue.activity import Activity
from loreboard.graph.queue.facts import RUN, SCHEMA
from loreboard.graph.queue.readiness import Readiness
from loreboard.graph.queue.table import Array, Table

# Every item has these. Any other signal is left out when it does not apply.
_ALWAYS = ("blocking", "blocked_by", "front", "heat", "staleness", "age_days")
BUILT_IN = (*_ALWAYS, "needed_by_days")
SUGGESTIONS = ("approve", "close", "blocked", "do")
_STALE = 0.5
NO_PROJECT = "(none)"
_PASSES = 10
_UNREADY_SCORE = -1


class Ranking:
    """Scores one request's own copy of the queued rows. A *place* is an index into its arrays."""

    def __init__(self, table: Table, rows: Array, activity: Activity, today: float, own: Array) -> None:
        self.rows, self.today, self.version = rows, today, table.version
        self.nodes, self.facts, self.touched = table.nodes[rows], table.facts.take(rows), table.touched[rows]
        self._ids = table.ids
        place_of = np.full(len(table.facts), -1)
        place_of[rows] = np.arange(len(rows))
        edges = np.flatnonzero(table.blocks)
        edges = edges[table.facts["open"][table.sources[edges]] & (place_of[table.targets[edges]] >= 0)]
        # For each wait: the blocker's row, its place or -1, and the place of what waits.
        self._blocker_rows, self._waiting = table.sources[edges], place_of[table.targets[edges]]
        self._blockers = place_of[self._blocker_rows]
        sources, targets = _edges_near(table, rows)
        stale_share = _stale_edges(table, sources, targets)[rows] / np.maximum(self.facts["edges"], 1)
        # NaN stands for a signal that a node does not have.
        self.signals: dict[str, Array] = {
            "blocking": table.blocking[rows],
            "blocked_by": np.bincount(self._waiting, minlength=len(rows)),
            "front": activity.front[rows],
            "heat": _heat(sources, targets, activity.work)[rows],
            "staleness": hundredths(stale_share) / 100,
            "age_days": np.maximum(floor(today) - self.facts["date"].astype(float), 0),
            "needed_by_days": np.floor(self.facts["needed_by"].astype(float) - today),
        }
        self.readiness = Readiness(table, own, today)
        self.unready = self.readiness.unready[rows]
        # Indexes into SUGGESTIONS.
        self.suggestions: Array = np.where((self.signals["blocked_by"] > 0) | self.unready, 2, 3)
        self.suggestions[self.signals["staleness"] >= _STALE] = 1
        self.suggestions[self.facts["awaits_approval"]] = 0
        self._age = np.fmax(self.signals["age_days"], 0)
        self._extra = np.zeros(len(rows))
        self._add_run_signals()
        # What scripts add to the signals, by place.
        self._scripted: Array = np.full(len(rows), None)
        self.scores: Array = np.zeros(len(rows))

    def add_scripted(self, places: Array, signals: Array, totals: Array) -> None:
        self._scripted[places] = signals
        self._extra[places] += totals

    def score(self) -> None:
        signals = self.signals
        age = np.minimum(self._age / 30, 3)
        blend = (
            self.facts["bump"]
            + 3 * signals["blocking"]
            - 3 * signals["blocked_by"]
            + np.minimum(np.log2(1 + signals["front"]), 5)
            + np.log2(1 + signals["heat"])
            + age
            + _urgency(signals["needed_by_days"])
            + self._extra
        )
        # No priority lifts work that cannot be started above work that can.
        blend[self.unready] = np.minimum(blend[self.unready], _UNREADY_SCORE)
        points = hundredths(np.where(self.facts["kind"] == SCHEMA, 5 + age, blend))
        listed = self._blockers >= 0
        self.scores = below_blockers(points, self._blockers[listed], self._waiting[listed]) / 100

    def top(self, count: int) -> list[int]:
        return first([self.scores, self._age], self.nodes, count)

    def top_ready(self, count: int) -> list[int]:
        """Return the first places among those to do. A long queue may start with thousands that are not."""
        places = np.flatnonzero(self.suggestions == SUGGESTIONS.index("do"))
        return [int(places[one]) for one in first([self.scores[places], self._age[places]], self.nodes[places], count)]

    def inputs(self, places: Array) -> Array:
        """Return a row of numbers for each place, which changes whenever a script's input for that node does."""
        columns = [self.touched, *(self.signals[name] for name in BUILT_IN)]
        inputs: Array = np.stack([column[places] for column in columns], axis=1)
        # NaN would never equal itself. It stands only in columns of whole numbers.
        inputs[np.isnan(inputs)] = 0.5
        return inputs

    def fingerprint(self) -> bytes:
        """Return a hash that is equal for two rankings of one table that have the same items."""
        moment = np.array([self.version, floor(self.today)])
        columns = [moment, self.rows, self.scores, self.unready, *self.signals.values()]
        return sha256(np.concatenate(columns).data).digest()

    def signals_at(self, places: list[int]) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = [{} for _ in places]
        for name, column in self.signals.items():
            for signals, value in zip(found, column[places].tolist(), strict=True):
                if value == value:
                    signals[name] = plain(value)
                elif name in _ALWAYS:
                    signals[name] = None
        for signals, scripted in zip(found, self._scripted[places], strict=True):
            signals.update(scripted or ())
        return found

    def blockers_at(self, places: list[int]) -> Mapping[int, list[str]]:
        wanted = np.zeros(len(self.rows), bool)
        wanted[places] = True
        waits = wanted[self._waiting]
        found: dict[int, list[str]] = {}
        for place, row in zip(self._waiting[waits].tolist(), self._blocker_rows[waits].tolist(), strict=True):
            found.setdefault(place, []).append(self._ids[row])
        return found

    def _add_run_signals(self) -> None:
        runs = np.flatnonzero(self.facts["kind"] == RUN)
        if not len(runs):
            return
        facts = self.facts[runs]
        cold = hundredths(0.3 * np.minimum(self._age[runs], 14) + 2 * self.signals["staleness"][runs]) / 100
        stuck = np.minimum(facts["in_flight"], 5) * (cold > 1)
        for name, values in {"run_held": 8 * facts["held"], "run_cold": cold, "run_inflight_stale": stuck}.items():
            self.signals[name] = np.full(len(self.rows), np.nan)
            self.signals[name][runs] = np.where(values > 0, values, np.nan)
            self._extra[runs] += values


def plain(number: float) -> float:
    """Return a whole number as an int, so that JSON shows 3 and not 3.0."""
    return int(number) if number % 1 == 0 and abs(number) < 2**53 else number


def _edges_near(table: Table, rows: Array) -> tuple[Array, Array]:
    """Return at least the edges that touch these rows. Leaving the others out pays only when they are most."""
    if len(rows) * 10 > len(table.facts):
        return table.sources, table.targets
    wanted = table.marked(rows)
    near = np.flatnonzero(wanted.take(table.sources) | wanted.take(table.targets))
    return table.sources[near], table.targets[near]


def _heat(sources: Array, targets: Array, work: Array) -> Array:
    outward = np.bincount(sources, work.take(targets), len(work))
    inward = np.bincount(targets, work.take(sources), len(work))
    heat: Array = work + outward + inward
    return heat


def _stale_edges(table: Table, sources: Array, targets: Array) -> Array:
    gone = ~table.facts["current"]
    return np.bincount(sources[gone.take(targets)], minlength=len(gone))


def _urgency(days: Array) -> Array:
    urgency = np.zeros(len(days))
    near = np.flatnonzero(days < 30)
    left = days[near]
    urgency[near] = np.where(left >= 0, 3 * (30 - left) / 30, 3 + 2 * np.minimum(-left, 30) / 30)
    return urgency


def counts(ranking: Ranking, types: Sequence[str], projects: Sequence[str]) -> dict[str, dict[str, int]]:
    """Count the ranked items by type, project and suggestion. Names are in table order; types start at 1."""
    return {
        "counts_by_type": _by_name(ranking.facts["kind"], ["", *types]),
        "counts_by_project": _by_name(ranking.facts["project"], [name or NO_PROJECT for name in projects]),
        "counts_by_suggest": _by_name(ranking.suggestions, SUGGESTIONS),
    }


def _by_name(numbers: Array, names: Sequence[str]) -> dict[str, int]:
    return dict(sorted(pair for pair in zip(names, np.bincount(numbers).tolist(), strict=False) if pair[1]))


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
