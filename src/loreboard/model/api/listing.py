"""The operation that lists nodes by their header fields, a page at a time."""

from typing import Annotated, Literal

from pydantic import Field

from loreboard import limits
from loreboard.model.api.base import Operation, ProjectName, ProjectScope, Reply, Request
from loreboard.model.api.search import NodeSummary

_Filter = Annotated[str, Field(max_length=1000)]


class ListNodes(Request):
    type: _Filter = Field(default="", description="Node types, or imported ones such as epic")
    work: bool = Field(default=False, description="Only tasks and the queue's other types")
    status: _Filter = Field(default="", description="Statuses, or current (the default), closed, retracted, any")
    label: _Filter = Field(default="", description="It has all of these")
    priority: _Filter = Field(default="", description="p1, p2, p3 or none")
    assignee: _Filter = Field(default="", description="A person id, a name, me or none")
    author: _Filter = Field(default="", description="A person id, a name, an email or me")
    parent: _Filter = Field(default="", description="A node id, or none")
    project: ProjectName = Field(default="", description="Only this repo's nodes, or this project's")
    scope: ProjectScope = "all"
    sort: Literal["newest", "priority", "updated", "id"] = "newest"
    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=20, ge=0, description=f"At most {limits.LISTED_NODES} are returned")


class Listed(NodeSummary):
    state: str = Field(description="Its status, or superseded, resolved or removed if that has overtaken it")
    priority: str | None
    labels: list[str]
    assignees: list[str] = Field(description="Person ids, or else the names that its source gave")
    parent: str | None
    blocked: bool = Field(description="It is open, and so is a node that blocks it")
    on_hold: str | None = Field(description="Why this open work should not be started")
    author: str | None
    date: str | None

    def as_text(self) -> str:
        marks = ["blocked" if self.blocked else "", self.on_hold and "on hold"]
        facts = [self.state, *marks, self.priority, *self.assignees, *self.labels]
        return f"- {self.id} ({', '.join(filter(None, facts)) or self.type}): {self.title}"


class NodeList(Reply):
    nodes: list[Listed]
    total: int = Field(description="How many match, on all pages")
    offset: int
    next_offset: int | None

    def as_text(self) -> str:
        more = "" if self.next_offset is None else f"; the next page is at offset {self.next_offset}"
        return "\n".join([f"{len(self.nodes)} of {self.total}{more}", *(node.as_text() for node in self.nodes)])


LIST_NODES = Operation(
    "list_nodes",
    ListNodes,
    NodeList,
    "List the nodes that pass every filter. Separate a filter's values with commas.",
    route="GET /v1/nodes",
    tool=True,
)
