"""Who sent a request, and to which address."""

from collections.abc import Callable

from starlette.requests import Request

from loreboard.errors import Unauthorized
from loreboard.model.node import Actor
from loreboard.runtime import tracing
from loreboard.runtime.core import Core
from loreboard.server import cookies
from loreboard.services.auth import sessions
from loreboard.services.auth.access import authenticate
from loreboard.services.auth.rate_limits import Throttle


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def base_url(core: Core, request: Request) -> str:
    """Return this server's address as the caller knows it. The Host has been checked."""
    return core.settings.public_url or f"{request.url.scheme}://{request.url.netloc}"


def identify(core: Core, request: Request, via: str) -> Actor:
    """Return who sent a request: the holder of its bearer token, or else of its session cookie."""
    token = bearer_token(request)
    if not token and via != "mcp" and (session := cookies.session_of(core, request)):
        cookies.check_intent(request, session)
        return sessions.holder(core, session)
    return authenticate(core, token, via)


def caller(core: Core, request: Request, via: str, check: Callable[[], Actor] | None = None, cost: int = 1) -> Actor:
    """Authenticate a request, by `check` if given, and hold it to the rate limits."""
    token, throttle = bearer_token(request), core.part(Throttle)
    try:
        actor = check() if check else identify(core, request, via)
    except Unauthorized:
        # Asking with no token is how a client discovers where to sign in.
        if token or check:
            throttle.failed(address_of(request), token or request.url.query or "cookie")
        raise
    if trace := tracing.current.get():
        trace.person = actor.person
    throttle.request(actor.credential.token, cost)
    return actor
