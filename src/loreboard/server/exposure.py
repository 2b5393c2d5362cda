"""Middleware that checks Host and Origin, so that a web page cannot reach us through its visitor's network."""

from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from loreboard.client.transport import is_loopback
from loreboard.errors import Forbidden, LoreError, Misdirected
from loreboard.model.header import split_items
from loreboard.server.rest import boards
from loreboard.settings import Settings

# Any page may call these, as an MCP client that runs in a browser must. None takes a cookie.
_OPEN = ("/.well-known/", "/oauth/register", "/oauth/token", "/oauth/revoke", "/oauth/device_authorization")
_EXPOSED = ["www-authenticate", "retry-after", "x-request-id"]


class Exposure:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._origins = [one.lower().rstrip("/") for one in (settings.public_url, *split_items(settings.allow_origins))]
        self._shared = CORSMiddleware(app, ["*"], ["*"], ["*"], expose_headers=_EXPOSED)
        self._knows_host = lru_cache(maxsize=256)(self._is_ours)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, path = Headers(scope=scope), scope["path"]
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        refusal: LoreError
        # A load balancer probes by address.
        if not self._knows_host(host) and path != "/healthz":
            refusal = Misdirected(
                "this server does not go by that Host; start it with --public-url https://<that host>"
            )
        elif not origin or origin == f"{scope['scheme']}://{host}":
            return await self._app(scope, receive, send)
        elif origin in self._origins or path.startswith(_OPEN):
            return await self._shared(scope, receive, send)
        elif is_loopback(_hostname(origin)):
            # A local tool may send its Origin, but only a listed page may read the reply.
            return await self._app(scope, receive, send)
        else:
            refusal = Forbidden(
                "requests from that Origin are refused; LOREBOARD_ALLOW_ORIGINS lists those that are not"
            )
        return await boards.responder_for(path)(refusal)(scope, receive, send)

    def _is_ours(self, host: str) -> bool:
        name, public = _hostname(f"//{host}"), _hostname(self._settings.public_url)
        # With TLS and no public URL, the certificate decides which names work.
        return bool(name) and (is_loopback(name) or name == public or bool(self._settings.tls_cert and not public))


def _hostname(url: str) -> str:
    try:
        parts = urlsplit(url)
        return (
            "" if parts.path or parts.query or parts.fragment or "@" in url or parts.port == 0 else parts.hostname or ""
        )
    except ValueError:
        return ""
