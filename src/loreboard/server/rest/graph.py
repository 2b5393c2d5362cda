"""The `/v1` routes: one for each graph operation that declares one, and the lens tickets of shared pages."""

from functools import partial
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from loreboard.model.api.base import Download, Operation, Reply
from loreboard.model.api.boards import BoardOperation
from loreboard.model.api.lenses import LENS_PAGE
from loreboard.model.api.tickets import Ticket
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.server.admission import in_thread
from loreboard.server.bodies import authenticated_body, json_object
from loreboard.server.callers import base_url, bearer_token, caller
from loreboard.server.replies import error_response, guarded_routes, json_response
from loreboard.services.auth import tickets
from loreboard.services.auth.access import authenticate
from loreboard.services.dispatch import operations, perform

TICKET_COOKIE = "spor_render_ticket"


def routes(core: Core) -> list[Route]:
    routed = (one for one in operations() if one.route and not isinstance(one, BoardOperation))
    return guarded_routes(((one.route, partial(_call, core, one)) for one in routed), error_response)


async def _call(core: Core, operation: Operation[Any, Any], request: Request) -> Response:
    check_caller = partial(caller, core, request, "rest", cost=0)
    body = await authenticated_body(request, check_caller) if request.method in ("POST", "DELETE") else None
    return await in_thread(lambda: _answer(core, operation, request, body), operation)


def _answer(core: Core, operation: Operation[Any, Any], request: Request, body: bytes | None) -> Response:
    if operation is LENS_PAGE and (ticket := _lens_ticket(request)):
        shared = _answer_ticket(core, request, ticket)
        return shared if isinstance(shared, Response) else _encoded(operation, shared)
    # A repeated key is a list, as commas are.
    query = {name: ",".join(request.query_params.getlist(name)) for name in request.query_params}
    linked = query.pop("token", "")
    by_link = operation.token_in_query and linked and not bearer_token(request)
    actor = caller(core, request, "rest", partial(authenticate, core, linked, "rest") if by_link else None)
    fields = query if body is None else json_object(body)
    if request.method == "DELETE":
        # Some clients and proxies drop a DELETE's body, and a lost `reassign` would drop someone's work.
        fields = query | fields
    if key := request.headers.get("idempotency-key"):
        fields["idempotency_key"] = key
    reply = perform(core, actor, operation, {**fields, **request.path_params})
    if isinstance(reply, Ticket):
        # The address that the server listens on, such as 0.0.0.0, may be one that nobody can open.
        reply.url = base_url(core, request) + reply.url
    return _encoded(operation, reply)


def _encoded(operation: Operation[Any, Any], reply: Reply | Download) -> Response:
    if isinstance(reply, Download):
        return StreamingResponse(reply.chunks, headers=reply.headers, media_type=reply.media_type)
    return json_response(reply.model_dump_json(), 207 if reply.partly_failed() else operation.success)


def _lens_ticket(request: Request) -> str:
    """Return the request's lens ticket, if any. One in a cookie must not override the caller's own token."""
    has_token = bearer_token(request) or request.query_params.get("token")
    return request.query_params.get("ticket") or ("" if has_token else request.cookies.get(TICKET_COOKIE, ""))


def _answer_ticket(core: Core, request: Request, secret: str) -> Response | Download:
    admitted: list[tickets.Pass] = []

    def check() -> Actor:
        admitted.append(tickets.admit(core, secret, request.path_params["lens_id"]))
        return admitted[0].sharer

    caller(core, request, "rest", check)
    if request.query_params.get("ticket"):
        return _trade_for_cookie(core, request, secret, admitted[0])
    return tickets.shared_page(core, admitted[0], request.query_params)


def _trade_for_cookie(core: Core, request: Request, secret: str, held: tickets.Pass) -> Response:
    """Move a lens ticket from the URL into a cookie, so that it leaves the address bar."""
    path = tickets.page_path(held.lens_id)
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] not in ("ticket", "token")])
    headers = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
    response = RedirectResponse(f"{path}?{query}" if query else path, 302, headers)
    response.set_cookie(
        TICKET_COOKIE,
        secret,
        max_age=held.expires - int(core.clock()),
        path=path,
        secure=base_url(core, request).startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response
