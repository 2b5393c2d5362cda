"""Signing in with a pasted token or a one-time link, and signing out."""

import re
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from loreboard.errors import Forbidden, RateLimited, Unauthorized
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.server import admission, bodies, callers, replies
from loreboard.server.web.routing import problem
from loreboard.server.web.templating import HEADERS, html
from loreboard.services.auth import access, sessions

_FORM_BYTES = 16 * 1024
# Browsers read "//host" and "/\host" as another site.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_DEAD_LINK = "That link has been used, or has expired. Paste a token, or restart the server for a new link."


def routes(core: Core) -> list[Route]:
    signing_in = [("GET /sign-in", partial(_open_link, core)), ("POST /sign-in", partial(_submit_token, core))]
    signing_out = [("POST /sign-out", partial(_sign_out, core))]
    return replies.guarded_routes(signing_in, problem) + replies.guarded_routes(signing_out, replies.error_response)


async def _open_link(core: Core, request: Request) -> Response:
    code, wanted = request.query_params.get("code", ""), request.query_params.get("next", "")
    if not code or request.method == "HEAD":
        return html("sign_in", wanted=wanted, trouble="")
    return await admission.in_thread(
        lambda: _begin_session(core, request, lambda: sessions.redeem(core, code), wanted, _DEAD_LINK)
    )


async def _submit_token(core: Core, request: Request) -> Response:
    # Another site could otherwise sign its visitor in as someone else.
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise Forbidden("sign in from this server's own page")
    form = dict(parse_qsl((await bodies.capped_body(request, _FORM_BYTES)).decode(errors="replace")))
    check = partial(access.authenticate, core, form.get("token", "").strip(), "web")
    refusal = "That token is unknown, revoked or expired."
    return await admission.in_thread(lambda: _begin_session(core, request, check, form.get("next", ""), refusal))


def _begin_session(core: Core, request: Request, check: Callable[[], Actor], wanted: str, refusal: str) -> Response:
    try:
        session = sessions.begin(core, callers.caller(core, request, "web", check))
    except (Unauthorized, Forbidden, RateLimited) as error:
        trouble = refusal if isinstance(error, Unauthorized) else f"{error.message.capitalize()}."
        return replies.with_error_headers(html("sign_in", error.status, wanted=wanted, trouble=trouble), error)
    response = RedirectResponse(wanted if _OWN_PATH.fullmatch(wanted) else "/", 303, HEADERS)
    callers.set_session(core, request, response, session)
    return response


async def _sign_out(core: Core, request: Request) -> Response:
    await admission.in_thread(lambda: callers.caller(core, request, "web"))
    await admission.in_thread(lambda: sessions.end(core, callers.session_of(core, request)))
    response = replies.json_response("{}")
    callers.set_session(core, request, response, "")
    return response
