"""OAuth 2.1 for MCP connectors and command-line clients. None of these routes takes a bearer token."""

from functools import partial

from starlette.routing import Route

from loreboard.runtime.core import Core
from loreboard.server.oauth import endpoints, pages

_ROUTES = [
    ("/.well-known/oauth-protected-resource", "GET", endpoints.resource_metadata),
    ("/.well-known/oauth-protected-resource/mcp", "GET", endpoints.resource_metadata),
    ("/.well-known/oauth-authorization-server", "GET", endpoints.server_metadata),
    ("/oauth/register", "POST", endpoints.register),
    ("/oauth/authorize", "GET POST", pages.authorize),
    ("/oauth/token", "POST", endpoints.token),
    ("/oauth/revoke", "POST", endpoints.revoke),
    ("/oauth/device_authorization", "POST", endpoints.start_device),
    ("/oauth/device", "GET POST", pages.device),
]


def routes(core: Core) -> list[Route]:
    return [Route(path, partial(endpoint, core), methods=methods.split()) for path, methods, endpoint in _ROUTES]
