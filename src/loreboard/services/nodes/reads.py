"""Operations that read nodes, the types in force and the state of the graph."""

import base64
import time
from operator import attrgetter

import orjson

from loreboard.errors import Invalid
from loreboard.graph import catalogue, comments, lifecycle
from loreboard.graph.digests import briefings, digest_text
from loreboard.graph.digests.audience import Audience
from loreboard.graph.graph import linked_commits, same_commit
from loreboard.graph.work_tree import work_tree
from loreboard.graph.writes.draft import require
from loreboard.model.api.catalogue import SCHEMA, Catalogue, GetSchema
from loreboard.model.api.digests import BRIEFING, Briefing, GetBriefing, GraphStatus, StoredBriefing
from loreboard.model.api.nodes import (
    FIND_COMMIT,
    GET_NODE,
    GET_NODES,
    CommitMatch,
    CommitMatches,
    FindCommit,
    Finding,
    GetNode,
    GetNodes,
    NodePage,
    NodeReply,
    Resolution,
)
from loreboard.model.api.overview import STATUS, BrokenFile, GetStatus, MirrorState, Status
from loreboard.model.node import COMMENT, Actor, Node, file_order
from loreboard.model.nodefile import revision_of
from loreboard.runtime.core import Core
from loreboard.services.capture import operations as capture
from loreboard.services.code import drift
from loreboard.services.code.scans import load_ahead
from loreboard.services.digests import repos
from loreboard.services.handlers import Handlers
from loreboard.services.jobs.git_push import GitPush
from loreboard.services.queue import activity
from loreboard.store import counters

handles = Handlers()

PAGE_BYTES = 48 * 1024


@handles(STATUS)
def status(core: Core, _actor: Actor, request: GetStatus) -> Status:
    mirrored = core.mirroring.state
    with core.database.reading() as connection:
        totals = counters.totals(connection)
    with core.read() as graph:
        reply = Status(
            node_count=graph.node_count,
            projects={name: count for name, count in sorted(graph.project_counts.items()) if name and count},
            head=mirrored.head,
            uptime=round(time.monotonic() - core.started, 3),
            metrics=dict(core.metrics),
            solo_approvals=totals.get("solo_approvals", 0),
            ingestion=capture.ingestion(core),
            mirror=MirrorState(
                lag=max(core.cache.position.seq - mirrored.seq, 0),
                error=core.mirroring.error,
                remote=core.part(GitPush).state(),
            ),
            broken_files=[
                BrokenFile(file=f"{node_id}.md", error=broken.fault) for node_id, broken in sorted(graph.broken.items())
            ],
        )
        nodes = list(graph.nodes.values()) if request.titles else None
    if nodes is not None:
        reply.titles = [
            {"id": node.id, "type": node.type, "project": node.project or None, "title": node.title}
            for node in sorted(nodes, key=attrgetter("change"), reverse=True)
            if not node.retracted and node.type != COMMENT
        ]
    return reply


@handles(GET_NODE)
def get_node(core: Core, actor: Actor, request: GetNode) -> NodeReply:
    reply = _read(core, request.id)
    activity.record(core, actor, reply.id)
    return reply


@handles(GET_NODES)
def get_nodes(core: Core, actor: Actor, request: GetNodes) -> NodePage:
    """Return a page of at least one node. The cursor holds the ids that are left, so the server keeps nothing."""
    if bool(request.ids) == bool(request.cursor):
        raise Invalid("send either ids, with at least one id, or the cursor of the last page")
    ids = list(dict.fromkeys(request.ids or _ids_in(request.cursor)))
    with core.read() as graph:
        held = [node_id for node_id in ids if node_id in graph.nodes]
    nodes: list[NodeReply] = []
    size = 0
    for node_id in held:
        reply = _read(core, node_id)
        size += len(reply.model_dump_json().encode())
        if nodes and size > PAGE_BYTES:
            break
        nodes.append(reply)
        activity.record(core, actor, node_id)
    left = held[len(nodes) :]
    return NodePage(
        nodes=nodes,
        returned_ids=held[: len(nodes)],
        missing_ids=[node_id for node_id in ids if node_id not in held],
        truncated=bool(left),
        next_cursor=base64.urlsafe_b64encode(orjson.dumps(left)).decode() if left else None,
    )


def _ids_in(cursor: str) -> list[str]:
    try:
        return GetNodes(ids=orjson.loads(base64.urlsafe_b64decode(cursor))).ids
    except ValueError:
        raise Invalid("cursor: this is not the next_cursor of a page") from None


def _read(core: Core, node_id: str) -> NodeReply:
    with core.read() as graph:
        node = require(graph, node_id)
        newer = lifecycle.successor(graph, node.id)
        resolved = lifecycle.lagging_resolution(graph, node)
        findings = lifecycle.open_findings(graph, node.id)
        tree = work_tree(graph, node.id)
        said = comments.on(graph, node.id)
    file = core.archive.file(node)
    return NodeReply(
        **comments.latest(core.archive, said),
        id=node.id,
        raw=file.text,
        frontmatter=file.frontmatter(),
        revision=revision_of(file.text.encode()),
        retracted=lifecycle.retraction(node),
        superseded_by=newer,
        tree=tree or None,
        resolution=_resolution(*resolved) if resolved else None,
        assumption=drift.assumed_by(core, node.id),
        open_findings=[Finding(id=one.id, title=one.title, summary=one.summary) for one in findings] or None,
    )


def _resolution(by: Node, edge: str) -> Resolution:
    return Resolution(by=by.id, edge=edge, date=by.date or None, title=by.title, summary=by.summary)


@handles(BRIEFING)
def briefing(core: Core, actor: Actor, request: GetBriefing) -> Briefing:
    if not actor.credential.read_only:
        repos.learn_fingerprints(core, request.project, request.fp)
    load_ahead(core, request.project)
    with core.read() as graph:
        briefs = (graph.nodes.get(f"brief-{name}") for name in graph.projects.names(request.project))
        own = next((one for one in briefs if one and not one.retracted), None)
        group = graph.projects.group(request.project)
        shared = graph.nodes.get(f"brief-{group}") if group else None
        size = GraphStatus(node_count=graph.node_count)
        audience, compiled = Audience(graph, request.project, actor.person, is_pushed=True, host=request.host), None
        watched = []
        if request.compile:
            result = (
                briefings.compile_preferences(audience) if own else briefings.compile_project(audience, request.project)
            )
            drifted = drift.for_digest(core, result, request.checkout)
            printed = digest_text.digest(result, drifted.marks)
            compiled, watched = printed.text or (None if own else ""), drifted.to_check(printed.node_ids)
    return Briefing(
        found=own is not None,
        compiled=compiled,
        watched=watched,
        **(_stored_briefing(core, own).model_dump() if own else {}),
        graph_status=size,
        project_brief=_stored_briefing(core, shared) if shared and shared is not own and not shared.retracted else None,
    )


def _stored_briefing(core: Core, node: Node) -> StoredBriefing:
    version = node.text("version") or "1"
    with core.read() as graph:
        retracted = list(graph.retracted.values())
    return StoredBriefing(
        id=node.id,
        version=int(version) if version.isdecimal() and len(version) < 16 else version,
        body=briefings.without_retracted(node, core.archive.file(node).body, retracted),
    )


@handles(FIND_COMMIT)
def find_commit(core: Core, _actor: Actor, request: FindCommit) -> CommitMatches:
    wanted = request.sha.lower()
    with core.read() as graph:
        nodes = [graph.nodes[node_id] for node_id in sorted(graph.near_commit(wanted), key=file_order)]
        resolve = graph.projects.resolve
    return CommitMatches(
        matches=[
            CommitMatch(
                repo=repo,
                sha=sha,
                id=node.id,
                type=node.type,
                title=node.title,
                summary=node.summary,
                status=node.status or None,
                project=node.project or None,
            )
            for node in nodes
            if not node.retracted
            for repo, sha in linked_commits(node)
            if same_commit(sha, wanted) and resolve(request.repo or repo) == resolve(repo)
        ]
    )


@handles(SCHEMA)
def schema(core: Core, _actor: Actor, request: GetSchema) -> Catalogue:
    with core.read() as graph:
        registry, schemas = graph.registry, list(graph.of_type("schema"))
    return catalogue.describe(registry, schemas, request)
