"""A page of the queue as a view tree, for hosts that draw one."""

from collections.abc import Sequence
from typing import Any

from loreboard.graph.queue.items import Item
from loreboard.graph.registry import Registry
from loreboard.model.node import Node


def view_tree(
    registry: Registry, nodes: Sequence[Node], items: Sequence[Item], count: int, project: str
) -> dict[str, Any]:
    children = [
        {
            "kind": "item",
            **{key: item[key] for key in ("id", "type", "title", "status", "project", "score", "suggest", "why")},
            "label": node.title,
            "summary": node.summary,
            "tone": None,
        }
        for node, item in zip(nodes, items, strict=True)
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
