from starlette.routing import Route

from loreboard.services.core import Core


def routes(core: Core) -> list[Route]:
    return []
