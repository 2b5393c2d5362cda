"""Tracks the unfinished runs, so that no request has to look through the finished ones."""

from functools import cache

import orjson

from loreboard.graph.graph import Graph
from loreboard.graph.workflows.record import LIVE, read_run
from loreboard.graph.workflows.steps import Offer, Results, offers
from loreboard.model.node import Node
from loreboard.model.values import ABSENT
from loreboard.runtime.core import Core
from loreboard.store import run_journal


def journaled_results(core: Core, run_id: str) -> Results:
    """Return a reader of a run's step results that fetches each once. Use it for one request."""

    @cache
    def result(generation: int) -> object:
        with core.database.reading() as connection:
            entry = run_journal.find(connection, run_id, generation)
        return ABSENT if entry is None else orjson.loads(entry)["result"]

    return result


class _LiveRun:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.workflows = node.targets("performs")
        self._offers: list[Offer] | None = None

    def offers(self, core: Core) -> list[Offer]:
        """Return the steps on offer. The first poll after each change works them out."""
        if self._offers is None:
            run = read_run(self.node, self.node.rule)
            self._offers = list(offers(run, journaled_results(core, run.id))) if run else []
        return self._offers


class LiveRuns:
    """Follows every write at once, because starting a run checks its concurrency limit inside the write."""

    def __init__(self, core: Core, graph: Graph) -> None:
        self._core = core
        # In the order in which they started, as are the graph's nodes.
        self._runs: dict[str, _LiveRun] = {}
        for node in graph.nodes.values():
            if node.type == "workflow-run":
                self._follow(None, node)
        graph.watchers.append(self._follow)

    def of(self, workflow_id: str) -> list[str]:
        """Return the ids of a workflow's unfinished runs. Call it while reading the graph."""
        return [run_id for run_id, run in self._runs.items() if workflow_id in run.workflows]

    def offers(self) -> list[Offer]:
        with self._core.read():
            runs = list(self._runs.values())
        return [offer for run in runs for offer in run.offers(self._core)]

    def _follow(self, _old: Node | None, node: Node) -> None:
        if node.type == "workflow-run" and node.status in LIVE:
            self._runs[node.id] = _LiveRun(node)
        else:
            self._runs.pop(node.id, None)
