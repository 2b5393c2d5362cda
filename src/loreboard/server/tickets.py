"""A lens ticket on the render route: traded for a cookie, so that it leaves the address bar."""

from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from loreboard.model.api.base import Download
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.server.callers import base_url, bearer_token, caller
from loreboard.services.auth import tickets

COOKIE = "spor_render_ticket"


def ticket_of(request: Request) -> str:
    """A cookie left by an earlier link must not stand in for the caller's own token."""
    has_token = bearer_token(request) or request.query_params.get("token")
    return request.query_params.get("ticket") or ("" if has_token else request.cookies.get(COOKIE, ""))


def answer(core: Core, request: Request, secret: str) -> Response | Download:
    admitted: list[tickets.Pass] = []

    def check() -> Actor:
        admitted.append(tickets.admit(core, secret, request.path_params["lens_id"]))
        return admitted[0].sharer

    caller(core, request, "rest", check)
    if request.query_params.get("ticket"):
        return _redirect(core, request, secret, admitted[0])
    return tickets.shared_page(core, admitted[0], request.query_params)


def _redirect(core: Core, request: Request, secret: str, held: tickets.Pass) -> Response:
    path = tickets.page_path(held.lens_id)
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] not in ("ticket", "token")])
    headers = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
    response = RedirectResponse(f"{path}?{query}" if query else path, 302, headers)
    response.set_cookie(
        COOKIE,
        secret,
        max_age=held.expires - int(core.clock()),
        path=path,
        secure=base_url(core, request).startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response
