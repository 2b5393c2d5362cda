"""Tells people what governs a file, and which files a node is linked to."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from loreboard import limits
from loreboard.errors import Invalid
from loreboard.graph.code import evidence
from loreboard.graph.code.links import FoundLinks
from loreboard.graph.code.records import SOURCE_FILE
from loreboard.graph.digests.audience import Audience
from loreboard.graph.graph import Graph
from loreboard.graph.summaries import summarize
from loreboard.model.api import governing as api
from loreboard.model.code_paths import normalized, with_folders
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.code.scans import NO_SCAN, links_of
from loreboard.services.handlers import Handlers

handles = Handlers()

# A request that names no project looks in the scans of this many of the largest.
_LIKELY_PROJECTS = 20
_LIKE_A_PATH = re.compile(r"/|\.[a-z]\w*$", re.I)


@handles(api.WHY)
def why(core: Core, actor: Actor, request: api.Why) -> api.Governors:
    path, links = normalized(request.path), links_of(core, request.project)
    if ".." in path.split("/"):
        raise Invalid("path: give it from the repository's root, without `..`")
    with core.read() as graph:
        found = evidence.governing(Audience(graph, request.project, actor.person), links, path)
        nodes = [
            api.Governing(**dict(_sourced(graph, node_id)), is_guess=evidence.is_guess(known), evidence=known)
            for node_id, known in islice(found.items(), request.limit)
        ]
    return api.Governors(path=path, nodes=nodes, more=len(found) - len(nodes), is_scanned=links is not NO_SCAN)


@handles(api.FIND_RULES)
def find_rules(core: Core, _actor: Actor, request: api.FindRules) -> api.Rules:
    links = links_of(core, request.project)
    with core.read() as graph:
        # The answer is for publishing, so it is nobody's own.
        audience = Audience(graph, request.project, None)
        files = {file: evidence.firm(audience, links, normalized(file)) for file in request.files}
        asked = (one for one in request.ids if one in graph.nodes and evidence.is_rule(audience, graph.nodes[one]))
        ids = {*asked, *(node_id for found in files.values() for node_id in found)}
        nodes = {
            one: api.Rule(**dict(_sourced(graph, one)), citing_files=links.citing_files[one]) for one in sorted(ids)
        }
    linked = {file: found for file, found in files.items() if found}
    return api.Rules(files=linked, nodes=nodes, is_scanned=links is not NO_SCAN)


def _sourced(graph: Graph, node_id: str) -> api.SourcedNode:
    node = graph.nodes[node_id]
    return api.SourcedNode(**dict(summarize(graph, node)), source=node.text(SOURCE_FILE) or None)


class PathQuery(NamedTuple):
    """A search that turned out to be for a path. `project` is the one whose scan was used."""

    path: str
    project: str
    found: evidence.Found


def as_path(core: Core, actor: Actor, text: str, project: str) -> PathQuery | None:
    """Return what governs the path that a search's text is, or None if it is better read as words."""
    text = text.strip()
    if len(text) > limits.PATH_CHARS or not _LIKE_A_PATH.search(text):
        return None
    path, is_marked = normalized(text), text.startswith("./")
    scanned, links = max(_scans(core, project), key=lambda scan: _known_part(scan[1], path), default=(project, NO_SCAN))
    known = _known_part(links, path)
    # A sentence may end in a file's name, or start with a folder's.
    if not is_marked and (not path or (" " in path and known < len(path))):
        return None
    with core.read() as graph:
        found = evidence.governing(Audience(graph, project or None, actor.person), links, path)
    if is_marked or known or not all(map(evidence.is_guess, found.values())):
        return PathQuery(path, scanned if known else project, found)
    return None


def linked_files(core: Core, node_id: str, project: str) -> tuple[str, list[str]]:
    """Return the project whose scan links files to a node, and those most strongly linked."""
    found = ((name, links.files_by_node.get(node_id, [])) for name, links in _scans(core, project))
    return next((one for one in found if one[1]), (project, []))


def _scans(core: Core, project: str) -> Iterator[tuple[str, FoundLinks]]:
    with core.read() as graph:
        names = [project] if project else [name for name, _ in graph.project_counts.most_common(_LIKELY_PROJECTS)]
    return ((name, links) for name in names if (links := links_of(core, name)) is not NO_SCAN)


def _known_part(links: FoundLinks, path: str) -> int:
    """Return the length of the longest start of a path that a scan has seen."""
    places = (links.cited, links.changed, links.named, links.cited_below, links.changed_below)
    return next((len(one) for one in with_folders(path) if any(one in known for known in places)), 0)
