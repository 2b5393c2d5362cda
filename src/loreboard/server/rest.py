"""The REST door: a route for each operation that declares one."""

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
from loreboard.server import tickets
from loreboard.server.bodies import json_object, vouched_body
from loreboard.server.callers import base_url, bearer_token, caller
from loreboard.server.replies import Endpoint, error_response, guarded, json_response
from loreboard.server.threads import in_thread
from loreboard.services.auth.access import authenticate
from loreboard.services.dispatch import operations, perform


def routes(core: Core) -> list[Route]:
    by_path: dict[str, dict[str, Endpoint]] = {}
    for operation in operations():
        if operation.route and not isinstance(operation, BoardOperation):
            method, path = operation.route.split()
            by_path.setdefault(path, {})[method] = partial(_call, core, operation)
    return [Route(path, guarded(methods, error_response), methods=list(methods)) for path, methods in by_path.items()]


async def _call(core: Core, operation: Operation[Any, Any], request: Request) -> Response:
    vouch = partial(caller, core, request, "rest", cost=0)
    body = await vouched_body(request, vouch) if request.method in ("POST", "DELETE") else None
    return await in_thread(lambda: _answer(core, operation, request, body), operation)


def _answer(core: Core, operation: Operation[Any, Any], request: Request, body: bytes | None) -> Response:
    if operation is LENS_PAGE and (ticket := tickets.ticket_of(request)):
        shared = tickets.answer(core, request, ticket)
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
