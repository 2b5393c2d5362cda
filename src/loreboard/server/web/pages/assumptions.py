"""The page on which a decision is given a card's value to assume."""

from starlette.responses import Response

from loreboard.model.api.browsing import LIST_EDITIONS
from loreboard.server.web.routing import Pages, Visit, paged
from loreboard.services.boards.assumptions import all_offers

OFFER_ROWS = 25

page = Pages()


@page("/nodes/{id}/assume")
def assume(visit: Visit) -> Response:
    node = visit.call(LIST_EDITIONS, id=visit["id"], limit=1).node
    return visit.show("nodes/assume", node=node, offers=paged(visit, "page", all_offers(visit.core), OFFER_ROWS))
