"""Operations that stop a wrong fact, or go back to an earlier version."""

from loreboard.graph.writes import retraction
from loreboard.model.api.nodes import RESTORE, RETRACT, Restore, Retract, Written
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers
from loreboard.services.history import operations as history

handles = Handlers()


@handles(RETRACT)
def retract(core: Core, actor: Actor, request: Retract) -> Written:
    return core.edit(actor, lambda draft: retraction.retract(draft, request))


@handles(RESTORE)
def restore(core: Core, actor: Actor, request: Restore) -> Written:
    if not request.version:
        return core.edit(actor, lambda draft: retraction.undo(draft, request.id, request.revision))
    earlier = history.file_at(core, request.id, request.version)
    return core.edit(actor, lambda draft: retraction.restore(draft, earlier, request.revision))
