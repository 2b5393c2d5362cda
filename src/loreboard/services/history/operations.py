"""Operations that read the past. The log answers them; the mirror adds commit ids."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, Literal

from loreboard.errors import Invalid, NotFound
from loreboard.graph import lifecycle
from loreboard.graph.graph import Graph
from loreboard.graph.history import analytics
from loreboard.graph.writes.draft import require
from loreboard.model import diffs
from loreboard.model.api import history as api
from loreboard.model.api.base import Reply
from loreboard.model.dates import read_moment, timestamp
from loreboard.model.node import Actor, Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers
from loreboard.services.history import commits
from loreboard.services.history.spans import of_types
from loreboard.store import history, log
from loreboard.store.git.objects import path_of
from loreboard.store.history import Event

handles = Handlers()

# These are queued when they need someone, but are not work that gets finished.
_NOT_WORK = ("workflow", "workflow-run")


@handles(api.RECENT_CHANGES)
def recent_changes(core: Core, _actor: Actor, request: api.GetChanges) -> api.Changes:
    """List the nodes that changed last. Each knows its newest change, so the log's length does not matter."""
    is_recent, limit = _after(core, request.since.strip()), min(request.limit, api.MAX_CHANGES)
    with core.read() as graph:
        nodes, upto = list(graph.nodes.values()), core.cache.position.seq
        scope, warning = _scope(graph, request.project, request.scope)
    if scope:
        nodes = [node for node in nodes if node.project in scope]
    nodes.sort(key=attrgetter("change"))
    newest = {node.change: node for node in nodes[-limit - 1 :]}
    with core.database.reading() as connection:
        events = list(filter(is_recent, history.events(connection, list(newest))))
    named, common = _with_commits(core, events, limit, upto)
    return api.Changes(
        changes=[_changed(newest[event.change], event, sha) for event, sha in named],
        since=request.since or None,
        generated_at=timestamp(core.clock()),
        project_warning=warning,
        **common,
    )


@handles(api.HISTORY)
def list_versions(core: Core, _actor: Actor, request: api.GetHistory) -> api.History:
    retracted = lifecycle.retraction(_require(core, request.id))
    limit, upto = min(request.limit, api.MAX_VERSIONS), core.cache.position.seq
    with core.database.reading() as connection:
        events = history.of_node(connection, request.id, limit + 1)
    named, common = _with_commits(core, events, limit, upto)
    records = [_record(request.id, event, sha) for event, sha in named]
    return api.History(id=request.id, history=records, retracted=retracted, **common)


@handles(api.VERSION)
def get_version(core: Core, _actor: Actor, request: api.GetVersion) -> api.Version:
    _require(core, request.id)
    event, sha = _in_commit(core, request.id, request.sha)
    with core.database.reading() as connection:
        before = history.content_before(connection, request.id, event.seq)
        content = log.content(connection, event.change)
    return api.Version(
        **dict(_record(request.id, event, sha)),
        id=request.id,
        change=_letter(event),
        patch=diffs.patch(path_of(request.id), before, content),
        content=content.decode(),
    )


def file_at(core: Core, node_id: str, version: str) -> NodeFile:
    """Return a node's file at a commit, or at a revision, which needs no mirror."""
    _require(core, node_id)
    with core.database.reading() as connection:
        editions = log.history(connection, node_id)
    change = next((one.change for one in editions if one.revision == version), None)
    change = change or _in_commit(core, node_id, version)[0].change
    with core.database.reading() as connection:
        return NodeFile.decode(log.content(connection, change))


def _in_commit(core: Core, node_id: str, commit: str) -> tuple[Event, str]:
    found = commits.find(core, commit)
    if found is None:
        raise NotFound(f"there is no commit {commit} in this graph")
    with core.database.reading() as connection:
        event = history.in_entry(connection, node_id, found[0])
    if event is None:
        raise NotFound(f"commit {commit} did not change {node_id}")
    return event, found[1]


@handles(api.NODE_HISTORY)
def node_history(core: Core, actor: Actor, request: api.GetHistoryOrVersion) -> Reply:
    if request.sha:
        return get_version(core, actor, api.GetVersion(id=request.id, sha=request.sha))
    return list_versions(core, actor, request)


@handles(api.ANALYTICS)
def report(core: Core, _actor: Actor, request: api.GetAnalytics) -> api.Analytics:
    with core.read() as graph:
        types = _types(graph, request.type)
        scope, warning = _scope(graph, request.project)
    spans = [span for span in of_types(core, types) if not span.node.retracted]
    if scope:
        spans = [span for span in spans if span.node.project in scope]
    return analytics.report(spans, request, core.now()).model_copy(update={"project_warning": warning})


def warm_up(core: Core) -> None:
    """Date the work that analytics counts."""
    with core.read() as graph:
        types = _types(graph, "")
    of_types(core, types)


def _require(core: Core, node_id: str) -> Node:
    with core.read() as graph:
        return require(graph, node_id)


def _after(core: Core, since: str) -> Callable[[Event], bool]:
    if not since:
        return lambda _: True
    if commits.SHA.fullmatch(since):
        if found := commits.find(core, since):
            return lambda event: event.seq > found[0]
        raise Invalid(f"since: there is no commit {since} in this graph")
    if moment := read_moment(since, core.now()):
        # The log counts whole seconds.
        return lambda event: event.at + 1 > moment.timestamp()
    raise Invalid(
        f"since: {quoted(since)} is not a commit (7 to 40 hexadecimal digits), a real ISO date or time, "
        'or a phrase such as "2 days ago" or "yesterday"'
    )


def _scope(graph: Graph, project: str, reach: str = "all") -> tuple[frozenset[str], str | None]:
    """Return the stamps that count, as in the queue: a repo's names, or a project node's whole group."""
    if not project:
        return frozenset(), None
    scope = graph.projects.matching(project, reach)
    known = any(graph.project_counts[name] for name in scope)
    return scope, None if known else f"no node belongs to project {quoted(project)}"


def _types(graph: Graph, listed: str) -> set[str]:
    declared = graph.registry.node_types
    types = {name for part in listed.lower().split(",") if (name := part.strip())}
    if unknown := sorted(name for name in types if name not in declared and not graph.of_type(name)):
        raise Invalid(f"type: there is no node type {quoted(unknown[0])}; the types are {', '.join(declared)}")
    return types or {name for name, kind in declared.items() if kind.queueable and name not in _NOT_WORK}


def _with_commits(
    core: Core, events: Sequence[Event], limit: int, upto: int
) -> tuple[list[tuple[Event, str]], dict[str, Any]]:
    """Return the first events with their commits, and the fields that both kinds of list have."""
    shas, head = commits.shas(core, {event.seq for event in events[:limit]}, upto)
    named = [(event, shas.get(event.seq, "")) for event in events[:limit]]
    complete = all(sha for _, sha in named)
    return named, {
        "head": head,
        "count": len(named),
        "truncated": len(events) > limit,
        "mirror_warning": None if complete else f"Some changes name no commit, because {core.mirroring.trouble()}.",
    }


def _letter(event: Event) -> Literal["A", "M"]:
    return "A" if event.is_first else "M"


def _changed(node: Node, event: Event, sha: str) -> api.ChangedNode:
    return api.ChangedNode(
        id=node.id,
        change=_letter(event),
        commit=sha,
        date=timestamp(event.at),
        committed_by=event.actor.author,
        type=node.type,
        title=node.title,
        authored_via=node.text("authored_via") or None,
        author=node.text("author") or None,
        retracted=lifecycle.retraction(node),
    )


def message_about(node_id: str, event: Event) -> str:
    """Return the lines of a batch's message that are about this node, or else its heading."""
    lines = event.message.split("\n")
    return "; ".join(line for line in lines if node_id in line.split()) or lines[0]


def _record(node_id: str, event: Event, sha: str) -> api.Record:
    actor = event.actor
    return api.Record(
        sha=sha,
        short=sha[:7],
        actor=actor.author,
        actor_name=actor.name,
        actor_email=actor.email,
        date=timestamp(event.at),
        message=message_about(node_id, event),
        internal=actor.person is None,
        person=actor.person,
        via=actor.via,
        revision=event.revision,
    )
