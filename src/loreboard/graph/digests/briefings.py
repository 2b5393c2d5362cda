"""Compile a project's briefing, cut retracted text from a stored one, and report nodes that no longer hold."""

import re
from collections.abc import Collection, Iterable
from heapq import nlargest

from loreboard.errors import some
from loreboard.graph.digests.audience import Audience
from loreboard.graph.digests.compiler import Compilation, rules
from loreboard.graph.digests.corrections import corrections_for, excluded_by
from loreboard.graph.graph import Graph
from loreboard.graph.importing.provenance import is_undecided, source_date, whole_of
from loreboard.graph.lifecycle import NON_RESOLVING, Replacements, is_live
from loreboard.graph.projects import is_automatic_repo
from loreboard.model.code_paths import PATHS
from loreboard.model.node import KEBAB, SOURCE_REMOVED, Node

# A shorter title or summary could be there by chance.
_MIN_QUOTE_CHARS = 12
_NAMED = 10

# Where a paragraph, list item, table row or heading starts.
_PASSAGE = re.compile(r"(?<=\n\n)|(?<=\n)(?=[ \t]{0,20}(?:[-*+] |\d{1,9}[.)] |[#|]))")
BRIEFED_DECISIONS = 10
BRIEFED_ARTIFACTS = 3


def without_retracted(briefing: Node, body: str, retracted: Collection[Node]) -> str:
    """Cut each passage that names or quotes a retracted node. Withhold the briefing if one cannot be located."""
    if not retracted:
        return body
    named, words = set(KEBAB.findall(body)), _plain(body)
    quotes = {quote: node.id for node in retracted for quote in _quotes(node) if quote in words}
    ids = {node.id for node in retracted}
    kept, found = [], set()
    for passage in _PASSAGE.split(body):
        plain = _plain(passage)
        cited = ids.intersection(KEBAB.findall(passage)) | {quotes[quote] for quote in quotes if quote in plain}
        found |= cited
        kept += [] if cited else [passage]
    lost = ids & {*briefing.targets("derived-from"), *named, *quotes.values()} - found
    if lost:
        return f"⚠ {briefing.id} is withheld until it is rewritten: it rests on retracted {some(sorted(lost), _NAMED)}."
    if not found:
        return body
    return f"{''.join(kept).strip()}\n\n⚠ Passages that rest on retracted nodes are left out.".strip()


def _quotes(node: Node) -> list[str]:
    return [quote for text in (node.title, node.summary) if len(quote := _plain(text).rstrip(".")) >= _MIN_QUOTE_CHARS]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def compile_project(audience: Audience, project: str) -> Compilation:
    """Choose the nodes for a project's briefing: pins, the repo, every rule, then the decisions in force."""
    graph, corrections = audience.graph, corrections_for(audience.graph, [], project)
    result = Compilation(audience, corrections, excluded_by(corrections))
    result.add_pins()
    for node_id in (graph.projects.resolve(project), graph.projects.group(project)):
        node = graph.nodes.get(node_id or "")
        if node and node.type in ("repo", "project") and not is_automatic_repo(node):
            result.add(node.id, "match", "describes the project")
    _add_rules(result, rules(result))
    for kind, most in (("decision", BRIEFED_DECISIONS), ("artifact", BRIEFED_ARTIFACTS)):
        current = (node for node in graph.of_type(kind) if not audience.is_foreign(node) and _is_in_force(graph, node))
        for node in nlargest(most, current, key=_recency):
            result.add(node.id, "match", f"a recent {kind}")
    return result


def compile_preferences(audience: Audience) -> Compilation:
    """Choose the viewer's own preferences, which a briefing stored for the whole team cannot hold."""
    result = Compilation(audience, [], set())
    _add_rules(result, [node for node in rules(result) if node.id in audience.graph.preferences])
    return result


def _add_rules(result: Compilation, nodes: Iterable[Node]) -> None:
    """Add rules, the project's own and the newest first. Those with paths go last, since their files bring them up."""
    for node in sorted(nodes, key=lambda node: (not node.items(PATHS), _recency(node)), reverse=True):
        result.add(node.id, "norm", "always applies")


def _recency(node: Node) -> tuple[bool, str, int, str]:
    # By length first, so that record 10 is later than record 9.
    return bool(node.project), source_date(node), len(node.id), node.id


def _is_in_force(graph: Graph, node: Node) -> bool:
    if is_undecided(node) or whole_of(graph, node.id):
        return False
    return node.status not in (*NON_RESOLVING, "deprecated") and is_live(graph, node)


def withdrawn(graph: Graph, node_ids: Iterable[str]) -> dict[str, str]:
    """Return, by id, which of these nodes are retracted, superseded or removed from their source."""
    found, replacements = {}, Replacements(graph)
    for node in filter(None, map(graph.nodes.get, node_ids)):
        if node.retracted:
            found[node.id] = "retracted"
        elif newer := replacements.current(node.id):
            found[node.id] = f"superseded by {newer}"
        elif SOURCE_REMOVED in node.extra:
            found[node.id] = "removed from its source"
    return found
