"""The home's one JSONata evaluator."""

from loreboard.runtime.core import Core
from loreboard.sandbox.jsonata import Jsonata


def expressions(core: Core) -> Jsonata:
    return core.part(_start)


def _start(core: Core) -> Jsonata:
    evaluator = Jsonata()
    core.closing.callback(evaluator.close)
    return evaluator
