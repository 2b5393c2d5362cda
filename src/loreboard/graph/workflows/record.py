"""Define a workflow run's state, read and write it in the run's node file, and report its progress."""

from typing import Any, Literal, NamedTuple, Self

import orjson
from pydantic import AwareDatetime, BaseModel, Field, ValidationError, model_validator

from loreboard import limits
from loreboard.graph.workflows.definition import Kind, Plan
from loreboard.graph.workflows.values import NESTING, too_deep
from loreboard.model.api.base import Omitted
from loreboard.model.api.runs import Lease, Outline, Verdict
from loreboard.model.header import clip
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile, first_json

RunStatus = Literal["running", "held", "succeeded", "failed", "cancelled"]

LIVE = ("running", "held")
# A record wraps results and inputs in a few levels of its own.
RECORD_NESTING = NESTING + 8


class StepState(BaseModel, frozen=True):
    status: Literal["pending", "ready", "claimed", "succeeded", "failed", "skipped", "cancelled"] = "pending"
    kind: Kind = "task"
    iteration: int = 0
    # Failed attempts in this iteration.
    failures: int = 0
    lease: Omitted[Lease] = None
    claimant: Omitted[str] = None
    completed_by: Omitted[str] = None
    result: Any = None
    # For a result too large for the node: the generation whose journal entry has it.
    journaled: Omitted[int] = None
    # By generation, and kept through retries and reruns, so that a repeated report is always known again.
    verdicts: dict[int, Verdict] = Field(default_factory=dict)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class State(BaseModel):
    status: RunStatus = "running"
    halt_reason: Omitted[str] = None
    steps: dict[str, StepState]


class WorkflowRun(BaseModel):
    id: str
    workflow: str
    workflow_version: str
    started_at: AwareDatetime
    last_event_at: AwareDatetime
    lease_seq: int = 0
    inputs: dict[str, Any]
    state: State = Field(alias="reducer_state")
    # Steps whose verdict `route` has yet to see. Only a held run has any; the first is the one it failed on.
    unrouted: list[str] = Field(default_factory=list, exclude_if=lambda steps: not steps)
    # Dropped at the end, when `workflow_version` is record enough.
    plan: Omitted[Plan] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        steps = self.state.steps
        whole = self.plan is not None and self.plan.by_id.keys() == steps.keys() >= set(self.unrouted)
        if self.state.status in LIVE and not whole:
            raise ValueError("an unfinished run needs its plan")
        if any((step.status == "claimed") != (step.lease is not None) for step in steps.values()):
            raise ValueError("a step has a lease exactly while it is claimed")
        return self

    def outline(self) -> Outline:
        steps: dict[str, str] = {name: step.status for name, step in self.state.steps.items()}
        return Outline(status=self.state.status, halt_reason=self.state.halt_reason, steps=steps)


def read_run(node: Node, body: str) -> WorkflowRun | None:
    """Parse a run's body. Return None if another engine wrote it, or it was edited and imported."""
    record = stored_record(body)
    try:
        run = None if too_deep(record, RECORD_NESTING) else WorkflowRun.model_validate(record)
    except ValidationError:
        return None
    return run if run and (run.id, run.state.status) == (node.id, node.status) else None


def with_run(file: NodeFile, run: WorkflowRun) -> NodeFile:
    """Return a run's file, brought up to date."""
    record = run.model_dump(mode="json", by_alias=True, exclude={"plan"})
    if run.plan:
        record["plan"] = _one_line(run.plan.model_dump(mode="json", exclude_defaults=True))
    # A line for each step keeps the file small and its diffs plain.
    record["inputs"] = _one_line(record["inputs"])
    steps = record["reducer_state"]["steps"]
    steps.update({name: _one_line(step) for name, step in steps.items()})
    # Other clients end a block at any three backticks, wherever they stand.
    block = orjson.dumps(record, option=orjson.OPT_INDENT_2).decode().replace("`", "\\u0060")
    fields = {"status": run.state.status, "summary": clip(_summary(run), limits.SUMMARY_CHARS)}
    return file.with_fields(fields).with_body(f"```json\n{block}\n```")


def _one_line(value: Any) -> orjson.Fragment:
    return orjson.Fragment(orjson.dumps(value))


def _summary(run: WorkflowRun) -> str:
    state = run.state
    opening = f"This run of {run.workflow}"
    if state.status != "running":
        ending = {"held": "is held", "cancelled": "was cancelled"}.get(state.status, state.status)
        # A reason can be anyone's text, and a header has no escapes for it.
        reason = "".join(char if char.isprintable() else " " for char in state.halt_reason or "")
        return f"{opening} {ending}: {reason}" if reason else f"{opening} {ending}."
    open_steps = [(name, step) for name, step in state.steps.items() if step.status in ("ready", "claimed")]
    waits = [f"approval of {name}" if step.kind == "approval" else name for name, step in open_steps]
    return f"{opening} is waiting for {', '.join(waits)}."


class Progress(NamedTuple):
    # Steps that are ready or claimed.
    in_flight: int
    awaits_approval: bool


def progress(run: Node) -> Progress:
    """Return how far an unfinished run has come. Never raises, since an imported run may have any body."""
    steps = stored_state(run.rule).get("steps")
    shaped = [_shaped(step) for step in steps.values()] if isinstance(steps, dict) else []
    kinds = [step.get("kind") for step in shaped if step.get("status") in ("ready", "claimed")]
    return Progress(len(kinds), run.status == "running" and "approval" in kinds)


def stored_record(body: str) -> dict[str, Any]:
    """Return the JSON object in a run's body, whoever wrote it; empty if there is none."""
    try:
        record = orjson.loads(first_json(body) or "{}")
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def stored_state(body: str) -> dict[str, Any]:
    state = stored_record(body).get("reducer_state")
    return state if isinstance(state, dict) else {}


def _shaped(step: Any) -> dict[str, Any]:
    return step if isinstance(step, dict) else {"status": step}
