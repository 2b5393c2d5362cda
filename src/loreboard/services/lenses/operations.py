"""Operations that list and render lenses."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import orjson

from loreboard.errors import Invalid
from loreboard.graph.graph import Graph
from loreboard.graph.lenses import actions, pages
from loreboard.graph.lenses.catalog import Catalog
from loreboard.graph.lenses.fields import Fields, Lifecycles
from loreboard.graph.lenses.params import as_text
from loreboard.graph.lenses.query import run
from loreboard.graph.lenses.rendering import Rendering, headers_of
from loreboard.graph.lenses.syntax import Query
from loreboard.graph.lenses.views import items_in
from loreboard.graph.people.actors import person_node
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.model.api.base import Download, Nothing
from loreboard.model.api.lenses import (
    LENS_ACTION,
    LENS_PAGE,
    LIST_LENSES,
    RENDER_LENS,
    CatalogEntry,
    GetLensPage,
    LensAction,
    Lenses,
    Rendered,
    RenderLens,
)
from loreboard.model.api.nodes import Written
from loreboard.model.node import Actor
from loreboard.model.problems import quoted
from loreboard.model.viewtree import Component, view_text
from loreboard.runtime.core import Core
from loreboard.runtime.derived import Changes
from loreboard.services.handlers import Handlers

handles = Handlers()

PAGE_ITEMS = 500
# Agent hosts cut a tool result at about 25,000 tokens, and may show the model the whole tree.
TOOL_ITEMS = 100
PARAMS = 32
PARAM_CHARS = 500


class _GraphCopy:
    """A second graph over the same nodes. A lens may read all of them, and must not hold up other requests."""

    def __init__(self, _core: Core, _graph: Graph) -> None:
        self.graph = Graph()
        self.lifecycles = Lifecycles(self.graph)

    def update(self, changes: Changes) -> None:
        # In id order, which leaves little to do for the sort that every query makes.
        for node in sorted((new for _, new in changes), key=attrgetter("id")):
            self.graph.put(node)


@contextmanager
def _reading(core: Core) -> Iterator[tuple[Fields, Catalog]]:
    with core.derived(_GraphCopy).current() as copy:
        yield Fields(copy.graph, copy.lifecycles, core.now().date()), Catalog(copy.graph, core.archive.file)


def warm_up(core: Core) -> None:
    """Work out every node's lifecycle."""
    with core.derived(_GraphCopy).current() as copy:
        for node_id in copy.graph.nodes:
            _ = copy.lifecycles[node_id]


@handles(LIST_LENSES)
def list_lenses(core: Core, _actor: Actor, _request: Nothing) -> Lenses:
    with _reading(core) as (_, catalog):
        entries = catalog.entries()
    return Lenses(lenses=entries, count=len(entries))


def describe(core: Core, lens_id: str) -> CatalogEntry:
    with _reading(core) as (_, catalog):
        return catalog.entry(lens_id)


def view_of(
    core: Core, actor: Actor, lens_id: str, params: Mapping[str, str], room: int, page: int | None = None
) -> Component:
    return _render(core, actor, lens_id, params, room, page)[0]


@handles(LENS_ACTION)
def lens_action(core: Core, actor: Actor, request: LensAction) -> Written:
    given = _checked(request.lens_id, request.params)
    with _reading(core) as (fields, catalog):
        lens = catalog.file(request.lens_id)
        if lens is None:
            raise catalog.unknown(request.lens_id)
        params = _rendering(fields, catalog, actor).params(lens, given)
        node, values = actions.plan(fields, lens, params, request.action_id, request.node)
    return core.edit(actor, lambda draft: actions.apply(draft, node, values))


@handles(RENDER_LENS)
def render_lens(core: Core, actor: Actor, request: RenderLens) -> Rendered:
    if not request.lens_id:
        entries = list_lenses(core, actor, Nothing()).lenses
        return Rendered(count=len(entries), catalog=entries, lenses=[entry.id for entry in entries])
    view, scripted = _render(core, actor, request.lens_id, request.params, TOOL_ITEMS)
    node_ids = dict.fromkeys([*(item["id"] for item in items_in(view)), *scripted])
    return Rendered(lens_id=request.lens_id, count=view["count"], view=view, node_ids=list(node_ids)[:TOOL_ITEMS])


@handles(LENS_PAGE)
def lens_page(core: Core, actor: Actor, request: GetLensPage) -> Download:
    params = {name: value for name, value in (request.model_extra or {}).items() if name != "ticket"}
    return download(view_of(core, actor, request.lens_id, params, PAGE_ITEMS), request)


def download(view: Component, request: GetLensPage, link_ends: str = "") -> Download:
    """Return a view in the format that was asked for. A shared link's page says when the link ends."""
    # The address may hold a token.
    headers = {
        "Content-Security-Policy": pages.content_security_policy(),
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    match request.format:
        case "html":
            media_type, content = "text/html", pages.page(view, link_ends).encode()
        case "text":
            media_type, content = "text/plain", f"{view_text(view)}\n".encode()
        case "json":
            media_type, content = "application/json", orjson.dumps(view)
    return Download(media_type, headers, iter([content]))


def _render(
    core: Core, actor: Actor, lens_id: str, given: Mapping[str, Any], room: int, page: int | None = None
) -> tuple[Component, list[str]]:
    """Return the view, and the ids of the nodes that its custom code saw."""
    params = _checked(lens_id, given)
    with _reading(core) as (fields, catalog):
        rendering = _rendering(fields, catalog, actor)
        view = rendering.draw(lens_id, params, room, page)
    return view, rendering.finish(core.scripts, core.now())


def _rendering(fields: Fields, catalog: Catalog, actor: Actor) -> Rendering:
    viewer = person_node(fields.graph, actor.person)
    return Rendering(fields, catalog, viewer.id if viewer else "")


def _checked(lens_id: str, given: Mapping[str, Any]) -> dict[str, str]:
    if len(given) > PARAMS:
        raise Invalid(f"there are {len(given)} params; the limit is {PARAMS}")
    params = {name: as_text(value) for name, value in given.items()}
    # A mistyped link can put its token anywhere, and views and errors repeat what they are given.
    try:
        refuse_credentials(" ".join([lens_id, *params, *params.values()]))
    except Invalid:
        raise Invalid("the lens id or a param holds a credential; in a link, a token goes in token= alone") from None
    for name, value in given.items():
        if isinstance(value, dict | list) or len(params[name]) > PARAM_CHARS:
            raise Invalid(
                f"param {quoted(name)} must be a number, a boolean or text of at most {PARAM_CHARS} characters"
            )
    return params


def headers(core: Core, query: Query, most: int) -> list[dict[str, Any]]:
    """Return the header of each node that a query finds. Raises `Invalid` rather than leave any out."""
    with _reading(core) as (fields, _):
        nodes = run(fields, query).nodes
        if len(nodes) > most:
            raise Invalid(f"{len(nodes)} nodes match, and the limit is {most}; narrow it, or add sort and limit")
        return headers_of(fields, nodes)
