"""Holds the facts about the current request that its log lines and metrics report."""

import itertools
import os
from contextvars import ContextVar
from dataclasses import dataclass, field

_PROCESS = os.urandom(4).hex()


@dataclass(slots=True)
class Trace:
    number: int = field(default_factory=itertools.count(1).__next__)
    operation: str = ""
    person: str | None = None
    # The code of the error that the caller was given. MCP sends one with status 200.
    error: str = ""
    is_stream: bool = False

    @property
    def id(self) -> str:
        return f"{_PROCESS}-{self.number}"


current: ContextVar[Trace | None] = ContextVar("trace", default=None)
