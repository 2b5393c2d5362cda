"""Find the cycles of `blocks` and `child-of` edges, in which work waits for itself.

Each node has two events, its start and its end. A blocker ends before what it blocks starts. A parent starts before
its children do, and ends after them. A cycle is an event that has to come before itself.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import pairwise

from loreboard.errors import Invalid, some
from loreboard.graph.graph import GraphView
from loreboard.graph.queue.dependencies import is_open
from loreboard.graph.queue.reach import components, explore
from loreboard.model.node import CHILD_OF, Node

_START, _END = False, True
_NAMED = 12

_Event = tuple[str, bool]
_Step = Callable[[_Event], list[_Event]]


def refuse_new(before: GraphView, after: GraphView, written: Iterable[Node]) -> None:
    """Raise if an edge that these nodes gain closes a cycle. Closed work counts too, since it can be reopened."""
    order = _Order(after)
    for node in written:
        old = before.nodes.get(node.id)
        for kind, to in node.edges:
            if kind not in ("blocks", CHILD_OF) or to == node.id or (old and (kind, to) in old.edges):
                continue
            for first, then in order.imposed_by(node.id, kind, to):
                path = order.path(then, first)
                if path:
                    raise Invalid(f"this would make work wait for itself, in a cycle: {_worded([first, *path])}")


def name_stored(graph: GraphView, node_ids: Iterable[str]) -> dict[str, str]:
    """Return a warning for each cycle of open work that any of these nodes is in, by one such node."""
    order, is_wanted = _Order(graph), cache(lambda node_id: is_open(graph, node_id))
    ids = {one for one in node_ids if order.has_edges(one)}
    starts = [(one, _START) for one in sorted(ids) if is_wanted(one)]
    links = explore(starts, lambda event: [one for one in order.after(event) if is_wanted(one[0])])
    warnings = {}
    for group in components(links):
        first = min((event for event in group if event[0] in ids), default=None)
        if first and len(group) > 1:
            cycle = _worded(_cycle_through(first, set(group), links.__getitem__))
            warnings[first[0]] = f"a cycle keeps this work blocked until you remove one of its links: {cycle}"
    return warnings


def name_uncovered(before: GraphView, after: GraphView, written: Iterable[Node]) -> list[str]:
    """Return a warning for each cycle at or below the nodes that leave a parent.

    Work that `blocks` a parent holds it up only from outside, so leaving can close a cycle. That is not refused, since
    removing an edge is also how a stored cycle is undone.
    """
    stored = ((before.nodes[node.id], node) for node in written if node.id in before.nodes)
    leaving = [new.id for old, new in stored if set(old.targets(CHILD_OF)) - set(new.targets(CHILD_OF))]
    return list(name_stored(after, explore(leaving, lambda one: list(after.sources(CHILD_OF, one)))).values())


def _cycle_through(first: _Event, group: set[_Event], after: Callable[[_Event], Iterable[_Event]]) -> list[_Event]:
    return next(filter(None, _search(first, first, lambda event: [one for one in after(event) if one in group])))


class _Order:
    """Says which events must come directly before and after which."""

    def __init__(self, graph: GraphView) -> None:
        self._graph = graph

    def has_edges(self, node_id: str) -> bool:
        return any(self._targets(kind, node_id) or self._sources(kind, node_id) for kind in ("blocks", CHILD_OF))

    def imposed_by(self, source: str, kind: str, to: str) -> list[tuple[_Event, _Event]]:
        """Return the pairs of an earlier and a later event that an edge puts in order."""
        if kind == CHILD_OF:
            return [((source, _END), (to, _END)), ((to, _START), (source, _START))]
        return [((source, _END), (to, _START))] if self._holds_up(source, to) else []

    def after(self, event: _Event) -> list[_Event]:
        node_id, is_end = event
        if not is_end:
            return [(node_id, _END), *((one, _START) for one in self._sources(CHILD_OF, node_id))]
        waiting = [(to, _START) for to in self._targets("blocks", node_id) if self._holds_up(node_id, to)]
        return [*waiting, *((to, _END) for to in self._targets(CHILD_OF, node_id))]

    def before(self, event: _Event) -> list[_Event]:
        node_id, is_end = event
        if is_end:
            return [(node_id, _START), *((one, _END) for one in self._sources(CHILD_OF, node_id))]
        blockers = [(one, _END) for one in self._sources("blocks", node_id) if self._holds_up(one, node_id)]
        return [*blockers, *((to, _START) for to in self._targets(CHILD_OF, node_id))]

    def path(self, start: _Event, goal: _Event) -> list[_Event]:
        """Return the events that lead from one to another, or none.

        It searches from both ends in step, so that adding to either end of a long chain costs little.
        """
        searches = _search(start, goal, self.after), _search(goal, start, self.before)
        for forward, backward in zip(*searches, strict=False):
            if forward or backward:
                return forward or backward[::-1]
        return []

    def _holds_up(self, blocker: str, waiting: str) -> bool:
        """A node that blocks its own parent says only what `child-of` does: the parent ends after it."""
        if not self._targets(CHILD_OF, blocker):
            return True
        return waiting not in explore([blocker], lambda one: self._targets(CHILD_OF, one))

    def _targets(self, kind: str, node_id: str) -> list[str]:
        node = self._graph.nodes.get(node_id)
        return [to for to in node.targets(kind) if to != node_id] if node else []

    def _sources(self, kind: str, node_id: str) -> list[str]:
        return [one for one in self._graph.sources(kind, node_id) if one != node_id]


def _search(start: _Event, goal: _Event, step: _Step) -> Iterator[list[_Event]]:
    """Search breadth first. Yield an empty list for each event visited, and lastly a shortest path if there is one."""
    came_from, due = {start: start}, deque([start])
    while due:
        event = due.popleft()
        following = step(event)
        if goal in following:
            path = [goal, event]
            while path[-1] != start:
                path.append(came_from[path[-1]])
            yield path[::-1]
            return
        for one in following:
            if one not in came_from:
                came_from[one] = event
                due.append(one)
        yield []


def _worded(events: list[_Event]) -> str:
    edges = []
    for (first, is_end), (then, is_then_end) in pairwise(events):
        if first == then:
            continue
        if is_end == is_then_end:
            edges.append(f"{first} {CHILD_OF} {then}" if is_end else f"{then} {CHILD_OF} {first}")
        else:
            edges.append(f"{first} blocks {then}")
    return some(edges, _NAMED)
