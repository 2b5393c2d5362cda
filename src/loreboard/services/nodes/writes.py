"""Operations that change nodes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from loreboard.errors import Invalid, LoreError
from loreboard.graph.digests.corrections import propose_correction
from loreboard.graph.writes import edits, resolution, retraction
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.edits import set_priority
from loreboard.graph.writes.fields import edit_node
from loreboard.model.api.base import In, Operation, Out
from loreboard.model.api.digests import PROPOSE_CORRECTION
from loreboard.model.api.editing import EDIT_NODE
from loreboard.model.api.nodes import (
    ADD_EDGE,
    LINK_COMMIT,
    PUT_NODE,
    PUT_NODES,
    REMOVE_EDGE,
    Batch,
    IfExists,
    PutNode,
    PutNodes,
    Refused,
    Written,
)
from loreboard.model.api.priority import SET_PRIORITY
from loreboard.model.api.retraction import RESTORE, RETRACT, Restore, Retract
from loreboard.model.api.settling import REVIEW, TRIAGE
from loreboard.model.node import SLUG, Actor
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers
from loreboard.services.history import operations as history

handles = Handlers()


def _offer(operation: Operation[In, Out], edit: Callable[[Draft, In], Out]) -> None:
    handles(operation)(lambda core, actor, request: core.edit(actor, lambda draft: edit(draft, request)))


_offer(PUT_NODE, edits.put_node)
_offer(EDIT_NODE, edit_node)
_offer(ADD_EDGE, edits.add_edge)
_offer(REMOVE_EDGE, edits.remove_edge)
_offer(SET_PRIORITY, set_priority)
_offer(LINK_COMMIT, edits.link_commit)
_offer(PROPOSE_CORRECTION, propose_correction)
_offer(TRIAGE, resolution.triage)
_offer(REVIEW, resolution.review)


@handles(PUT_NODES)
def put_nodes(core: Core, actor: Actor, request: PutNodes) -> Batch:
    return core.edit(actor, lambda draft: Batch(results=[_put(draft, one, request.if_exists) for one in request.nodes]))


def _put(draft: Draft, entry: Any, if_exists: IfExists) -> Written | Refused:
    fields = entry if isinstance(entry, dict) else {"node": entry}
    try:
        return edits.put_node(draft, PutNode.decode({**fields, "if_exists": fields.get("if_exists") or if_exists}))
    except LoreError as error:
        return Refused(**error.fields(), id=_claimed_id(fields.get("node")))


def _claimed_id(text: Any) -> str | None:
    with suppress(Invalid):
        node_id = edits.read_written(text).get("id") if isinstance(text, str) else ""
        return node_id if SLUG.fullmatch(node_id) else None
    return None


@handles(RETRACT)
def retract(core: Core, actor: Actor, request: Retract) -> Written:
    return core.edit(actor, lambda draft: retraction.retract(draft, request))


@handles(RESTORE)
def restore(core: Core, actor: Actor, request: Restore) -> Written:
    if not request.version:
        return core.edit(actor, lambda draft: retraction.undo(draft, request.id, request.revision))
    earlier = history.file_at(core, request.id, request.version)
    return core.edit(actor, lambda draft: retraction.restore(draft, earlier, request.revision))
