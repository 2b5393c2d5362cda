"""Decide which nodes a prompt and its files call for, before the compiler adds pins and successors."""

import re
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

from loreboard.graph.code.links import FoundLinks
from loreboard.graph.digests import pushing, relevance
from loreboard.graph.digests.audience import Audience
from loreboard.graph.digests.relevance import Chances, PromptEvidence
from loreboard.graph.importing.provenance import whole_of
from loreboard.graph.lifecycle import NON_RESOLVING, Replacements, is_live
from loreboard.model.api.digests import MAX_LEADS, Leads
from loreboard.model.code_paths import anchor, normalized
from loreboard.model.node import Node

# A node whose author says that it governs a file is more certain than any that a scan suggests.
STATED_CHANCE = 0.9
# Of a digest that was asked for: the least chance of a hit, times the squared chance that the query is on topic.
MIN_ASKED_CHANCE = 0.008
# The first hits are kept however unlikely, since whoever asked can judge a few lines.
_ASKED_HEAD = 3
# A query that is this sure to be on topic keeps all its hits, which also spares scoring them.
SURE_TOPIC = 0.85
# What constrains a node is this likely to matter, if the node does.
_CONSTRAINT_SHARE = 0.5
_NAMED_FILES = 3
# Of the nodes that scans link to a file. Those that state it are all listed.
_ASKED_PER_FILE = 5
_PATH = re.compile(r"[\w@.\[\]-]++(?:/[\w@.$\[\]-]++)++|[\w-]++\.\w++")
_PATH_SEARCH_CHARS = 2000
_FOLLOW_UP_CHARS = 120
_POINTS_BACK = re.compile(r"\b(?:it|its|this|that|them|these|those|there|here|same|again|too|rest)\b", re.IGNORECASE)


class Choice(NamedTuple):
    """Node ids, the likeliest first, and what the conversation's next file should know."""

    ids: list[str]
    leads: Leads | None = None
    # Nodes that state one of the files, but that there was no room for.
    more: Sequence[str] = ()


def named_files(audience: Audience, links: FoundLinks, prompt: str) -> list[str]:
    """Return the files that a prompt names, if anything is linked to them."""
    paths = dict.fromkeys(
        normalized(word.lstrip("@").rstrip(".")) for word in _PATH.findall(prompt[:_PATH_SEARCH_CHARS])
    )
    linked = (one for one in paths if one in links.cited or one in links.changed or stated(audience, one))
    return list(islice(linked, _NAMED_FILES))


def stated(audience: Audience, path: str) -> dict[str, str]:
    """Return the live nodes whose `paths` cover a file, each with its pattern. Successors inherit."""
    graph, found = audience.graph, {}
    own = graph.projects.names(audience.project) if audience.project else None
    for node, pattern in graph.stating(path):
        current = graph.nodes[Replacements(graph).current(node.id) or node.id]
        applies = own is None or not node.project or node.project in own
        if applies and is_live(graph, current) and audience.may_be_told(current):
            found[current.id] = pattern
    return found


def by_files(
    audience: Audience,
    links: FoundLinks,
    paths: Sequence[str],
    prompt: Chances | None = None,
    earlier: Chances | None = None,
) -> Chances:
    """Return the chance that each node governs any of these files, the likeliest first."""
    graph, found = audience.graph, dict[str, float]()
    for path in paths:
        features = relevance.file_features(graph, links, path, prompt, relevance.strongest(earlier or {}, found))
        chances = {one: min(chance, STATED_CHANCE) for one, chance in relevance.chances("file", features).items()}
        for node_id, pattern in stated(audience, path).items():
            # The narrowest first, and then the one that the prompt suggests.
            depth = len(anchor(pattern).split("/")) if anchor(pattern) else 0
            chances[node_id] = STATED_CHANCE + (min(depth, 8) + (prompt or {}).get(node_id, 0)) / 100
        found = relevance.strongest(found, chances)
    return {node_id: chance for node_id, chance in found.items() if can_govern(audience, graph.nodes[node_id])}


def can_govern(audience: Audience, node: Node) -> bool:
    """Return whether a node is worth telling for a file. Finished work and rejected ideas are only its history."""
    graph = audience.graph
    is_done_work = graph.registry.node_type(node.type).queueable and not is_live(graph, node)
    return audience.may_be_told(node) and not is_done_work and node.status not in NON_RESOLVING


def is_follow_up(prompt: str) -> bool:
    """Return whether a prompt is short and points back at the work in hand, as "ok, now fix it" does."""
    return len(prompt) <= _FOLLOW_UP_CHARS and bool(_POINTS_BACK.search(prompt))


def pushed_for_prompt(
    audience: Audience, links: FoundLinks, evidence: PromptEvidence, paths: Sequence[str], recent: Sequence[str] = ()
) -> Choice:
    """Choose for a prompt that is about `paths`. Other `recent` files only strengthen what the prompt suggests."""
    graph = audience.graph
    chances = relevance.chances("prompt", relevance.prompt_features(graph, links, evidence))
    leads = relevance.strongest(
        {one: chance for one, chance in chances.items() if audience.may_be_told(graph.nodes[one])}
    )
    by_prompt = leads if pushing.is_on_topic(relevance.topic_chances(relevance.topic_features(links, evidence))) else {}
    constraints = {
        target: chance * _CONSTRAINT_SHARE
        for node_id, chance in islice(by_prompt.items(), 1)
        for target in graph.nodes[node_id].targets("constrained-by", "governed-by")
        if graph.traversable(target)
    }
    echoed = {one: chance for one, chance in by_files(audience, links, recent, leads).items() if one in leads}
    ids = pushing.for_prompt(
        relevance.strongest(by_prompt, constraints, echoed), by_files(audience, links, paths, leads)
    )
    return Choice(ids, Leads(prompt=_kept(leads), lines=len(ids)))


def pushed_for_files(
    audience: Audience, links: FoundLinks, paths: Sequence[str], leads: Leads, known: Collection[str]
) -> Choice:
    chances = by_files(audience, links, paths, leads.prompt, leads.files)
    ids = pushing.for_file(chances, known, leads.lines)
    more = [one for one, chance in chances.items() if chance >= STATED_CHANCE and one not in ids and one not in known]
    # Stated links say nothing of the next file.
    found = relevance.strongest(leads.files, {one: chance for one, chance in chances.items() if chance < STATED_CHANCE})
    return Choice(ids, Leads(prompt=leads.prompt, files=_kept(found), lines=leads.lines + len(ids)), more)


def asked_for(audience: Audience, links: FoundLinks, evidence: PromptEvidence | None, paths: Sequence[str]) -> Choice:
    """Return the search's hits without their weak tail, merged by chance with what governs the files."""
    graph, hits, chances = audience.graph, dict[str, float](), None
    if evidence:
        topic = max(relevance.topic_chances(relevance.topic_features(links, evidence)))
        wholes = dict.fromkeys((whole_of(graph, node_id) or graph.nodes[node_id]).id for node_id, _ in evidence.hits)
        if topic >= SURE_TOPIC and not paths:
            return Choice(list(wholes))
        chances = relevance.chances("prompt", relevance.prompt_features(graph, links, evidence))
        hits = {
            one: chances[one]
            for place, one in enumerate(wholes)
            if place < _ASKED_HEAD or chances[one] * topic**2 >= MIN_ASKED_CHANCE
        }
    if not paths:
        return Choice(list(hits))
    governing = by_files(audience, links, paths, None if chances is None else relevance.strongest(chances))
    most = _ASKED_PER_FILE * len(paths)
    likely = {
        node_id: chance
        for place, (node_id, chance) in enumerate(governing.items())
        if chance >= (pushing.FILE_CHANCE if place < most else STATED_CHANCE)
    }
    return Choice(list(relevance.strongest(hits, likely)))


def _kept(chances: Chances) -> Chances:
    return {node_id: round(chance, 4) for node_id, chance in islice(chances.items(), MAX_LEADS)}
