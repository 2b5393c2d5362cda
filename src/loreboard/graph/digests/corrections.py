"""Find and write corrections: the pins, exclusions and guidance that people add to digests."""

from collections.abc import Iterable

from loreboard import limits
from loreboard.graph.graph import Graph
from loreboard.graph.lifecycle import is_live
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.graph.writes.draft import Draft, require
from loreboard.graph.writes.edits import put_node
from loreboard.model.api.digests import ProposeCorrection
from loreboard.model.api.nodes import PutNode, Written
from loreboard.model.header import Value, clip
from loreboard.model.node import SLUG, Node, file_order, kebab
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted, raise_if_any


def corrections_for(graph: Graph, seeds: Iterable[str], project: str | None) -> list[Node]:
    """Return the live corrections that apply to a compile, in file order."""
    targets = ["global", *seeds]
    if project:
        names = [*graph.projects.names(project), graph.projects.group(project)]
        targets += [f"project:{name}" for name in names if name]
    ids = {node_id for target in targets for node_id in graph.corrections_of(target)}
    nodes = (graph.nodes[node_id] for node_id in sorted(ids, key=file_order))
    return [node for node in nodes if is_live(graph, node)]


def propose_correction(draft: Draft, request: ProposeCorrection) -> Written:
    named = [*request.pin, *request.exclude]
    refuse_credentials(" ".join([request.target, request.title, *named, request.guidance]))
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
    written = put_node(draft, PutNode(node=NodeFile.compose(fields, request.guidance).text))
    written.warnings += [f"{name} does not exist yet" for name in named if name not in draft.nodes]
    return written


def _next_id(draft: Draft, target: str) -> str:
    room = limits.ID_CHARS - len("-999999")
    stem = kebab(f"corr-{target}")[:room].rstrip("-")
    ordinals = (name.removeprefix(f"{stem}-") for name in draft.base.corrections_of(target))
    number = 1 + max((int(text) for text in ordinals if text.isdecimal() and len(text) < 6), default=0)
    return draft.free_id(stem, number)
