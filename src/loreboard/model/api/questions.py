"""The operation that files a question."""

from typing import Annotated

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import AS_PROJECT, Operation, Request
from loreboard.model.api.nodes import Written


class AskQuestion(Request):
    text: str = Field(description="The question, able to stand alone")
    title: str = Field(default="", description="A short title")
    mentions: list[str] = Field(
        default=[], max_length=limits.MENTIONS, description="Ids of the nodes it is about; their stewards come first"
    )
    project: Annotated[str, Field(pattern=r"^([a-z0-9][a-z0-9-]*)?$"), AS_PROJECT] = Field(
        default="", description="The slug of the repo"
    )


class Asked(Written):
    routed_to: str | None
    via: str | None = Field(description="The node whose steward it went to")
    asker: str | None
    project: str | None

    def as_text(self) -> str:
        route = f"routed to {self.routed_to}, who stewards {self.via}" if self.routed_to else "open to everyone"
        return f"{super().as_text()}\n{route}"


ASK_QUESTION = Operation(
    "ask_question",
    AskQuestion,
    Asked,
    "File a question that query_graph could not answer. It goes to the steward of the closest node, and stays in "
    "the queue until a node with an answers edge to it is written.",
    route="POST /v1/questions",
    tool=True,
    success=201,
    writes=True,
    destructive=False,
    stores_reply=True,
)
