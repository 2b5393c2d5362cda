"""Starting workflow runs, and working their steps."""

from datetime import datetime
from typing import Any, Literal

from pydantic import AwareDatetime, Field, field_validator

from loreboard.model.api.base import Omitted, Operation, Reply, Request

Verdict = Literal["succeeded", "failed"]

WORK_ITEMS = 1000


class RunWorkflow(Request):
    workflow_id: str = Field(description="The id of an active workflow, such as wf-release")
    inputs: dict[str, Any] = Field(default_factory=dict, description="Values for the inputs that it declares")


class StartRun(Request):
    id: str = Field(description="The id of an active workflow")
    inputs: dict[str, Any] = Field(default_factory=dict, description="Values for the inputs that the workflow declares")


class Outline(Reply):
    """A run's status, and each step's."""

    status: str
    halt_reason: Omitted[str] = None
    steps: dict[str, str]


class Started(Reply):
    run_id: str
    revision: str
    workflow: str
    workflow_version: str
    state: Outline
    warnings: list[str]

    def as_text(self) -> str:
        status = ": ".join(filter(None, [self.state.status, self.state.halt_reason]))
        lines = [f"started {self.run_id} ({status})", f"workflow: {self.workflow} at {self.workflow_version}"]
        lines += [f"- {step}: {status}" for step, status in self.state.steps.items()]
        lines += [f"warning: {warning}" for warning in self.warnings]
        return "\n".join([*lines, "Workers do the steps. get_node on the run shows how far they are."])


RUN_WORKFLOW = Operation(
    "run_workflow",
    RunWorkflow,
    Started,
    "Start a run of an active workflow; get_node on the workflow shows its inputs. Each call starts another run. "
    "Workers then claim the steps: this executes nothing itself.",
    tool=True,
    writes=True,
    open_world=True,
)


START_RUN = Operation(
    "start_run",
    StartRun,
    Started,
    "Start a run of an active workflow.",
    route="POST /v1/workflows/{id}/run",
    writes=True,
    stores_reply=True,
)


class ListWork(Request):
    capability: str = Field(default="", description="Labels, joined by commas; empty for all")
    limit: int = Field(default=100, ge=1, le=WORK_ITEMS, description="How many steps to list")


class WorkItem(Reply):
    run_id: str
    workflow: str
    step: str
    kind: str
    capability: Omitted[str] = None
    description: Omitted[str] = None
    inputs: dict[str, Any]
    iteration: int
    lease_ms: int


class Work(Reply):
    work: list[WorkItem]
    count: int
    more: Omitted[int] = Field(default=None, description="How many steps the limit left out")
    generated_at: datetime


LIST_WORK = Operation(
    "list_work",
    ListWork,
    Work,
    "The steps that a worker can claim, oldest run first. Approvals are in the queue instead.",
    route="GET /v1/work",
)


class RunRequest(Request):
    id: str = Field(description="The id of a run")


class ClaimStep(RunRequest):
    sid: str = Field(description="The id of a step")
    iteration: int | None = Field(default=None, description="The work item's; refused if the step has moved on")


class Lease(Reply):
    generation: int
    expires_at: AwareDatetime
    claimant: str
    at: AwareDatetime


class Claimed(Reply):
    run_id: str
    step: str
    lease: Lease
    state: Outline


CLAIM_STEP = Operation(
    "claim_step",
    ClaimStep,
    Claimed,
    "Take the lease on a ready step. An approval needs a token that is bound to a person.",
    route="POST /v1/runs/{id}/steps/{sid}/claim",
    writes=True,
    stores_reply=True,
)


class CompleteStep(ClaimStep):
    lease: int = Field(description="The generation of the lease")
    status: Verdict = Field(description="The verdict")
    result: Any = Field(default=None, description="Any JSON")
    log: str = Field(default="", description="The step's output, for the journal")

    @field_validator("lease", mode="before")
    @classmethod
    def _whole_lease_will_do(cls, value: object) -> object:
        return value.get("generation") if isinstance(value, dict) else value


class Completed(Reply):
    run_id: str
    step: str
    status: Verdict
    state: Outline
    warnings: list[str]


COMPLETE_STEP = Operation(
    "complete_step",
    CompleteStep,
    Completed,
    "Report the verdict on a claimed step. Safe to repeat.",
    route="POST /v1/runs/{id}/steps/{sid}/complete",
    writes=True,
    stores_reply=True,
)


class DecideStep(ClaimStep):
    status: Verdict = Field(description="succeeded approves, and failed rejects")
    log: str = Field(default="", description="Your reason, for the journal")


DECIDE_STEP = Operation(
    "decide_step",
    DecideStep,
    Completed,
    "Approve or reject a waiting approval: a claim and its verdict in one write.",
    route="POST /v1/runs/{id}/steps/{sid}/decide",
    writes=True,
    stores_reply=True,
)


class Link(Reply):
    type: str
    to: str


class Timestamps(Reply):
    started_at: datetime
    last_event_at: datetime


class RunReply(Reply):
    run_id: str
    status: str
    project: str | None
    title: str
    initiator: str | None
    workflow: str | None
    workflow_version: str | None
    inputs: Omitted[dict[str, Any]] = None
    lineage: list[Link]
    state: dict[str, Any] = Field(description="status, halt_reason if any, and an object for each of the steps")
    approvals: list[WorkItem] = Field(description="The approvals that a person can claim now")
    revision: str
    timestamps: Omitted[Timestamps] = None


GET_RUN = Operation("get_run", RunRequest, RunReply, "Read a run.", route="GET /v1/runs/{id}")


class CancelRun(RunRequest):
    reason: str = Field(default="", max_length=300, description="Kept on the run")


CANCEL_RUN = Operation(
    "cancel_run",
    CancelRun,
    RunReply,
    "End a running or held run, and void its leases. Safe to repeat.",
    route="POST /v1/runs/{id}/cancel",
    writes=True,
    stores_reply=True,
)


RESUME_RUN = Operation(
    "resume_run",
    RunRequest,
    RunReply,
    "Let a held run go on, as if the route call that failed had returned null. Needs a person's token.",
    route="POST /v1/runs/{id}/resume",
    writes=True,
    stores_reply=True,
)


class ReadJournal(RunRequest):
    step: str = Field(default="", pattern=r"^[a-z0-9-]*$", description="Only this step's entries")
    after: int = Field(default=0, ge=0, lt=2**63, description="The `next` of the page before")


class JournalEntry(Reply):
    step: str
    generation: int
    status: Verdict
    completed_by: str
    at: datetime
    result: Any
    log: str


class Journal(Reply):
    run_id: str
    entries: list[JournalEntry]
    next: Omitted[int] = None


READ_JOURNAL = Operation(
    "read_run_journal",
    ReadJournal,
    Journal,
    "Every verdict of a run, oldest first, with its log and its whole result.",
    route="GET /v1/runs/{id}/journal",
)
