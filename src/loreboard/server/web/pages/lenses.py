"""The lenses and workspaces on offer, and each one drawn."""

from starlette.responses import Response

from loreboard.errors import Invalid
from loreboard.graph.lenses.pages import macros
from loreboard.graph.writes.credentials import withheld
from loreboard.model.api.lenses import LENS_PAGE, LIST_LENSES
from loreboard.server import replies
from loreboard.server.web.routing import Pages, Visit, page_number, paged
from loreboard.services.lenses import operations as lenses

ITEMS = 200
# No param can have this name.
_PAGE = "lens.page"

page = Pages()


@page("/lenses", like=LIST_LENSES)
def catalog(visit: Visit) -> Response:
    return visit.show("lenses/catalog", section="Lenses", entries=visit.call(LIST_LENSES).lenses)


@page("/lenses/{lens_id}", like=LENS_PAGE)
def lens(visit: Visit) -> Response:
    entry = lenses.describe(visit.core, visit["lens_id"])
    given = {name: value for name, value in visit.request.query_params.items() if value and name != _PAGE}
    lacking = [name for name in entry.params if not name.endswith("?") and name not in given]
    view, failure = None, None
    try:
        view = (
            None
            if lacking
            else lenses.view_of(visit.core, visit.actor, entry.id, given, ITEMS, page_number(visit[_PAGE]))
        )
    except Invalid as error:
        failure = replies.coded(error)
    # A param that only an action or a title reads is not in the catalog, and must outlive a change of the others.
    used = {name: value for name, value in (view or {}).get("params", {}).items() if name in given.keys() - {"viewer"}}
    required = dict.fromkeys(used, False) | {name.rstrip("?"): not name.endswith("?") for name in entry.params}
    return visit.show(
        "lenses/lens",
        failure.status if failure else 200,
        section="Lenses",
        view_macros=macros(),
        entry=entry,
        view=view,
        pages=paged(visit, _PAGE, range((view or {}).get("pages", 1)), 1),
        failure=failure,
        lacking=lacking,
        required=required,
        params={name: withheld(given[name]) for name in required if name in given},
    )
