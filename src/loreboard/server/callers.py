"""Who sent a request: bearer tokens, the session cookie with its CSRF check, and rate limits."""

import hmac
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import Response

from loreboard.errors import Forbidden, Unauthorized
from loreboard.model.node import Actor
from loreboard.runtime import tracing
from loreboard.runtime.core import Core
from loreboard.services.auth import sessions
from loreboard.services.auth.access import authenticate, hash_of
from loreboard.services.auth.rate_limits import RateLimits
from loreboard.services.auth.sessions import SESSION_SECONDS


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
    if not token and via != "mcp" and (session := session_of(core, request)):
        _check_csrf(request, session)
        return sessions.holder(core, session)
    return authenticate(core, token, via)


def caller(core: Core, request: Request, via: str, check: Callable[[], Actor] | None = None, cost: int = 1) -> Actor:
    """Authenticate a request, by `check` if given, and hold it to the rate limits."""
    token, rate_limits = bearer_token(request), core.part(RateLimits)
    try:
        actor = check() if check else identify(core, request, via)
    except Unauthorized:
        # Asking with no token is how a client discovers where to sign in.
        if token or check:
            rate_limits.failed(address_of(request), token or request.url.query or "cookie")
        raise
    if trace := tracing.current.get():
        trace.person = actor.person
    rate_limits.request(actor.credential.token, cost)
    return actor


def session_of(core: Core, request: Request) -> str:
    return request.cookies.get(_cookie_name(core, request), "")


def csrf_token(session: str) -> str:
    return hash_of(f"csrf {session}")


def _check_csrf(request: Request, session: str) -> None:
    """Refuse a cookie-authenticated API call unless one of our own pages made it."""
    # Links and event sources cannot add a header. The browser sets this one, and no page can.
    is_own_read = request.method in ("GET", "HEAD") and request.headers.get("sec-fetch-site") in ("same-origin", "none")
    # An attachment is on our origin, so the pages' policy would let one be loaded as a script or a stylesheet.
    if is_own_read and request.headers.get("sec-fetch-dest") in ("document", "empty"):
        return
    if not hmac.compare_digest(request.headers.get("x-csrf-token", "").encode(), csrf_token(session).encode()):
        raise Forbidden("this request did not come from a Loreboard page; reload the page and try again")


def set_session(core: Core, request: Request, response: Response, session: str) -> None:
    """Set the session cookie, or remove it if `session` is empty."""
    response.set_cookie(
        _cookie_name(core, request),
        session,
        max_age=SESSION_SECONDS if session else 0,
        secure=_is_https(core, request),
        httponly=True,
        samesite="lax",
    )


def _cookie_name(core: Core, request: Request) -> str:
    # Cookies ignore ports, so two servers on one machine would sign each other's users out.
    return f"{'__Host-' * _is_https(core, request)}loreboard-{request.url.port or 'session'}"


def _is_https(core: Core, request: Request) -> bool:
    return (core.settings.public_url or request.url.scheme).startswith("https")
