"""The operation that records a card's values as a node."""

from typing import Annotated, Literal, Self

from pydantic import Field, WithJsonSchema, model_validator

from loreboard import limits
from loreboard.model.api.assumptions import Assumes
from loreboard.model.api.boards import CARD, BoardOperation, Data
from loreboard.model.api.cards import ChangeCard

# Half of a body, so that the values always have room.
NOTE_BYTES = limits.BODY_BYTES // 2


class RecordCard(ChangeCard):
    note: str = Field(description="Why these values matter")
    title: str = Field(default="", description="By default, the start of the note")
    project: str = Field(
        default="", pattern=r"^([a-z0-9][a-z0-9-]*)?$", description="By default, that of a mentioned node"
    )
    type: Literal["artifact", "decision"] = Field(default="artifact", description="With assumes, decision")
    mentions: list[str] = Field(default=[], max_length=limits.MENTIONS, description="Node ids to link to")
    # Its schema is written out, since some MCP hosts cannot follow a reference.
    assumes: Annotated[Assumes | None, WithJsonSchema(Assumes.model_json_schema())] = Field(
        default=None, description="A boolean of the card that the decision rests on"
    )

    @model_validator(mode="after")
    def _with_assumption(self) -> Self:
        # A form sends its empty fields.
        if self.assumes and not (self.assumes.value or self.assumes.text):
            self.assumes = None
        if self.assumes and "type" not in self.model_fields_set:
            self.type = "decision"
        return self


RECORD_CARD = BoardOperation(
    "record_card",
    RecordCard,
    Data,
    "Write a graph node that keeps a card's current values with your note.",
    route=f"POST {CARD}/record",
    board_tool="manage.record-card",
    tool=True,
    writes=True,
    destructive=False,
    stores_reply=True,
)
