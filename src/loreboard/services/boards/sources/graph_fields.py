"""What a `graph` source may ask for. Each view's options are those of its REST twin."""

from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from loreboard.errors import Invalid, SourceFailed
from loreboard.graph.lenses.params import Params, is_param, mentioned
from loreboard.graph.lenses.syntax import Query
from loreboard.model.api.digests import QueryGraph
from loreboard.model.api.history import GetAnalytics
from loreboard.model.api.lenses import RenderLens
from loreboard.model.api.nodes import GetNode
from loreboard.model.api.queue import GetQueue
from loreboard.model.problems import describe, quoted
from loreboard.model.values import Json
from loreboard.services.boards.sources.templates import Filler, as_text

SELECTED_NODES = 10_000
NO_VIEWER = "a card is shared, so it has no viewer; name a person by id"

_REQUESTS: dict[str, type[BaseModel]] = {
    "queue": GetQueue,
    "lens": RenderLens,
    "select": Query,
    "digest": QueryGraph,
    "node": GetNode,
    "analytics": GetAnalytics,
}
# The keys that may stand beside a view's own.
_BESIDE = {"lens": ("params",), "select": ("sort", "limit")}
# For a view that is given as text, the field that takes it.
_SUBJECTS = {"lens": "lens_id", "digest": "query", "node": "id"}
# Required, and any text will do, so a template needs no excuse.
_TEXTS = {*_SUBJECTS.values(), "root_id"}


class GraphSource(NamedTuple):
    view: str
    # Its request's fields, as written: any string may be a template.
    fields: Json
    args: Json

    def request(self, projections: Json) -> BaseModel:
        """Raises `SourceFailed`."""
        values = projections | self.args
        fields = _with_params(self.fields, values) if self.view == "select" else self.fields
        return _decoded(self.view, Filler(values).json(fields))


def graph_source(given: Any) -> GraphSource:
    """Raises `SourceFailed`. A template is judged once it has been filled."""
    views = [name for name in _REQUESTS if name in given] if isinstance(given, dict) else []
    if len(views) != 1:
        raise SourceFailed(f"graph must be an object with exactly one of: {', '.join(_REQUESTS)}")
    view, args = views[0], given.get("args", {})
    beside = _BESIDE.get(view, ())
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
        raise SourceFailed(f'graph.queue: assignee "me": {NO_VIEWER}')
    if {"viewer", "viewer?"} & {*mentioned(fields), *(params if isinstance(params, dict) else ())}:
        raise SourceFailed(f"graph.{view}: $viewer: {NO_VIEWER}")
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
