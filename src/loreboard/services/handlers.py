"""Pairs operations with the functions that handle them."""

from collections.abc import Callable
from typing import Any

from loreboard.model.api.base import In, Operation, Out
from loreboard.model.node import Actor
from loreboard.runtime.core import Core

Handler = Callable[[Core, Actor, In], Out]


class Handlers(dict[Operation[Any, Any], Handler[Any, Any]]):
    """One module's handlers. The module names its instance `handles`, and `dispatch.MODULES` lists the module."""

    def __call__(self, operation: Operation[In, Out]) -> Callable[[Handler[In, Out]], Handler[In, Out]]:
        """Return a decorator that adds a handler. The type checker holds it to the declaration."""

        def add(handler: Handler[In, Out]) -> Handler[In, Out]:
            self[operation] = handler
            return handler

        return add
