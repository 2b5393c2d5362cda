"""Run a query: traverse, select, sort, limit and group. Each step works on a whole list, which keeps it quick."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress, islice
from operator import attrgetter, not_
from typing import Any

from loreboard.graph.lenses.fields import Fields
from loreboard.graph.lenses.params import as_text
from loreboard.graph.lenses.syntax import NESTING, Clause, Group, Query, Sort
from loreboard.graph.lenses.traversal import Walk, walk
from loreboard.model.node import COMMENT, Node
from loreboard.model.values import as_list

# The fields that say whether work is finished.
STATE_FIELDS = ("status", "lifecycle")


@dataclass(frozen=True)
class Found:
    nodes: list[Node]
    # What the query would find but for its limit and its conditions on state. Progress is measured on these.
    scope: list[Node]
    walk: Walk | None


def run(fields: Fields, query: Query) -> Found:
    state, rest = _split(query.select, STATE_FIELDS)
    unseen = () if _asks_for_retracted(fields, query.select) else fields.graph.retracted
    walked = walk(fields.graph, query.traverse, unseen) if query.traverse else None
    scope = select(fields, walked.nodes, rest) if walked else _selected(fields, rest)
    if unseen and not walked:
        scope = [node for node in scope if not node.retracted]
    nodes = select(fields, scope, state)
    if query.sort or not walked:
        nodes = sorted(nodes, key=attrgetter("id"))
    for sort in reversed(query.sort):
        nodes = _sorted(fields, nodes, sort)
    return Found(nodes[: query.limit], scope, walked)


def _asks_for_retracted(fields: Fields, clause: Clause) -> bool:
    options = (inner for name in NESTING if name != "not" for inner in as_list(clause.get(name, [])))
    return "retracted" in _wanted(fields, "status", clause.get("status", [])) or any(
        _asks_for_retracted(fields, inner) for inner in options
    )


def _selected(fields: Fields, clause: Clause) -> list[Node]:
    """Select from the whole graph. Where it can, this judges one node of each type in place of all of them."""
    graph = fields.graph
    if "type" in clause:
        types = _wanted(fields, "type", clause["type"])
    elif _wanted(fields, "queueable", clause.get("queueable")) == {"true"}:
        types = fields.work_types
    else:
        return select(fields, [node for node in graph.nodes.values() if node.type != COMMENT], clause)
    by_type, others = _split(clause, ("type", "queueable"))
    samples = select(fields, [node for name in types for node in islice(graph.of_type(name), 1)], by_type)
    return select(fields, [node for sample in samples for node in graph.of_type(sample.type)], others)


def _split(clause: Clause, names: tuple[str, ...]) -> tuple[Clause, Clause]:
    """Return the conditions that read only these fields, and the rest."""
    only = {name: value for name, value in clause.items() if reads({name: value}).issubset(names)}
    return only, {name: value for name, value in clause.items() if name not in only}


def reads(clause: Clause) -> set[str]:
    """Return the fields that a clause names, however deep."""
    nested = (inner for name in NESTING if name in clause for inner in as_list(clause[name]))
    return (clause.keys() - NESTING).union(*map(reads, nested))


def select(fields: Fields, nodes: list[Node], clause: Clause) -> list[Node]:
    for name, value in clause.items():
        if name in NESTING:
            hit = {node.id for inner in as_list(value) for node in select(fields, nodes, inner)}
            nodes = [node for node in nodes if (node.id in hit) != (name == "not")]
        else:
            wanted = _wanted(fields, name, value)
            nodes = [
                node
                for node, has in zip(nodes, map(fields.reader(name), nodes), strict=True)
                if (has in wanted if isinstance(has, str) else not wanted.isdisjoint(has or [""]))
            ]
    return nodes


def _wanted(fields: Fields, name: str, value: Any) -> frozenset[str]:
    return frozenset().union(*(fields.spellings(name, as_text(one)) for one in as_list(value)))


def _sorted(fields: Fields, nodes: list[Node], sort: Sort) -> list[Node]:
    """Sort nodes stably, with missing values last in either direction."""
    values = [one if isinstance(one, str) else ", ".join(one) for one in map(fields.reader(sort.by), nodes)]
    keys: list[Any] = [int(one or 0) for one in values] if sort.by == "age_days" else values
    order = sorted(compress(range(len(nodes)), values), key=keys.__getitem__, reverse=sort.dir == "desc")
    return [*map(nodes.__getitem__, order), *compress(nodes, map(not_, values))]


def grouped(fields: Fields, nodes: list[Node], group: Group) -> dict[str, list[Node]]:
    """Return the groups in order; the last has the key "" if some nodes lack the field."""
    members: dict[str, list[Node]] = defaultdict(list)
    canonical = cache(partial(fields.canonical, group.by))
    for node, value in zip(nodes, map(fields.reader(group.by), nodes), strict=True):
        for key in (value,) if isinstance(value, str) else set(value) or ("",):
            members[canonical(key)].append(node)
    named = map(canonical, group.order)
    return {key: members[key] for key in [*named, *sorted(members, key=lambda key: (not key, key.casefold(), key))]}
