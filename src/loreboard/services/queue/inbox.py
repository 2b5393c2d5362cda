"""Lists what waits for a person's decision, with the text that they must read first, and files questions."""

import json
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from loreboard.graph import lifecycle
from loreboard.graph.capture import proposals
from loreboard.graph.graph import Graph
from loreboard.graph.people.actors import actor_for, person_node
from loreboard.graph.people.questions import ask
from loreboard.graph.queue.leases import why_closed
from loreboard.graph.workflows.record import read_run
from loreboard.graph.writes.authority import REVIEWED_TYPES, wrote_definition
from loreboard.graph.writes.staging import revision
from loreboard.model.api.digests import QueryGraph
from loreboard.model.api.questions import ASK_QUESTION, Asked, AskQuestion
from loreboard.model.api.runs import WorkItem
from loreboard.model.lease import Lease, in_ms, iso_time
from loreboard.model.node import Actor, Node
from loreboard.model.nodefile import NodeFile
from loreboard.runtime.core import Core
from loreboard.services.digests.query import query_graph
from loreboard.services.handlers import Handlers
from loreboard.services.queue import leases
from loreboard.services.workflows.live_runs import LiveRuns

handles = Handlers()

# Someone who looks at Home once a day sees the warning.
CLAIM_WARNING_MS = 24 * 60 * 60 * 1000


class StoredNode(NamedTuple):
    node: Node
    file: NodeFile
    revision: str


class Proposal(NamedTuple):
    reading: StoredNode
    # Whether it takes someone else to activate it.
    is_own: bool


class Step(NamedTuple):
    run: Node
    item: WorkItem
    # What the decision rests on, as text.
    evidence: str


class OwnQuestion(NamedTuple):
    question: Node
    state: str
    answer: Node | None
    # The name of the person whom it waits for.
    routed_to: str


class EndingClaim(NamedTuple):
    task: Node
    # Empty if the task is not claimed now.
    ends: str


class Outline(NamedTuple):
    # Whether the graph holds nothing but people.
    is_new: bool
    projects: list[str]
    capturable_types: list[str]


def outline(core: Core) -> Outline:
    with core.read() as graph:
        return Outline(
            len(graph.nodes) == len(graph.of_type("person")),
            graph.project_names(),
            list(proposals.node_types(graph.registry)),
        )


def read(core: Core, node_id: str) -> StoredNode:
    """Read a node without counting that as activity, or looking at the queue would reorder it."""
    with core.read() as graph:
        node = graph.nodes[node_id]
    file = core.archive.file(node)
    return StoredNode(node, file, revision(file))


def asked(core: Core, actor: Actor) -> list[str]:
    """Return the questions that a person has asked, the last to be asked or answered first."""
    with core.read() as graph:
        own = [one for one in graph.of_type("question") if one.extra.get("asker") == actor.person and not one.retracted]
        changes = {one.id: max(one.change, (_answer(graph, one) or one).change) for one in own}
    return sorted(changes, key=changes.__getitem__, reverse=True)


def own_question(core: Core, node_id: str) -> OwnQuestion:
    with core.read() as graph:
        node = graph.nodes[node_id]
        names = (actor_for(graph, one, "").name for one in node.targets("routed-to"))
        return OwnQuestion(node, lifecycle.state(graph, node), _answer(graph, node), next(names, ""))


def _answer(graph: Graph, question: Node) -> Node | None:
    return max((one.by for one in lifecycle.resolutions(graph, question)), key=attrgetter("change"), default=None)


def assigned(core: Core, actor: Actor, node_ids: Iterable[str]) -> set[str]:
    """Return those of these nodes that are assigned to a person."""
    with core.read() as graph:
        return {one for one in node_ids if actor.person in graph.nodes[one].targets("assigned")}


def ending_claims(core: Core, actor: Actor, project: str) -> list[EndingClaim]:
    """Return a person's open work whose claim ends soon, the soonest first, and then that which nobody claims."""
    soon = in_ms(core.now()) + CLAIM_WARNING_MS
    held = {lease.node_id: lease for lease in leases.live(core)}

    def needs_attention(lease: Lease | None) -> bool:
        # A session's hooks renew its lease.
        return lease is None or (lease.person == actor.person and not lease.session and lease.expires < soon)

    with core.read() as graph:
        resolve = graph.projects.resolve
        own = (graph.nodes[one] for one in graph.sources("assigned", actor.person or ""))
        tasks = [
            task
            for task in own
            if needs_attention(held.get(task.id))
            and (not project or resolve(task.project) == resolve(project))
            and not why_closed(graph, task)
        ]
    tasks.sort(key=lambda task: (held[task.id].expires if task.id in held else soon, -task.change))
    return [EndingClaim(task, iso_time(held[task.id].expires) if task.id in held else "") for task in tasks]


def proposed(core: Core) -> list[str]:
    """Return the schemas and workflows that wait to be activated, newest first."""
    with core.read() as graph:
        nodes = (node for kind in REVIEWED_TYPES for node in graph.of_type(kind) if node.status == "proposed")
        live = [node for node in nodes if lifecycle.is_live(graph, node)]
    return [node.id for node in sorted(live, key=attrgetter("change"), reverse=True)]


def proposal(core: Core, actor: Actor, node_id: str) -> Proposal:
    reading = read(core, node_id)
    with core.read() as graph:
        viewer = person_node(graph, actor.person)
    if viewer is None or (core.settings.solo and reading.node.type == "schema"):
        return Proposal(reading, is_own=False)
    return Proposal(reading, wrote_definition(core.archive, viewer, reading.node, reading.file))


def approvals(core: Core) -> list[WorkItem]:
    """Return the approval steps that are ready, oldest run first."""
    now = core.now()
    return [one.item for one in core.view(LiveRuns).offers() if one.item.kind == "approval" and one.is_open(now)]


def step(core: Core, item: WorkItem) -> Step:
    with core.read() as graph:
        node = graph.nodes[item.run_id]
    run = read_run(node, node.rule)
    results = {name: one.result for name, one in run.state.steps.items() if one.result is not None} if run else {}
    parts = {"inputs of this step": item.inputs, "inputs of the run": run and run.inputs, "results so far": results}
    told = (f"{name}: {json.dumps(part, indent=2, ensure_ascii=False)}" for name, part in parts.items() if part)
    return Step(node, item, "\n\n".join(told) or "The run has no inputs or results yet.")


@handles(ASK_QUESTION)
def ask_question(core: Core, actor: Actor, request: AskQuestion) -> Asked:
    picks = query_graph(core, actor, QueryGraph(query=request.text, project=request.project)).node_ids
    return core.edit(actor, lambda draft: ask(draft, request, picks))
