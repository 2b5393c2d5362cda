"""Draw a walk as `tree` components."""

from collections import defaultdict

from loreboard.graph.graph import Graph
from loreboard.graph.lenses.display import Items, edge_label
from loreboard.graph.lenses.traversal import Link, Walk
from loreboard.model.node import Node
from loreboard.model.viewtree import Component


def tree(graph: Graph, items: Items, walk: Walk, nodes: list[Node], room: int) -> Component:
    """Return the tree of as many of `nodes` as fit, nearest first, with siblings in the order of `nodes`.

    A node that was not selected stays, as `context`, where it is the way to one that was.
    """
    rank = {node.id: number for number, node in enumerate(nodes)}
    shown = _shown(walk, rank, room)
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


def _shown(walk: Walk, selected: dict[str, int], room: int) -> dict[str, None]:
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
