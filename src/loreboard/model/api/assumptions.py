"""Operations on what a decision assumes: a boolean value of a card."""

from typing import Annotated

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import NodeId, Operation, Request
from loreboard.model.api.boards import CARD, BoardOperation, CardRequest, Data
from loreboard.model.api.nodes import Written

_Text = Annotated[str, Field(max_length=limits.ASSUMPTION_CHARS)]


class Assumes(Request):
    value: _Text = Field(description="A boolean of the card: a step's bindTo, or a dot path")
    text: _Text = Field(default="", description='What it means, such as "failed payments stay under 2%"')
    figure: _Text = Field(default="", description="The value to quote once it is false. By default, what it tests")


class Assume(Assumes, CardRequest):
    id: NodeId


ASSUME = BoardOperation(
    "assume_card",
    Assume,
    Data,
    "Make a decision assume a card's boolean value. When that turns false, digests say so and its author is told.",
    route=f"POST {CARD}/assume",
    tool=True,
    writes=True,
    stores_reply=True,
)


class DropAssumption(Request):
    id: NodeId


DROP_ASSUMPTION = Operation(
    "drop_assumption",
    DropAssumption,
    Written,
    "Stop a decision from assuming a card's value.",
    route="DELETE /v1/nodes/{id}/assumption",
    tool=True,
    writes=True,
    stores_reply=True,
)
