"""Explains why a digest says what it does. The digest itself comes from the code that answers agents."""

from loreboard.graph.digests import compiler
from loreboard.graph.digests.compiler import Pick
from loreboard.graph.summaries import summarize
from loreboard.model.api.digests import QueryGraph
from loreboard.model.api.search import EXPLAIN_DIGEST, Correction, Explanation, Reason
from loreboard.model.node import Actor, Node
from loreboard.runtime.core import Core
from loreboard.search import prompt
from loreboard.search.similarity import Overlap
from loreboard.services.digests.query import Compiled, compile_digest
from loreboard.services.handlers import Handlers

handles = Handlers()

MAX_WORDS = 8
MAX_REASONS = 60


@handles(EXPLAIN_DIGEST)
def explain_digest(core: Core, actor: Actor, request: QueryGraph) -> Explanation:
    as_hook = request.model_copy(update={"pushed": True, "scope": "project", "mode": "digest"})
    pushed = None if request.root_id else compile_digest(core, actor, as_hook).digest
    overlap = Overlap(request.query)
    cited = prompt.possible_ids(prompt.clipped(request.query, prompt.MAX_PROMPT_CHARS))
    with core.read() as graph:
        compiled = digest, result, hits = compile_digest(core, actor, request)
        picks = result.picks if result else {}
        told = [picks[node_id] for node_id in digest.node_ids if node_id in picks]
        seeds = [request.root_id] if request.root_id else hits[: compiler.SEEDS]
        shown = [(pick, summarize(graph, pick.node)) for pick in told[:MAX_REASONS]]
        anchors = [summarize(graph, graph.nodes[node_id]) for node_id in seeds] if result else []
    ranks = {node_id: rank for rank, node_id in enumerate(hits, 1)}
    reasons = []
    for pick, node in shown:
        words, similarity = [], None
        if node.id in ranks and request.query:
            body = core.archive.file(pick.node).body[: prompt.MAX_PROMPT_CHARS]
            words = overlap.words(f"{node.title} {node.summary} {body} {node.id.partition('-')[2]}")[:MAX_WORDS]
            similarity = max(overlap.similarity(node.title, node.summary), 0)
        why = "The prompt names its id" if node.id in cited and pick.section == "match" else _why(pick, ranks, words)
        if request.files and not words and pick.why.startswith("matches"):
            why = "Linked to the file"
        reasons.append(Reason(node=node, why=why, pinned=pick.section == "pinned", words=words, similarity=similarity))
    return Explanation(
        digest=digest,
        pushed=pushed,
        silence="" if digest.found else _silence(compiled, request),
        reasons=reasons,
        left_out=len(picks) - len(told),
        is_cut=bool(result and result.is_cut),
        corrections=[described(node) for node in result.corrections] if result else [],
        anchors=anchors,
    )


def _why(pick: Pick, ranks: dict[str, int], words: list[str]) -> str:
    """Put the compiler's note, which is worded for agents, as a person would read it."""
    match pick.why.split():
        case _ if pick.section == "norm":
            return "A standing norm, carried by every full briefing"
        case ["matches", *_]:
            return f"Match number {ranks[pick.node.id]}" if words else "A top match links to it"
        case ["contradicts", older]:
            return f"Contradicts {older}"
        case ["supersedes", older]:
            return f"Successor of {older}"
        case [source, "constrained-by" | "governed-by" as kind, "this"]:
            return f"{'Constrains' if kind == 'constrained-by' else 'Governs'} {source}"
        case _ if pick.section == "lineage":
            return f"Linked: {pick.why}" if pick.why.endswith(" this") else f"Linked: this {pick.why}"
    return pick.why[0].upper() + pick.why[1:]


def _silence(compiled: Compiled, request: QueryGraph) -> str:
    if compiled.choice:
        return "Corrections exclude every node that matched." if compiled.hits else "No node is linked or similar."
    if request.files and not request.query:
        return "No node is likely enough to govern this file."
    if not compiled.hits:
        return "No node shares a whole word with this prompt."
    if compiled.digest.top_sim >= request.min_sim:
        return "No match is likely enough to be worth an agent's context."
    return (
        f"The match is too weak to be worth an agent's context: it scores {compiled.digest.top_sim:.3f}, "
        f"and needs {request.min_sim:g}. A pin does not change that."
    )


def described(node: Node) -> Correction:
    pin, exclude = node.items("pin"), node.items("exclude")
    return Correction(
        id=node.id, target=node.text("target"), pin=pin, exclude=exclude, guidance=node.rule, prompt=node.text("prompt")
    )
