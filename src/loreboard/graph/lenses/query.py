"""Run a query: traverse, select, sort, limit and group. Each step works on a whole list, which keeps it quick."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import compress
from operator import attrgetter, not_
from typing import Any

from loreboard.graph.lenses.fields import Fields
from loreboard.graph.lenses.params import as_text
from loreboard.graph.lenses.syntax import ALTERNATIVES, Clause, Group, Query, Sort
from loreboard.graph.lenses.traversal import Walk, walk
from loreboard.model.node import Node

# The fields that say whether work is finished.
STATE_FIELDS = ("status", "lifecycle")


@dataclass(frozen=True)
class Found:
    nodes: list[Node]
    # What the query would find but for its limit and its conditions on state. Progress is measured on these.
    scope: list[Node]
    walk: Walk | None


def run(fields: Fields, query: Query) -> Found:
    state = {name: value for name, value in query.select.items() if name in STATE_FIELDS}
    rest = {name: value for name, value in query.select.items() if name not in state}
    walked = walk(fields.graph, query.traverse) if query.traverse else None
    scope = select(fields, walked.nodes if walked else _candidates(fields, rest), rest)
    nodes = select(fields, scope, state)
    if query.sort or not walked:
        nodes = sorted(nodes, key=attrgetter("id"))
    for sort in reversed(query.sort):
        nodes = _sorted(fields, nodes, sort)
    return Found(nodes[: query.limit], scope, walked)


def _candidates(fields: Fields, clause: Clause) -> list[Node]:
    """Start from the types that the clause allows, and not from the whole graph."""
    if "type" in clause:
        types = _wanted(fields, "type", clause["type"])
    elif _wanted(fields, "queueable", clause.get("queueable")) == {"true"}:
        types = fields.work_types
    else:
        return list(fields.graph.nodes.values())
    return [node for name in types for node in fields.graph.of_type(name)]


def select(fields: Fields, nodes: list[Node], clause: Clause) -> list[Node]:
    for name, value in clause.items():
        if name in (*ALTERNATIVES, "not"):
            hit = {node.id for inner in _listed(value) for node in select(fields, nodes, inner)}
            nodes = [node for node in nodes if (node.id in hit) != (name == "not")]
        else:
            wanted = _wanted(fields, name, value)
            nodes = [
                node
                for node, has in zip(nodes, map(fields.reader(name), nodes), strict=True)
                if (has in wanted if isinstance(has, str) else not wanted.isdisjoint(has or [""]))
            ]
    return nodes


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _wanted(fields: Fields, name: str, value: Any) -> frozenset[str]:
    return frozenset().union(*(fields.spellings(name, as_text(one)) for one in _listed(value)))


def _sorted(fields: Fields, nodes: list[Node], sort: Sort) -> list[Node]:
    """A stable sort, with missing values last in either direction."""
    values = [one if isinstance(one, str) else ", ".join(one) for one in map(fields.reader(sort.by), nodes)]
    keys: list[Any] = [int(one or 0) for one in values] if sort.by == "age_days" else values
    order = sorted(compress(range(len(nodes)), values), key=keys.__getitem__, reverse=sort.dir == "desc")
    return [*map(nodes.__getitem__, order), *compress(nodes, map(not_, values))]


def grouped(fields: Fields, nodes: list[Node], group: Group) -> dict[str, list[Node]]:
    """Return the groups in order; the last has the key "" if some nodes lack the field."""
    members: dict[str, list[Node]] = defaultdict(list)
    for node, value in zip(nodes, map(fields.reader(group.by), nodes), strict=True):
        for key in (value,) if isinstance(value, str) else set(value) or ("",):
            members[fields.canonical(group.by, key)].append(node)
    named = [fields.canonical(group.by, key) for key in group.order]
    return {key: members[key] for key in [*named, *sorted(members, key=lambda key: (not key, key.casefold(), key))]}
