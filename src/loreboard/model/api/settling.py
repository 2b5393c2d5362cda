"""Operations that resolve work, triage a capture or review a proposal."""

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import NodeId, Omitted, Operation, Request
from loreboard.model.api.leases import Session
from loreboard.model.api.nodes import Written


class Resolve(Request):
    id: NodeId
    reason: str = Field(max_length=limits.BODY_BYTES, description="What was done, or for a question the answer")
    title: str = Field(default="", max_length=limits.TITLE_CHARS, description="For the note")
    session: Session = ""


class Settled(Written):
    node_status: str = Field(description="The status that the node has now")
    note: Omitted[str] = Field(default=None, description="The node that resolves, answers or replaces it")

    def as_text(self) -> str:
        note = f"; its note is {self.note}" if self.note else ""
        lines = [f"{self.id} is {self.node_status or 'resolved'}{note}"]
        return "\n".join(lines + [f"warning: {warning}" for warning in self.warnings])


RESOLVE = Operation(
    "resolve",
    Resolve,
    Settled,
    "Finish a piece of work or answer a question: write the note, link it and set the final status. Safe to repeat.",
    route="POST /v1/nodes/{id}/resolve",
    writes=True,
    stores_reply=True,
)


DONE = Operation("done", Resolve, Settled, RESOLVE.description, tool=True, writes=True)


class Triage(Request):
    id: NodeId
    type: str = Field(default="", max_length=200, description="The type to file it as")
    title: str = Field(default="", max_length=limits.TITLE_CHARS, description="By default, made from the text")
    dismiss: bool = Field(default=False, description="Instead of a type")


TRIAGE = Operation(
    "triage",
    Triage,
    Settled,
    "File a pending capture as a node of some type, or dismiss it.",
    route="POST /v1/nodes/{id}/triage",
    tool=True,
    writes=True,
    stores_reply=True,
)


class Review(Request):
    id: NodeId
    approve: bool = Field(description="False rejects it, or asks for changes")
    revision: str = Field(min_length=1, description="The revision that you read")


REVIEW = Operation(
    "review",
    Review,
    Written,
    "Activate or reject a proposed schema or workflow, or give the review that a node asks of you. "
    "Refused if it has changed since you read it.",
    route="POST /v1/nodes/{id}/review",
    writes=True,
    stores_reply=True,
)
