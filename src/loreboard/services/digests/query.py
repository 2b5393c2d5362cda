"""Answers a query, or briefs one node, by joining search and the digest compiler."""

from functools import partial
from typing import NamedTuple

from loreboard.errors import Invalid
from loreboard.graph.digests import briefings, compiler, digest_text
from loreboard.graph.writes.draft import missing
from loreboard.model.api.digests import QUERY_GRAPH, Digest, QueryGraph
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.handlers import Handlers

handles = Handlers()


class Compiled(NamedTuple):
    digest: Digest
    # None if the gate stayed shut.
    choice: compiler.Compilation | None
    hits: list[tuple[str, float]]


@handles(QUERY_GRAPH)
def query_graph(core: Core, _actor: Actor, request: QueryGraph) -> Digest:
    digest = compile_digest(core, request).digest
    if request.known:
        with core.read() as graph:
            digest.withdrawn = briefings.withdrawn(graph, request.known)
    return digest


def compile_digest(core: Core, request: QueryGraph) -> Compiled:
    hits: list[tuple[str, float]] = []
    project = request.project.strip() or None
    with core.read() as graph:
        index = core.cache.index()
        favoured = graph.projects.scope(project) if project else frozenset()
        if request.root_id:
            root = graph.nodes.get(request.root_id)
            if root is None:
                raise Invalid(f"root: {missing(graph, request.root_id).message}")
            if root.retracted:
                raise Invalid(f"root: {root.id} is retracted, so nothing is compiled from it; get_node says why")
            text = f"{root.title}\n{root.summary}\n{core.archive.file(root).body}"
            similar, top_sim = partial(index.similar, text, favoured=favoured), 1.0
            result = compiler.compile_root(graph, root, similar, project)
        else:
            hits, top_sim = index.search(
                request.query,
                links=lambda node_id: [to for _, to in graph.nodes[node_id].edges],
                favoured=favoured,
            )
            if not hits or top_sim < request.min_sim:
                return Compiled(Digest(found=False, text="", node_ids=[], top_sim=top_sim), None, hits)
            similar = partial(index.similar, request.query, favoured=favoured)
            result = compiler.compile_query(graph, hits, project)
        if request.mode == "digest":
            printed = digest_text.digest(result)
        else:
            compiler.add_norms(result, similar)
            printed = digest_text.full(result, request.query, lambda node: core.archive.file(node).body)
    digest = Digest(found=bool(printed.node_ids), text=printed.text, node_ids=printed.node_ids, top_sim=top_sim)
    return Compiled(digest, result, hits)
