"""Operations on drift."""

from loreboard.graph.code import drift
from loreboard.model.api import drift as api
from loreboard.model.api.nodes import Written
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers

handles = Handlers()


@handles(api.CONFIRM)
def confirm(core: Core, actor: Actor, request: api.Confirm) -> Written:
    return core.edit(actor, lambda draft: drift.confirm(draft, request))
