"""Choose labels and colours for nodes and edges, using the `display` hints in schemas."""

from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from loreboard.graph.lenses.fields import Fields
from loreboard.graph.lenses.params import PLACEHOLDER
from loreboard.graph.lifecycle import is_terminal
from loreboard.graph.registry import Registry
from loreboard.model.header import clip
from loreboard.model.node import Node
from loreboard.model.viewtree import Component

TEXT_CHARS = 240

_TONES = {
    status: tone
    for tone, statuses in {
        "positive": "done resolved answered completed merged succeeded",
        "warning": "blocked held failed at-risk",
        "queued": "open proposed pending",
        "active": "active in-progress running",
    }.items()
    for status in statuses.split()
}
# The built-in edge types, as read from their target.
_REVERSE = {
    "constrained-by": "constrains",
    "governed-by": "governs",
    "derived-from": "led to",
    "decided-in": "settled",
    "resolves": "resolved by",
    "triggered-by": "triggered",
    "performs": "performed by",
    "relates-to": "relates to",
    "mentions": "mentioned by",
    "assigned": "works on",
    "stewards": "stewarded by",
    "routed-to": "was asked",
}


class Hints(BaseModel):
    name: str = Field(default="", max_length=64)
    hue: float | None = Field(default=None, ge=0, le=360)
    statuses: dict[str, Literal["positive", "warning", "queued", "active"]] = {}
    forward: str = Field(default="", max_length=64)
    reverse: str = Field(default="", max_length=64)


_NO_HINTS = Hints()


def _hints(payload: BaseModel | None) -> Hints:
    """Return a type's valid display hints. They are not checked on write, and a bad one must not fail a view."""
    given = ((payload and payload.model_extra) or {}).get("display")
    if not isinstance(given, dict):
        return _NO_HINTS
    try:
        return Hints.model_validate(given)
    except ValidationError as error:
        bad = {fault["loc"][0] for fault in error.errors()}
        return Hints.model_validate({key: value for key, value in given.items() if key not in bad})


def tone(registry: Registry, node: Node) -> str | None:
    """Return the colour of a node's status chip: positive, warning, queued or active."""
    return _hints(registry.node_type(node.type)).statuses.get(node.status) or _TONES.get(node.status)


def edge_label(registry: Registry, edge_type: str, direction: str) -> str:
    """Return the words between a parent and its child in a tree."""
    edge = registry.edge_types.get(edge_type)
    if direction == "out":
        return _hints(edge).forward or short(edge_type).replace("-", " ")
    inverse = edge.inverse_label.replace("-", " ") if edge and edge.inverse_label else ""
    return _hints(edge).reverse or inverse or _REVERSE.get(edge_type) or f"← {short(edge_type)}"


def short(text: str) -> str:
    # An imported field may be a megabyte long.
    return clip(text[: 4 * TEXT_CHARS], TEXT_CHARS)


class Items:
    """Makes the `item` components of one view."""

    def __init__(self, fields: Fields, label: str) -> None:
        self._fields = fields
        self._label = label

    def of(self, node: Node) -> Component:
        registry = self._fields.graph.registry
        hints = _hints(registry.node_type(node.type))
        label = PLACEHOLDER.sub(lambda match: short(self._fields.text(node, match[1])), self._label)
        extras = {"type_name": hints.name or None, "hue": hints.hue, "flag": self._flag(node)}
        return {
            "kind": "item",
            "id": node.id,
            "type": node.type,
            "title": short(node.title),
            "label": short(label or node.title),
            "summary": short(node.summary),
            "status": short(node.status) or None,
            "tone": tone(registry, node),
            "project": short(node.project) or None,
            **{key: value for key, value in extras.items() if value is not None},
        }

    def _flag(self, node: Node) -> str | None:
        """Return resolved, blocked or superseded if a node's edges say so and its status does not."""
        state = self._fields.lifecycles[node.id]
        if state == "done":
            return None if is_terminal(self._fields.graph, node) else "resolved"
        return state if state in ("blocked", "superseded") and state != node.status else None
