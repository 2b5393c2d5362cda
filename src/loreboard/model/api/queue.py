"""The ranked list of open work."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field, field_validator

from loreboard.model.api.base import Omitted, Operation, Reply, Request

DEFAULT_ITEMS = 20
MOST_ITEMS = 5000
SIDE_LIST_ENTRIES = 100


class GetQueue(Request):
    project: str = Field(default="", max_length=200, description="Only this repo (by slug or id) or proj- group")
    limit: int = Field(default=DEFAULT_ITEMS, ge=0, description=f"How many items; at most {MOST_ITEMS} are sent")

    @field_validator("limit", mode="before")
    @classmethod
    def _blank_is_default(cls, value: object) -> object:
        return DEFAULT_ITEMS if value == "" else value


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
    archived: Omitted[int] = Field(default=None, description="Hidden because their repo is archived")
    dormant: Omitted[int] = Field(default=None, description="Hidden until their wake date")
    muted: Omitted[int] = Field(default=None, description="Hidden by the viewer's queue_mute")
    questions: list[Routed] = Field(description="Open, and routed to the viewer or to nobody")
    findings: list[Routed] = Field(description="Open, and routed to the viewer or to nobody")
    more_questions: Omitted[int] = Field(default=None, description="How many did not fit in questions")
    more_findings: Omitted[int] = Field(default=None, description="How many did not fit in findings")
    policy: Omitted[PolicyOutcome] = None
    generated_at: str

    def as_text(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield f"Open work, most pressing first ({len(self.items)} of {self.count}):" if self.count else "No open work."
        for number, item in enumerate(self.items, 1):
            facts = ", ".join(filter(None, [item.type, item.status, item.project, f"score {item.score}"]))
            yield f"{number}. [{item.suggest}] {item.id} — {item.title} ({facts}): {item.why}"
        hidden = {"in archived repos": self.archived, "dormant": self.dormant, "muted": self.muted}
        if any(hidden.values()):
            yield "Hidden: " + ", ".join(f"{count} {why}" for why, count in hidden.items() if count)
        if policy := self.policy:
            yield f"Ranked by {policy.id}." if policy.applied else f"{policy.id} was not applied: {policy.error}"
        yield from _side_list("Open questions", self.questions, self.more_questions)
        yield from _side_list("Open findings", self.findings, self.more_findings)


def _side_list(heading: str, entries: list[Routed], more: int | None) -> Iterator[str]:
    if entries:
        yield f"\n{heading}:"
        yield from (f"- {one.id} — {one.title} (for {'you' if one.routed_to else 'anyone'})" for one in entries)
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
    GetQueue,
    QueueWithView,
    "What to work on next: the team's open work, ranked, each item with a reason and a suggestion "
    "(do, blocked, close or approve), and the open questions and findings for you. "
    "Go deeper on an item with query_graph and root_id.",
    tool=True,
    slow=True,
    widget=True,
)
