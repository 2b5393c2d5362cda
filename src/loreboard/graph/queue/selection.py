"""Which open nodes one viewer sees: scope, archived repos, wake dates and mutes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from loreboard.graph.graph import Graph
from loreboard.graph.people import person_node
from loreboard.graph.projects import Projects
from loreboard.graph.queue.facts import day_of
from loreboard.graph.queue.ordering import first
from loreboard.graph.queue.table import Array, Table
from loreboard.model.node import Node


class Selection:
    """Make it while the graph holds still, from a fresh table. After that it reads only the table."""

    def __init__(self, graph: Graph, table: Table, viewer: str, project: str, today: float) -> None:
        self._table, self._today = table, today
        projects = graph.projects
        asked = projects.resolve(project)
        archived = (repo.id for repo in graph.of_type("repo") if repo.status == "archived" and repo.id != asked)
        mutes = _mutes(person_node(graph, viewer), today)
        # By project number.
        self._in_scope = self._stamps(projects, [project]) if project else np.ones(len(table.projects), bool)
        self._archived = self._stamps(projects, archived)
        self._muted = self._stamps(projects, mutes)
        # By row.
        self._muted_rows = self._marked(mutes)
        self._routed_here = self._marked(graph.sources("routed-to", viewer))

    def queued(self) -> tuple[Array, dict[str, int]]:
        """Return the rows to rank, and how many were hidden for each reason."""
        facts = self._table.facts
        rows = np.flatnonzero(facts["queued"])
        return self._visible(rows[self._in_scope[facts["project"][rows]]])

    def side_list(self, kind: int, most: int) -> "SideList":
        """Return the open nodes of a kind that are routed to the viewer, then those routed to nobody; newest first.

        A project hides only unrouted nodes of other projects: what was sent to someone follows them everywhere.
        """
        table = self._table
        rows = np.flatnonzero(table.facts["kind"] == kind)
        facts = table.facts.take(rows)
        near = self._in_scope[facts["project"]] | (facts["project"] == table.projects[""])
        rows, _ = self._visible(rows[self._routed_here[rows] | (near & ~facts["routed"])])
        nodes = table.nodes[rows]
        keys = [self._routed_here[rows].astype(float), np.nan_to_num(table.facts["date"][rows])]
        return SideList(nodes[first(keys, nodes, most)].tolist(), max(len(rows) - most, 0))

    def _visible(self, rows: Array) -> tuple[Array, dict[str, int]]:
        facts = self._table.facts
        project = facts["project"][rows]
        reasons = {
            "archived": self._archived[project],
            "dormant": facts["wake"][rows] > np.float64(self._today),
            "muted": self._muted[project] | self._muted_rows[rows],
        }
        shown, hidden = np.ones(len(rows), bool), {}
        for reason, applies in reasons.items():
            if count := int(np.count_nonzero(shown & applies)):
                hidden[reason] = count
                shown &= ~applies
        return rows[shown], hidden

    def _stamps(self, projects: Projects, names: Iterable[str]) -> Array:
        """A repo's name stands for that repo under all its slugs, and a group's for the whole group."""
        numbers = self._table.projects
        marked = np.zeros(len(numbers), bool)
        for name in names:
            stamps = projects.scope(name) if projects.group(name) == name else projects.names(name)
            marked[[numbers[stamp] for stamp in stamps if stamp in numbers]] = True
        return marked

    def _marked(self, ids: Iterable[str]) -> Array:
        marked = np.zeros(len(self._table.facts), bool)
        marked[self._table.known_rows(ids)] = True
        return marked


class SideList(NamedTuple):
    nodes: list[Node]
    left_out: int


def _mutes(person: Node | None, today: float) -> set[str]:
    entries = (entry.partition("@") for entry in (person.items("queue_mute") if person else ()))
    return {name.strip() for name, timed, until in entries if not timed or day_of(until.strip()) > today} - {""}
