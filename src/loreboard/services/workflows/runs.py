"""Operations on workflow runs. The server only keeps their state; workers do the steps."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from loreboard.graph.workflows import engine, runs, values
from loreboard.graph.workflows.record import LIVE, WorkflowRun, read_run
from loreboard.graph.workflows.steps import offers
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.model.api import runs as api
from loreboard.model.node import Actor, Node
from loreboard.model.nodefile import NodeFile
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers
from loreboard.services.workflows.live_runs import LiveRuns, journaled_results
from loreboard.store import run_journal

handles = Handlers()


def _as_engine(actor: Actor) -> Actor:
    return replace(actor, via="workflow")


@handles(api.START_RUN)
def start_run(core: Core, actor: Actor, request: api.StartRun) -> api.Started:
    values.check_inputs(request.inputs)
    live = core.view(LiveRuns)
    return core.edit(
        _as_engine(actor), lambda draft: runs.start(draft, request.id, request.inputs, live.of(request.id))
    )


@handles(api.RUN_WORKFLOW)
def run_workflow(core: Core, actor: Actor, request: api.RunWorkflow) -> api.Started:
    return start_run(core, actor, api.StartRun(id=request.workflow_id, inputs=request.inputs))


@handles(api.LIST_WORK)
def list_work(core: Core, _actor: Actor, request: api.ListWork) -> api.Work:
    wanted = {label.strip() for label in request.capability.split(",")} - {""}
    now = core.now()
    items = [
        offer.item
        for offer in core.view(LiveRuns).offers()
        if (not wanted or offer.item.capability in wanted) and offer.item.kind == "task" and offer.is_open(now)
    ]
    shown = items[: request.limit]
    return api.Work(work=shown, count=len(shown), more=len(items) - len(shown) or None, generated_at=now)


@handles(api.CLAIM_STEP)
def claim_step(core: Core, actor: Actor, request: api.ClaimStep) -> api.Claimed:
    event, results = engine.Claim(request.sid, request.iteration), journaled_results(core, request.id)

    def claim(draft: Draft) -> api.Claimed:
        run = runs.apply(draft, request.id, event, results)
        lease = run.state.steps[request.sid].lease
        assert lease is not None
        return api.Claimed(run_id=run.id, step=request.sid, lease=lease, state=run.outline())

    return core.edit(_as_engine(actor), claim)


@handles(api.COMPLETE_STEP)
def complete_step(core: Core, actor: Actor, request: api.CompleteStep) -> api.Completed:
    return _report(core, actor, request, request.result, lambda _: request.lease)


@handles(api.DECIDE_STEP)
def decide_step(core: Core, actor: Actor, request: api.DecideStep) -> api.Completed:
    claim, results = engine.Claim(request.sid, request.iteration), journaled_results(core, request.id)
    return _report(core, actor, request, None, lambda draft: runs.claim_approval(draft, request.id, claim, results))


def _report(
    core: Core, actor: Actor, request: api.CompleteStep | api.DecideStep, given: Any, lease_in: Callable[[Draft], int]
) -> api.Completed:
    result, result_warnings = values.safe_result(given)
    log, log_warnings = values.safe_log(request.log)
    stored = journaled_results(core, request.id)

    run: WorkflowRun
    lease: int

    def change(draft: Draft) -> api.Completed:
        nonlocal run, lease
        lease = lease_in(draft)
        event = engine.Complete(request.sid, lease, request.status, result, request.iteration)
        # This verdict reaches the journal only with the commit.
        run = runs.apply(draft, request.id, event, lambda one: result if one == lease else stored(one))
        state, warnings = engine.as_of(run, draft.now).outline(), [*result_warnings, *log_warnings]
        return api.Completed(run_id=run.id, step=request.sid, status=request.status, state=state, warnings=warnings)

    def record(connection: Connection, _reply: api.Completed) -> None:
        entry = api.JournalEntry(
            step=request.sid,
            generation=lease,
            status=request.status,
            completed_by=actor.person or actor.name,
            at=run.last_event_at,
            result=result,
            log=log,
        )
        needed = run.state.steps[request.sid].journaled == lease
        run_journal.add(connection, run.id, request.sid, lease, entry.model_dump_json().encode(), needed=needed)
        if run.state.status not in LIVE:
            run_journal.release(connection, run.id)

    return core.edit(_as_engine(actor), change, record)


@handles(api.CANCEL_RUN)
def cancel_run(core: Core, actor: Actor, request: api.CancelRun) -> api.RunReply:
    refuse_credentials(request.reason)
    return _change_run(core, actor, request.id, lambda draft: runs.cancel(draft, request.id, request.reason))


@handles(api.RESUME_RUN)
def resume_run(core: Core, actor: Actor, request: api.RunRequest) -> api.RunReply:
    results = journaled_results(core, request.id)
    return _change_run(core, actor, request.id, lambda draft: runs.apply(draft, request.id, engine.Resume(), results))


def _change_run(core: Core, actor: Actor, run_id: str, stage: Callable[[Draft], object]) -> api.RunReply:
    def change(draft: Draft) -> api.RunReply:
        stage(draft)
        return _describe(core, draft.nodes[run_id], draft.file(run_id))

    def release_if_over(connection: Connection, reply: api.RunReply) -> None:
        if reply.status not in LIVE:
            run_journal.release(connection, run_id)

    return core.edit(_as_engine(actor), change, release_if_over)


@handles(api.GET_RUN)
def get_run(core: Core, _actor: Actor, request: api.RunRequest) -> api.RunReply:
    node = _run_node(core, request.id)
    return _describe(core, node, core.archive.file(node))


def _describe(core: Core, node: Node, file: NodeFile) -> api.RunReply:
    run, now = read_run(node, file.body), core.now()
    if run is None:
        return runs.describe(node, file, None, [])
    on_offer = offers(run, journaled_results(core, run.id))
    approvals = [offer.item for offer in on_offer if offer.item.kind == "approval" and offer.is_open(now)]
    return runs.describe(node, file, engine.as_of(run, now), approvals)


@handles(api.READ_JOURNAL)
def read_journal(core: Core, _actor: Actor, request: api.ReadJournal) -> api.Journal:
    node = _run_node(core, request.id)
    with core.database.reading() as connection:
        entries, more = run_journal.page(connection, node.id, request.step, request.after)
    return api.Journal(run_id=node.id, entries=list(map(api.JournalEntry.model_validate_json, entries)), next=more)


def _run_node(core: Core, run_id: str) -> Node:
    with core.read() as graph:
        return runs.require_type(graph, run_id, "workflow-run")
