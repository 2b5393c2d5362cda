"""The web interface. Pages are drawn here; what they change goes through the REST and board routes."""

from starlette.routing import Route

from loreboard.runtime.core import Core
from loreboard.server.web import shared_links, sign_in, templating
from loreboard.server.web.pages import (
    assumptions,
    board_list,
    boards,
    card_editor,
    card_page,
    home,
    lenses,
    nodes,
    people,
    projects,
    runs,
    search,
)


def routes(core: Core) -> list[Route]:
    modules = (
        home,
        search,
        projects,
        nodes,
        assumptions,
        lenses,
        runs,
        people,
        boards,
        board_list,
        card_editor,
        card_page,
    )
    return [
        *(route for module in modules for route in module.page.routes(core)),
        *shared_links.routes(core),
        *sign_in.routes(core),
        templating.ASSET_ROUTE,
    ]
