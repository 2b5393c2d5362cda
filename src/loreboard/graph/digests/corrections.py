"""Find and write corrections: the pins, exclusions and guidance that people add to digests."""

from collections.abc import Callable, Collection, Iterable

from loreboard import limits
from loreboard.graph.graph import Graph
from loreboard.graph.lifecycle import is_live
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft, require
from loreboard.graph.writes.edits import put_node
from loreboard.model.api.digests import ProposeCorrection
from loreboard.model.api.nodes import PutNode, Written
from loreboard.model.header import Value, clip, printable
from loreboard.model.node import SLUG, Node, file_order, kebab
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted, raise_if_any

# The similarity, from 0 to 1, at which a query counts as like a correction's prompt.
LIKE_PROMPT = 0.6


def corrections_for(graph: Graph, seeds: Iterable[str], project: str | None) -> list[Node]:
    """Return the live corrections that apply to a compile, in file order."""
    targets = ["global", *seeds]
    if project:
        names = [*graph.projects.names(project), graph.projects.group(project)]
        targets += [f"project:{name}" for name in names if name]
    return _live(graph, {node_id for target in targets for node_id in graph.corrections_of(target)})


def naming(graph: Graph, node_id: str) -> list[Node]:
    """Return the live corrections that target, pin or exclude a node."""
    return _live(graph, graph.corrections_naming(node_id))


def _live(graph: Graph, ids: Iterable[str]) -> list[Node]:
    nodes = (graph.nodes[node_id] for node_id in sorted(ids, key=file_order))
    return [node for node in nodes if is_live(graph, node)]


def excluded_by(corrections: Iterable[Node]) -> set[str]:
    return {node_id for correction in corrections for node_id in correction.items("exclude")}


def excluded_for_query(
    graph: Graph, corrections: Iterable[Node], best: Collection[str], similarity: Callable[[str], float]
) -> set[str]:
    """Return the nodes to leave out for a query, whose best hit is in `best`.

    A correction that targets a node is about some prompts only, so it never hides a node from a query about that
    node's own subject: unless the query is more like the prompt that the correction was made for.
    """
    excluded = set()
    for correction in corrections:
        target, prompt = correction.text("target"), correction.text("prompt")
        for node in filter(None, map(graph.nodes.get, correction.items("exclude"))):
            if target not in graph.nodes:
                applies = True
            elif prompt and (node.id == target or node.id in best):
                applies = similarity(prompt) >= max(LIKE_PROMPT, similarity(node.title), similarity(node.summary))
            else:
                applies = node.id not in best
            if applies:
                excluded.add(node.id)
    return excluded


def propose_correction(draft: Draft, request: ProposeCorrection) -> Written:
    named = [*request.pin, *request.exclude]
    refuse_credentials(" ".join([request.target, request.title, *named, request.guidance, request.prompt]))
    target = request.target.strip()
    problems = [f"{quoted(name)} is not a node id" for name in named if not SLUG.fullmatch(name)]
    if target.startswith("project:") and not SLUG.fullmatch(target.removeprefix("project:")):
        problems.append(f"target {quoted(target)} must be project:<kebab-case slug>")
    if not (named or request.guidance.strip()):
        problems.append("a correction needs guidance, a pin or an exclude")
    raise_if_any(problems[: limits.PROBLEMS])
    if target != "global" and not target.startswith("project:"):
        require(draft.base, target)

    lists = {key: list(dict.fromkeys(ids)) for key, ids in (("pin", request.pin), ("exclude", request.exclude))}
    gist = request.guidance.strip() or "; ".join(f"{key} {', '.join(ids)}" for key, ids in lists.items() if ids)
    fields: dict[str, Value] = {
        "id": _next_id(draft, target),
        "type": "correction",
        "target": target,
        "title": request.title.strip() or clip(gist, 80),
        "summary": clip(gist, limits.SUMMARY_CHARS),
        "date": draft.today.isoformat(),
        **{key: ids for key, ids in lists.items() if ids},
    }
    if request.exclude and target in draft.nodes and printable(request.prompt):
        fields["prompt"] = clip(printable(request.prompt), limits.SUMMARY_CHARS)
    written = put_node(draft, PutNode(node=NodeFile.compose(fields, request.guidance).text))
    written.warnings += [f"{name} does not exist yet" for name in named if name not in draft.nodes]
    return written


def _next_id(draft: Draft, target: str) -> str:
    room = limits.ID_CHARS - len("-999999")
    stem = kebab(f"corr-{target}")[:room].rstrip("-")
    ordinals = (name.removeprefix(f"{stem}-") for name in draft.base.corrections_of(target))
    number = 1 + max((int(text) for text in ordinals if text.isdecimal() and len(text) < 6), default=0)
    return draft.free_id(stem, number)
