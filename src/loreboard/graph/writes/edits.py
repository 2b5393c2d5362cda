"""The writes a client can ask for. Each stages all of its files on a draft, or raises and stages none."""

import re
from itertools import chain, islice

from loreboard import limits
from loreboard.errors import Conflict, Invalid, NotFound
from loreboard.graph.graph import linked_commits, same_commit
from loreboard.graph.queue.facts import BUMPS
from loreboard.graph.writes import authority, reopening, schema_code, validation
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft, missing
from loreboard.graph.writes.staging import revision, stage
from loreboard.model.api.nodes import AddEdge, LinkCommit, NameEdge, PutNode, SetStatus, Written
from loreboard.model.api.priority import SetPriority
from loreboard.model.dates import timestamp
from loreboard.model.header import Edge
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted, raise_if_any

MAX_ATTRS = 8
ATTR_CHARS = 91

# A review is in one state at a time, so these replace each other.
_REVIEW_EDGES = frozenset({"review-requested", "reviewed-by", "changes-requested-by"})
_ATTR = re.compile(rf"[A-Za-z0-9_-]{{1,{ATTR_CHARS}}}")
_CLEARING = ("", "none", "clear")


def read_written(text: str, edited: str = "") -> NodeFile:
    """Parse a file that a client sent. Credentials are refused first, so the result is safe to quote."""
    if len(text) > limits.NODE_CHARS:
        raise Invalid(
            f"the node has {len(text)} characters; the limits are {limits.BODY_BYTES} bytes of body "
            f"and {limits.HEADER_BYTES} of header"
        )
    refuse_credentials(text, edited)
    return NodeFile(text).portable()


def put_node(draft: Draft, request: PutNode, *, text_from: NodeFile | None = None, edited: str = "") -> Written:
    """Stage a whole node. If the server made it from the stored text `edited`, a credential in that is excused."""
    file = read_written(request.node, edited)
    node = Node.of(file)
    old = draft.nodes.get(node.id)
    if old and request.if_exists == "skip":
        return unchanged(draft.file(old.id))
    is_new, stored = old is None or old.type != node.type, draft.file(old.id) if old else None
    errors = validation.write_errors(file, node, draft.registry, is_new=is_new, stored=stored)
    problems = chain(errors, _inverse_errors(draft, file), schema_code.code_errors(draft, node, file))
    raise_if_any(dict.fromkeys(islice(problems, limits.PROBLEMS)))
    if skipped := _collision(draft, node.id, request):
        return skipped

    file, flipped, warnings = _normalise_edges(draft, file)
    # An imported record without a date is of unknown age, and an edit does not make it new.
    if not file.get("date") and not (old and not old.date and old.text("import_base")):
        file = file.with_fields({"date": (old and old.date) or draft.today.isoformat()})
        warnings.append(f"date was missing, so it is set to {file.get('date')}")
    targets = reopening.unlinked_resolvers(draft, node) if reopening.was_reopened(draft, node) else {}
    warnings += reopening.warnings(node, targets)
    for target, edge in flipped:
        targets[target] = _with_edge(targets.get(target) or draft.file(target), edge)
    changed = [other for target, other in targets.items() if other.text != draft.file(target).text]
    summary = f"{'Update' if old else 'Create'} {node.id}"
    written = stage(draft, file, changed, summary=summary, check_status=True, whole=True, text_from=text_from)
    node = draft.nodes[node.id]
    if old and old.retracted and not node.retracted:
        warnings.append(f"{node.id} was retracted, and this write makes it count again")
    written.warnings += [
        *warnings,
        *validation.file_warnings(file),
        *validation.graph_warnings(node, draft, draft.exists),
    ]
    return written


def add_edge(draft: Draft, request: AddEdge) -> Written:
    refuse_credentials(f"{request.id} {request.type} {request.to}")
    name = draft.registry.edge_name(request.type)
    problems = list(validation.edge_errors(request.id, request.type, request.to, draft.registry))
    problems += _attr_errors(request.attrs)
    if name is None or problems:
        raise Invalid(*problems)
    source, to = (request.to, request.id) if name.inverse else (request.id, request.to)
    file = draft.file(source)
    if not draft.exists(to):
        raise missing(draft.base, to)
    edge = Edge(name.type, to, tuple(request.attrs.items()))
    edited = _with_attrs(file, edge) if "attrs" in request.model_fields_set else _with_edge(file, edge)
    if edge.type in _REVIEW_EDGES:
        edited = edited.without_edges(lambda one: one.to == to and one.type.lower() in _REVIEW_EDGES - {edge.type})
    if edited is file:
        written = unchanged(file)
    else:
        written = stage(draft, edited, summary=f"Link {source} {name.type} {to}")
    if name.type != request.type:
        written.warnings.append(_rewritten(request.type, name.type, source, to))
    return written


def remove_edge(draft: Draft, request: NameEdge) -> Written:
    """Remove an edge in any spelling. An imported file may hold an alias, an inverse label or an unknown type."""
    refuse_credentials(f"{request.id} {request.type} {request.to}")
    source, kind, to = link = _link(draft, request.id, request.type, request.to)
    edited = [file for end in dict.fromkeys([source, to]) if (file := _without_link(draft, end, link))]
    if edited:
        written = stage(draft, edited[0], edited[1:], summary=f"Unlink {source} {kind} {to}")
        if kind != request.type:
            written.warnings.append(f"the {request.type} edge was read as {source} {kind} {to}")
        return written
    file = draft.file(request.id)
    if kind not in draft.registry.edge_types:
        raise Invalid(*validation.edge_errors(request.id, request.type, request.to, draft.registry))
    return unchanged(draft.file(source) if source in draft.nodes else file)


def set_status(draft: Draft, request: SetStatus) -> Written:
    refuse_credentials(f"{request.id} {request.status}")
    status = request.status.strip().lower()
    raise_if_any(validation.status_errors(status))
    file = require_revision(draft, request.id, request.revision).with_fields({"status": status or None})
    if not request.revision:
        authority.check_version_is_clear(draft, file)
    node = Node.of(file)
    # A node can be resolved while its status still says open, so asking for that status reopens it too.
    reopens = node.status == "open" or reopening.was_reopened(draft, node)
    resolvers = reopening.unlinked_resolvers(draft, node) if reopens else {}
    summary = f"Set the status of {request.id} to {status or 'none'}"
    written = stage(draft, file, list(resolvers.values()), summary=summary, check_status=True)
    written.warnings += reopening.warnings(node, resolvers)
    return written


def link_commit(draft: Draft, request: LinkCommit) -> Written:
    refuse_credentials(f"{request.id} {request.repo}")
    file = draft.file(request.id)
    node = draft.nodes[request.id]
    repo = draft.projects.resolve(request.repo)
    linked = linked_commits(node)
    if any(draft.projects.resolve(name) == repo and same_commit(sha, request.sha) for name, sha in linked):
        return unchanged(file)
    if len(linked) >= limits.COMMITS:
        raise Invalid(f"{node.id} already links {len(linked)} commits; the limit is {limits.COMMITS}")
    commit = f"{request.repo}@{request.sha}"
    file = file.with_fields({"commits": [*node.items("commits"), commit]})
    return stage(draft, file, summary=f"Link {node.id} to commit {commit}")


def require_revision(draft: Draft, node_id: str, seen: str) -> NodeFile:
    """Return a node's file. Raises `Conflict` if `seen` is given and is not its current revision."""
    file = draft.file(node_id)
    if seen and seen != revision(file):
        raise Conflict(f"{node_id} has changed since that revision; read it again and retry", revision=revision(file))
    return file


def unchanged(file: NodeFile) -> Written:
    return Written(status="skipped", id=file.get("id"), revision=revision(file), warnings=[])


def _collision(draft: Draft, node_id: str, request: PutNode) -> Written | None:
    """Apply `if_exists` and `revision`: return the reply for a skip, or None if the write may go ahead."""
    if node_id in draft.nodes:
        current, holder = revision(draft.file(node_id)), f"{node_id} already exists"
    elif broken := draft.base.broken.get(node_id):
        current, holder = broken.revision, f"{node_id} is held by a file that failed to import ({broken.fault})"
    elif request.if_exists == "update" and request.revision:
        raise NotFound(f"there is no node {node_id} to update; leave out revision to create it")
    else:
        return None
    if request.if_exists == "skip":
        return Written(status="skipped", id=node_id, revision=current, warnings=[holder])
    if request.if_exists == "error":
        raise Conflict(f'{holder}; to replace it, send if_exists "update" and its revision', revision=current)
    if request.revision != current:
        cause = "has changed since that revision" if request.revision else "can be updated only with its revision"
        raise Conflict(f"{node_id} {cause}; read it again and retry", revision=current)
    return None


def _inverse_errors(draft: Draft, file: NodeFile) -> list[str]:
    return [
        f"{edge.type} is written onto its target, but {edge.to} does not exist"
        for edge in file.edges
        if (name := draft.registry.edge_name(edge.type)) and name.inverse and edge.to not in draft.nodes
    ]


def _normalise_edges(draft: Draft, file: NodeFile) -> tuple[NodeFile, list[tuple[str, Edge]], list[str]]:
    """Rename aliases, drop repeats, and take out inverse edges, each with the node it belongs on."""
    node_id = file.get("id")
    kept: list[Edge | None] = []
    flipped, warnings = [], []
    for edge in file.edges:
        kind, inverse = draft.registry.edge_name(edge.type) or (edge.type, False)
        source, to = (edge.to, node_id) if inverse else (node_id, edge.to)
        canonical = Edge(kind, to, edge.attrs)
        if inverse:
            flipped.append((source, canonical))
        kept.append(None if inverse or canonical in kept else canonical)
        if kind != edge.type:
            warnings.append(_rewritten(edge.type, kind, source, to))
    return file.with_edges_replaced(kept), flipped, warnings


def _rewritten(label: str, kind: str, source: str, to: str) -> str:
    return f"the {label} edge is written on {source} as {{type: {kind}, to: {to}}}"


def _link(draft: Draft, holder: str, label: str, to: str) -> tuple[str, str, str]:
    """Return the source, type and target that an edge means."""
    kind, inverse = draft.registry.edge_name(label) or (label.strip().lower(), False)
    return (to, kind, holder) if inverse else (holder, kind, to)


def _without_link(draft: Draft, node_id: str, link: tuple[str, str, str]) -> NodeFile | None:
    """Return a node's file without the link, or None if it holds the link in no spelling."""

    def means_it(edge: Edge) -> bool:
        return _link(draft, node_id, edge.type, edge.to) == link

    if node_id not in draft.nodes or not any(map(means_it, draft.file(node_id).edges)):
        return None
    return draft.file(node_id).without_edges(means_it)


def _attr_errors(attrs: dict[str, str]) -> list[str]:
    if len(attrs) > MAX_ATTRS:
        return [f"an edge may have at most {MAX_ATTRS} attrs"]
    refuse_credentials(" ".join(f"{key}: {value}" for key, value in attrs.items()))
    return [
        f"attrs: {quoted(text)} must be 1 to {ATTR_CHARS} letters, digits, hyphens or underscores"
        for text in chain(attrs, attrs.values())
        if not _ATTR.fullmatch(text)
    ] + [f"attrs: {key} is part of the edge itself" for key in attrs if key.lower() in ("type", "to")]


def _with_attrs(file: NodeFile, edge: Edge) -> NodeFile:
    """Add the edge, or replace it if its attributes differ."""

    held = [dict(one.attrs) for one in file.edges if one.key == edge.key]
    if held == [dict(edge.attrs)]:
        return file
    edited = file.without_edges(lambda one: one.key == edge.key).with_edge(edge) if held else _with_edge(file, edge)
    return _within_header_limit(file, edited, "these attrs")


def _within_header_limit(file: NodeFile, edited: NodeFile, addition: str) -> NodeFile:
    if len(edited.header.encode()) > max(limits.HEADER_BYTES, len(file.header.encode())):
        raise Invalid(f"with {addition} the header of {file.get('id')} would pass {limits.HEADER_BYTES} bytes")
    return edited


def _with_edge(file: NodeFile, edge: Edge) -> NodeFile:
    if any(one.key == (edge.type, edge.to) for one in file.edges):
        return file
    edited = file.with_edge(edge)
    if len(edited.edges) <= limits.EDGES:
        return edited
    count = validation.edge_count(file)
    if count >= limits.EDGES and edge.type not in validation.UNCOUNTED_EDGES:
        raise Invalid(f"{file.get('id')} already has {count} edges; the limit is {limits.EDGES}")
    return _within_header_limit(file, edited, "this edge")


def set_priority(draft: Draft, request: SetPriority) -> Written:
    asked = request.priority.strip().lower()
    if asked not in BUMPS and asked not in _CLEARING:
        raise Invalid(f"{quoted(asked)} is not a priority; use {', '.join(BUMPS)}, or none to clear it")
    file = draft.file(request.id)
    fields = {
        "priority": asked,
        "priority_by": draft.actor.author,
        "priority_at": timestamp(draft.now.timestamp()),
        "priority_via": draft.actor.via,
    }
    edited = file.with_fields(fields if asked in BUMPS else dict.fromkeys(fields))
    if edited is file or (file.get("priority"), file.get("priority_by")) == (asked, draft.actor.author):
        return unchanged(file)
    return stage(draft, edited, summary=f"Set the priority of {request.id} to {edited.get('priority') or 'none'}")
