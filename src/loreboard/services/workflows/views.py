"""Lists workflows and their runs for the web pages."""

from contextlib import suppress
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from loreboard.errors import Invalid
from loreboard.graph.people.actors import name_of, person_node
from loreboard.graph.registry import in_force
from loreboard.graph.workflows.definition import Input, Step, read_definition
from loreboard.graph.workflows.record import LIVE, read_run
from loreboard.graph.writes.staging import revision
from loreboard.model.api.runs import RunReply
from loreboard.model.node import Node
from loreboard.runtime.core import Core

# How far back in a workflow's history to look for the steps of a finished run.
VERSIONS = 100


class Listing(NamedTuple):
    workflows: list[Node]
    # Each with the latest change first.
    live: list[Node]
    finished: list[Node]


class Workflow(NamedTuple):
    node: Node
    can_start: bool
    inputs: dict[str, Input]
    steps: int
    problem: str


def listing(core: Core, workflow_id: str) -> Listing:
    """List the workflows and runs. With a workflow's id, only its runs are listed."""
    with core.read() as graph:
        workflows, runs = (list(graph.of_type(kind)) for kind in ("workflow", "workflow-run"))
    if workflow_id:
        runs = [run for run in runs if ("performs", workflow_id) in run.edges]
    runs.sort(key=attrgetter("change"), reverse=True)
    return Listing(
        sorted(workflows, key=lambda node: (not in_force(node), node.title.casefold())),
        [run for run in runs if run.status in LIVE],
        [run for run in runs if run.status not in LIVE],
    )


def workflow(core: Core, node: Node) -> Workflow:
    try:
        definition = read_definition(core.archive.file(node))
    except Invalid as error:
        return Workflow(node, False, {}, 0, error.message)
    return Workflow(node, in_force(node), definition.inputs, len(definition.steps), "")


def planned_steps(core: Core, run: RunReply) -> list[Step]:
    """Return a run's steps. A finished run has dropped its plan, so they come from the workflow as it was."""
    with core.read() as graph:
        node, source = graph.nodes[run.run_id], graph.nodes.get(run.workflow or "")
    if (record := read_run(node, node.rule)) and record.plan:
        return record.plan.steps
    for version in islice(core.archive.versions(source), VERSIONS) if source else ():
        if revision(version.file) == run.workflow_version:
            with suppress(Invalid):
                return read_definition(version.file).steps
    return []


def name(core: Core, person: str) -> str:
    with core.read() as graph:
        node = person_node(graph, person)
    return name_of(node) if node else person
