"""Capture: plain sentences in, typed nodes out."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from loreboard.model.api.base import Omitted, Operation, Reply, Request

TEXT_CHARS = 4000
LABEL_CHARS = 255

_Text = Annotated[
    str,
    Field(max_length=TEXT_CHARS, description="Two or three sentences that stand alone: one fact, and why"),
]
# Clients send null for what they do not know, inside `context` too.
_Label = Annotated[str, Field(max_length=LABEL_CHARS), BeforeValidator(lambda value: "" if value is None else value)]
_Count = Annotated[int, Field(ge=0, le=1_000_000)]


class Context(Request):
    project: _Label = Field(default="", description="The slug of the project it belongs to")
    during: _Label = Field(default="", description="The id of the node you were working on")
    blocks: _Label = Field(default="", description="The id of a node that waits for this work")
    needed_by: _Label = Field(default="", description="A deadline, YYYY-MM-DD")


class CaptureArguments(Context):
    text: _Text


class Capture(Request):
    text: _Text
    context: Context = Field(default=Context(), description="Where the text came up")
    source: _Label = Field(default="", description="What sent it, such as distill, or terminal for a person's typing")
    idempotency_key: _Label = Field(default="", description="A request that repeats a key gets the first result")


class CapturedNode(Reply):
    id: str
    type: str
    title: str
    status: str | None


class Captured(Reply):
    status: Literal["captured", "pending"]
    ids: list[str] = Field(description="The nodes that hold the text, the main one first")
    node_ids: list[str] = Field(description="The same as ids")
    nodes: list[CapturedNode]
    summary: str
    warnings: list[str]
    duplicate_of: Omitted[str] = Field(default=None, description="The node that already said this; none was created")
    resembles: Omitted[list[str]] = Field(default=None, description="Live nodes that it may repeat or contradict")

    def as_text(self) -> str:
        return "\n".join([f"{self.status}: {self.summary}", *(f"warning: {warning}" for warning in self.warnings)])


_DESCRIPTION = (
    "Record a decision, deferred task, issue, rule or fact in plain sentences. It becomes a typed node, linked to "
    "related ones. A plain statement becomes a note. Safe to repeat."
)

CAPTURE = Operation("capture", CaptureArguments, Captured, _DESCRIPTION, tool=True, writes=True, slow=True)
POST_CAPTURE = Operation(
    "post_capture", Capture, Captured, _DESCRIPTION, route="POST /v1/capture", writes=True, slow=True
)


class DistillReport(Request):
    facts: _Count = Field(description="How many facts the sweep found; zero is reported too")
    captured: _Count = Field(default=0, description="Facts that were stored")
    spooled: _Count = Field(default=0, description="Facts that wait in the client's outbox")
    rejected: _Count = Field(default=0, description="Facts that were refused")
    project: _Label = Field(default="", description="The session's project")
    session: _Label = Field(default="", description="The client's name for the session")


class Reported(Reply):
    status: Literal["reported"] = "reported"


REPORT_DISTILL = Operation(
    "report_distill",
    DistillReport,
    Reported,
    "Journal what a client's end-of-session sweep found. The graph does not change.",
    route="POST /v1/distill/report",
    writes=True,
    stores_reply=True,
)
