"""Shows one node to a person who reads or edits it. Looking is not work on it, so no activity is recorded."""

from datetime import date
from heapq import nlargest
from itertools import islice
from operator import attrgetter

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.graph import comments, lifecycle, naming
from loreboard.graph.digests import corrections
from loreboard.graph.graph import Graph, linked_commits
from loreboard.graph.lenses.catalog import built_in
from loreboard.graph.people.actors import admins
from loreboard.graph.queue.leases import lease_view, why_closed
from loreboard.graph.queue.offers import offers
from loreboard.graph.summaries import INBOUND_SHOWN, edge_groups, lineage, summarize
from loreboard.graph.work_tree import work_tree
from loreboard.graph.writes import edits, validation
from loreboard.graph.writes.draft import require
from loreboard.graph.writes.starters import starters
from loreboard.model.api import browsing as api
from loreboard.model.api.merges import MERGE_NODE, Merged, MergeNode
from loreboard.model.api.nodes import Branch
from loreboard.model.code_paths import PATHS
from loreboard.model.dates import timestamp
from loreboard.model.merging import Merge
from loreboard.model.node import SLUG, Actor, Node
from loreboard.model.nodefile import NodeFile, revision_of, with_lf
from loreboard.runtime.core import Core
from loreboard.search.prompt import MAX_PROMPT_CHARS, possible_ids
from loreboard.services.code.governing import linked_files
from loreboard.services.digests.explanations import described
from loreboard.services.handlers import Handlers
from loreboard.services.history.operations import message_about
from loreboard.services.queue import leases
from loreboard.store import history, log

handles = Handlers()

RESOLUTIONS_SHOWN = 5


@handles(api.VIEW_NODE)
def view_node(core: Core, actor: Actor, request: api.ViewNode) -> api.NodeView:
    with core.read() as graph:
        project = require(graph, request.id).project
    files_project, files = linked_files(core, request.id, project)
    lease, person = leases.live_on(core, request.id), actor.person or ""
    with core.read() as graph:
        node = require(graph, request.id)
        file = core.archive.file(node)
        newer = lifecycle.Replacements(graph).current(node.id)
        resolution = lifecycle.lagging_resolution(graph, node)
        resolvers = nlargest(
            RESOLUTIONS_SHOWN, (one.by for one in lifecycle.resolutions(graph, node)), key=attrgetter("change")
        )
        blockers, children = _split(work_tree(graph, node.id))
        edge_types = graph.registry.edge_types
        return api.NodeView(
            **dict(_document(graph, node, file)),
            raw=file.text,
            revision=revision_of(file.text.encode()),
            successor=summarize(graph, graph.nodes[newer]) if newer else None,
            resolver=summarize(graph, resolution.by) if resolution else None,
            resolutions=[_document(graph, one, core.archive.file(one)) for one in resolvers],
            blockers=blockers,
            children=children,
            comment_count=len(comments.on(graph, node.id)),
            offers=offers(graph, node, person),
            lease=lease_view(graph, lease) if lease and not why_closed(graph, node) else None,
            is_assigned=person in node.targets("assigned"),
            findings=[summarize(graph, one) for one in lifecycle.open_findings(graph, node.id)[:INBOUND_SHOWN]],
            corrections=[described(one) for one in corrections.naming(graph, node.id)[:INBOUND_SHOWN]],
            groups=edge_groups(graph, node, request),
            built_in_lenses=list(built_in()),
            root_id=core.settings.root_id,
            admins=admins(graph, core.settings.root_id),
            lineage=lineage(graph, node),
            commits=linked_commits(node),
            paths=node.items(PATHS),
            files=files,
            files_project=files_project,
            statuses=list(graph.registry.node_type(node.type).status.allowed),
            edge_labels=sorted([*edge_types, *filter(None, (kind.inverse_label for kind in edge_types.values()))]),
        )


def _split(tree: list[Branch]) -> tuple[list[Branch], list[Branch]]:
    """Return the branches below a node's blockers, and those below its children."""
    at = next((at for at, one in enumerate(tree) if (one.depth, one.relation) == (1, "child")), len(tree))
    return tree[:at], tree[at:]


def _document(graph: Graph, node: Node, file: NodeFile) -> api.Document:
    mentioned = [name for name in possible_ids(file.body[:MAX_PROMPT_CHARS]) if name in graph.nodes and name != node.id]
    return api.Document(node=summarize(graph, node), fields=file.fields, body=file.body, mentioned=mentioned)


@handles(api.LIST_EDITIONS)
def list_editions(core: Core, _actor: Actor, request: api.ListEditions) -> api.Editions:
    with core.read() as graph:
        node = summarize(graph, require(graph, request.id))
    with core.database.reading() as connection:
        events = history.of_node(connection, request.id, request.skip + request.limit + 1)[request.skip :]
        texts = [log.content(connection, event.change).decode() for event in events]
    editions = [
        api.Edition(
            revision=event.revision,
            who=event.actor.name,
            via=event.actor.via,
            at=timestamp(event.at),
            message=message_about(request.id, event),
            text=text,
            before=before,
        )
        for event, text, before in zip(events[: request.limit], texts, [*texts[1:], None], strict=False)
    ]
    return api.Editions(node=node, editions=editions, skipped=request.skip, has_older=len(events) > request.limit)


@handles(MERGE_NODE)
def merge_node(core: Core, actor: Actor, request: MergeNode) -> Merged:
    newest = list_editions(core, actor, api.ListEditions(id=request.id, limit=1)).editions[0]
    merge, theirs = Merge(request.choices), with_lf(newest.text)
    file = merge.node(NodeFile(request.base), NodeFile(request.text), NodeFile(theirs))
    return Merged.of(merge, text=file.text, theirs=theirs, revision=newest.revision, who=newest.who)


@handles(api.PREVIEW_NODE)
def preview_node(core: Core, _actor: Actor, request: api.PreviewNode) -> api.Preview:
    """Validate a text without storing it. Schema code and permissions are left to the write itself."""
    try:
        file = edits.read_written(request.text)
    except Invalid as error:
        return api.Preview(document=None, problems=error.details, warnings=[])
    with core.read() as graph:
        file = _with_whole_id(graph, file, core.now().date())
        node = Node.of(file, as_written=True)
        old = graph.nodes.get(node.id)
        is_new, stored = old is None or old.type != node.type, core.archive.file(old) if old else None
        errors = validation.write_errors(file, node, graph.registry, is_new=is_new, stored=stored)
        about_graph = validation.graph_warnings(
            node, graph, lambda to: to in graph.nodes or to == core.settings.root_id
        )
        warnings = [*validation.file_warnings(file), *about_graph]
        return api.Preview(
            document=_document(graph, node, file),
            problems=list(islice(errors, limits.PROBLEMS)),
            warnings=warnings[: limits.PROBLEMS],
        )


def _with_whole_id(graph: Graph, file: NodeFile, today: date) -> NodeFile:
    """Finish an id that is still a starter's prefix. A node of the same title yields its id, so a repeat is refused."""
    prefix, title = file.get("id"), file.get("title")
    if not (SLUG.fullmatch(prefix) and prefix.endswith("-")) or prefix in graph.nodes:
        return file

    def fits(node_id: str) -> bool:
        return graph.nodes[node_id].title == title if node_id in graph.nodes else naming.is_free(graph, node_id)

    return file.with_fields({"id": next(filter(fits, naming.candidate_ids(prefix, title or "untitled", title, today)))})


@handles(api.STARTERS)
def list_starters(core: Core, actor: Actor, request: api.GetStarters) -> api.Starters:
    with core.read() as graph:
        return api.Starters(by_type=starters(graph.registry, core.now().date(), request.project, actor.person or ""))
