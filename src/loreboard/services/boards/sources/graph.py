"""The `graph` kind: this home's own graph, read with no viewer. Each view takes its REST route's options."""

import asyncio
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel, ValidationError

from loreboard.errors import Invalid, LoreError, SourceFailed
from loreboard.graph.lenses.params import Params, is_param, mentioned
from loreboard.graph.lenses.syntax import Query
from loreboard.model.api.digests import QueryGraph
from loreboard.model.api.history import GetAnalytics
from loreboard.model.api.lenses import RenderLens
from loreboard.model.api.nodes import GetNode
from loreboard.model.api.queue import GetQueue
from loreboard.model.node import Actor
from loreboard.model.problems import describe, quoted
from loreboard.model.values import Fetched, Json, with_path
from loreboard.outbound.results import Budget
from loreboard.runtime.core import Core
from loreboard.services.boards.sources.base import Filler, SourceKind, SourceRequest, as_text
from loreboard.services.digests import query
from loreboard.services.history import operations as history
from loreboard.services.lenses import operations as lenses
from loreboard.services.nodes import reads
from loreboard.services.queue import ranking

SELECTED_NODES = 10_000
_NO_VIEWER = "a card is shared, so it has no viewer; name a person by id"

_REQUESTS: dict[str, type[BaseModel]] = {
    "queue": GetQueue,
    "lens": RenderLens,
    "select": Query,
    "digest": QueryGraph,
    "node": GetNode,
    "analytics": GetAnalytics,
}
# The keys that may stand beside a view's own.
_SIBLING_KEYS = {"lens": ("params",), "select": ("sort", "limit")}
# For a view that is given as text, the field that takes it.
_SUBJECTS = {"lens": "lens_id", "digest": "query", "node": "id"}
# Required fields that take any text, so an unfilled template passes their check.
_TEXTS = {*_SUBJECTS.values(), "root_id"}
# Without a person there are no mutes and no routed questions, and a read counts as nobody's work.
_ANONYMOUS = Actor(None, "", "", "board")
# Where a view holds the time that it was made. A change there alone does not count.
_TIMESTAMP_PATHS = {"queue": "generated_at", "analytics": "window.now"}
_GUIDE = {
    "description": "Reads the team's graph, with no URL or token, and refreshes by itself when the graph changes. Give "
    "one of queue, lens, select, digest, node or analytics. Strings are templates. A card is shared, so there is no "
    '"me" or $viewer.',
    "fields": {
        "queue": "{project?, assignee?, type?, exclude_type?, limit? (20, at most 100), offset?}",
        "lens": 'A lens or workspace id, with "params": {…} beside it.',
        "select": 'A lens\'s select clause, such as {"type": "task", "lifecycle": ["live", "blocked"]}. Beside it may '
        f'stand "sort": {{by, dir}} and "limit". Fails if over {SELECTED_NODES} nodes match. "$name?" is a '
        "projection's value, and drops its condition if that is empty.",
        "digest": "Text to look for, or {query | root_id, project?, mode?, min_sim?}.",
        "node": "A node id.",
        "analytics": "{project?, type?, weeks? (12), top?, aging?}",
        "args": "Fixed values for templates. They win over projections.",
    },
    "results": {
        "queue": "{count, items: [{id, title, type, status, project, priority, score, suggest, why, blocked_by?, "
        "lease_by_name?}], counts_by_type, counts_by_suggest, questions, pending}",
        "lens": "The view tree of a lens: {title, count, progress?, children}",
        "select": "[{id, type, title, summary, status, project, date, lifecycle, edges: [{type, to}], …other fields}]",
        "digest": "{found, text, node_ids}",
        "node": "{id, frontmatter, raw, revision, superseded_by?}",
        "analytics": "{weekly: [{week, created, completed, backlog}], totals, cycleTimeDays, wip: {open}, bottlenecks}",
    },
    "example": {"bindTo": "work", "outputFile": "work.json", "graph": {"queue": {"limit": 10}}},
}


class GraphSource(NamedTuple):
    view: str
    # Its request's fields, as written: any string may be a template.
    fields: Json
    args: Json

    def request(self, projections: Json) -> BaseModel:
        """Fill in the templates and return the view's request, or raise `SourceFailed`."""
        values = projections | self.args
        fields = _with_params(self.fields, values) if self.view == "select" else self.fields
        return _decoded(self.view, Filler(values).json(fields))


class GraphKind(SourceKind[GraphSource]):
    def __init__(self, core: Core) -> None:
        self._core = core

    def guide(self) -> Json:
        return {"graph": _GUIDE}

    def parse(self, given: Any, _key: str) -> GraphSource:
        return graph_source(given)

    async def fetch(self, fields: GraphSource, request: SourceRequest) -> Fetched:
        return Fetched(await asyncio.to_thread(read_graph, self._core, fields, request.projections), self._core.clock())


def read_graph(core: Core, source: GraphSource, projections: Json) -> Any:
    """Return a source's result, or raise `SourceFailed`. This blocks."""
    request = source.request(projections)
    try:
        value = _answer(core, request)
        Budget().spend(len(orjson.dumps(value)))
        return value
    except LoreError as error:
        # The catalog that follows an unknown lens's name would fill the card.
        said = error.message.partition("\nChoose one of these:")[0]
        cause = f"the lens uses $viewer: {_NO_VIEWER}" if "missing param viewer" in said else said
        raise SourceFailed(f"graph.{source.view}: {cause}") from None


def is_same(source: GraphSource, old: Any, new: Any) -> bool:
    if clock := _TIMESTAMP_PATHS.get(source.view):
        old, new = with_path(old, clock, None), with_path(new, clock, None)
    return bool(old == new)


def _answer(core: Core, request: BaseModel) -> Any:
    match request:
        case GetQueue():
            return ranking.queue(core, _ANONYMOUS, request).model_dump(mode="json")
        case QueryGraph():
            return query.query_graph(core, _ANONYMOUS, request).model_dump(mode="json")
        case GetNode():
            return reads.get_node(core, _ANONYMOUS, request).model_dump(mode="json")
        case GetAnalytics():
            return history.report(core, _ANONYMOUS, request).model_dump(mode="json")
        case RenderLens():
            return lenses.view_of(core, _ANONYMOUS, request.lens_id, request.params, lenses.PAGE_ITEMS)
        case Query():
            return lenses.headers(core, request, SELECTED_NODES)
    raise TypeError(request)


def graph_source(given: Any) -> GraphSource:
    """Parse a source, or raise `SourceFailed`. Fields with templates are checked later, once filled."""
    views = [name for name in _REQUESTS if name in given] if isinstance(given, dict) else []
    if len(views) != 1:
        raise SourceFailed(f"graph must be an object with exactly one of: {', '.join(_REQUESTS)}")
    view, args = views[0], given.get("args", {})
    beside = _SIBLING_KEYS.get(view, ())
    _refuse_unknown("graph", given, [view, *beside, "args"])
    if not isinstance(args, dict):
        raise SourceFailed("graph.args must be an object")
    fields = _fields(view, given[view]) | {key: given[key] for key in beside if key in given}
    fields = {key: value for key, value in fields.items() if value is not None}
    _decoded(view, fields, unfilled=True)
    return GraphSource(view, fields, args)


def _with_params(fields: Json, values: Json) -> Json:
    """Bind `$name` as a lens does, but to a template, so that no value is ever read as one."""
    try:
        return Params({name: f"{{{{{name}}}}}" for name in values if as_text(values[name])}, "", "").bind(fields)
    except Invalid as error:
        raise SourceFailed(f"graph.select: {error.message}; give a projection or arg of that name") from None


def _fields(view: str, given: Any) -> Json:
    if view in _SUBJECTS and isinstance(given, str) and given.strip():
        return {_SUBJECTS[view]: given}
    if view in ("lens", "node"):
        raise SourceFailed(f"graph.{view} must be the id of a {view}")
    if not isinstance(given, dict):
        raise SourceFailed(f"graph.{view} must be {'text to look for, or ' * (view == 'digest')}an object")
    if view == "select":
        return {"select": given}
    _refuse_unknown(f"graph.{view}", given, [name for name in _REQUESTS[view].model_fields if name != "session"])
    return {key: ",".join(map(str, value)) if isinstance(value, list) else value for key, value in given.items()}


def _refuse_unknown(place: str, given: Json, known: list[str]) -> None:
    if unknown := [key for key in given if key not in known]:
        raise SourceFailed(f"{place}: unknown key {quoted(unknown[0])}; the keys are {', '.join(known)}")


def _decoded(view: str, fields: Json, *, unfilled: bool = False) -> BaseModel:
    params = fields.get("params")
    if str(fields.get("assignee")).strip() == "me":
        raise SourceFailed(f'graph.queue: assignee "me": {_NO_VIEWER}')
    if {"viewer", "viewer?"} & {*mentioned(fields), *(params if isinstance(params, dict) else ())}:
        raise SourceFailed(f"graph.{view}: $viewer: {_NO_VIEWER}")
    if unfilled and view != "select":
        fields = {key: value for key, value in fields.items() if key in _TEXTS or not _is_template(value)}
    elif unfilled and (_is_template(limit := fields.get("limit")) or is_param(limit)):
        fields = fields | {"limit": 1}
    try:
        return _REQUESTS[view].model_validate(fields)
    except ValidationError as error:
        raise SourceFailed(*(f"graph.{view}: {one}" for one in describe(error))) from None


def _is_template(value: Any) -> bool:
    return isinstance(value, str) and "{{" in value
