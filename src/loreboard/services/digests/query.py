"""Answers a query, or briefs one node, by joining search and the digest compiler."""

from functools import partial
from typing import NamedTuple

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.graph.digests import briefings, compiler, digest_text
from loreboard.graph.digests.audience import Audience
from loreboard.graph.writes.draft import missing
from loreboard.model.api.digests import QUERY_GRAPH, Digest, QueryGraph
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.search.matching import Scope
from loreboard.search.similarity import similarity_to
from loreboard.services.handlers import Handlers

handles = Handlers()


class Compiled(NamedTuple):
    digest: Digest
    # None if the gate stayed shut.
    choice: compiler.Compilation | None
    hits: list[tuple[str, float]]


@handles(QUERY_GRAPH)
def query_graph(core: Core, actor: Actor, request: QueryGraph) -> Digest:
    digest = compile_digest(core, actor, request).digest
    if request.known:
        with core.read() as graph:
            digest.withdrawn = briefings.withdrawn(graph, request.known)
    return digest


def search_scope(audience: Audience) -> Scope:
    return Scope(audience.projects, audience.own_project_only and bool(audience.project), audience.hidden())


def compile_digest(core: Core, actor: Actor, request: QueryGraph) -> Compiled:
    hits: list[tuple[str, float]] = []
    project = request.project.strip() or None
    with core.read() as graph:
        index = core.cache.index()
        audience = Audience(graph, project, actor.person, request.scope == "project", request.pushed)
        scope = search_scope(audience)
        if request.root_id:
            root = graph.nodes.get(request.root_id)
            if root is None:
                raise Invalid(f"root: {missing(graph, request.root_id).message}")
            if root.retracted:
                raise Invalid(f"root: {root.id} is retracted, so nothing is compiled from it; get_node says why")
            text = f"{root.title}\n{root.summary}\n{core.archive.file(root).body}"
            similar, top_sim = partial(index.similar, text, scope=scope), 1.0
            result = compiler.compile_root(audience, root, similar)
        else:
            hits, top_sim = index.search(
                request.query,
                links=lambda node_id: [to for _, to in graph.nodes[node_id].edges],
                scope=scope,
            )
            if not hits or top_sim < request.min_sim:
                return Compiled(Digest(found=False, text="", node_ids=[], top_sim=top_sim), None, hits)
            similar = partial(index.similar, request.query, scope=scope)
            result = compiler.compile_query(audience, hits, partial(_similarity, request.query))
        if request.mode == "digest":
            printed = digest_text.digest(result)
        else:
            compiler.add_norms(result, similar)
            printed = digest_text.full(result, request.query, lambda node: core.archive.file(node).body)
    digest = Digest(found=bool(printed.node_ids), text=printed.text, node_ids=printed.node_ids, top_sim=top_sim)
    return Compiled(digest, result, hits)


def _similarity(query: str, text: str) -> float:
    """Compare a text with as much of a query as a correction keeps of its prompt."""
    return similarity_to(query[: limits.SUMMARY_CHARS])(text)
