"""Render a lens or a workspace: first all that reads the graph, then the custom code, which may take a while."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from loreboard.errors import Invalid
from loreboard.graph.lenses import views
from loreboard.graph.lenses.catalog import Catalog
from loreboard.graph.lenses.definition import read_layout, read_lens
from loreboard.graph.lenses.display import short
from loreboard.graph.lenses.fields import Fields
from loreboard.graph.lenses.params import Params
from loreboard.graph.lenses.syntax import Slot
from loreboard.model.dates import timestamp
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.scripts import ScriptError, Scripts
from loreboard.model.viewtree import Component

CUSTOM_NODES = 5000
CUSTOM_CHARS = 20_000


@dataclass(frozen=True)
class _Script:
    """A custom view whose script has yet to run."""

    view: Component
    code: str
    nodes: list[dict[str, Any]]
    params: Mapping[str, str]


class Rendering:
    """Renders one view: `draw` under the graph's lock, then `finish` outside it. Both may raise `Invalid`."""

    def __init__(self, fields: Fields, catalog: Catalog, viewer: str) -> None:
        self._fields, self._catalog, self._viewer = fields, catalog, viewer
        self._scripts: list[_Script] = []

    def draw(self, lens_id: str, given: Mapping[str, str], room: int, page: int | None = None) -> Component:
        """With a `page`, a lens's view shows that page of its nodes, and says how many `pages` there are."""
        file = self._catalog.file(lens_id)
        if file is None:
            raise self._catalog.unknown(lens_id)
        if file.get("type").lower() == "workspace":
            return self._workspace(file, self.params(file, given), room)
        return self._lens(file, self.params(file, given), room, page)

    def finish(self, scripts: Scripts, now: datetime) -> list[str]:
        """Fill in the custom views, and return the ids of the nodes they were given."""
        for script in self._scripts:
            try:
                script.view["children"] = _custom(scripts, script, now)
            except Invalid as error:
                if "span" not in script.view:
                    raise
                script.view["children"] = [views.text(str(error), "error")]
        return [node["id"] for script in self._scripts for node in script.nodes]

    def params(self, file: NodeFile, given: Mapping[str, str]) -> Params:
        return Params(given, self._viewer, next(iter(Node.of(file).targets("focuses-on")), ""))

    def _lens(self, file: NodeFile, params: Params, room: int, page: int | None = None) -> Component:
        lens = read_lens(file.body)
        drawing = views.Drawing(self._fields, lens, params)
        nodes = drawing.found.nodes
        children = [] if lens.code else drawing.components(room, page)
        view = _view(lens.render.kind, params.fill(lens.render.title or file.get("title")), file.get("id"), params)
        view |= {"count": len(nodes), **views.progress(self._fields, drawing.found.scope), "children": children}
        if page:
            view["pages"] = drawing.pages
        if lens.code:
            headers = headers_of(self._fields, nodes[:CUSTOM_NODES])
            self._scripts.append(_Script(view, lens.code, headers, params.values))
        return view

    def _workspace(self, file: NodeFile, params: Params, room: int) -> Component:
        layout = read_layout(file.body)
        slots = [self._slot(slot, params, room // len(layout.slots)) for slot in layout.slots]
        view = _view("workspace", params.fill(file.get("title")), file.get("id"), params)
        return view | {"count": sum(slot["count"] for slot in slots), "columns": layout.columns, "children": slots}

    def _slot(self, slot: Slot, outer: Params, room: int) -> Component:
        file = self._catalog.file(slot.lens)
        try:
            if file is None or file.get("type").lower() != "lens":
                raise Invalid(f"there is no lens {slot.lens}")
            view = self._lens(file, self.params(file, outer.bind(slot.params)), room)
        except Invalid as error:
            view = _view("list", slot.lens, slot.lens, Params({}, "", ""))
            view |= {"count": 0, "children": [views.text(str(error), "error")]}
        view |= {"title": short(outer.fill(slot.title)) or view["title"], "span": slot.span}
        return view


def headers_of(fields: Fields, nodes: list[Node]) -> list[dict[str, Any]]:
    names = ("id", "type", "title", "summary", "status", "project", "date", "lifecycle")
    readers = [(name, fields.reader(name)) for name in names]
    return [
        {
            **node.extra,
            **{name: value for name, read in readers if (value := read(node))},
            "edges": [{"type": kind, "to": to} for kind, to in node.edges],
        }
        for node in nodes
    ]


def _view(kind: str, title: str, lens_id: str, params: Params) -> Component:
    used = dict(sorted(params.used.items()))
    return {"kind": "view", "as": kind, "title": short(title), "lens_id": lens_id, "params": used}


def _custom(scripts: Scripts, script: _Script, now: datetime) -> list[Component]:
    context = {"params": dict(sorted(script.params.items())), "now": timestamp(now.timestamp())}
    try:
        result = scripts.call(script.code, "render", script.nodes, context)
    except ScriptError as error:
        raise Invalid(f"custom: render() failed: {error}") from None
    if not isinstance(result, str):
        raise Invalid("custom: render() must return a string")
    cut = f"The text is cut at {CUSTOM_CHARS:,} of its {len(result):,} characters."
    return [
        views.text(result[:CUSTOM_CHARS], "custom"),
        *([views.text(cut, "note")] if len(result) > CUSTOM_CHARS else []),
        *views.left_out(len(script.nodes), script.view["count"]),
    ]
