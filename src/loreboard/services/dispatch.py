"""Finds an operation's handler and runs it, after the checks that all operations share."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any

from loreboard.errors import Forbidden, NotFound
from loreboard.graph.source_ids import with_node_ids
from loreboard.model.api.base import In, Operation, Out
from loreboard.model.node import Actor
from loreboard.runtime import idempotency, tracing
from loreboard.runtime.core import Core
from loreboard.services.auth import identity
from loreboard.services.handlers import Handler

# Every module with handlers. They load on demand in this order, so what hooks need comes first.
# OAuth comes last, since importing the MCP SDK takes over half a second.
MODULES = """
    digests.query digests.repos queue.ranking queue.leases auth.identity nodes.reads nodes.writes nodes.search
    nodes.listing capture.operations queue.inbox queue.claim_next history.operations history.agent_writes
    nodes.comments nodes.browsing nodes.exports digests.explanations lenses.operations workflows.runs jobs.gardener
    nodes.targets auth.people auth.tickets auth.tokens imports.node_files imports.records imports.sources
    code.scans code.governing code.drift redaction.operations
    boards.overview boards.cards boards.card_drafts boards.inspection boards.actions boards.view_models
    boards.attachments boards.preflight boards.recording boards.chat.operations boards.sources.callbacks
    boards.removed boards.templates boards.assumptions oauth.connectors
""".split()


def operations() -> list[Operation[Any, Any]]:
    return sorted((operation for operation, _ in _handlers()), key=lambda operation: operation.name)


@cache
def operation_at(route: str) -> Operation[Any, Any]:
    """Find an operation by its declared route, loading only as many modules as that takes."""
    for operation, _ in _handlers():
        if operation.route == route:
            return operation
    raise NotFound(f"there is no route {route}")


@cache
def _handler_of(wanted: Operation[Any, Any]) -> Handler[Any, Any]:
    return next(handler for operation, handler in _handlers() if operation is wanted)


def _handlers() -> Iterator[tuple[Operation[Any, Any], Handler[Any, Any]]]:
    for module in MODULES:
        yield from import_module(f"loreboard.services.{module}").handles.items()


def perform(core: Core, actor: Actor, operation: Operation[In, Out], fields: Mapping[str, Any]) -> Out:
    core.metrics[operation.name] += 1
    if trace := tracing.current.get():
        trace.operation, trace.person = operation.name, actor.person
    if actor.board and not operation.board_token:
        raise Forbidden(f"the {actor.name}'s serverUrl is only for its board, and {operation.name} reaches beyond it")
    if operation.writes and actor.credential.read_only:
        raise Forbidden("this token is read-only")
    if operation.admin and not identity.is_admin(core, actor):
        raise Forbidden(f"only an admin may do this: a person with a stewards edge to {core.settings.root_id}")
    handler: Handler[In, Out] = _handler_of(operation)
    request, key = operation.input.decode(fields), fields.get("idempotency_key")
    project = fields.get("imported_in")
    if project and isinstance(project, str):
        with core.read() as graph:
            request = with_node_ids(graph, request, project)
    if not (key and operation.stores_reply):
        return handler(core, actor, request)
    reply: Out = idempotency.once(core.database, actor, operation, request, key, lambda: handler(core, actor, request))
    return reply
