"""Stage a captured text as new nodes, as a pending node or as a duplicate."""

import re
from collections.abc import Iterable, Mapping, Sequence

from loreboard import limits
from loreboard.errors import Invalid, TransitionDenied
from loreboard.graph import naming
from loreboard.graph.capture import classifier, proposals
from loreboard.graph.capture.intent import is_work, type_for
from loreboard.graph.capture.proposals import Proposal
from loreboard.graph.capture.replies import duplicate_reply, stored_reply
from loreboard.graph.capture.similar import SimilarNodes, can_clash
from loreboard.graph.capture.wording import slug_of
from loreboard.graph.graph import ONLY_FOR, PENDING
from loreboard.graph.lifecycle import CONTRADICTS, can_supersede
from loreboard.graph.people import questions
from loreboard.graph.queue.dependencies import closing_warnings
from loreboard.graph.queue.facts import BUMPS
from loreboard.graph.writes import edits, validation
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft
from loreboard.graph.writes.fields import edit_node
from loreboard.graph.writes.staging import stage
from loreboard.model.api.capture import Capture, Captured, Context
from loreboard.model.api.editing import EditNode
from loreboard.model.api.nodes import AddEdge, SetStatus
from loreboard.model.code_paths import PATHS, expanded, header_value, normalized, path_fault, paths_errors
from loreboard.model.dates import is_iso_date, read_date
from loreboard.model.header import Edge, clip, printable
from loreboard.model.node import CHILD_OF, LABELS, SLUG, Node
from loreboard.model.nodefile import NodeFile, with_lf
from loreboard.model.problems import quoted, raise_if_any

# Wider than a slug: clients take it from a marker file, and drop the text if we refuse it.
_PROJECT = re.compile(r"\w[\w.+-]*")


def checked(request: Capture) -> Capture:
    """Return the request with its text and paths as they will be stored. Raises `Invalid`."""
    context = request.context
    refuse_credentials("\n".join([request.text, request.source, *map(str, context.model_dump().values())]))
    problems = [] if printable(request.text) else ["text: must not be blank"]
    if context.project and not _PROJECT.fullmatch(context.project):
        problems.append(f"project: {quoted(context.project)} must be one word, such as a repository's name")
    if context.needed_by and not is_iso_date(context.needed_by):
        problems.append(f"needed_by: {quoted(context.needed_by)} must be a real day, written YYYY-MM-DD")
    if context.priority and context.priority.lower() not in BUMPS:
        problems.append(f"priority: {quoted(context.priority)} must be one of {', '.join(BUMPS)}")
    if context.personal and is_work(request):
        problems.append(
            "personal: a preference is not work, so it takes no blocks, blocked_by, parent, priority or needed_by"
        )
    paths = expanded(context.paths)
    raise_if_any([*problems, *paths_errors(paths)])
    context = context.model_copy(update={"paths": list(dict.fromkeys(map(normalized, paths)))})
    # Git would take a file with a NUL for binary.
    text = with_lf(request.text).replace("\0", "\ufffd").strip()
    return request.model_copy(update={"text": text, "context": context})


def stage_by_wording(draft: Draft, request: Capture, similar_nodes: SimilarNodes) -> Captured:
    guess = classifier.classify(request.text, proposals.node_types(draft.registry), is_work=is_work(request))
    node_type = type_for(draft, request, similar_nodes.intent, guess.type)
    if node_type:
        proposal = Proposal(type=node_type, title=guess.title, summary=request.text)
        reply = stage_proposals(draft, request, similar_nodes, [proposal], {})
        if guess.type == "note" and guess.candidates[:1] in (["task"], ["issue"]):
            reply.warnings.append('a note is not queued; if this is work, start the text with "TODO:" or "Bug:"')
        return reply
    doubt = f"it could be of type {' or '.join(guess.candidates)}" if guess.candidates else "its wording names no type"
    return stage_pending(
        draft, request, similar_nodes, [f'{doubt}; a label such as "Decision:" or "TODO:" settles that']
    )


def stage_proposals(
    draft: Draft, request: Capture, similar_nodes: SimilarNodes, drafted: Sequence[Proposal], shown: Mapping[str, Node]
) -> Captured:
    """Stage the proposed nodes; the first gets the text and its context. Raises as any write does."""
    if problems := [
        fault for proposal in drafted for fault in proposals.proposal_errors(draft.registry, proposal, shown)
    ]:
        raise Invalid(*dict.fromkeys(problems))
    intent = similar_nodes.intent
    if intent.only_for:
        drafted = [Proposal(type="note", title=drafted[0].title, summary=drafted[0].summary)]
    if is_work(request):
        drafted = sorted(drafted, key=lambda proposal: not draft.registry.node_type(proposal.type).queueable)
    if len(drafted) == 1 and len(request.text) <= limits.SUMMARY_CHARS:
        # Digests show the summary, and a paraphrase can only lose against words that already fit.
        drafted = [drafted[0].model_copy(update={"summary": request.text})]
    ids: list[str] = []
    warnings: list[str] = []
    for proposal in drafted:
        kind = draft.registry.node_type(proposal.type)
        node_id = _free_id(draft, next(iter(kind.prefix), f"{slug_of(proposal.type)}-"), proposal.title, request.text)
        file = _composed(draft, request, node_id, proposal, proposals.initial_status(kind))
        edges, hints = proposals.edges(proposal, node_id, similar_nodes.cited, intent.superseded_ids)
        warnings += hints
        if ids:
            file = file.with_edges([*edges, Edge("derived-from", ids[0])])
        else:
            file = _as_main(draft, request, similar_nodes, file, edges)
        _stage_checked(draft, _routed(draft, file) if proposal.type == "question" else file, request)
        ids.append(node_id)
    if similar_nodes.same and similar_nodes.same.type == PENDING:
        _move_clashes(draft, similar_nodes.same, ids[0])
        warnings += stage_planning(draft, _planning_of(draft, similar_nodes.same), ids[0])
        edits.set_status(draft, SetStatus(id=similar_nodes.same.id, status="merged"))
    return stored_reply(draft, request, ids, similar_nodes, warnings)


def stage_pending(draft: Draft, request: Capture, similar_nodes: SimilarNodes, reasons: Sequence[str]) -> Captured:
    """Stage the text as a pending capture. This is the last resort, so no schema code runs that could refuse it.

    A reversal or a preference becomes a note instead, or is refused: a pending capture replaces nothing, and is in
    everyone's queue.
    """
    title = classifier.classify(request.text, proposals.node_types(draft.registry)).title
    if similar_nodes.intent.superseded or similar_nodes.intent.only_for:
        note = Proposal(type="note", title=title, summary=request.text)
        reply = stage_proposals(draft, request, similar_nodes, [note], {})
        return reply.model_copy(update={"warnings": [*reasons, *reply.warnings]})
    node_id = draft.free_id(f"cap-{draft.today}")
    proposal = Proposal(type=PENDING, title=title, summary=request.text)
    file = _as_main(draft, request, similar_nodes, _composed(draft, request, node_id, proposal, ""), [])
    file = file.with_fields(draft.stamp)
    draft.stage(file, Node.of(file))
    draft.summaries.append(_log_message(file, request))
    return stored_reply(draft, request, [node_id], similar_nodes, reasons)


def stage_triaged(draft: Draft, pending: Node, node_type: str, title: str) -> str:
    """Stage a pending capture as a node of the type that a person chose. Return the new id."""
    source, kind = draft.file(pending.id), draft.registry.node_type(node_type)
    text, title = source.body or pending.summary, printable(title) or pending.title
    context = Context.model_construct(project=pending.project)
    request = Capture.model_construct(text=text, context=context, source="triage")
    node_id = _free_id(draft, next(iter(kind.prefix), f"{slug_of(node_type)}-"), title, text)
    proposal = Proposal(type=node_type, title=title, summary=text)
    file = _composed(draft, request, node_id, proposal, proposals.initial_status(kind))
    kept = [*proposals.edge_types(draft.registry), *([CONTRADICTS] if can_clash(draft, node_type) else [])]
    edges = [Edge(*edge) for edge in pending.edges if edge[0] in kept]
    fields = {"needed_by": pending.text("needed_by") or None, PATHS: header_value(_inherited([pending]))}
    file = file.with_fields(fields).with_body(text)
    file = file.with_edges(validation.edges_that_fit([Edge("derived-from", pending.id), *edges]))
    _stage_checked(draft, _routed(draft, file) if node_type == "question" else file, request, source)
    _move_clashes(draft, pending, node_id)
    stage_planning(draft, _planning_of(draft, pending), node_id)
    return node_id


def stage_planning(draft: Draft, context: Context, node_id: str) -> list[str]:
    """Give a capture's main node its parent, blockers, labels and priority. Return the warnings."""
    # A capture only adds, so a node that it repeats keeps its priority.
    held, asked = draft.nodes[node_id].text("priority").lower(), context.priority.lower()
    warnings = [f"{node_id} keeps its priority, {held}"] if held and asked not in ("", held) else []
    given = {"parent": context.parent, "priority": not held and asked, "add_labels": context.labels}
    fields = {name: value for name, value in given.items() if value}
    written = [edit_node(draft, EditNode.decode({"id": node_id, **fields}))] if fields else []
    written += [edits.add_edge(draft, AddEdge(id=blocker, type="blocks", to=node_id)) for blocker in context.blocked_by]
    return warnings + [warning for one in written for warning in one.warnings]


def _planning_of(draft: Draft, pending: Node) -> Context:
    priority = pending.text("priority").lower()
    return Context.model_construct(
        parent=next(filter(draft.exists, pending.targets(CHILD_OF)), ""),
        priority=priority if priority in BUMPS else "",
        labels=pending.items(LABELS),
        blocked_by=sorted(draft.sources("blocks", pending.id)),
    )


def _move_clashes(draft: Draft, pending: Node, filed_id: str) -> None:
    """Make the nodes that contradict a pending capture contradict what it was filed as."""
    for newer in draft.sources(CONTRADICTS, pending.id):
        file = draft.file(newer).without_edges(lambda edge: edge.key == (CONTRADICTS, pending.id))
        if newer != filed_id and can_clash(draft, draft.nodes[filed_id].type):
            file = file.with_edge(Edge(CONTRADICTS, filed_id))
        stage(draft, file, summary=f"Move the clash of {newer} to {filed_id}", run_schema_code=False)


def stage_duplicate(draft: Draft, request: Capture, similar_nodes: SimilarNodes) -> Captured | None:
    """Give the node that already says this any new reversal, path, dependency or earlier deadline, and create nothing.

    Return None if there is no such node, or if it cannot take the reversal.
    """
    same, superseded = similar_nodes.same, similar_nodes.intent.superseded_ids
    if same is None or (superseded and not _stage_reversal(draft, same, superseded)):
        return None
    context, reply = request.context, duplicate_reply(draft, draft.nodes[same.id])
    reply.supersedes = superseded or None
    reply.warnings += closing_warnings(draft.base, draft, [draft.nodes[same.id]])
    try:
        reply.paths = _add_paths(draft, same, context.paths) or None
    except (Invalid, TransitionDenied) as error:
        reply.warnings.append(f"{same.id} did not take the paths: {error.message}")
    due, was_due = read_date(context.needed_by), read_date(same.text("needed_by"))
    try:
        if context.blocks:
            edits.add_edge(draft, AddEdge(id=same.id, type="blocks", to=context.blocks))
        if due and (was_due is None or due < was_due):
            file = draft.file(same.id).with_fields({"needed_by": context.needed_by})
            stage(draft, file, summary=f"Set the deadline of {same.id} to {context.needed_by}")
    except (Invalid, TransitionDenied) as error:
        reply.warnings.append(f"{same.id} did not take the dependency or deadline: {error.message}")
    return reply


def _add_paths(draft: Draft, node: Node, paths: Sequence[str]) -> list[str]:
    """Add paths to a stored node, and return all that it has."""
    held = node.items(PATHS)
    added = [path for path in paths if path not in map(normalized, held)]
    if added:
        raise_if_any(paths_errors([*held, *added]))
        file = draft.file(node.id).with_fields({PATHS: header_value([*held, *added])})
        stage(draft, file, summary=f"Add paths to {node.id}")
    return [*held, *added]


def _inherited(nodes: Iterable[Node]) -> list[str]:
    """Return as many of these nodes' paths as a new node may have. Stored ones may predate the checks."""
    paths: list[str] = []
    for path in dict.fromkeys(normalized(one) for node in nodes for one in node.items(PATHS) if not path_fault(one)):
        if any(paths_errors([*paths, path])):
            break
        paths.append(path)
    return paths


def _stage_reversal(draft: Draft, node: Node, superseded: Sequence[str]) -> bool:
    """Make a stored node supersede these, and return whether it could."""
    edges = [Edge("supersedes", to) for to in superseded if to not in node.targets("supersedes")]
    if not can_supersede(draft, node) or len(node.edges) + len(edges) > limits.EDGES:
        return False
    file = draft.file(node.id)
    for edge in edges:
        file = file.with_edge(edge)
    try:
        if edges:
            stage(draft, file, summary=f"Link {node.id} supersedes {', '.join(superseded)}")
    except (Invalid, TransitionDenied):
        return False
    return True


def _composed(draft: Draft, request: Capture, node_id: str, proposal: Proposal, status: str) -> NodeFile:
    fields: Mapping[str, str] = {
        "id": node_id,
        "type": proposal.type,
        "project": request.context.project,
        "title": clip(printable(proposal.title), limits.TITLE_CHARS),
        "summary": clip(printable(proposal.summary), limits.SUMMARY_CHARS),
        "status": status,
        "date": draft.today.isoformat(),
        **{key: printable(value) for key, value in proposals.header_fields(draft.registry, proposal).items()},
    }
    return NodeFile.compose_given(fields)


def _as_main(
    draft: Draft, request: Capture, similar_nodes: SimilarNodes, file: NodeFile, chosen: list[Edge]
) -> NodeFile:
    context = request.context
    resembled = [one.id for one in similar_nodes.resembled]
    given = [Edge("derived-from", context.during), Edge("blocks", context.blocks)]
    given += [Edge("supersedes", to) for to in similar_nodes.intent.superseded_ids]
    if similar_nodes.same and similar_nodes.same.type == PENDING:
        given.append(Edge("derived-from", similar_nodes.same.id))
    # An artifact reports finished work, which an earlier report does not gainsay.
    if can_clash(draft, file.get("type")) and file.get("type") != "artifact":
        given += [Edge(CONTRADICTS, one.id) for one in similar_nodes.resembled if one.clash and SLUG.fullmatch(one.id)]
    edges = [*(edge for edge in given if edge.to in draft.nodes), *chosen]
    found = dict.fromkeys([*resembled, *similar_nodes.related], "relates-to") | dict.fromkeys(
        similar_nodes.cited, "mentions"
    )
    linked = {edge.to for edge in edges}
    edges += [Edge(kind, to) for to, kind in found.items() if to not in linked and SLUG.fullmatch(to)]
    fields = {"needed_by": context.needed_by or None, "resembles": ", ".join(resembled) or None}
    replaced = [*filter(None, [similar_nodes.same]), *similar_nodes.intent.superseded]
    fields[PATHS] = header_value(context.paths or _inherited(replaced))
    fields[ONLY_FOR] = similar_nodes.intent.only_for or None
    return file.with_fields(fields).with_body(request.text).with_edges(dict.fromkeys(edges))


def _routed(draft: Draft, file: NodeFile) -> NodeFile:
    route = questions.route(draft, [edge.to for edge in file.edges], draft.actor.person)
    return file.with_fields({"asker": draft.actor.person}).with_edges(questions.routed_edges("mentions", (), route))


def _stage_checked(draft: Draft, file: NodeFile, request: Capture, text_from: NodeFile | None = None) -> None:
    # The body is the text, which has its own limit: 4,000 characters can take more bytes than a written body may.
    header = file.with_body("")
    refuse_credentials(header.text)
    raise_if_any(validation.write_errors(header, Node.of(header), draft.registry, is_new=True))
    stage(draft, file, summary=_log_message(file, request), whole=True, text_from=text_from)


def _log_message(file: NodeFile, request: Capture) -> str:
    source = slug_of(request.source)
    return f"Capture {file.get('id')}" + (f" ({source})" if source else "")


def _free_id(draft: Draft, prefix: str, title: str, text: str) -> str:
    names = naming.candidate_ids(prefix, title, text, draft.today)
    return next(name for name in names if not draft.exists(name) and naming.is_free(draft.base, name))
