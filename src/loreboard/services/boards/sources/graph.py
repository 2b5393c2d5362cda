"""The `graph` kind: this home's own graph, read as nobody in particular."""

from typing import Any

import orjson
from pydantic import BaseModel

from loreboard.errors import LoreError, SourceFailed
from loreboard.graph.lenses.syntax import Query
from loreboard.model.api.digests import QueryGraph
from loreboard.model.api.history import GetAnalytics
from loreboard.model.api.lenses import RenderLens
from loreboard.model.api.nodes import GetNode
from loreboard.model.api.queue import GetQueue
from loreboard.model.node import Actor
from loreboard.model.values import Json, with_path
from loreboard.outbound.results import Budget
from loreboard.runtime.core import Core
from loreboard.services.boards.sources.graph_fields import NO_VIEWER, SELECTED_NODES, GraphSource
from loreboard.services.digests import query
from loreboard.services.history import operations as history
from loreboard.services.lenses import operations as lenses
from loreboard.services.nodes import reads
from loreboard.services.queue import ranking

# Without a person there are no mutes and no routed questions, and a read counts as nobody's work.
_NOBODY = Actor(None, "", "", "board")
# Where a view says when it was made, which is no news.
_CLOCKS = {"queue": "generated_at", "analytics": "window.now"}


def read_graph(core: Core, source: GraphSource, projections: Json) -> Any:
    """Blocks. Raises `SourceFailed`."""
    request = source.request(projections)
    try:
        value = _answer(core, request)
        Budget().spend(len(orjson.dumps(value)))
        return value
    except LoreError as error:
        # The catalog that follows an unknown lens's name would fill the card.
        said = error.message.partition("\nChoose one of these:")[0]
        cause = f"the lens uses $viewer: {NO_VIEWER}" if "missing param viewer" in said else said
        raise SourceFailed(f"graph.{source.view}: {cause}") from None


def is_same(source: GraphSource, old: Any, new: Any) -> bool:
    if clock := _CLOCKS.get(source.view):
        old, new = with_path(old, clock, None), with_path(new, clock, None)
    return bool(old == new)


def _answer(core: Core, request: BaseModel) -> Any:
    match request:
        case GetQueue():
            return ranking.queue(core, _NOBODY, request).model_dump(mode="json")
        case QueryGraph():
            return query.query_graph(core, _NOBODY, request).model_dump(mode="json")
        case GetNode():
            return reads.get_node(core, _NOBODY, request).model_dump(mode="json")
        case GetAnalytics():
            return history.report(core, _NOBODY, request).model_dump(mode="json")
        case RenderLens():
            return lenses.view_of(core, _NOBODY, request.lens_id, request.params, lenses.PAGE_ITEMS)
        case Query():
            return lenses.headers(core, request, SELECTED_NODES)
    raise TypeError(request)
