"""Operations on the graph's past: recent changes, a node's versions, and analytics."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from loreboard.model.api.base import NodeId, Omitted, Operation, ProjectName, ProjectScope, Reply, Request
from loreboard.model.api.nodes import Retraction

MAX_CHANGES = 500
MAX_VERSIONS = 200
MAX_WEEKS = 520
MAX_BOTTLENECKS = 100

_NO_COMMIT = "(no commit yet)"


class _Query(Request):
    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if value != ""}


class GetChanges(_Query):
    since: str = Field(default="", max_length=100, description='A commit, an ISO date or time, or "2 days ago"')
    project: ProjectName = Field(default="", description="A repo's slug, or a proj- id")
    scope: ProjectScope = "all"
    limit: int = Field(default=100, ge=1, description=f"Up to {MAX_CHANGES}")


class _FromTheLog(Reply):
    head: str | None = Field(description="The newest commit, which the git mirror has or is about to make")
    count: int
    truncated: bool = Field(description="Whether the limit left older ones out")
    mirror_warning: Omitted[str] = Field(default=None, description="Why some commits are empty")

    def _text(self, heading: str, lines: list[str]) -> str:
        notes = ["Older ones are left out; raise limit to see more." if self.truncated else "", self.mirror_warning]
        return "\n".join([heading, *lines, *filter(None, notes)])


class ChangedNode(Reply):
    id: str
    change: Literal["A", "M"] = Field(description="Added or modified. Nodes are never deleted")
    commit: str
    date: str
    committed_by: str
    type: str
    title: str
    authored_via: str | None
    author: str | None
    retracted: Omitted[Retraction] = None


class Changes(_FromTheLog):
    changes: list[ChangedNode]
    since: str | None
    generated_at: str
    project_warning: Omitted[str] = None

    def as_text(self) -> str:
        lines = [
            f"{one.date} {one.commit[:7] or _NO_COMMIT} {'added' if one.change == 'A' else 'changed'} {one.id}: "
            f"{one.title} (by {one.committed_by}){' ⚠ RETRACTED' if one.retracted else ''}"
            for one in self.changes
        ]
        heading = f"Nodes changed{f' since {self.since}' if self.since else ''}, newest first: {self.count}"
        return self._text(heading, [*lines, *filter(None, [self.project_warning])])


RECENT_CHANGES = Operation(
    "recent_changes",
    GetChanges,
    Changes,
    "What changed lately and who changed it: each node's newest change, newest first.",
    route="GET /v1/changes",
    tool=True,
    slow=True,
)


class GetHistory(_Query):
    id: NodeId
    limit: int = Field(default=50, ge=1, description=f"Up to {MAX_VERSIONS}")


class Record(Reply):
    sha: str
    short: str
    actor: str
    actor_name: str
    actor_email: str
    date: str
    message: str
    internal: bool = Field(description="Made by the server or its operator, not with a person's token")
    person: str | None
    via: str
    revision: str

    def as_text(self) -> str:
        return f"{self.date} {self.short or _NO_COMMIT} {self.message} (by {self.actor}, via {self.via})"


class History(_FromTheLog):
    id: str
    history: list[Record]
    retracted: Omitted[Retraction] = None

    def as_text(self) -> str:
        lines = [one.as_text() for one in (self.retracted, *self.history) if one]
        return self._text(f"Versions of {self.id}, newest first: {self.count}", lines)


HISTORY = Operation(
    "list_versions",
    GetHistory,
    History,
    "Who changed a node and when, newest first.",
    route="GET /v1/nodes/{id}/history",
    slow=True,
)


class GetVersion(Request):
    id: NodeId
    sha: str = Field(description="A commit from the node's history, whole or abbreviated")


class Version(Record):
    id: str
    change: Literal["A", "M"]
    patch: str
    content: str

    def as_text(self) -> str:
        patch = [self.patch] if self.change == "M" else []
        return "\n\n".join([super().as_text(), *patch, f"The file after this change:\n{self.content}"])


VERSION = Operation(
    "get_version",
    GetVersion,
    Version,
    "A node's file as one commit left it, and the patch.",
    route="GET /v1/nodes/{id}/history/{sha}",
    slow=True,
)


class GetHistoryOrVersion(GetHistory):
    sha: str = Field(default="", description="A commit from the list")


NODE_HISTORY: Operation[GetHistoryOrVersion, Reply] = Operation(
    "node_history",
    GetHistoryOrVersion,
    Reply,
    "Who changed a node and when. With sha: that version's patch and whole file.",
    tool=True,
    slow=True,
)


class GetAnalytics(_Query):
    project: ProjectName = Field(default="", description="A repo's slug, or a proj- id")
    type: str = Field(default="", max_length=2000, description="Node types, with commas. By default, kinds of work")
    weeks: int = Field(default=12, ge=1, le=MAX_WEEKS, description="ISO weeks to cover, this one included")
    top: int = Field(default=10, ge=0, le=MAX_BOTTLENECKS, description="How many of the oldest open nodes to list")
    aging: int = Field(default=30, ge=0, le=36_500, description="Days after which open work counts as aging")


class _Camel(Reply):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)


class Window(_Camel):
    weeks: int
    from_week: str
    to_week: str
    now: str


class Totals(Reply):
    created: int
    completed: int
    net: int


class Week(Totals):
    week: str
    backlog: int = Field(description="Open at the end of the week")


class Throughput(_Camel):
    per_week: float


class CycleTime(Reply):
    count: int
    median: float | None
    p90: float | None


class OpenWork(_Camel):
    open: int
    aging: int
    aging_days: int
    by_type: dict[str, int]


class Bottleneck(_Camel):
    id: str
    type: str
    title: str
    status: str
    age_days: int


class Coverage(_Camel):
    nodes_considered: int
    completed_in_window: int
    from_git_transition: int
    from_fallback: int
    from_resolution_edge: int
    has_timestamps: bool


class Analytics(_Camel):
    window: Window
    weekly: list[Week]
    totals: Totals
    throughput: Throughput
    cycle_time_days: CycleTime
    wip: OpenWork
    bottlenecks: list[Bottleneck]
    coverage: Coverage
    project_warning: Omitted[str] = Field(default=None, alias="project_warning")


ANALYTICS = Operation(
    "analytics",
    GetAnalytics,
    Analytics,
    "Work created and completed by ISO week, cycle time, and the oldest open work.",
    route="GET /v1/analytics",
    slow=True,
)
