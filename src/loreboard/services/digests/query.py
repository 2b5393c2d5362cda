"""Answers a query, or briefs one node, by joining search, the links to code and the digest compiler."""

from functools import partial
from typing import NamedTuple

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.graph.digests import briefings, choosing, compiler, digest_text
from loreboard.graph.digests.audience import Audience
from loreboard.graph.digests.choosing import Choice
from loreboard.graph.digests.relevance import PromptEvidence
from loreboard.graph.graph import Graph
from loreboard.graph.writes.draft import missing
from loreboard.model.api.digests import QUERY_GRAPH, Digest, QueryGraph
from loreboard.model.code_paths import normalized
from loreboard.model.node import Actor, Node
from loreboard.runtime.core import Core
from loreboard.search import Index, gate
from loreboard.search.matching import Scope
from loreboard.search.ranking import Nearest
from loreboard.search.similarity import similarity_to
from loreboard.services.code import drift
from loreboard.services.code.scans import NO_SCAN, RepositoryLinks, links_of
from loreboard.services.handlers import Handlers

handles = Handlers()

SIMILAR_COMMITS = 24


class Compiled(NamedTuple):
    digest: Digest
    # None if the gate stayed shut.
    choice: compiler.Compilation | None
    hits: list[str]


@handles(QUERY_GRAPH)
def query_graph(core: Core, actor: Actor, request: QueryGraph) -> Digest:
    digest = compile_digest(core, actor, request).digest
    if request.known:
        with core.read() as graph:
            digest.withdrawn = briefings.withdrawn(graph, request.known)
    return digest


def search_scope(audience: Audience) -> Scope:
    return Scope(audience.projects, audience.own_project_only and bool(audience.project), audience.hidden())


def find(index: Index, graph: Graph, links: RepositoryLinks, query: str, scope: Scope) -> PromptEvidence:
    """Search for a prompt among the nodes, and among the subjects of the commits that cite them."""
    found = index.search(query, links=lambda node_id: [to for _, to in graph.nodes[node_id].edges], scope=scope)
    alike = links.subjects.nearest(query, SIMILAR_COMMITS) if links.commits else Nearest([], 0, 0)
    commits = [(links.commits[int(place)], likeness) for place, likeness in alike.hits]
    return PromptEvidence(found.hits, found.matches, found.evidence, commits, alike.overlap, alike.vocabulary)


def compile_digest(core: Core, actor: Actor, request: QueryGraph) -> Compiled:
    project = request.project.strip()
    links = NO_SCAN
    if request.pushed or request.files:
        links = links_of(core, project, with_subjects=bool(request.query), pushed=request.pushed)
    with core.read() as graph:
        audience = Audience(
            graph, project or None, actor.person, request.scope == "project", request.pushed, request.host
        )
        scope, text, choice, top_sim = search_scope(audience), request.query, Choice([]), 1.0
        if request.root_id:
            root = _root(graph, request.root_id)
            text = f"{root.title}\n{root.summary}\n{core.archive.file(root).body}"
            result = compiler.compile_root(audience, root, partial(core.cache.index().similar, text, scope=scope))
        else:
            evidence = find(core.cache.index(), graph, links, text, scope) if text.strip() else None
            choice, top_sim = (
                _choose(audience, links, request, evidence),
                gate.top_sim(evidence.strength if evidence else 0),
            )
            if not choice.ids:
                silent = Digest(found=False, text="", node_ids=[], top_sim=top_sim, leads=choice.leads)
                return Compiled(silent, None, [node_id for node_id, _ in evidence.hits] if evidence else [])
            result = compiler.compile_query(audience, choice.ids, partial(_similarity, text))
            result.other_rules = list(choice.more)
        if request.mode == "full":
            compiler.add_norms(result, partial(core.cache.index().similar, text, scope=scope))
        drifted = drift.for_digest(core, result, request.checkout)
        if request.mode == "digest":
            printed = digest_text.digest(result, drifted.marks)
        else:
            printed = digest_text.full(result, request.query, lambda node: core.archive.file(node).body, drifted.marks)
    digest = Digest(
        found=bool(printed.node_ids), text=printed.text, node_ids=printed.node_ids, top_sim=top_sim, leads=choice.leads
    )
    digest.watched = drifted.to_check(printed.node_ids)
    return Compiled(digest, result, choice.ids)


def _root(graph: Graph, node_id: str) -> Node:
    root = graph.nodes.get(node_id)
    if root is None:
        raise Invalid(f"root: {missing(graph, node_id).message}")
    if root.retracted:
        raise Invalid(f"root: {root.id} is retracted, so nothing is compiled from it; get_node says why")
    return root


def _choose(audience: Audience, links: RepositoryLinks, request: QueryGraph, evidence: PromptEvidence | None) -> Choice:
    named, given = choosing.named_files(audience, links, request.query), list(map(normalized, request.files))
    paths = list(dict.fromkeys([*named, *given]))
    if request.pushed and evidence:
        about, recent = (paths, []) if choosing.is_follow_up(request.query) else (named, given)
        return choosing.pushed_for_prompt(audience, links, evidence, about, recent)
    if request.pushed:
        return choosing.pushed_for_files(audience, links, paths, request.leads, set(request.known))
    is_open = evidence is not None and gate.top_sim(evidence.strength) >= request.min_sim
    if is_open and evidence and not paths and (request.mode == "full" or request.min_sim < gate.GATE):
        # Whoever wants bodies, or has lowered the gate, gets every hit, and the very part of a record that matched.
        return Choice([node_id for node_id, _ in evidence.hits])
    return choosing.asked_for(audience, links, evidence if is_open else None, paths)


def _similarity(query: str, text: str) -> float:
    """Compare a text with as much of a query as a correction keeps of its prompt."""
    return similarity_to(query[: limits.SUMMARY_CHARS])(text)
