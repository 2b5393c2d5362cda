"""Weigh the links that scans found between a repository's files and its nodes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from heapq import nlargest
from math import sqrt
from typing import Any, NamedTuple

from loreboard.model.code_paths import with_folders

# A citing commit counts half as much once this share of all citing commits has come after it. What a team
# is working on changes faster than what governs a file, so popularity fades sooner.
HALF_LIFE, POPULARITY_HALF_LIFE = 0.25, 0.06
# How many of a path's or folder's nodes are weighed for a digest.
STRONGEST = 12

_TEST_MARK = re.compile(r"^test_|[-_](?:test|spec)s?$")
_STOCK_NAMES = frozenset("__init__ cargo config index lib main mod package page readme route skill types utils".split())


class Tally(dict[str, float]):
    """The weight of each node's links to one place."""

    total = 0.0
    _strongest: list[str] | None = None

    def add(self, node_id: str, weight: float) -> None:
        self[node_id] = self.get(node_id, 0) + weight
        self.total += weight

    def share(self, node_id: str, doubt: float = 0) -> float:
        """Return a node's share of the links, as if others had `doubt` more weight."""
        return self[node_id] / (self.total + doubt) if node_id in self else 0.0

    def strongest(self) -> list[str]:
        if self._strongest is None:
            self._strongest = nlargest(STRONGEST, self, key=self.__getitem__)
        return self._strongest


NO_LINKS = Tally()


class Commit(NamedTuple):
    sha: str
    subject: str
    nodes: list[str]
    paths: list[str]
    # From 0 to 1, for the newest.
    weight: float


class FoundLinks:
    """One repository's citations, totalled by file and by folder. It is not changed once it is made."""

    def __init__(self, citations: Iterable[Mapping[str, Any]] = ()) -> None:
        # By path: the nodes that a file cites, those of the commits that changed it, and the records that name it.
        self.cited: dict[str, Tally] = defaultdict(Tally)
        self.changed: dict[str, Tally] = defaultdict(Tally)
        self.named: dict[str, Tally] = defaultdict(Tally)
        # The first two for each folder, over all the files below it. "" is the whole repository.
        self.cited_below: dict[str, Tally] = defaultdict(Tally)
        self.changed_below: dict[str, Tally] = defaultdict(Tally)
        # The first two by `name_of`, which joins a file with its tests and with itself before a move.
        self.by_name: dict[str, Tally] = defaultdict(Tally)
        self.commits: list[Commit] = []
        # For each node: the weight of the commits that cite it.
        self.popularity = Tally()
        commits = []
        for citation in citations:
            nodes = citation["nodes"]
            if citation["kind"] == "commit":
                commits.append(citation)
            elif citation["kind"] == "file":
                self._add(self.cited, self.cited_below, [citation["place"]], nodes, 1 / len(nodes))
            else:
                for path in citation["paths"]:
                    self.named[path].add(nodes[0], 1 / sqrt(len(citation["paths"])))
        commits.sort(key=lambda commit: -commit["time"])
        for age, one in enumerate(commits):
            commit = Commit(
                one["place"], one["subject"], one["nodes"], one["paths"], 0.5 ** (age / len(commits) / HALF_LIFE)
            )
            self.commits.append(commit)
            each = commit.weight / len(commit.nodes)
            self._add(self.changed, self.changed_below, commit.paths, commit.nodes, each / sqrt(len(commit.paths) or 1))
            for node_id in commit.nodes:
                self.popularity.add(
                    node_id, 0.5 ** (age / (10 + len(commits) * POPULARITY_HALF_LIFE)) / len(commit.nodes)
                )

    def is_folder(self, path: str) -> bool:
        """Return whether any linked file is inside a path."""
        return path in self.cited_below or path in self.changed_below or path in self._above_named

    @cached_property
    def _above_named(self) -> set[str]:
        return {folder for path in self.named for folder in folders_of(path)}

    @cached_property
    def commits_by_file(self) -> dict[str, list[int]]:
        """The places in `commits` of those that changed each file."""
        found = defaultdict(list)
        for age, commit in enumerate(self.commits):
            for path in commit.paths:
                found[path].append(age)
        return dict(found)

    @cached_property
    def citing_files(self) -> Counter[str]:
        return Counter(node_id for tally in self.cited.values() for node_id in tally)

    @cached_property
    def files_by_node(self) -> dict[str, list[str]]:
        """The paths most strongly linked to each node. A link counts for less where other nodes share the path."""
        found: dict[str, Tally] = defaultdict(Tally)
        for tallies in (self.cited, self.changed, self.named):
            for path, tally in tallies.items():
                for node_id in tally:
                    found[node_id].add(path, tally.share(node_id, doubt=0.5))
        return {node_id: paths.strongest() for node_id, paths in found.items()}

    def _add(
        self, files: dict[str, Tally], below: dict[str, Tally], paths: list[str], nodes: list[str], weight: float
    ) -> None:
        folders = {one for path in paths for one in folders_of(path)}
        for tallies, places in ((files, paths), (below, folders), (self.by_name, set(map(name_of, paths)))):
            for place in places:
                tally = tallies[place]
                for node_id in nodes:
                    tally.add(node_id, weight)


def name_of(path: str) -> str:
    """Return a file's name without its extensions or the mark of a test. A stock name comes with its folder's."""
    folder, _, file = path.lower().rpartition("/")
    name = _TEST_MARK.sub("", file.lstrip(".").partition(".")[0])
    return f"{folder.rpartition('/')[2]}/{name}" if name in _STOCK_NAMES else name


def folders_of(path: str) -> list[str]:
    """Return the folders above a path, the nearest first."""
    return list(with_folders(path))[1:]
