"""The `/v1` routes: one for each graph operation that declares one."""

from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from loreboard.model.api.base import Download, Operation, Reply
from loreboard.model.api.boards import BoardOperation
from loreboard.model.api.lenses import LENS_PAGE
from loreboard.model.api.tickets import Ticket
from loreboard.runtime.core import Core
from loreboard.server.admission import in_thread
from loreboard.server.bodies import authenticated_body, json_object
from loreboard.server.callers import base_url, bearer_token, caller
from loreboard.server.replies import error_response, guarded_routes, json_response
from loreboard.services.auth.access import authenticate
from loreboard.services.dispatch import operations, perform


def routes(core: Core) -> list[Route]:
    # A lens's page also takes tickets, so `web/shared_links.py` serves it.
    routed = (one for one in operations() if one.route and not isinstance(one, BoardOperation) and one is not LENS_PAGE)
    return guarded_routes(((one.route, partial(call, core, one)) for one in routed), error_response)


async def call(core: Core, operation: Operation[Any, Any], request: Request) -> Response:
    check_caller = partial(caller, core, request, "rest", cost=0)
    body = await authenticated_body(request, check_caller) if request.method in ("POST", "DELETE") else None
    return await in_thread(lambda: _answer(core, operation, request, body), operation)


def _answer(core: Core, operation: Operation[Any, Any], request: Request, body: bytes | None) -> Response:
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
