"""The run engine: a reducer from a run and an event to the next run. Time, scripts and the journal are arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from loreboard.errors import Conflict, Forbidden, LeaseExpired, NotFound, NotReady, OutcomeConflict
from loreboard.graph.workflows.definition import Plan, Step
from loreboard.graph.workflows.record import LIVE, RunStatus, State, StepState, WorkflowRun
from loreboard.graph.workflows.steps import Results, decide, lookup_in
from loreboard.graph.workflows.templates import Unresolvable, holds, interpolate
from loreboard.graph.workflows.values import safe_log, size
from loreboard.model.api.runs import Lease, Verdict
from loreboard.model.header import clip
from loreboard.model.problems import quoted
from loreboard.model.scripts import ScriptError, Scripts

ITERATIONS = 25
RESULT_BYTES = 4096
_REASON_CHARS = 400
_PASSED = ("succeeded", "skipped")


@dataclass(frozen=True)
class Context:
    now: datetime
    scripts: Scripts
    results: Results
    # Who causes the event, and whether a person node stands behind that id.
    caller: str
    is_person: bool


@dataclass(frozen=True)
class Claim:
    step: str
    iteration: int | None = None


@dataclass(frozen=True)
class Complete:
    step: str
    generation: int
    status: Verdict
    result: Any = None
    iteration: int | None = None


@dataclass(frozen=True)
class Cancel:
    reason: str = ""


@dataclass(frozen=True)
class Resume:
    pass


Event = Claim | Complete | Cancel | Resume


def begin(
    run_id: str, workflow: str, version: str, plan: Plan, inputs: dict[str, Any], context: Context
) -> WorkflowRun:
    run = WorkflowRun(
        id=run_id,
        workflow=workflow,
        workflow_version=version,
        started_at=context.now,
        last_event_at=context.now,
        inputs=inputs,
        reducer_state=State(steps={step.id: StepState(kind=step.kind) for step in plan.steps}),
        plan=plan,
    )
    _advance(run, context)
    return run


def as_of(run: WorkflowRun, now: datetime) -> WorkflowRun:
    """Return a copy of the run without its expired leases."""
    return without_leases(run, lambda lease: lease.expires_at <= now)


def without_leases(run: WorkflowRun, has_ended: Callable[[Lease], bool]) -> WorkflowRun:
    """Return a copy of the run in which the steps with these leases are ready again. No attempt is counted."""
    steps = {
        name: step.but(status="ready", lease=None, claimant=None) if step.lease and has_ended(step.lease) else step
        for name, step in run.state.steps.items()
    }
    state = run.state.model_copy(update={"steps": steps})
    return run.model_copy(update={"state": state, "unrouted": list(run.unrouted)})


def reduce(run: WorkflowRun, event: Event, context: Context) -> WorkflowRun:
    """Return the run after an event, or the same object for a repeat. Raises a coded error for a refusal."""
    if isinstance(event, Claim | Complete) and event.step not in run.state.steps:
        raise NotFound(f"{run.id} has no step {quoted(event.step)}")
    if _is_repeat(run, event):
        return run
    # The functions below change this copy in place.
    run = as_of(run, context.now)
    run.last_event_at = context.now
    match event:
        case Claim():
            _claim(run, event, context)
        case Complete():
            _complete(run, event, context)
        case Cancel():
            _cancel(run, event, context)
        case Resume():
            _resume(run, context)
    _advance(run, context)
    return run


def is_oversized(result: Any) -> bool:
    return size(result) > RESULT_BYTES


def _is_repeat(run: WorkflowRun, event: Event) -> bool:
    if not isinstance(event, Complete):
        return isinstance(event, Cancel) and run.state.status == "cancelled"
    recorded = run.state.steps[event.step].verdicts.get(event.generation)
    if recorded not in (None, event.status):
        raise OutcomeConflict(f"step {event.step} is recorded as {recorded} under lease {event.generation}")
    return recorded is not None


def _claim(run: WorkflowRun, event: Claim, context: Context) -> None:
    step = run.state.steps[event.step]
    if step.kind == "approval":
        _require_person(context, f"decide the approval {event.step}")
    if run.state.status != "running" or run.plan is None:
        raise NotReady(f"{run.id} is {run.state.status}, so none of its steps can be claimed")
    if step.status != "ready":
        holder = f" by {step.lease.claimant} until {step.lease.expires_at:%F %T} UTC" if step.lease else ""
        raise NotReady(f"step {event.step} is not ready: it is {step.status}{holder}")
    if event.iteration not in (None, step.iteration):
        raise NotReady(f"step {event.step} is at iteration {step.iteration}; list the work again")
    run.lease_seq += 1
    expiry = context.now + timedelta(milliseconds=run.plan.by_id[event.step].lease_ms)
    lease = Lease(generation=run.lease_seq, expires_at=expiry, claimant=context.caller, at=context.now)
    run.state.steps[event.step] = step.but(status="claimed", lease=lease, claimant=context.caller)


def _complete(run: WorkflowRun, event: Complete, context: Context) -> None:
    step = run.state.steps[event.step]
    if step.lease is None or step.lease.generation != event.generation or event.iteration not in (None, step.iteration):
        raise LeaseExpired(f"that lease on step {event.step} has expired or been replaced; the step is {step.status}")
    if step.lease.claimant != context.caller:
        raise Forbidden(f"only {step.lease.claimant}, who claimed step {event.step}, may complete it")
    oversized = is_oversized(event.result)
    run.state.steps[event.step] = step.but(
        status=event.status,
        failures=step.failures + (event.status == "failed"),
        lease=None,
        completed_by=context.caller,
        result={"truncated": True} if oversized else event.result,
        journaled=event.generation if oversized else None,
        verdicts={**step.verdicts, event.generation: event.status},
    )
    run.unrouted.append(event.step)


def _cancel(run: WorkflowRun, event: Cancel, context: Context) -> None:
    if run.state.status not in LIVE:
        raise Conflict(f"{run.id} has already {run.state.status}")
    _stop(run, "cancelled", f"{event.reason or 'no reason given'} ({context.caller})")


def _resume(run: WorkflowRun, context: Context) -> None:
    # Resuming overrides the workflow's `route`, so it needs a person, as an approval does.
    _require_person(context, "resume a run")
    if run.state.status != "held":
        raise Conflict(f"only a held run can be resumed, and the status of {run.id} is {run.state.status}")
    run.state.status, run.state.halt_reason = "running", None
    del run.unrouted[:1]


def _require_person(context: Context, action: str) -> None:
    if not context.is_person:
        raise Forbidden(f"only a token that is bound to a person can {action}")


def _advance(run: WorkflowRun, context: Context) -> None:
    """Take every automatic step: route verdicts, retry or give up, release steps, and finish."""
    plan, steps = run.plan, run.state.steps
    if plan is None:
        return
    while run.state.status == "running" and run.unrouted:
        _route(run, plan, context)
    for name in [name for name, step in steps.items() if step.status == "failed"]:
        if run.state.status == "running" and steps[name].failures > plan.by_id[name].retries:
            _stop(run, "failed", _failure(name, steps[name]))
    for name, upstream in plan.upstream.items():
        # All that is upstream, not only `needs`: skipping a step must not open a way round an earlier approval.
        due = steps[name].status in ("pending", "failed") and all(steps[one].status in _PASSED for one in upstream)
        if due and run.state.status == "running":
            _release(run, plan.by_id[name], context)
    if run.state.status == "running" and all(step.status in _PASSED for step in steps.values()):
        _stop(run, "succeeded")


def _failure(name: str, step: StepState) -> str:
    if step.kind == "approval":
        return f"{step.completed_by} rejected {name}"
    return f"step {name} failed" + (f" {step.failures} times" if step.failures > 1 else "")


def _release(run: WorkflowRun, step: Step, context: Context) -> None:
    lookup = lookup_in(run, context.results)
    state = run.state.steps[step.id].but(claimant=None, completed_by=None, result=None, journaled=None)
    if not holds(step.when, lookup):
        run.state.steps[step.id] = state.but(status="skipped")
        return
    try:
        interpolate(step.inputs, lookup)
    except Unresolvable as error:
        # A retry would meet the same values.
        run.state.steps[step.id] = state.but(status="failed", result={"error": str(error)})
        _stop(run, "failed", f"step {step.id} cannot start: {error}")
    else:
        run.state.steps[step.id] = state.but(status="ready")


def _route(run: WorkflowRun, plan: Plan, context: Context) -> None:
    """Act on the first verdict that is waiting, or hold the run."""
    if not plan.code:
        run.unrouted.clear()
        return
    name, steps = run.unrouted[0], run.state.steps
    try:
        decision = decide(plan.code, run, name, context.scripts, context.results)
    except ScriptError as error:
        run.state.status, run.state.halt_reason = "held", _reason(f"route() failed after step {name}: {error}")
        return
    del run.unrouted[0]
    # What came after a step rests on its old result, an approval above all, so that starts again too.
    stale = [one for one, upstream in plan.upstream.items() if not {one, *upstream}.isdisjoint(decision.rerun)]
    stale = [one for one in stale if steps[one].status != "pending"]
    if decision.halt is not None:
        _stop(run, "failed", decision.halt or "route() halted it")
    elif spent := [one for one in stale if steps[one].iteration >= ITERATIONS]:
        _stop(run, "failed", f"route() would rerun step {spent[0]} more than {ITERATIONS} times")
    else:
        for one in stale:
            old = steps[one]
            steps[one] = StepState(kind=old.kind, iteration=old.iteration + 1, verdicts=old.verdicts)
        for one in decision.skip:
            if steps[one].status != "succeeded":
                steps[one] = steps[one].but(status="skipped", lease=None)
        run.unrouted = [one for one in run.unrouted if steps[one].status in ("succeeded", "failed")]


def _stop(run: WorkflowRun, status: RunStatus, reason: str = "") -> None:
    run.state.status, run.state.halt_reason = status, _reason(reason) or None
    run.plan, run.unrouted = None, []
    for name, step in run.state.steps.items():
        if step.status in ("pending", "ready", "claimed"):
            run.state.steps[name] = step.but(status="cancelled", lease=None)


def _reason(text: str) -> str:
    return clip(safe_log(text)[0], _REASON_CHARS)
