"""Runs the gardener's sweep, in short steps so that requests go on beside it."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from loreboard.errors import LoreError
from loreboard.graph.graph import Graph
from loreboard.graph.lifecycle import is_live
from loreboard.graph.upkeep import findings, gardener
from loreboard.graph.upkeep.findings import Fault
from loreboard.graph.writes.draft import Draft
from loreboard.model import assumption
from loreboard.model.api.base import Nothing
from loreboard.model.api.gardener import GARDENER, Sweep
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor, Node
from loreboard.model.nodefile import body_of
from loreboard.runtime import idempotency
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers
from loreboard.services.queue import activity

handles = Handlers()

T = TypeVar("T")

_CHECKS_PER_STEP = 1000
_WRITES_PER_STEP = 100


class _Gardener:
    def __init__(self, _core: Core, _graph: Graph) -> None:
        self.sweeping = threading.Lock()
        # Kept between sweeps, so that each version of a decision is read once.
        self.gated: dict[int, tuple[str, ...]] = {}


@handles(GARDENER)
def on_request(core: Core, _actor: Actor, _request: Nothing) -> Sweep:
    return sweep(core)


def sweep(core: Core) -> Sweep:
    state = core.view(_Gardener)
    with state.sweeping:
        with core.read() as graph:
            nodes = list(graph.nodes.values())
        state.gated = _gated(core, nodes, state.gated)
        evidence = gardener.Evidence(core.now().date(), activity.active_nodes(core, gardener.COLD_DAYS), state.gated)
        found: dict[str, Fault] = {}
        for some in _steps(nodes, _CHECKS_PER_STEP):
            with core.read():
                found |= {fault.finding_id: fault for node in some for fault in gardener.faults(graph, node, evidence)}
        with core.read():
            cleared = [node.id for node in nodes if node.id not in found and _has_cleared(graph, node)]
            due = [fault for finding_id, fault in found.items() if findings.is_due(graph.nodes.get(finding_id))]
        outcomes: dict[str, bool | LoreError] = {}
        work: list[str | Fault] = [*cleared, *due]
        last = work[-_WRITES_PER_STEP:]
        with idempotency.unkeyed():
            for step in _steps(work[:-_WRITES_PER_STEP], _WRITES_PER_STEP):
                outcomes |= core.edit(findings.GARDENER, partial(_write, graph, step))

        def finish(draft: Draft) -> Sweep:
            done = outcomes | _write(graph, last, draft)
            return Sweep(
                checked=len(nodes),
                filed=sorted(one for one in found if done.get(one) is True),
                resolved=sorted(one for one in cleared if done.get(one) is True),
                skipped=sorted(one for one in found if not done.get(one)),
                warnings=[f"{one}: {error.message}" for one, error in done.items() if isinstance(error, LoreError)],
                generated_at=timestamp(core.clock()),
            )

        return core.edit(findings.GARDENER, finish)


def _steps(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), size):
        yield items[start : start + size]
        # Locks are not fair: without a pause this thread would take it straight back.
        time.sleep(0.0002)


def _gated(core: Core, nodes: Iterable[Node], known: dict[int, tuple[str, ...]]) -> dict[int, tuple[str, ...]]:
    changes = [node.change for node in nodes if node.type == "decision"]
    unread = core.archive.pages(change for change in changes if change not in known)
    read = {one.id: gardener.gated_names(body_of(one.content.decode())) for page in unread for one in page}
    return {change: known[change] for change in changes if change in known} | read


def _has_cleared(graph: Graph, node: Node) -> bool:
    """Return whether a finding that the sweep did not find again is the gardener's to resolve."""
    check = findings.check_of(node)
    # A finding on an assumption follows its card, which the sweep does not read.
    if check in (None, assumption.CHECK) or not is_live(graph, node):
        return False
    return check != "alias" or graph.projects.repo(node.text("slug")) is not None


def _write(swept: Graph, work: Iterable[str | Fault], draft: Draft) -> dict[str, bool | LoreError]:
    """Resolve the findings named by id and file the faults. One that a schema refuses stops no other."""
    outcomes: dict[str, bool | LoreError] = {}
    # What was found before a redaction may quote what it erased. The next sweep finds it again.
    if draft.base is not swept:
        return outcomes
    for item in work:
        finding_id = item if isinstance(item, str) else item.finding_id
        try:
            if isinstance(item, str):
                outcomes[finding_id] = findings.resolve_finding(draft, item)
            else:
                outcomes[finding_id] = findings.file_finding(draft, item)
        except LoreError as error:
            outcomes[finding_id] = error
    return outcomes
