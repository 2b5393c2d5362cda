"""Filter and order all nodes by their header fields, with a few array operations."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from math import isnan
from typing import NamedTuple

import numpy as np

from loreboard.errors import Invalid
from loreboard.graph import lifecycle
from loreboard.graph.graph import Graph
from loreboard.graph.people.actors import actor_for, person_node
from loreboard.graph.queue.facts import BUMPS, day_of, hold_of
from loreboard.graph.queue.table import Array, Table, grown
from loreboard.graph.summaries import summarize
from loreboard.graph.writes.draft import require
from loreboard.model.api.listing import Listed, ListNodes
from loreboard.model.header import split_items
from loreboard.model.node import CHILD_OF, COMMENT, LABELS, SOURCE_REMOVED, Actor, Node
from loreboard.model.problems import quoted

NONE = "none"
# A node has one value of each. The columns hold a number for it.
_CODED = ("type", "status", "project", "priority", "author")
_COLUMNS = np.dtype([*((name, np.int32) for name in (*_CODED, "day", "bump")), ("change", np.int64)])
_TAGGED = ("type", "label", "assignee", "parent")
# How many values of a field a page offers.
_CHOICES = 200
_UNDATED = -(2**24)
# These are queued only while they wait for approval or run.
_NOT_WORK = ("workflow", "workflow-run")
_STATES = ("current", "closed", "superseded", "resolved", "removed", "retracted", "any")


class Filters(NamedTuple):
    """A request with its names looked up. An empty filter passes every node."""

    types: Collection[str]
    work_types: Collection[str]
    statuses: Collection[str]
    labels: Collection[str]
    priorities: Collection[str]
    assignees: Collection[str]
    authors: Collection[str]
    parents: Collection[str]
    projects: Collection[str]
    # The types and statuses that a schema declares. Imported nodes may have others.
    known_types: Collection[str]
    known_statuses: Collection[str]


def filters_of(graph: Graph, actor: Actor, request: ListNodes) -> Filters:
    """Raises `Invalid` for an unknown priority, and `NotFound` for an unknown parent."""
    kinds = graph.registry.node_types
    priorities, parents = _values(request.priority), _values(request.parent)
    _check("priority", priorities, {*BUMPS, NONE})
    for parent in parents - {NONE}:
        require(graph, parent)
    return Filters(
        types=_values(request.type),
        work_types=work_types(graph) if request.work else [],
        statuses=_values(request.status) or {"current"},
        labels=_values(request.label),
        priorities=priorities,
        assignees=_people(graph, actor, request.assignee),
        authors=_people(graph, actor, request.author),
        parents=parents,
        projects=graph.projects.matching(request.project, request.scope),
        known_types=set(kinds),
        known_statuses={status for kind in kinds.values() for status in (*kind.status.allowed, *kind.status.terminal)},
    )


def work_types(graph: Graph) -> list[str]:
    return [name for name, kind in graph.registry.node_types.items() if kind.queueable and name not in _NOT_WORK]


def _values(text: str) -> set[str]:
    return set(split_items(text.casefold()))


def _people(graph: Graph, actor: Actor, text: str) -> set[str]:
    """Return the names as given, with the id and the signature of each that is a person here."""
    names = _values(text)
    for name in list(names):
        person = person_node(graph, name) or person_node(graph, f"person-{name}")
        named = actor if name == "me" else actor_for(graph, person.id, "") if person else None
        if named:
            names |= {named.person or name, named.author.casefold(), named.email.casefold() or name}
    return names


def _check(field: str, given: Iterable[str], known: Collection[str]) -> None:
    for value in sorted(given):
        if value not in known:
            raise Invalid(f"{field}: no node has {quoted(value)}; use {', '.join(sorted(filter(None, known))[:60])}")


class Listing:
    """Holds columns of header fields, by row of the queue's table, which knows what is still open.

    Whoever calls it must keep the table from changing meanwhile. It does not read the graph.
    """

    def __init__(self, table: Table) -> None:
        self._table, self._version = table, 0
        self._nodes: Array = np.zeros(0, object)
        self._columns: Array = np.zeros(0, _COLUMNS)
        self._codes: dict[str, dict[str, int]] = {name: {} for name in _CODED}
        # For the fields that few nodes have, or one has several of: by field and value, the rows.
        self._tagged: dict[str, dict[str, set[int]]] = {name: {} for name in _TAGGED}
        self._by_id: Array = np.zeros(0, np.intp)

    def select(self, filters: Filters, sort: str) -> Array:
        """Return the nodes that pass, in order. Ties go by id, so every process gives the same pages."""
        self.refresh()
        rows = self._by_id[self._passing(filters)[self._by_id]]
        if sort != "id":
            key = self._columns["change" if sort == "updated" else "day"][rows].astype(np.int64)
            if sort == "priority":
                key += self._columns["bump"][rows].astype(np.int64) << 32
            rows = rows[np.argsort(-key, kind="stable")]
        return self._nodes[rows]

    def current_by_project(self, types: Collection[str]) -> Counter[str]:
        """Count the current nodes of these types in each project."""
        self.refresh()
        rows = np.flatnonzero(self._in_states(["current"]) & self._coded("type", types.__contains__))
        counts = np.bincount(self._columns["project"][rows])
        return Counter(dict(zip(self._codes["project"], counts.tolist(), strict=False)))

    def statuses(self) -> list[str]:
        """Return the states that a filter takes, then the other statuses that nodes have."""
        return list(dict.fromkeys(["current", "closed", "superseded", "retracted", *sorted(self._in_use("status"))]))

    def labels(self) -> list[str]:
        self.refresh()
        rows = self._tagged["label"]
        commonest = sorted((label for label in rows if rows[label]), key=lambda label: -len(rows[label]))
        return sorted(commonest[:_CHOICES])

    def authors(self) -> dict[str, str]:
        """Return authors' names by their emails, as a name may hold the comma that separates a filter's values."""
        signatures = (author.partition(" <") for author in sorted(self._in_use("author"), key=str.casefold))
        return {email.removesuffix(">") or name: name for name, _, email in signatures}

    def _in_use(self, field: str) -> list[str]:
        """Return the commonest values of a field."""
        self.refresh()
        values = list(self._codes[field])
        counts = np.bincount(self._columns[field][self._by_id], minlength=len(values))
        return [values[code] for code in np.argsort(-counts)[:_CHOICES] if counts[code] and values[code]]

    def refresh(self) -> None:
        table = self._table
        self._nodes, self._columns = grown(self._nodes, len(table.facts)), grown(self._columns, len(table.facts))
        touched = np.flatnonzero(table.touched > self._version)
        versions = zip(touched.tolist(), self._nodes[touched], table.nodes[touched], strict=True)
        changed = [(row, old, new) for row, old, new in versions if new and new is not old]
        rows = np.array([row for row, _, _ in changed], np.intp)
        self._columns[rows] = np.fromiter((self._values_of(new) for _, _, new in changed), _COLUMNS, len(rows))
        self._nodes[rows] = table.nodes[rows]
        for row, old, new in changed:
            self._retag(row, old, new)
        id_of = table.ids.__getitem__
        added = sorted((row for row, old, _ in changed if not old), key=id_of)
        if added:
            self._by_id = np.insert(self._by_id, [bisect(self._by_id, id_of(row), key=id_of) for row in added], added)
        self._version = table.version

    def _values_of(self, node: Node) -> tuple[int, ...]:
        priority, day = node.text("priority").lower(), day_of(node.date)
        status = "removed" if SOURCE_REMOVED in node.extra and not node.retracted else node.status
        values = node.type, status, node.project, priority if priority in BUMPS else NONE, author_of(node)
        codes = [codes.setdefault(value, len(codes)) for codes, value in zip(self._codes.values(), values, strict=True)]
        return *codes, _UNDATED if isnan(day) else int(day), BUMPS.get(priority, 0), node.change

    def _retag(self, row: int, old: Node | None, new: Node) -> None:
        if old:
            for field, values in _tags(old).items():
                for value in values:
                    self._tagged[field][value.casefold()].discard(row)
        for field, values in _tags(new).items():
            for value in values:
                self._tagged[field].setdefault(value.casefold(), set()).add(row)

    def _passing(self, filters: Filters) -> Array:
        _check("type", filters.types, {*filters.known_types, *self._codes["type"], *self._tagged["type"]})
        _check("status", filters.statuses, {*filters.known_statuses, *self._codes["status"], *_STATES})
        passing = self._in_states(filters.statuses)
        if filters.types:
            passing &= self._coded("type", filters.types.__contains__) | self._having("type", filters.types)
        else:
            passing &= ~self._coded("type", COMMENT.__eq__)
        coded = {"type": filters.work_types, "project": filters.projects, "priority": filters.priorities}
        for field, wanted in coded.items():
            if wanted:
                passing &= self._coded(field, wanted.__contains__)
        if filters.authors:
            passing &= self._coded("author", lambda author: not _names_in(author).isdisjoint(filters.authors))
        for label in filters.labels:
            passing &= self._having("label", [label])
        for field, wanted in (("assignee", filters.assignees), ("parent", filters.parents)):
            if wanted:
                without = NONE in wanted and ~self._having(field, self._tagged[field])
                passing &= self._having(field, wanted) | without
        return passing

    def _in_states(self, wanted: Collection[str]) -> Array:
        """Mark the nodes in any of these states, as `lifecycle.state` gives them."""
        facts = self._table.facts
        retracted = self._coded("status", "retracted".__eq__)
        superseded, resolved = ~facts["current"] & ~retracted, facts["live"] & ~facts["open"]
        passing: Array = self._coded("status", wanted.__contains__) & ~superseded & ~resolved
        states = {"current": facts["open"], "closed": ~facts["open"] & ~retracted, "any": ~retracted}
        for name, marked in (states | {"superseded": superseded, "resolved": resolved}).items():
            if name in wanted:
                passing |= marked
        return passing

    def _coded(self, field: str, accepts: Callable[[str], bool]) -> Array:
        # The last entry is for a graph with no nodes.
        accepted = np.array([*map(accepts, self._codes[field]), False])
        return accepted.take(self._columns[field][: len(self._table.facts)])

    def _having(self, field: str, values: Iterable[str]) -> Array:
        return self._table.marked([row for value in values for row in self._tagged[field].get(value, ())])


def _tags(node: Node) -> dict[str, list[str]]:
    return {
        "type": node.items("issue_type"),
        "label": node.items(LABELS),
        "assignee": [*node.targets("assigned"), *node.items("assignees")],
        "parent": node.targets(CHILD_OF),
    }


def author_of(node: Node) -> str:
    """Return who wrote a node's text. For an imported issue, that is not whoever imported it."""
    return node.text("opened_by") or node.text("author")


def _names_in(author: str) -> set[str]:
    name, _, email = author.casefold().partition(" <")
    return {author.casefold(), name, email.removesuffix(">")}


def listed(graph: Graph, node: Node) -> Listed:
    blockers = (graph.nodes[one] for one in graph.sources("blocks", node.id) if one != node.id)
    is_open = lifecycle.is_open(graph, node)
    return Listed(
        **dict(summarize(graph, node)),
        state=lifecycle.state(graph, node),
        priority=node.text("priority").lower() or None,
        labels=node.items(LABELS),
        assignees=node.targets("assigned") or node.items("assignees"),
        parent=next(iter(node.targets(CHILD_OF)), None),
        blocked=is_open and any(lifecycle.is_open(graph, one) for one in blockers),
        on_hold=hold_of(node) or None if is_open else None,
        author=author_of(node) or None,
        date=node.date or None,
    )
