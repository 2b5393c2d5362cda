from loreboard.model.values import Expressions
from loreboard.services.core import Core


def expressions(core: Core) -> Expressions:
    raise NotImplementedError
