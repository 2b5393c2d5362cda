"""Say which nodes govern a file or folder, and how each link is known."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from loreboard.graph.code.links import FoundLinks, folders_of, name_of
from loreboard.graph.digests import choosing, pushing
from loreboard.graph.digests.audience import Audience
from loreboard.graph.lifecycle import is_live
from loreboard.model.api.governing import Evidence
from loreboard.model.code_paths import PATHS, normalized
from loreboard.model.node import Node

MAX_GUESSES = 3
# Commits alone make a firm link at this chance. A busy file has been changed under most decisions at some time.
FIRM_CHANCE = 0.12
# An author's word, then the file's own, outranks any score.
_TIERS = {"stated": 0, "cited": 1, "named": 2, "commits": 2, "namesake": 3, "folder": 3}

Found = dict[str, list[Evidence]]


def is_guess(evidence: Sequence[Evidence]) -> bool:
    return evidence[0].kind in ("namesake", "folder")


def governing(audience: Audience, links: FoundLinks, path: str) -> Found:
    """Return the evidence for each node that governs a normalized file or folder, the most certain first."""
    graph, is_folder = audience.graph, links.is_folder(path)
    inside = graph.patterns_inside(path)
    found = _direct(audience, links, path, inside, is_folder or bool(inside))
    # A folder is scored as a new file in it would be.
    chances = choosing.by_files(audience, links, [f"{path}/" if is_folder else path])
    likely = [one for one, chance in chances.items() if chance >= pushing.FILE_CHANCE and one not in found]
    found |= {node_id: [_guess(links, path, node_id)] for node_id in likely[:MAX_GUESSES]}

    def rank(node_id: str) -> tuple[int, bool, float, int, str]:
        evidence, has_ended = found[node_id], not is_live(graph, graph.nodes[node_id])
        count = sum(one.count for one in evidence)
        return _TIERS[evidence[0].kind], has_ended, -chances.get(node_id, 0), -count, node_id

    return {node_id: found[node_id] for node_id in sorted(found, key=rank)}


def firm(audience: Audience, links: FoundLinks, file: str) -> Found:
    """Return the evidence for the rules whose link to a file is firm enough to put before a reviewer."""
    graph, found = audience.graph, _direct(audience, links, file)
    weak = {node_id for node_id, evidence in found.items() if evidence[0].kind == "commits"}
    chances = choosing.by_files(audience, links, [file]) if weak else {}
    weak -= {one for one, chance in chances.items() if chance >= FIRM_CHANCE and is_live(graph, graph.nodes[one])}
    return {one: known for one, known in found.items() if one not in weak and is_rule(audience, graph.nodes[one])}


def is_rule(audience: Audience, node: Node) -> bool:
    """Return whether a node is knowledge that the audience may see, and not work to do."""
    return choosing.can_govern(audience, node) and not audience.graph.registry.node_type(node.type).queueable


def _direct(
    audience: Audience, links: FoundLinks, path: str, patterns_inside: Sequence[str] = (), is_folder: bool = False
) -> Found:
    def places(known: Mapping[str, object]) -> list[str]:
        below = sorted(one for one in known if _is_inside(one, path)) if is_folder else []
        return [path, *below] if path in known else below

    nodes, found = audience.graph.nodes, defaultdict(list)
    for node_id, evidence in (
        *_stated(audience, [path, *patterns_inside]),
        *_cited(links, path, places(links.cited)),
        *_named(links, path, places(links.named)),
        *_committed(links, places(links.changed), path),
    ):
        if node_id in nodes and choosing.can_govern(audience, nodes[node_id]):
            found[node_id].append(evidence)
    return dict(found)


def _is_inside(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def _stated(audience: Audience, paths: Sequence[str]) -> Iterator[tuple[str, Evidence]]:
    patterns: dict[str, dict[str, None]] = defaultdict(dict)
    for path in paths:
        for node_id, pattern in choosing.stated(audience, path).items():
            patterns[node_id][pattern] = None
    for node_id, (first, *others) in patterns.items():
        is_own = first in map(normalized, audience.graph.nodes[node_id].items(PATHS))
        text = f"stated for {_and_more(first or '.', len(others))}{'' if is_own else ', by a node that it replaces'}"
        yield node_id, Evidence(kind="stated", text=text, place=first, count=1 + len(others))


def _cited(links: FoundLinks, path: str, files: Sequence[str]) -> Iterator[tuple[str, Evidence]]:
    for node_id, (first, *others) in _by_node(links.cited, files).items():
        text = f"cited in {'the file' if first == path else _and_more(first, len(others))}"
        yield node_id, Evidence(kind="cited", text=text, place=first, count=1 + len(others))


def _named(links: FoundLinks, path: str, places: Sequence[str]) -> Iterator[tuple[str, Evidence]]:
    for node_id, (first, *others) in _by_node(links.named, places).items():
        text = f"the record names {'it' if first == path else _and_more(first, len(others))}"
        yield node_id, Evidence(kind="named", text=text, place=first, count=1 + len(others))


def _committed(links: FoundLinks, files: Sequence[str], path: str) -> Iterator[tuple[str, Evidence]]:
    commits = defaultdict(list)
    for age in sorted({age for file in files for age in links.commits_by_file[file]}):
        for node_id in links.commits[age].nodes:
            commits[node_id].append(links.commits[age])
    for node_id, (newest, *older) in commits.items():
        many = f"{1 + len(older)} commits that changed it, the newest" if older else "1 commit that changed it:"
        text = f"cited by {many} {newest.sha[:8]} {newest.subject}".rstrip()
        yield (
            node_id,
            Evidence(
                kind="commits", text=text, place=path, count=1 + len(older), sha=newest.sha, subject=newest.subject
            ),
        )


def _guess(links: FoundLinks, path: str, node_id: str) -> Evidence:
    if node_id in links.by_name.get(name_of(path), ()):
        return Evidence(kind="namesake", text="a guess: it is linked to a file with a like name", place=path)
    tallies = (links.cited_below, links.changed_below, links.named)
    folder = next((one for one in folders_of(path) if any(node_id in by.get(one, ()) for by in tallies)), "")
    where = f"{folder}/" if folder else "the repository"
    return Evidence(kind="folder", text=f"a guess: it is linked to other files in {where}", place=folder)


def _by_node(tallies: Mapping[str, Mapping[str, float]], places: Sequence[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for place in places:
        for node_id in tallies[place]:
            found[node_id].append(place)
    return found


def _and_more(first: str, more: int) -> str:
    return f"{first} and {more} more" if more else first
