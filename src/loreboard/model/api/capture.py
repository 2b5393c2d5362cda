"""Capture: plain sentences in, typed nodes out."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from loreboard import limits
from loreboard.model.api.base import AS_PROJECT, Labels, Omitted, Operation, Reply, Request

TEXT_CHARS = 4000
LABEL_CHARS = 255

_Text = Annotated[
    str,
    Field(max_length=TEXT_CHARS, description="Two or three sentences that stand alone: one fact, and why"),
]
# Clients send null for what they do not know, inside `context` too.
_Label = Annotated[str, Field(max_length=LABEL_CHARS), BeforeValidator(lambda value: "" if value is None else value)]
_Flag = Annotated[bool, BeforeValidator(lambda value: False if value is None else value)]
_NULL_AS_EMPTY = BeforeValidator(lambda value: [] if value is None else value)
_Paths = Annotated[list[str], _NULL_AS_EMPTY]
_Ids = Annotated[list[str], Field(max_length=limits.EDGES), _NULL_AS_EMPTY]
_Count = Annotated[int, Field(ge=0, le=1_000_000)]
_FLAT = ("supersedes", "personal", "paths", "parent", "blocked_by", "labels", "priority")


class Context(Request):
    project: Annotated[_Label, AS_PROJECT] = Field(default="", description="The slug of the project it belongs to")
    during: _Label = Field(default="", description="The id of the node you were working on")
    blocks: _Label = Field(default="", description="The id of a node that waits for this work")
    blocked_by: _Ids = Field(default=[], description="Ids of work to do first")
    parent: _Label = Field(default="", description="The id of the work it is part of")
    labels: Annotated[Labels, _NULL_AS_EMPTY] = Field(default=[])
    priority: _Label = Field(default="", description="p1, p2 or p3")
    needed_by: _Label = Field(default="", description="A deadline, YYYY-MM-DD")
    supersedes: _Label = Field(default="", description="The id of a node that this replaces")
    personal: _Flag = Field(default=False, description="A preference, told only to your agents")
    paths: _Paths = Field(default=[], description="Files, folders or globs it governs, from the repo's root")


class CaptureArguments(Context):
    text: _Text


class Capture(Request):
    text: _Text
    context: Context = Field(default=Context(), description="Where the text came up")
    source: _Label = Field(default="", description="What sent it, such as distill, or terminal for a person's typing")
    idempotency_key: _Label = Field(default="", description="A request that repeats a key gets the first result")

    @model_validator(mode="before")
    @classmethod
    def _take_flat_fields(cls, fields: Any) -> Any:
        """Accept these beside `text`, as the tool does. Ignored, they would lose a link or publish a preference."""
        if not (isinstance(fields, dict) and isinstance(fields.get("context", {}), dict)):
            return fields
        flat = {key: fields[key] for key in _FLAT if fields.get(key)}
        return fields | {"context": fields.get("context", {}) | flat}


class CapturedNode(Reply):
    id: str
    type: str
    title: str
    status: str | None


class Call(Reply):
    """One write, as an MCP tool call, as a REST request and as a command."""

    tool: str
    arguments: dict[str, str]
    method: str
    path: str
    body: dict[str, Any]
    command: str

    def as_text(self) -> str:
        return f"{self.tool} {json.dumps(self.arguments, ensure_ascii=False)}"


class Unsettled(Reply):
    id: str
    title: str
    contradicts: bool = Field(description="Digests mark the pair until one of the calls is made")
    supersede: Call = Field(description="Says that the capture replaces this node")
    both_hold: Call = Field(description="Says that both are true")


class Captured(Reply):
    status: Literal["captured", "pending"]
    ids: list[str] = Field(description="The nodes that hold the text, the main one first")
    node_ids: list[str] = Field(description="The same as ids")
    nodes: list[CapturedNode]
    summary: str
    warnings: list[str]
    duplicate_of: Omitted[str] = Field(default=None, description="The node that already said this; none was created")
    resembles: Omitted[list[str]] = Field(default=None, description="Live nodes that it may repeat or contradict")
    supersedes: Omitted[list[str]] = Field(default=None, description="The nodes that it replaced")
    paths: Omitted[list[str]] = Field(default=None, description="The files that the main node governs")
    unsettled: Omitted[list[Unsettled]] = Field(default=None, description="How to settle each resemblance")

    def as_text(self) -> str:
        lines = [f"{self.status}: {self.summary}", *(f"warning: {warning}" for warning in self.warnings)]
        if self.paths:
            lines.append(f"paths: {', '.join(self.paths)}")
        for other in self.unsettled or ():
            lines.append(f"If this replaces {other.id}: {other.supersede.as_text()}")
            lines.append(f"If both hold: {other.both_hold.as_text() if other.contradicts else 'do nothing'}")
        return "\n".join(lines)


_DESCRIPTION = (
    "Record a decision, deferred task, issue, rule or fact in plain sentences. It becomes a typed node, linked to "
    "related ones. A plain statement becomes a note. Safe to repeat."
)

CAPTURE = Operation(
    "capture", CaptureArguments, Captured, _DESCRIPTION, tool=True, writes=True, destructive=False, slow=True
)
POST_CAPTURE = Operation(
    "post_capture", Capture, Captured, _DESCRIPTION, route="POST /v1/capture", writes=True, slow=True
)


class DistillReport(Request):
    facts: _Count = Field(description="How many facts the sweep found; zero is reported too")
    captured: _Count = Field(default=0, description="Facts that were stored")
    spooled: _Count = Field(default=0, description="Facts that wait in the client's outbox")
    rejected: _Count = Field(default=0, description="Facts that were refused")
    project: Annotated[_Label, AS_PROJECT] = Field(default="", description="The session's project")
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
