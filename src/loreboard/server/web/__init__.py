"""The web interface. Pages are drawn here; what they change goes through the REST and board routes."""

from importlib import import_module

from starlette.routing import Route

from loreboard.runtime.core import Core
from loreboard.server.web import assets, routing, sign_in

# Importing one of these registers its pages.
_PAGES = "home search nodes lenses runs people boards board_list card_editor card_page"
for _module in _PAGES.split():
    import_module(f"loreboard.server.web.pages.{_module}")


def routes(core: Core) -> list[Route]:
    return [*routing.routes(core), *sign_in.routes(core), assets.ROUTE]
