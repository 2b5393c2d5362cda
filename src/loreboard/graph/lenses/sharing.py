"""Cut a view down to what its page draws, for someone who may read nothing else."""

from loreboard.model.viewtree import Component

# By kind of component. A key that is added to a view later is not shared until it is listed here.
_DRAWN = {
    "view": ("as", "title", "params", "count", "progress", "columns", "span"),
    "group": ("title", "count", "progress", "omitted"),
    "list": (),
    "item": ("id", "type", "type_name", "hue", "label", "summary", "status", "tone", "flag"),
    "tree": ("label", "repeat", "context"),
    "table": ("columns",),
    "text": ("text", "role"),
}


def as_drawn(view: Component) -> Component:
    """Return the view without the fields that it carries only for signed-in clients, such as a table row's node."""
    return _drawn(view) | {"lens_id": view["lens_id"]}


def _drawn(part: Component) -> Component:
    kept = {key: part[key] for key in ("kind", *_DRAWN[part["kind"]]) if key in part}
    if "item" in part:
        kept["item"] = _drawn(part["item"])
    if "children" in part:
        kept["children"] = [_drawn(child) for child in part["children"]]
    if "rows" in part:
        kept["rows"] = [_row(row, part["columns"]) for row in part["rows"]]
    return kept


def _row(row: Component, columns: list[str]) -> Component:
    kept = {"cells": row["cells"]}
    if "id" in columns:
        kept["id"] = row["id"]
    if "status" in columns:
        kept["item"] = {"kind": "item", "tone": row["item"]["tone"]}
    return kept
