"""Turn a query's result into the lists, tables, groups and trees of a view, of bounded size."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from math import ceil

from loreboard.errors import Invalid
from loreboard.graph.graph import Graph
from loreboard.graph.lenses import query
from loreboard.graph.lenses.definition import Lens
from loreboard.graph.lenses.display import Items, edge_label, short
from loreboard.graph.lenses.fields import Fields
from loreboard.graph.lenses.params import Params
from loreboard.graph.lenses.syntax import Group, Query
from loreboard.graph.lenses.traversal import Link, Walk
from loreboard.model.node import Node
from loreboard.model.viewtree import Component

GROUPS = 50


def text(words: str, role: str) -> Component:
    return {"kind": "text", "text": words, "role": role}


def left_out(shown: int, count: int) -> list[Component]:
    note = f"Showing {shown:,} of {count:,}. A narrower query or a param brings the rest into view."
    return [text(note, "note")] if shown < count else []


def items_in(component: Component) -> Iterator[Component]:
    """Yield every item in reading order, apart from those that a tree shows only as the way to another."""
    if component["kind"] == "item":
        yield component
    elif component["kind"] == "tree" and not component.get("context"):
        yield component["item"]
    yield from (row["item"] for row in component.get("rows", ()))
    for child in component.get("children", ()):
        yield from items_in(child)


def progress(fields: Fields, nodes: list[Node]) -> Component:
    """Return the `progress` key for some nodes, if there is work among them. Dropped work counts as neither."""
    states = Counter([fields.lifecycles[node.id] for node in nodes if node.type in fields.work_types])
    total = states["done"] + states["live"] + states["blocked"]
    return {"progress": {"done": states["done"], "total": total}} if total else {}


def shares(sizes: list[int], room: int) -> list[int]:
    """Split `room` evenly among groups, passing on what small groups do not need."""
    given = [0] * len(sizes)
    for place, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        given[index] = min(sizes[index], room // (len(sizes) - place))
        room -= given[index]
    return given


class Drawing:
    """Runs one lens's query with its params, and builds its components. Raises `Invalid` if the query fails."""

    def __init__(self, fields: Fields, lens: Lens, params: Params) -> None:
        self._fields, self._lens, self._params = fields, lens, params
        self._items = Items(fields, lens.render.label)
        self._query: Query = lens.bound_query(params)
        self.found = query.run(fields, self._query)
        # How many pages the nodes fill, once drawn. A tree has one.
        self.pages = 1

    def components(self, room: int, page: int | None = None) -> list[Component]:
        """Draw `room` nodes at most: the first, or for a reader who can turn pages, those of `page`."""
        nodes, render = self.found.nodes, self._lens.render
        by = render.group or ("status" if render.kind == "board" else None)
        group = self._query.group or (Group(by=by) if by else None)
        if render.kind == "tree" and self.found.walk:
            drawn = [tree(self._fields.graph, self._items, self.found.walk, nodes, room)]
        elif group:
            drawn = self._groups(group, room, page or 1)
        else:
            drawn = self._flat(self._paged([nodes], [room], page or 1)[0])
            drawn = [{"kind": "list", "children": drawn}] if drawn and render.kind == "list" else drawn
        items = [item for component in drawn for item in items_in(component)]
        self._offer_actions(items)
        # A tree of its root alone has found nothing either.
        empty = not nodes or (render.kind == "tree" and self.found.walk and len(self.found.walk.nodes) == 1)
        shown = len({item["id"] for item in items})
        if self.found.walk and self.found.walk.is_cut:
            drawn.append(text(f"The walk stopped at the nearest {len(self.found.walk.nodes):,} nodes.", "note"))
        rest = [] if page and self.pages > 1 else left_out(shown, len(nodes))
        return [*drawn, *([text(render.empty, "empty")] if empty else rest)]

    def _paged(self, lists: list[list[Node]], sizes: list[int], page: int) -> list[list[Node]]:
        """Return each list's part of a page. Past the end it is the last page."""
        self.pages = max([1, *(ceil(len(nodes) / size) for nodes, size in zip(lists, sizes, strict=True) if size)])
        before = min(page, self.pages) - 1
        return [nodes[before * size :][:size] for nodes, size in zip(lists, sizes, strict=True)]

    def _flat(self, nodes: list[Node]) -> list[Component]:
        items, render = [self._items.of(node) for node in nodes], self._lens.render
        if render.kind == "tree":
            return [leaf(item) for item in items]
        if render.kind != "table" or not nodes:
            return items
        rows = [
            {"id": node.id, "cells": [short(self._fields.text(node, name)) for name in render.columns], "item": item}
            for node, item in zip(nodes, items, strict=True)
        ]
        return [{"kind": "table", "columns": list(render.columns), "rows": rows}]

    def _groups(self, group: Group, room: int, page: int) -> list[Component]:
        groups = list(query.grouped(self._fields, self.found.nodes, group).items())[: min(GROUPS, room)]
        # A progress bar means nothing if the work is grouped or filtered by its state.
        measured = not {group.by, *query.reads(self._query.select)}.intersection(query.STATE_FIELDS)
        lists = [nodes for _, nodes in groups]
        parts = self._paged(lists, shares([len(nodes) for nodes in lists], room), page)
        return [
            {
                "kind": "group",
                "key": short(key) or "(none)",
                "title": short(named.title if (named := self._fields.graph.nodes.get(key)) else key) or "(none)",
                "count": len(nodes),
                **(progress(self._fields, nodes) if measured else {}),
                **({"omitted": len(nodes) - len(part)} if len(part) < len(nodes) else {}),
                "children": self._flat(part),
            }
            for (key, nodes), part in zip(groups, parts, strict=True)
        ]

    def _offer_actions(self, items: list[Component]) -> None:
        nodes = [self._fields.graph.nodes[item["id"]] for item in items]
        for action in self._lens.actions:
            # A missing param disables the action.
            with suppress(Invalid):
                if self._params.bind(action.set):
                    matching = {node.id for node in query.select(self._fields, nodes, self._params.bind(action.on))}
                    for item in (item for item in items if item["id"] in matching):
                        item.setdefault("actions", []).append(action.model_dump(include={"id", "label", "confirm"}))


def tree(graph: Graph, items: Items, walk: Walk, nodes: list[Node], room: int) -> Component:
    """Return the tree of as many of `nodes` as fit, nearest first, with siblings in the order of `nodes`.

    A node that was not selected stays, as `context`, where it is the way to one that was.
    """
    rank = {node.id: number for number, node in enumerate(nodes)}
    shown = _tree_nodes(walk, rank, room)
    links = [walk.reached_by[node_id] for node_id in shown if node_id in walk.reached_by]
    below: dict[str, list[tuple[Link, bool]]] = defaultdict(list)
    for link in sorted(links, key=lambda link: rank.get(link.far, len(rank))):
        below[link.near].append((link, False))
    for link in _repeats(walk, shown, set(links))[: room - len(shown)]:
        below[link.near].append((link, True))

    def branch(node_id: str, link: Link | None, repeat: bool) -> Component:
        children = [] if repeat else [branch(one.far, one, again) for one, again in below[node_id]]
        marks = {"repeat": repeat, "context": node_id not in rank}
        return {
            "kind": "tree",
            "item": items.of(graph.nodes[node_id]),
            "edge": link and link.edge,
            "dir": link and link.dir,
            "label": link and edge_label(graph.registry, link.edge, link.dir),
            "children": children,
            **{name: True for name, marked in marks.items() if marked},
        }

    return branch(walk.nodes[0].id, None, False)


def leaf(item: Component) -> Component:
    return {"kind": "tree", "item": item, "edge": None, "dir": None, "label": None, "children": []}


def _tree_nodes(walk: Walk, selected: dict[str, int], room: int) -> dict[str, None]:
    shown = {walk.nodes[0].id: None}
    for node in walk.nodes:
        path, step = [], node.id
        while node.id in selected and step not in shown:
            path.append(step)
            step = walk.reached_by[step].near
        if len(shown) + len(path) > room:
            break
        shown.update(dict.fromkeys(path))
    return shown


def _repeats(walk: Walk, shown: dict[str, None], drawn: set[Link]) -> list[Link]:
    """Return the other edges among the nodes shown, each once, though a walk both ways meets it from both ends."""
    repeats = []
    for link in walk.repeats:
        if link.near in shown and link.far in shown and link.reversed() not in drawn:
            drawn.add(link)
            repeats.append(link)
    return repeats
