"""Which function handles which operation, and the checks that all of them share."""

from collections.abc import Callable, Mapping
from typing import Any

from loreboard.errors import Forbidden
from loreboard.graph import corrections, edits
from loreboard.model import operations as op
from loreboard.model.node import Actor
from loreboard.model.operations import In, Operation, Out
from loreboard.services import digests, exports, identity, reads, writes
from loreboard.services.core import Core

Handler = Callable[[Core, Actor, In], Out]


def _pair(operation: Operation[In, Out], handler: Handler[In, Out]) -> tuple[object, Handler[Any, Any]]:
    """Lets the type checker hold each handler to its declaration."""
    return operation, handler


_HANDLERS = dict(
    [
        _pair(op.STATUS, reads.status),
        _pair(op.ME, identity.me),
        _pair(op.BRIEFING, reads.briefing),
        _pair(op.QUERY_GRAPH, digests.query_graph),
        _pair(op.GET_NODE, reads.get_node),
        _pair(op.PUT_NODE, writes.committing(edits.put_node)),
        _pair(op.PUT_NODES, writes.put_nodes),
        _pair(op.ADD_EDGE, writes.committing(edits.add_edge)),
        _pair(op.SET_STATUS, writes.committing(edits.set_status)),
        _pair(op.LINK_COMMIT, writes.committing(edits.link_commit)),
        _pair(op.FIND_COMMIT, reads.find_commit),
        _pair(op.PROPOSE_CORRECTION, writes.committing(corrections.propose_correction)),
        _pair(op.EXPORT, exports.export),
        _pair(op.LIST_TOKENS, identity.list_tokens),
        _pair(op.MINT_TOKEN, identity.mint_token),
        _pair(op.REVOKE_TOKEN, identity.revoke_token),
    ]
)


def perform(core: Core, actor: Actor, operation: Operation[In, Out], fields: Mapping[str, Any]) -> Out:
    core.metrics[operation.name] += 1
    if operation.admin and not identity.is_admin(core, actor):
        raise Forbidden(
            f"only an admin may do this: a person with a stewards edge to {core.settings.root_id}"
        )
    handler: Handler[In, Out] = _HANDLERS[operation]
    return handler(core, actor, operation.input.decode(fields))
