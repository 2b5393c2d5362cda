"""Runs the schemas' `queueSignals` and the queue policy, so that broken code costs a note and little time."""

import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from loreboard import limits
from loreboard.graph.queue import scripted
from loreboard.graph.queue.items import SIGNALS_ERROR, Item
from loreboard.graph.queue.ranking import BUILT_IN, Ranking
from loreboard.graph.queue.table import Array, grown
from loreboard.graph.schemas import Schema
from loreboard.model.api.queue import PolicyOutcome
from loreboard.model.nodefile import NodeFile
from loreboard.model.scripts import ScriptError, script_node
from loreboard.runtime.core import Core

# Code may take this long for each item it answers for. Once it has wasted a second beyond that, it rests.
SECONDS_PER_ITEM = 0.001
MAX_WASTE_SECONDS = 1.0
REST_SECONDS = 300
# A runaway counts as at least this, so that the third one starts the rest.
_RUNAWAY_SECONDS = 0.35
_ROUND_TRIP_SECONDS = 0.01
_MAX_CALLS_AT_ONCE = 32


class _QueueScript:
    """One version of one schema's code, with the time it has wasted."""

    def __init__(self, core: Core, schema: Schema) -> None:
        self.core, self.schema = core, schema
        self.lock = threading.Lock()
        self._waste, self._charged_at = 0.0, 0.0
        self._rest: ScriptError | None = None

    def resting(self) -> ScriptError | None:
        return self._rest if 0 <= self.core.clock() - self._charged_at < REST_SECONDS else None

    def charge(self, started: float, answered: int, failure: ScriptError | None) -> None:
        spent, now = time.perf_counter() - started, self.core.clock()
        if failure is None:
            spent -= _ROUND_TRIP_SECONDS
        elif spent >= limits.SCRIPT_SECONDS:
            spent = max(spent, _RUNAWAY_SECONDS)
        # Waste drains away, so that rare mishaps never add up to a rest.
        drained = MAX_WASTE_SECONDS * abs(now - self._charged_at) / REST_SECONDS
        self._waste = max(max(self._waste - drained, 0) + spent - answered * SECONDS_PER_ITEM, 0)
        self._charged_at, self._rest = now, None
        if self._waste >= MAX_WASTE_SECONDS:
            self._waste = MAX_WASTE_SECONDS
            cause = failure or "it is too slow"
            self._rest = ScriptError(f"not run for {REST_SECONDS // 60} minutes, or until it is edited: {cause}")

    def start_worker(self) -> None:
        """Start a worker before timing begins, so that the script is not charged for it."""
        self.core.scripts.call_each("", "", [[]])


class SignalsScript(_QueueScript):
    """Runs a type's `queueSignals`. Scripts are pure, so a node's answer is kept until its input changes."""

    def __init__(self, core: Core, schema: Schema) -> None:
        super().__init__(core, schema)
        # By row of the table.
        self._inputs: Array = np.zeros((0, 1 + len(BUILT_IN)))
        self._signals: Array = np.zeros(0, object)
        self._totals: Array = np.zeros(0)

    def apply(self, ranking: Ranking, places: Array) -> None:
        rows, inputs = ranking.rows[places], ranking.inputs(places)
        with self.lock:
            self._inputs, self._signals, self._totals = (
                grown(column, rows.max() + 1) for column in (self._inputs, self._signals, self._totals)
            )
            due = np.flatnonzero((self._inputs[rows] != inputs).any(axis=1))
            if len(due) and not self.resting():
                self.start_worker()
            at_once = 1
            while len(due) and not (rest := self.resting()):
                answers = self._ask(ranking, places[due[:at_once]].tolist())
                done, due = due[: len(answers)], due[len(answers) :]
                self._inputs[rows[done]], self._signals[rows[done]] = inputs[done], answers
                self._totals[rows[done]] = list(map(scripted.total, answers))
                failed = any(SIGNALS_ERROR in answer for answer in answers)
                at_once = 1 if failed else min(2 * at_once, _MAX_CALLS_AT_ONCE)
            signals, totals = self._signals[rows], self._totals[rows]
            if len(due):
                signals[due], totals[due] = scripted.extra_signals(rest, ()), 0
        ranking.add_scripted(places, signals, totals)

    def _ask(self, ranking: Ranking, places: list[int]) -> list[dict[str, Any]]:
        """Return the extra signals of the first places, at least one."""
        nodes, given = ranking.nodes[places].tolist(), ranking.signals_at(places)
        with self.core.read() as graph:
            near = [scripted.neighbors(graph, node) for node in nodes]
        changes = (change for page in self.core.archive.pages(node.change for node in nodes) for change in page)
        calls = [
            [script_node(NodeFile.decode(change.content)), {"neighbors": neighbors, "signals": signals}]
            for change, neighbors, signals in zip(changes, near, given, strict=True)
        ]
        started = time.perf_counter()
        answers = self.core.scripts.call_each(self.schema.code, "queueSignals", calls)
        # A call that ends its worker fails those behind it too. They are run again.
        while len(answers) > 1 and isinstance(answers[-1], ScriptError) and answers[-1] is answers[-2]:
            answers.pop()
        failures = [answer for answer in answers if isinstance(answer, ScriptError)]
        self.charge(started, len(answers) - len(failures), failures[0] if failures else None)
        return list(map(scripted.extra_signals, answers, given))


class PolicyScript(_QueueScript):
    """Runs the queue policy. Its last answer serves until anything in the ranking changes."""

    def __init__(self, core: Core, schema: Schema) -> None:
        super().__init__(core, schema)
        self._asked = b""
        self._answer: Array | ScriptError = np.zeros(0)

    def apply(self, ranking: Ranking, all_items: Callable[[], list[Item]]) -> PolicyOutcome:
        asked = ranking.fingerprint()
        with self.lock:
            if asked == self._asked:
                answer = self._answer
            elif rest := self.resting():
                answer = rest
            else:
                answer = self._ask(ranking, all_items)
                self._asked, self._answer = asked, answer
        if isinstance(answer, ScriptError):
            return PolicyOutcome(id=self.schema.id, applied=False, error=str(answer))
        ranking.scores = answer
        return PolicyOutcome(id=self.schema.id, applied=True)

    def _ask(self, ranking: Ranking, all_items: Callable[[], list[Item]]) -> Array | ScriptError:
        self.start_worker()
        started = time.perf_counter()
        try:
            named = scripted.policy_scores(self.core.scripts.call(self.schema.code, "rank", all_items()))
        except ScriptError as error:
            self.charge(started, 0, error)
            # Its traceback would keep every item alive.
            return ScriptError(str(error))
        self.charge(started, len(ranking.rows), None)
        pairs = zip(ranking.nodes.tolist(), ranking.scores.tolist(), strict=True)
        return np.array([named.get(node.id, score) for node, score in pairs], float)
