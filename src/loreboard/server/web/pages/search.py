"""Search, beside what an agent would be told for the same words or file."""

from collections.abc import Mapping
from math import ceil
from typing import Any

from starlette.responses import Response

from loreboard.model.api.search import BROWSE, EXPLAIN_DIGEST, SEARCH_FILTERS
from loreboard.server.web.routing import Pages, Visit, page_number

ROWS = 20

_FIELDS = ("q", "type", "project", "status", "label", "author", "mode", "root")

page = Pages()


@page("/search")
def search(visit: Visit) -> Response:
    found = _found(visit, visit.request.query_params)
    return visit.show("search/page", section="Search", filters=visit.call(SEARCH_FILTERS), **found)


@page("/search/results", "POST")
def results(visit: Visit) -> Response:
    """Show results for a POSTed query, since a prompt can be too long for a URL."""
    return visit.show("search/results", **_found(visit, visit.body))


def _found(visit: Visit, given: Mapping[str, Any]) -> dict[str, Any]:
    asked = {name: given.get(name) or "" for name in _FIELDS}
    number = page_number(str(given.get("page", "")))
    hits = visit.call(BROWSE, **asked, offset=(number - 1) * ROWS, limit=ROWS)
    if hits.total is not None and number > 1 and not hits.hits:
        # The list has shrunk, or the address was made up.
        return _found(visit, {**asked, "page": ceil(hits.total / ROWS)})
    told, root = None, "" if asked["q"].strip() else asked["root"]
    if asked["q"].strip() or root:
        mode = asked["mode"] or None
        subject = {"files": [hits.path]} if hits.path else {"query": asked["q"], "root_id": root}
        told = visit.call(EXPLAIN_DIGEST, **subject, project=hits.path_project or asked["project"], mode=mode)
    return {"asked": asked | {"root": root}, "hits": hits, "told": told, "number": number, "start": (number - 1) * ROWS}
