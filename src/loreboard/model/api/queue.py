"""Operations that read the ranked queue."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from loreboard.model.api.base import Omitted, Operation, ProjectName, ProjectScope, Reply, Request
from loreboard.model.api.leases import Session
from loreboard.model.lease import State

DEFAULT_ITEMS = 20
MAX_ITEMS = 100
SIDE_LIST_ENTRIES = 100
MAX_TYPES = 100


class _Scope(Request):
    project: ProjectName = Field(default="", description="Only this repo (by slug or id) or proj- group")
    scope: ProjectScope = "all"
    assignee: str = Field(default="", max_length=200, description='Only the work of this person id, or "me"')
    session: Session = ""


class QueuePage(_Scope):
    limit: int = Field(default=DEFAULT_ITEMS, ge=0, description=f"At most {MAX_ITEMS} are sent")
    offset: int = Field(default=0, ge=0, lt=2**53, description="Items to skip: a reply's next_offset")

    @field_validator("limit", "offset", mode="before")
    @classmethod
    def _blank_is_default(cls, value: object, info: ValidationInfo) -> object:
        return cls.model_fields[info.field_name or ""].default if value == "" else value


class QueueFilters(_Scope):
    type: str = Field(default="", max_length=5000, description="Only these node types, joined by commas")
    exclude_type: str = Field(default="", max_length=5000, description="Not these node types, joined by commas")


class GetQueue(QueueFilters, QueuePage):
    pass


class MyQueue(QueuePage):
    types: list[str] = Field(default=[], max_length=MAX_TYPES, description="Only these node types")
    exclude_types: list[str] = Field(default=[], max_length=MAX_TYPES, description="Node types to leave out")


class QueueItem(Reply):
    id: str
    title: str
    type: str
    status: str | None
    project: str | None
    priority: str | None
    score: int | float
    signals: dict[str, Any] = Field(description="What the score is made of")
    suggest: Literal["do", "blocked", "close", "approve"]
    why: str
    blocked_by: Omitted[list[str]] = None
    findings: Omitted[list[str]] = None
    lease_state: Omitted[State] = None
    lease_by: Omitted[str] = None
    lease_by_name: Omitted[str] = None
    lease_session: Omitted[str] = None
    lease_expires_at: Omitted[str] = None


class Routed(Reply):
    id: str
    title: str
    summary: str
    project: str | None
    routed_to: str | None


class PolicyOutcome(Reply):
    id: str
    applied: bool
    error: Omitted[str] = None


class Queue(Reply):
    items: list[QueueItem]
    count: int = Field(description="How many are ranked, before limit")
    total_count: int = Field(description="The same as count")
    offset: int
    returned_count: int
    truncated: bool = Field(description="Whether more items follow these")
    next_offset: int | None
    counts_by_type: dict[str, int]
    counts_by_project: dict[str, int]
    counts_by_suggest: dict[str, int]
    archived: Omitted[int] = Field(default=None, description="Hidden because their repo is archived")
    dormant: Omitted[int] = Field(default=None, description="Hidden until their wake date")
    muted: Omitted[int] = Field(default=None, description="Hidden by the viewer's queue_mute")
    leased: Omitted[int] = Field(default=None, description="Hidden because someone else is working on them")
    reserved: Omitted[int] = Field(default=None, description="Hidden because someone else has reserved them")
    questions: list[Routed] = Field(description="Open, and routed to the viewer or to nobody")
    findings: list[Routed] = Field(description="Open, and routed to the viewer or to nobody")
    pending: list[Routed] = Field(description="Captured text that waits to be sorted")
    asked: list[Routed] = Field(description="The viewer's own open questions")
    reviews: list[Routed] = Field(description="Open nodes that wait for the viewer's review")
    more_questions: Omitted[int] = Field(default=None, description="How many did not fit in questions")
    more_findings: Omitted[int] = Field(default=None, description="How many did not fit in findings")
    more_pending: Omitted[int] = Field(default=None, description="How many did not fit in pending")
    more_asked: Omitted[int] = Field(default=None, description="How many did not fit in asked")
    more_reviews: Omitted[int] = Field(default=None, description="How many did not fit in reviews")
    policy: Omitted[PolicyOutcome] = None
    generated_at: str

    def as_text(self) -> str:
        return "\n".join(self._lines())

    def hidden(self) -> str:
        """Say how much work is left out, and why."""
        counts = {"in archived repos": self.archived, "dormant": self.dormant, "muted": self.muted}
        counts |= {"claimed by others": self.leased, "reserved by others": self.reserved}
        return ", ".join(f"{count} {why}" for why, count in counts.items() if count)

    def _lines(self) -> Iterator[str]:
        yield f"Open work, most pressing first ({len(self.items)} of {self.count}):" if self.count else "No open work."
        for number, item in enumerate(self.items, self.offset + 1):
            facts = ", ".join(filter(None, [item.type, item.status, item.project, f"score {item.score}"]))
            yield f"{number}. [{item.suggest}] {item.id} — {item.title} ({facts}{_holder(item)}): {item.why}"
        if self.next_offset:
            yield f"For more, ask again with offset {self.next_offset}."
        if hidden := self.hidden():
            yield f"Hidden: {hidden}"
        if policy := self.policy:
            yield f"Ranked by {policy.id}." if policy.applied else f"{policy.id} was not applied: {policy.error}"
        yield from _side_list("Open questions", self.questions, self.more_questions, _for_whom)
        yield from _side_list("Open findings", self.findings, self.more_findings, _for_whom)
        yield from _side_list("Captures to sort", self.pending, self.more_pending, _for_whom)
        yield from _side_list("Your unanswered questions", self.asked, self.more_asked, _with_whom)
        yield from _side_list("Waiting for your review", self.reviews, self.more_reviews, lambda _: "for you")


def _holder(item: QueueItem) -> str:
    session = f" in session {item.lease_session}" if item.lease_session else ""
    verb = "reserved" if item.lease_state == "reserved" else "claimed"
    return f", {verb} by {item.lease_by_name}{session}" if item.lease_state else ""


def _for_whom(entry: Routed) -> str:
    return "for you" if entry.routed_to else "for anyone"


def _with_whom(entry: Routed) -> str:
    return f"for {entry.routed_to or 'anyone'}"


def _side_list(heading: str, entries: list[Routed], more: int | None, note: Callable[[Routed], str]) -> Iterator[str]:
    if entries:
        yield f"\n{heading}:"
        yield from (f"- {one.id} — {one.title} ({note(one)})" for one in entries)
    if more:
        yield f"…and {more} more"


class QueueWithView(Queue):
    view: dict[str, Any] = Field(description="The items as a view tree")


QUEUE = Operation(
    "queue",
    GetQueue,
    Queue,
    "The open work, ranked, with the questions and findings that wait for the caller.",
    route="GET /v1/queue",
    slow=True,
)

MY_QUEUE = Operation(
    "my_queue",
    MyQueue,
    QueueWithView,
    "What to work on next: the team's open work, ranked, each item with a reason and a suggestion "
    "(do, blocked, close or approve), and the open questions and findings for you.",
    tool=True,
    slow=True,
    widget=True,
)
