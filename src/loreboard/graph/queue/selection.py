"""Choose what one viewer sees: the rows to rank, and the side lists of questions, findings, captures and reviews."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from loreboard.graph.graph import Graph
from loreboard.graph.people.actors import person_node
from loreboard.graph.projects import Projects
from loreboard.graph.queue.facts import FINDING, PENDING, QUESTION, day_of
from loreboard.graph.queue.ranking import first
from loreboard.graph.queue.table import Array, Table
from loreboard.model.api.queue import SIDE_LIST_ENTRIES, Routed
from loreboard.model.lease import Lease
from loreboard.model.node import Node

_MAX_KEPT = 5000


class Wanted(NamedTuple):
    """What a viewer asks for. An empty field narrows nothing."""

    viewer: str = ""
    session: str = ""
    project: str = ""
    assignee: str = ""
    types: Collection[str] = ()
    excluded_types: Collection[str] = ()
    scope: str = "all"


class SideList(NamedTuple):
    nodes: list[Node]
    left_out: int


class Selection:
    """Filters the table for one viewer. Build it under the graph's lock; after that it reads only the table."""

    def __init__(
        self, graph: Graph, table: Table, wanted: Wanted, today: float, leases: Collection[Lease] = ()
    ) -> None:
        self._table, self._wanted, self._today = table, wanted, today
        viewer, project = wanted.viewer, wanted.project
        projects = graph.projects
        asked = projects.resolve(project)
        archived = (repo.id for repo in graph.of_type("repo") if repo.status == "archived" and repo.id != asked)
        mutes = _mutes(person_node(graph, viewer), today)
        # By project number.
        stamps = projects.matching(project, wanted.scope)
        self._in_scope = self._stamps(stamps) if stamps else np.ones(len(table.projects), bool)
        self._archived = self._stamps(_named(projects, archived))
        self._muted = self._stamps(_named(projects, mutes))
        # By row.
        self._muted_rows = self._marked(mutes)
        self._routed_here = self._marked(graph.sources("routed-to", viewer))
        self._assigned = self._marked(_work_of(graph, wanted.assignee, leases)) if wanted.assignee else None
        # The work that does not count as someone else's. With no viewer, as on a shared card, no member's does.
        person = wanted.assignee or viewer
        held = (lease.node_id for lease in leases if lease.person == person)
        self.own = self._marked([*graph.sources("assigned", person), *held]) if person else table.facts["started_here"]
        others = [] if wanted.assignee else [one for one in leases if one.excludes(viewer, wanted.session)]
        self._taken = {
            reason: self._marked(ids)
            for reason, reserved in (("leased", False), ("reserved", True))
            if (ids := [one.node_id for one in others if one.reserved == reserved])
        }
        self._to_review = table.known_rows(_awaiting_review(graph, viewer))
        self._kinds = np.ascontiguousarray(table.facts["kind"])

    def queued(self) -> tuple[Array, dict[str, int]]:
        """Return the rows to rank, and how many were hidden for each reason."""
        table, wanted = self._table, self._wanted
        queued = table.facts["queued"]
        rows = np.flatnonzero(queued if self._assigned is None else queued & self._assigned)
        if wanted.project:
            rows = rows[self._in_scope.take(table.facts["project"].take(rows))]
        if wanted.types or wanted.excluded_types:
            names = {*(wanted.types or table.types)}.difference(wanted.excluded_types)
            rows = rows[np.isin(self._kinds[rows], [table.types[name] for name in names & table.types.keys()])]
        return self._visible(rows, self._taken)

    def side_list(self, kind: int, most: int) -> SideList:
        """Return the open nodes of a kind that are routed to the viewer, then those routed to nobody; newest first.

        A project hides only unrouted nodes of other projects: what was sent to someone follows them everywhere.
        """
        table = self._table
        rows = np.flatnonzero(self._kinds == kind)
        if len(rows):
            facts = table.facts.take(rows)
            near = self._in_scope[facts["project"]] | (facts["project"] == table.projects[""])
            rows, _ = self._visible(rows[self._routed_here[rows] | (near & ~facts["routed"])], {})
        return self._newest(rows, most)

    def asked(self, most: int) -> SideList:
        """Return the viewer's own open questions, in any project."""
        rows = np.flatnonzero(self._kinds == QUESTION)
        asker = self._table.askers.get(self._wanted.viewer) or -1
        return self._newest(rows[self._table.facts["asker"][rows] == asker], most)

    def reviews(self, most: int) -> SideList:
        """Return the open nodes that wait for the viewer's review, in any project."""
        table = self._table
        nodes = [table.nodes[row] for row in self._to_review if table.facts["open"][row]]
        nodes.sort(key=lambda node: (-np.nan_to_num(day_of(node.date)), node.id))
        return SideList(nodes[:most], max(len(nodes) - most, 0))

    def _newest(self, rows: Array, most: int) -> SideList:
        if not len(rows):
            return SideList([], 0)
        nodes = self._table.nodes[rows]
        keys = [self._routed_here[rows].astype(float), np.fmax(self._table.facts["date"][rows], 0)]
        return SideList(nodes[first(keys, nodes, most)].tolist(), max(len(rows) - most, 0))

    def _visible(self, rows: Array, taken: Mapping[str, Array]) -> tuple[Array, dict[str, int]]:
        facts = self._table.facts
        project = facts["project"][rows].astype(np.intp)
        reasons = {
            "archived": self._archived.take(project),
            "dormant": facts["wake"][rows] > np.float64(self._today),
            "muted": self._muted.take(project) | self._muted_rows.take(rows),
            **{reason: marked.take(rows) for reason, marked in taken.items()},
        }
        shown, hidden = np.ones(len(rows), bool), {}
        for reason, applies in reasons.items():
            if count := int(np.count_nonzero(shown & applies)):
                hidden[reason] = count
                shown &= ~applies
        return rows[shown], hidden

    def _stamps(self, stamps: Iterable[str]) -> Array:
        numbers = self._table.projects
        marked = np.zeros(len(numbers), bool)
        marked[[numbers[stamp] for stamp in stamps if stamp in numbers]] = True
        return marked

    def _marked(self, ids: Iterable[str]) -> Array:
        return self._table.marked(self._table.known_rows(ids))


def _named(projects: Projects, names: Iterable[str]) -> list[str]:
    return [stamp for name in names for stamp in projects.named(name)]


def _work_of(graph: Graph, person: str, leases: Iterable[Lease]) -> list[str]:
    node = graph.nodes.get(person)
    held = (lease.node_id for lease in leases if lease.person == person)
    return [*graph.sources("assigned", person), *(node.targets("stewards") if node else ()), *held]


def _awaiting_review(graph: Graph, person: str) -> set[str]:
    answered = (*graph.sources("reviewed-by", person), *graph.sources("changes-requested-by", person))
    return set(graph.sources("review-requested", person)).difference(answered)


def _mutes(person: Node | None, today: float) -> set[str]:
    entries = (entry.partition("@") for entry in (person.items("queue_mute") if person else ()))
    return {name.strip() for name, timed, until in entries if not timed or day_of(until.strip()) > today} - {""}


class SideLists:
    """Builds the side lists, and caches their entries, which seldom change between requests."""

    def __init__(self) -> None:
        # By the node's version and the viewer.
        self._kept: dict[tuple[int, str], Routed] = {}

    def of(self, selection: Selection, viewer: str) -> dict[str, Any]:
        if len(self._kept) > _MAX_KEPT:
            self._kept.clear()
        lists = {
            "questions": selection.side_list(QUESTION, SIDE_LIST_ENTRIES),
            "findings": selection.side_list(FINDING, SIDE_LIST_ENTRIES),
            "pending": selection.side_list(PENDING, SIDE_LIST_ENTRIES),
            "asked": selection.asked(SIDE_LIST_ENTRIES),
            "reviews": selection.reviews(SIDE_LIST_ENTRIES),
        }
        fields: dict[str, Any] = {}
        for name, (nodes, left_out) in lists.items():
            fields[name] = [self._kept.get((node.change, viewer)) or self._entry(node, viewer) for node in nodes]
            fields[f"more_{name}"] = left_out or None
        return fields

    def _entry(self, node: Node, viewer: str) -> Routed:
        people = node.targets("routed-to")
        entry = self._kept[node.change, viewer] = Routed(
            id=node.id,
            title=node.title,
            summary=node.summary,
            project=node.project or None,
            routed_to=viewer if viewer in people else next(iter(people), None),
        )
        return entry
