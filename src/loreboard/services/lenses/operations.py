"""Operations that list and render lenses."""

import threading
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
from loreboard.model.node import Actor, Node
from loreboard.model.problems import quoted
from loreboard.model.viewtree import Component, view_text
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers

handles = Handlers()

PAGE_ITEMS = 500
# Agent hosts cut a tool result at about 25,000 tokens, and may show the model the whole tree.
TOOL_ITEMS = 100
PARAMS = 32
PARAM_CHARS = 500


class _Follower:
    """A second index over the replica's nodes. A lens may read all of them, and must not hold up other requests."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._lock = threading.Lock()
        self._graph = Graph()
        self._lifecycles = Lifecycles(self._graph)
        self._changed = dict(core.cache.graph.nodes)
        core.cache.graph.watchers.append(self._note)

    def _note(self, _old: Node | None, new: Node) -> None:
        self._changed[new.id] = new

    def warm_up(self) -> None:
        """Catch up, and work out every node's lifecycle."""
        with self.reading():
            for node_id in self._graph.nodes:
                _ = self._lifecycles[node_id]

    @contextmanager
    def reading(self) -> Iterator[tuple[Fields, Catalog]]:
        """Catch up with the replica, and stay as it was then until the block ends."""
        core = self._core
        with self._lock:
            with core.read():
                changed, self._changed = self._changed, {}
            # In id order, which leaves little to do for the sort that every query makes.
            for node in sorted(changed.values(), key=attrgetter("id")):
                self._graph.put(node)
            yield (
                Fields(self._graph, self._lifecycles, core.now().date()),
                Catalog(self._graph, core.archive.file),
            )


def warm_up(core: Core) -> None:
    core.view(_Follower).warm_up()


@handles(LIST_LENSES)
def list_lenses(core: Core, _actor: Actor, _request: Nothing) -> Lenses:
    with core.view(_Follower).reading() as (_, catalog):
        entries = catalog.entries()
    return Lenses(lenses=entries, count=len(entries))


def describe(core: Core, lens_id: str) -> CatalogEntry:
    with core.view(_Follower).reading() as (_, catalog):
        return catalog.entry(lens_id)


def view_of(core: Core, actor: Actor, lens_id: str, params: Mapping[str, str], room: int) -> Component:
    return _render(core, actor, lens_id, params, room)[0]


@handles(LENS_ACTION)
def lens_action(core: Core, actor: Actor, request: LensAction) -> Written:
    given = _checked(request.lens_id, request.params)
    with core.view(_Follower).reading() as (fields, catalog):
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
    view, _ = _render(core, actor, request.lens_id, params, PAGE_ITEMS)
    # The address may hold a token.
    headers = {
        "Content-Security-Policy": pages.content_security_policy(),
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    match request.format:
        case "html":
            media_type, content = "text/html", pages.page(view).encode()
        case "text":
            media_type, content = "text/plain", f"{view_text(view)}\n".encode()
        case "json":
            media_type, content = "application/json", orjson.dumps(view)
    return Download(media_type, headers, iter([content]))


def _render(core: Core, actor: Actor, lens_id: str, given: Mapping[str, Any], room: int) -> tuple[Component, list[str]]:
    """Return the view, and the ids of the nodes that its custom code saw."""
    params = _checked(lens_id, given)
    with core.view(_Follower).reading() as (fields, catalog):
        rendering = _rendering(fields, catalog, actor)
        view = rendering.draw(lens_id, params, room)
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
    with core.view(_Follower).reading() as (fields, _):
        nodes = run(fields, query).nodes
        if len(nodes) > most:
            raise Invalid(f"{len(nodes)} nodes match, and the limit is {most}; narrow it, or add sort and limit")
        return headers_of(fields, nodes)
