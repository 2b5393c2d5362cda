"""The graph in memory: nodes by id, and the look-ups that keep work per request independent of its size."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from loreboard.graph.projects import Projects, is_automatic_repo
from loreboard.graph.registry import Registry, in_force
from loreboard.model.assumption import Assumption
from loreboard.model.code_paths import PATHS, anchor, matches, normalized, with_folders
from loreboard.model.node import COMMENT, Node

MIN_SHA_CHARS = 7
PENDING = "capture-pending"
# The header field that makes a node one person's preference. Only that person's agents are told it.
ONLY_FOR = "only_for"


class BrokenFile(NamedTuple):
    """A file that an import could not read. It keeps its id, so nothing takes its place unnoticed."""

    revision: str
    fault: str


class GraphView(Protocol):
    """What rules read, from the graph itself or from a write in progress."""

    # The answers of `lifecycle.successors` since the last change.
    successors: dict[str, list[str]]

    @property
    def nodes(self) -> Mapping[str, Node]: ...

    @property
    def registry(self) -> Registry: ...

    @property
    def projects(self) -> Projects: ...

    def sources(self, edge_type: str, node_id: str) -> Sequence[str]:
        """Return the nodes with such an edge to this one, in no set order."""

    def traversable(self, node_id: str) -> bool:
        node = self.nodes.get(node_id)
        return node is not None and not node.retracted and node.type not in self.registry.hidden_types


class Graph(GraphView):
    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self._nodes: dict[str, Node] = {}
        self.broken: dict[str, BrokenFile] = {}
        self.retracted: dict[str, Node] = {}
        # Comments are left out, as they are of `node_count`.
        self.project_counts: Counter[str] = Counter()
        self._by_type: dict[str, dict[str, Node]] = {}
        # Edge type, then target, then the sources. Targets need not exist.
        self._inbound: dict[str, dict[str, list[str]]] = {}
        self.successors = {}
        self.preferences: dict[str, Node] = {}
        # The decisions that assume a card's value, in force or not.
        self.assuming: dict[str, Node] = {}
        self._by_commit: dict[str, set[str]] = {}
        self._by_target: dict[str, set[str]] = {}
        self._by_path: dict[str, set[str]] = {}
        self._by_named: dict[str, set[str]] = {}
        self._by_source: dict[str, set[str]] = {}
        self._registry: Registry | None = None
        self._projects: Projects | None = None
        # Told of each change, with the node as it was and as it is. For keeping derived data up to date.
        self.watchers: list[Callable[[Node | None, Node], None]] = []
        for node in nodes:
            self.put(node)

    @property
    def nodes(self) -> Mapping[str, Node]:
        return self._nodes

    @property
    def registry(self) -> Registry:
        if self._registry is None:
            self._registry = Registry(self.of_type("schema"))
        return self._registry

    @property
    def projects(self) -> Projects:
        if self._projects is None:
            self._projects = Projects(self._standing("repo"), self._standing("project"))
        return self._projects

    @property
    def node_count(self) -> int:
        """The size that people are told. A comment is stored as a node, but is not one to them."""
        return len(self._nodes) - len(self.of_type(COMMENT))

    def is_taken(self, node_id: str) -> bool:
        return node_id in self._nodes or node_id in self.broken

    def of_type(self, node_type: str) -> Collection[Node]:
        return self._by_type.get(node_type, {}).values()

    def _standing(self, node_type: str) -> list[Node]:
        return [node for node in self.of_type(node_type) if not node.retracted]

    def sources(self, edge_type: str, node_id: str) -> Sequence[str]:
        return self._inbound.get(edge_type, {}).get(node_id, ())

    def targets_of(self, edge_type: str) -> Collection[str]:
        """Return the ids that such an edge leads to, or once did."""
        return self._inbound.get(edge_type, ())

    def inbound(self, node_id: str) -> list[tuple[str, Sequence[str]]]:
        """Return the sources of the edges to a node, by edge type."""
        return [(kind, targets[node_id]) for kind, targets in self._inbound.items() if node_id in targets]

    def project_names(self) -> list[str]:
        """Return the projects that have nodes, sorted."""
        return sorted(name for name, count in self.project_counts.items() if name and count)

    def searchable(self, node: Node) -> bool:
        """The server's own bookkeeping repeats the words of what it is about, and would crowd that out."""
        if node.type == "workflow-run" or (node.type == "finding" and "check" in node.extra) or is_automatic_repo(node):
            return False
        return not node.retracted and not is_sorted_capture(node) and node.type not in self.registry.hidden_types

    def near_commit(self, sha: str) -> Collection[str]:
        """Return the nodes that link a commit which starts as this one does."""
        return self._by_commit.get(sha[:MIN_SHA_CHARS], ())

    def imported_as(self, name: str) -> Collection[str]:
        """Return the nodes of the records that have this name in their source."""
        return self._by_source.get(name.lower(), ())

    def stating(self, path: str) -> list[tuple[Node, str]]:
        """Return the nodes whose `paths` cover a normalized path, each with its narrowest pattern that does."""
        found = []
        for node_id in sorted({one for place in with_folders(path) for one in self._by_path.get(place, ())}):
            node = self._nodes[node_id]
            patterns = [one for one in map(normalized, node.items(PATHS)) if matches(one, path)]
            if patterns:
                found.append((node, max(patterns, key=lambda pattern: len(anchor(pattern)))))
        return found

    def with_paths(self) -> list[Node]:
        return [self._nodes[node_id] for node_id in sorted(set().union(*self._by_path.values()))]

    def patterns_inside(self, folder: str) -> list[str]:
        """Return the stated patterns that match only below a normalized folder."""
        start = f"{folder}/" if folder else ""
        ids = {one for place, stating in self._by_path.items() if f"{place}/".startswith(start) for one in stating}
        patterns = {normalized(pattern) for node_id in ids for pattern in self._nodes[node_id].items(PATHS)}
        return sorted(pattern for pattern in patterns if pattern.startswith(start))

    def corrections_of(self, target: str) -> Collection[str]:
        return self._by_target.get(target, ())

    def corrections_naming(self, node_id: str) -> set[str]:
        """Return the corrections that target, pin or exclude a node."""
        return {*self.corrections_of(node_id), *self._by_named.get(node_id, ())}

    def put(self, node: Node) -> None:
        old = self._nodes.get(node.id)
        added: Iterable[tuple[str, str]] = node.edges
        if old is not None:
            self._forget(old, kept=node)
            added = set(node.edges).difference(old.edges)
        self._nodes[node.id] = node
        self.broken.pop(node.id, None)
        self.successors.clear()
        if node.extra and node.text(ONLY_FOR):
            self.preferences[node.id] = node
        if Assumption.of(node):
            self.assuming[node.id] = node
        if node.retracted:
            self.retracted[node.id] = node
        self._by_type.setdefault(node.type, {})[node.id] = node
        self.project_counts[node.project] += node.type != COMMENT
        for kind, to in added:
            self._inbound.setdefault(kind, {}).setdefault(to, []).append(node.id)
        for lookup, key in self._keys(node):
            lookup.setdefault(key, set()).add(node.id)
        self._outdate(node)
        for watcher in self.watchers:
            watcher(old, node)

    def _forget(self, old: Node, kept: Node) -> None:
        del self._by_type[old.type][old.id]
        self.retracted.pop(old.id, None)
        self.preferences.pop(old.id, None)
        self.assuming.pop(old.id, None)
        self.project_counts[old.project] -= old.type != COMMENT
        for kind, to in set(old.edges).difference(kept.edges):
            self._inbound[kind][to].remove(old.id)
        for lookup, key in self._keys(old):
            lookup[key].discard(old.id)
        self._outdate(old)

    def _keys(self, node: Node) -> list[tuple[dict[str, set[str]], str]]:
        keys = [(self._by_commit, sha[:MIN_SHA_CHARS]) for _, sha in linked_commits(node)]
        if PATHS in node.extra:
            keys += [(self._by_path, anchor(normalized(pattern))) for pattern in node.items(PATHS)]
        if "source_id" in node.extra:
            keys.append((self._by_source, node.text("source_id").lower()))
        if node.type == "correction":
            keys.append((self._by_target, node.text("target")))
            keys += [(self._by_named, named) for named in (*node.items("pin"), *node.items("exclude"))]
        return keys

    def _outdate(self, node: Node) -> None:
        if node.type == "schema" and in_force(node):
            self._registry = None
        elif node.type in ("repo", "project"):
            self._projects = None


def is_sorted_capture(node: Node) -> bool:
    """Return whether a node is a pending capture that has since been filed or dismissed."""
    return node.type == PENDING and node.status in ("merged", "rejected")


def linked_commits(node: Node) -> list[tuple[str, str]]:
    """Return the repo and sha of each entry in a node's `commits`."""
    if "commits" not in node.extra:
        return []
    return [(repo, sha.lower()) for repo, _, sha in (item.rpartition("@") for item in node.items("commits"))]


def same_commit(one: str, other: str) -> bool:
    """Either may be abbreviated."""
    return min(len(one), len(other)) >= MIN_SHA_CHARS and (one.startswith(other) or other.startswith(one))
