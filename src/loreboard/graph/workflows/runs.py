"""Runs as nodes: start one on a draft, apply an event to one, and describe one."""

from bisect import bisect_left
from typing import Any

from loreboard import limits
from loreboard.errors import Conflict, Invalid, NotFound, NotReady
from loreboard.graph.graph import Graph
from loreboard.graph.people.actors import person_node
from loreboard.graph.registry import in_force
from loreboard.graph.workflows import engine
from loreboard.graph.workflows.definition import Plan, read_definition
from loreboard.graph.workflows.record import (
    LIVE,
    RECORD_NESTING,
    WorkflowRun,
    read_run,
    stored_record,
    stored_state,
    with_run,
)
from loreboard.graph.workflows.steps import Results
from loreboard.graph.workflows.values import too_deep
from loreboard.graph.writes.draft import Draft, require
from loreboard.graph.writes.staging import revision, stage
from loreboard.model.api.runs import Link, RunReply, Started, Timestamps, WorkItem
from loreboard.model.header import Edge, clip
from loreboard.model.node import Node, kebab
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted
from loreboard.model.values import ABSENT

_RUNS_A_DAY = 9_999_999


def require_type(graph: Graph, node_id: str, node_type: str) -> Node:
    node = require(graph, node_id)
    if node.type != node_type:
        raise NotFound(f"{node_id} is not a {node_type}: its type is {node.type}")
    return node


def start(draft: Draft, workflow_id: str, given: dict[str, Any], live: list[str]) -> Started:
    """Stage a new run of a workflow. `live` has the ids of its unfinished runs."""
    workflow = require_type(draft.base, workflow_id, "workflow")
    if not in_force(workflow):
        raise NotReady(f"{workflow.id} is {workflow.status}; someone other than its author has to set it to active")
    source = draft.file(workflow.id)
    try:
        definition = read_definition(source)
    except Invalid as error:
        raise Invalid(*(f"{workflow.id} cannot be run: {problem}" for problem in error.details)) from None
    inputs = definition.run_inputs(given)
    if len(live) >= definition.concurrency:
        raise Conflict(
            f"{workflow.id} is at its limit of {definition.concurrency} unfinished runs; "
            f"wait, or end one with POST /v1/runs/{live[0]}/cancel",
            live[: limits.PROBLEMS],
        )
    plan = Plan(steps=definition.steps, code=definition.code)
    context = _context(draft, lambda _: ABSENT)
    run = engine.begin(_next_id(draft, workflow.id), workflow.id, revision(source), plan, inputs, context)
    file = with_run(_new_file(draft, run, workflow), run)
    written = stage(draft, file, summary=f"Start {run.id}")
    undeclared = [name for name in inputs if name not in definition.inputs][: limits.PROBLEMS]
    return Started(
        run_id=run.id,
        revision=written.revision,
        workflow=workflow.id,
        workflow_version=run.workflow_version,
        state=run.outline(),
        warnings=[f"{workflow.id} declares no input {quoted(name)}" for name in undeclared],
    )


def _new_file(draft: Draft, run: WorkflowRun, workflow: Node) -> NodeFile:
    fields = {
        "id": run.id,
        "type": "workflow-run",
        "project": workflow.project,
        "title": clip(f"Run of {workflow.title}", limits.TITLE_CHARS),
        "summary": "Starting.",
        "date": draft.today.isoformat(),
        "initiator": draft.actor.person,
    }
    return NodeFile.compose_given(fields).with_edge(Edge("performs", workflow.id))


def _next_id(draft: Draft, workflow_id: str) -> str:
    day = f"-{draft.today:%Y%m%d}-"
    room = limits.ID_CHARS - len(day) - len(str(_RUNS_A_DAY))
    stem = kebab(f"run-{workflow_id}")[:room].rstrip("-") + day

    def is_free(number: int) -> bool:
        return not draft.base.is_taken(f"{stem}{number}")

    # Bisection ends on a free number even if an import left gaps.
    return f"{stem}{bisect_left(range(_RUNS_A_DAY), True, lo=1, key=is_free)}"


def apply(draft: Draft, run_id: str, event: engine.Event, results: Results) -> WorkflowRun:
    """Stage the run that follows from an event, unless it is a repeat."""
    node = require_type(draft.base, run_id, "workflow-run")
    file = draft.file(run_id)
    before = read_run(node, file.body)
    if before is None:
        raise NotReady(f"{run_id} was not written by this engine, so it can only be read or cancelled")
    run = engine.reduce(before, event, _context(draft, results))
    if run is not before:
        target = f"step {event.step} of " if isinstance(event, engine.Claim | engine.Complete) else ""
        stage(draft, with_run(file, run), summary=f"{type(event).__name__} {target}{run_id}")
    return run


def claim_approval(draft: Draft, run_id: str, claim: engine.Claim, results: Results) -> int:
    """Claim an approval step, and return the generation of its lease."""
    run = apply(draft, run_id, claim, results)
    if run.state.steps[claim.step].kind != "approval":
        raise Invalid(f"step {claim.step} is a task, which a worker claims and completes")
    return run.lease_seq


def cancel(draft: Draft, run_id: str, reason: str) -> None:
    node = require_type(draft.base, run_id, "workflow-run")
    file = draft.file(run_id)
    if read_run(node, file.body):
        apply(draft, run_id, engine.Cancel(reason), lambda _: ABSENT)
    elif node.status in LIVE:
        # Nobody can finish an imported run, and it counts against the workflow's concurrency.
        stage(draft, file.with_fields({"status": "cancelled"}), summary=f"Cancel {run_id}")
    elif node.status != "cancelled":
        raise Conflict(f"{run_id} is neither running nor held")


def release_steps(draft: Draft, node: Node, claimant: str) -> list[str]:
    """Offer again the steps of a run that someone has claimed, and return their names."""
    stored = read_run(node, node.rule)
    if stored is None:
        return []
    run = engine.as_of(stored, draft.now)
    held = [name for name, step in run.state.steps.items() if step.lease and step.lease.claimant == claimant]
    if held:
        run = engine.without_leases(run, lambda lease: lease.claimant == claimant)
        run.last_event_at = draft.now
        # Staged as the engine's own write, which no check may refuse.
        file = with_run(draft.file(node.id), run)
        draft.stage(file, Node.of(file))
        draft.summaries.append(f"Release the steps of {node.id} from {claimant}")
    return held


def _context(draft: Draft, results: Results) -> engine.Context:
    person = draft.actor.person
    is_person = person_node(draft, person) is not None
    return engine.Context(draft.now, draft.scripts, results, person or draft.actor.name, is_person)


def describe(node: Node, file: NodeFile, run: WorkflowRun | None, approvals: list[WorkItem]) -> RunReply:
    """Return a run's reply. Without `run`, show what can be read of another engine's record."""
    version = run.workflow_version if run else stored_record(file.body).get("workflow_version")
    return RunReply(
        run_id=node.id,
        status=node.status,
        project=node.project or None,
        title=node.title,
        initiator=node.text("initiator") or None,
        workflow=next(iter(node.targets("performs")), None),
        workflow_version=str(version) if isinstance(version, str | int) else None,
        inputs=run.inputs if run else None,
        lineage=[Link(type=kind, to=to) for kind, to in node.edges],
        state=run.state.model_dump(mode="json") if run else _foreign_state(node, file),
        approvals=approvals,
        revision=revision(file),
        timestamps=Timestamps(started_at=run.started_at, last_event_at=run.last_event_at) if run else None,
    )


def _foreign_state(node: Node, file: NodeFile) -> dict[str, Any]:
    state = stored_state(file.body)
    return {"steps": {}, **({} if too_deep(state, RECORD_NESTING) else state), "status": node.status}
