"""The session cookie, and when a request may use it in place of a token."""

import hmac

from starlette.requests import Request
from starlette.responses import Response

from loreboard.errors import Forbidden
from loreboard.runtime.core import Core
from loreboard.services.auth.access import hash_of
from loreboard.services.auth.sessions import SESSION_SECONDS


def session_of(core: Core, request: Request) -> str:
    return request.cookies.get(_name(core, request), "")


def csrf_token(session: str) -> str:
    return hash_of(f"csrf {session}")


def check_intent(request: Request, session: str) -> None:
    """A browser adds the cookie to any page's request, so an API call must show that one of ours made it."""
    # Links and event sources cannot add a header. The browser sets this one, and no page can.
    is_own_read = request.method in ("GET", "HEAD") and request.headers.get("sec-fetch-site") in ("same-origin", "none")
    # An attachment is on our origin, so the pages' policy would let one be loaded as a script or a stylesheet.
    if is_own_read and request.headers.get("sec-fetch-dest") in ("document", "empty"):
        return
    if not hmac.compare_digest(request.headers.get("x-csrf-token", "").encode(), csrf_token(session).encode()):
        raise Forbidden("this request did not come from a Loreboard page; reload the page and try again")


def keep(core: Core, request: Request, response: Response, session: str) -> None:
    """An empty session removes the cookie."""
    response.set_cookie(
        _name(core, request),
        session,
        max_age=SESSION_SECONDS if session else 0,
        secure=_is_https(core, request),
        httponly=True,
        samesite="lax",
    )


def _name(core: Core, request: Request) -> str:
    # Cookies ignore ports, so two servers on one machine would sign each other's users out.
    return f"{'__Host-' * _is_https(core, request)}loreboard-{request.url.port or 'session'}"


def _is_https(core: Core, request: Request) -> bool:
    return (core.settings.public_url or request.url.scheme).startswith("https")
