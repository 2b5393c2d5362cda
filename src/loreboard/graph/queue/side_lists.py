"""The lists that go beside the ranking: questions, findings, captures and reviews."""

from typing import Any

from loreboard.graph.queue.facts import FINDING, PENDING, QUESTION
from loreboard.graph.queue.selection import Selection
from loreboard.model.api.queue import SIDE_LIST_ENTRIES, Routed
from loreboard.model.node import Node

_MAX_KEPT = 5000


class SideLists:
    """Keeps the entries it has made, because nearly all are the same from one request to the next."""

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
