"""The unfinished runs, kept apart so that no request has to look through the finished ones."""

from functools import cache

import orjson

from loreboard.graph.workflows.record import LIVE, read_run
from loreboard.graph.workflows.steps import Offer, Results, offers
from loreboard.model.node import Node
from loreboard.model.values import ABSENT
from loreboard.runtime.core import Core
from loreboard.store import run_journal


def journaled_results(core: Core, run_id: str) -> Results:
    """For one request: each result is fetched once."""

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
        """Worked out by the first poll after each change."""
        if self._offers is None:
            run = read_run(self.node, self.node.rule)
            self._offers = list(offers(run, journaled_results(core, run.id))) if run else []
        return self._offers


class LiveRuns:
    def __init__(self, core: Core) -> None:
        self._core = core
        # In the order in which they started, as are the graph's nodes.
        self._runs: dict[str, _LiveRun] = {}
        for node in core.cache.graph.nodes.values():
            if node.type == "workflow-run":
                self._follow(None, node)
        core.cache.graph.watchers.append(self._follow)

    def of(self, workflow_id: str) -> list[str]:
        """The caller holds the replica's lock."""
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
