"""The checks of `loreboard doctor`: `graph` for the server or home, and `hosts` for the agents in this project."""

from typing import Literal, NamedTuple


class Check(NamedTuple):
    name: str
    # A note is something to do or know, with nothing broken.
    status: Literal["ok", "note", "broken"]
    detail: str
    fix: str = ""
