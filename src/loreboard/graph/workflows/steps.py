"""Look up values for a step, list the steps on offer, and ask a workflow's `route` what follows a verdict."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from loreboard.graph.workflows.record import StepState, WorkflowRun
from loreboard.graph.workflows.templates import Lookup, Unresolvable, descend, interpolate
from loreboard.model.api.runs import WorkItem
from loreboard.model.problems import describe, quoted
from loreboard.model.scripts import ScriptError, Scripts
from loreboard.model.values import ABSENT

# Returns the result that the run's journal has for a generation, or ABSENT.
Results = Callable[[int], Any]


class Offer(NamedTuple):
    item: WorkItem
    # A claimed step is on offer again once its lease has run out.
    taken_until: datetime | None

    def is_open(self, now: datetime) -> bool:
        return self.taken_until is None or self.taken_until <= now


def whole_result(step: StepState, results: Results) -> Any:
    return step.result if step.journaled is None else results(step.journaled)


def lookup_in(run: WorkflowRun, results: Results) -> Lookup:
    def lookup(path: str) -> Any:
        match path.split("."):
            case ["run", "id"]:
                return run.id
            case ["inputs", *keys]:
                return descend(run.inputs, keys)
            case ["steps", name, "status"] if name in run.state.steps:
                return run.state.steps[name].status
            case ["steps", name, "result", *keys] if name in run.state.steps:
                step = run.state.steps[name]
                return descend(whole_result(step, results), keys) if step.completed_by else ABSENT
        return ABSENT

    return lookup


def offers(run: WorkflowRun, results: Results) -> Iterator[Offer]:
    """Yield the ready and claimed steps. Inputs are recomputed, as they come only from finished steps."""
    if run.state.status != "running" or run.plan is None:
        return
    for step in run.plan.steps:
        state = run.state.steps[step.id]
        if state.status not in ("ready", "claimed"):
            continue
        # They were filled in once before, so this fails only for a run imported without its journal.
        with suppress(Unresolvable):
            item = WorkItem(
                run_id=run.id,
                workflow=run.workflow,
                step=step.id,
                kind=step.kind,
                capability=step.capability,
                description=step.description or None,
                inputs=interpolate(step.inputs, lookup_in(run, results)),
                iteration=state.iteration,
                lease_ms=step.lease_ms,
            )
            yield Offer(item, state.lease.expires_at if state.lease else None)


class Decision(BaseModel, extra="forbid", strict=True):
    rerun: list[str] = Field(default_factory=list)
    skip: list[str] = Field(default_factory=list)
    halt: str | None = None


def decide(code: str, run: WorkflowRun, name: str, scripts: Scripts, results: Results) -> Decision:
    """Call `route` about a step's verdict. Raises `ScriptError`, also for an invalid answer."""
    shown = {"status", "iteration", "failures", "result", "completed_by"}
    steps = {one: step.model_dump(include=shown) for one, step in run.state.steps.items()}
    judged = run.state.steps[name]
    result = whole_result(judged, results)
    view = {"step": name, "status": judged.status, "result": judged.result if result is ABSENT else result}
    answer = scripts.call(code, "route", {"id": run.id, "inputs": run.inputs, "steps": steps}, view)
    if not isinstance(answer, dict | None):
        raise ScriptError("it must return null, or an object with rerun, skip or halt")
    try:
        decision = Decision.model_validate(answer or {})
    except ValidationError as error:
        raise ScriptError(f"its answer is wrong: {describe(error)[0]}") from None
    if unknown := [one for one in (*decision.rerun, *decision.skip) if one not in steps]:
        raise ScriptError(f"it named {quoted(unknown[0])}, which is not a step")
    return decision
