"""Pairs each operation with the one function that handles it."""

from collections.abc import Callable
from typing import Any

from loreboard.model.api.base import In, Operation, Out
from loreboard.model.node import Actor
from loreboard.services.core import Core

Handler = Callable[[Core, Actor, In], Out]

HANDLERS: dict[Operation[Any, Any], Handler[Any, Any]] = {}


def handles(operation: Operation[In, Out]) -> Callable[[Handler[In, Out]], Handler[In, Out]]:
    """Register a handler. The type checker holds it to the declaration."""

    def register(handler: Handler[In, Out]) -> Handler[In, Out]:
        HANDLERS[operation] = handler
        return handler

    return register
