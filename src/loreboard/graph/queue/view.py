"""A page of the queue as a view tree, for hosts that draw one."""

from collections.abc import Sequence

from loreboard.graph.lenses.display import Items
from loreboard.graph.lenses.fields import Fields
from loreboard.graph.queue.items import Item
from loreboard.model.node import Node
from loreboard.model.viewtree import Component

_AS_IN_A_LENS = ("kind", "id", "type", "title", "label", "summary", "status", "tone", "project")
_RANKED = ("score", "suggest", "why")


def view_tree(fields: Fields, nodes: Sequence[Node], items: Sequence[Item], count: int, project: str) -> Component:
    children = [
        {key: shown[key] for key in _AS_IN_A_LENS} | {key: item[key] for key in _RANKED}
        for shown, item in zip(map(Items(fields, "").of, nodes), items, strict=True)
    ]
    return {
        "kind": "view",
        "as": "list",
        "title": f"Queue for {project}" if project else "Queue",
        "lens_id": None,
        "params": {"project": project} if project else {},
        "count": count,
        "children": [{"kind": "list", "children": children}],
    }
