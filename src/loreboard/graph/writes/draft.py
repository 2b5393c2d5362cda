"""A write in progress: the graph as it would be with the staged files in it."""

from collections import ChainMap, Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import count
from typing import NamedTuple, Protocol

from loreboard import limits
from loreboard.errors import NotFound
from loreboard.graph.graph import Graph, GraphView
from loreboard.graph.projects import Projects
from loreboard.graph.registry import Registry, in_force
from loreboard.model.node import SLUG, Actor, Node, kebab
from loreboard.model.nodefile import NodeFile
from loreboard.model.problems import quoted
from loreboard.model.scripts import Scripts
from loreboard.settings import Settings


class Version(NamedTuple):
    file: NodeFile
    # None for an import, or a command of the operator's.
    person: str | None


class Archive(Protocol):
    """The stored files behind a graph."""

    def file(self, node: Node) -> NodeFile: ...

    def versions(self, node: Node) -> Iterable[Version]:
        """Return a node's history, from this version back."""


@dataclass(eq=False)
class Draft(GraphView):
    """A write in progress: the stored graph, overlaid with the files staged so far.

    It owns the staged files and their log messages, and never changes `base`; the runtime commits it or drops it. It
    has no lock of its own: one thread uses it, while the runtime holds the graph's lock.
    """

    base: Graph
    archive: Archive
    scripts: Scripts
    settings: Settings
    actor: Actor
    now: datetime

    def __post_init__(self) -> None:
        self.root_id = self.settings.root_id
        self.today = self.now.date()
        self.files: dict[str, NodeFile] = {}
        self.summaries: list[str] = []
        # Added to the stored totals when the draft is committed.
        self.counts: Counter[str] = Counter()
        self._fetched: dict[str, NodeFile] = {}
        self._staged = Graph()
        self.successors = {}
        self._nodes: Mapping[str, Node] = ChainMap(self._staged.nodes, self.base.nodes)  # type: ignore[arg-type]
        self._registry = self.base.registry

    @property
    def nodes(self) -> Mapping[str, Node]:
        return self._nodes

    @property
    def registry(self) -> Registry:
        return self._registry

    @property
    def projects(self) -> Projects:
        return self.base.projects

    @property
    def stamp(self) -> dict[str, str]:
        """The header fields that name the actor as a text's author."""
        return {"author": self.actor.author, "authored_via": self.actor.via}

    def sources(self, edge_type: str, node_id: str) -> Sequence[str]:
        stored = (source for source in self.base.sources(edge_type, node_id) if source not in self.files)
        return [*stored, *self._staged.sources(edge_type, node_id)]

    def exists(self, node_id: str) -> bool:
        """Return whether an edge may point at this id: a node, or the root, which has no file."""
        return node_id in self.nodes or node_id == self.root_id

    def free_id(self, stem: str, first: int = 1) -> str:
        """Return the first `<stem>-<n>` that nothing holds."""
        candidates = (f"{stem}-{number}" for number in count(first))
        return next(one for one in candidates if not (one in self.files or self.base.is_taken(one)))

    def note_id(self, node_type: str, words: str) -> str:
        """Return a free id for a node that the server composes, with the most general prefix of its type."""
        prefix = (self.registry.node_type(node_type).prefix or (f"{node_type}-",))[-1]
        return self.free_id(kebab(prefix + words)[: limits.ID_CHARS - len("-999999")].rstrip("-"))

    def file(self, node_id: str) -> NodeFile:
        if node_id not in self.files and node_id not in self._fetched:
            self._fetched[node_id] = self.archive.file(require(self.base, node_id))
        return self.files.get(node_id) or self._fetched[node_id]

    def stage(self, file: NodeFile, node: Node) -> None:
        old = self.nodes.get(node.id)
        self.files[node.id] = file
        self._staged.put(node)
        self.successors.clear()
        if any(one and one.type == "schema" and in_force(one) for one in (old, node)):
            stored = (schema for schema in self.base.of_type("schema") if schema.id not in self.files)
            self._registry = Registry([*stored, *self._staged.of_type("schema")])


class Preview(GraphView):
    """A graph as it would be with a few nodes that are not staged yet, for checks that may still refuse them."""

    def __init__(self, base: GraphView, nodes: Iterable[Node]) -> None:
        self._base, self._written = base, list(nodes)
        self.successors = {}

    @cached_property
    def _added(self) -> Graph:
        return Graph(self._written)

    @cached_property
    def nodes(self) -> Mapping[str, Node]:
        return ChainMap(self._added.nodes, self._base.nodes)  # type: ignore[arg-type]

    @property
    def registry(self) -> Registry:
        return self._base.registry

    @property
    def projects(self) -> Projects:
        return self._base.projects

    def sources(self, edge_type: str, node_id: str) -> Sequence[str]:
        kept = (source for source in self._base.sources(edge_type, node_id) if source not in self._added.nodes)
        return [*kept, *self._added.sources(edge_type, node_id)]


def require(graph: Graph, node_id: str) -> Node:
    if node_id not in graph.nodes:
        raise missing(graph, node_id)
    return graph.nodes[node_id]


def missing(graph: Graph, node_id: str) -> NotFound:
    if broken := graph.broken.get(node_id):
        return NotFound(f"{node_id}.md could not be imported: {broken.fault}")
    hint = "" if SLUG.fullmatch(node_id) else "; ids are lower-case letters, digits and hyphens"
    imported = sorted(graph.imported_as(node_id))[:3]
    if imported:
        hint = f"; it was imported as {' or '.join(imported)}"
    return NotFound(f"there is no node {quoted(node_id)}{hint}")
