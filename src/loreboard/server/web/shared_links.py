"""Opens shared lens links. A link's ticket moves into a cookie, so that it leaves the address bar.

A browser is sent to an address of that link's own, so two links to one lens never share a cookie, and it gets failures
as pages. A program stays on the lens's render route, with that route's errors.
"""

from functools import partial
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from loreboard.errors import LoreError, Unauthorized
from loreboard.model.api.lenses import LENS_PAGE
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.server import replies
from loreboard.server.admission import in_thread
from loreboard.server.callers import base_url, bearer_token, caller
from loreboard.server.rest import graph
from loreboard.server.web.templating import html
from loreboard.services.auth import tickets
from loreboard.services.auth.access import hash_of

_COOKIE = "spor_render_ticket"
_ID_CHARS = 16


def routes(core: Core) -> list[Route]:
    render = replies.guarded_routes([(LENS_PAGE.route, partial(_serve_render_route, core))], replies.error_response)
    return render + replies.guarded_routes([("GET /shared/{link}", partial(_serve_own_address, core))], _failure_page)


async def _serve_render_route(core: Core, request: Request) -> Response:
    secret = _ticket_of(request)
    try:
        if secret:
            return await in_thread(lambda: _answer(core, request, secret), LENS_PAGE)
        return await graph.call(core, LENS_PAGE, request)
    except LoreError as error:
        if _wants_page(request):
            return _failure_page(error)
        raise


async def _serve_own_address(core: Core, request: Request) -> Response:
    secret = _ticket_of(request)
    if request.path_params["link"] != _link_id(secret):
        raise Unauthorized("this link has expired, or its address was copied from another browser after it was opened")
    return await in_thread(lambda: _answer(core, request, secret), LENS_PAGE)


def _wants_page(request: Request) -> bool:
    """Return whether a request for a lens is a browser's visit, and not a program's call."""
    is_html = "text/html" in request.headers.get("accept", "") and request.query_params.get("format", "html") == "html"
    return is_html and not bearer_token(request)


def _failure_page(error: Exception) -> Response:
    failure = replies.coded(error)
    response = html("dead_link", failure.status, failure=failure)
    # The address may hold a ticket or a token.
    response.headers["Referrer-Policy"] = "no-referrer"
    return replies.with_error_headers(response, failure)


def _ticket_of(request: Request) -> str:
    """Return the request's lens ticket, if any. One in a cookie must not override the caller's own token."""
    has_token = bearer_token(request) or request.query_params.get("token")
    return request.query_params.get("ticket") or ("" if has_token else request.cookies.get(_COOKIE, ""))


def _answer(core: Core, request: Request, secret: str) -> Response:
    """Answer a request that has a ticket: draw its lens, or first move the ticket out of the address."""
    admitted: list[tickets.Pass] = []

    def check() -> Actor:
        admitted.append(tickets.admit(core, secret, request.path_params.get("lens_id")))
        return admitted[0].sharer

    caller(core, request, "rest", check)
    if request.query_params.get("ticket"):
        return _trade_for_cookie(core, request, secret, admitted[0])
    page = tickets.shared_page(core, admitted[0], request.query_params)
    return Response(b"".join(page.chunks), headers=page.headers, media_type=page.media_type)


def _link_id(secret: str) -> str:
    return hash_of(secret)[:_ID_CHARS]


def _trade_for_cookie(core: Core, request: Request, secret: str, held: tickets.Pass) -> Response:
    path = f"/shared/{_link_id(secret)}" if _wants_page(request) else tickets.page_path(held.lens_id)
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] not in ("ticket", "token")])
    headers = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
    response = RedirectResponse(f"{path}?{query}" if query else path, 302, headers)
    response.set_cookie(
        _COOKIE,
        secret,
        max_age=held.expires - int(core.clock()),
        path=path,
        secure=base_url(core, request).startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response
