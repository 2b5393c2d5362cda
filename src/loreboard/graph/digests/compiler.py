"""Choose the nodes for a digest, starting from search hits or from one root node."""

from collections import deque
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heapreplace, nlargest
from itertools import islice
from typing import Literal, NamedTuple, Protocol

from loreboard.graph.digests.corrections import corrections_for
from loreboard.graph.graph import Graph
from loreboard.graph.lifecycle import Replacements, is_live
from loreboard.model.node import Node, file_order

SEEDS = 3
CONTENT_PICKS = 4
NORMS = 8
WALK_HOPS = 3
WALK_CUTOFF = 0.25
# More than any compile can print. Past a hub, three hops would otherwise reach most of the graph.
WALK_NODES = 500
NEIGHBOUR_FLOOR = 0.24
FULL_BODY_SCORE = 0.6
# Query mode fills spare room with the top hits' neighbours. A hub must not flood it.
QUERY_NEIGHBOURS = 5

Section = Literal["pinned", "match", "lineage", "content", "norm"]


class Pick(NamedTuple):
    node: Node
    section: Section
    why: str
    with_body: bool = False


class Similar(Protocol):
    """Ranks nodes against the compile's text."""

    def __call__(
        self, *, limit: int, among: Collection[str] | None = None, skip: Collection[str] = ()
    ) -> Sequence[tuple[str, float]]: ...


@dataclass
class Compilation:
    """The nodes picked for one digest, in order, with the corrections that apply to it."""

    graph: Graph
    project: str | None
    corrections: list[Node]
    root: Node | None = None
    picks: dict[str, Pick] = field(default_factory=dict)
    # The walk left nodes unvisited, because they could not have been printed.
    is_cut: bool = False

    def __post_init__(self) -> None:
        self.replacements = Replacements(self.graph)
        self.scope = self.graph.projects.scope(self.project) if self.project else frozenset()
        self.excluded = {node_id for node in self.corrections for node_id in node.items("exclude")}
        if self.root:
            self.excluded.add(self.root.id)

    def add(self, node_id: str, section: Section, why: str, with_body: bool = False) -> None:
        if node_id not in self.picks and node_id not in self.excluded and self.graph.traversable(node_id):
            self.picks[node_id] = Pick(self.graph.nodes[node_id], section, why, with_body)

    def add_after_successors(self, node_id: str, section: Section, why: str, with_body: bool = False) -> None:
        """Add a node, preceded by the node that supersedes it, if any."""
        if node_id in self.excluded:
            return
        if newer := self.replacements.current(node_id):
            self.add(newer, section, f"supersedes {node_id}", with_body=True)
        self.add(node_id, section, why, with_body)

    def pins(self) -> Iterator[tuple[str, Pick]]:
        for correction in self.corrections:
            for node_id in correction.items("pin"):
                node = self.graph.nodes.get(node_id)
                if node and node is not self.root and not node.retracted:
                    yield node_id, Pick(node, "pinned", f"pinned by {correction.id}", with_body=True)

    def is_foreign(self, node: Node) -> bool:
        return bool(self.project and node.project and node.project not in self.scope)


def compile_query(graph: Graph, hits: Sequence[tuple[str, float]], project: str | None) -> Compilation:
    """Pick nodes for a query: pins, the top hits, what constrains them, the other hits, then neighbours."""
    seeds = [node_id for node_id, _ in hits[:SEEDS]]
    current = filter(None, map(Replacements(graph).current, seeds))
    result = Compilation(graph, project, corrections_for(graph, [*seeds, *current], project))
    top = Compilation(graph, project, result.corrections)
    for seed in seeds:
        top.add_after_successors(seed, "match", "matches the query", with_body=True)
    for node_id, pick in result.pins():
        result.picks.setdefault(node_id, pick)
    for node_id, pick in top.picks.items():
        result.picks.setdefault(node_id, pick)
    for node_id in top.picks:
        for kind, target in graph.nodes[node_id].edges:
            if kind in ("constrained-by", "governed-by"):
                result.add_after_successors(target, "lineage", f"{node_id} {kind} this", with_body=True)
    for node_id, _ in hits[SEEDS:]:
        result.add_after_successors(node_id, "match", "matches the query")
    nearest = (
        (graph.registry.weight(kind), -rank, graph.nodes[other].date, other, why)
        for rank, node_id in enumerate(top.picks)
        for other, kind, why in _few_neighbours(graph, node_id)
        if other not in result.picks and other in graph.nodes and graph.searchable(graph.nodes[other])
    )
    for *_, other, why in nlargest(QUERY_NEIGHBOURS, nearest):
        result.add_after_successors(other, "lineage", why)
    return result


def _few_neighbours(graph: Graph, node_id: str) -> Iterator[tuple[str, str, str]]:
    for kind, target in graph.nodes[node_id].edges:
        yield target, kind, f"{node_id} {kind} this"
    for kind, sources in graph.inbound(node_id):
        # Where many nodes point here in the same way, that says little about any one of them.
        if len(sources) <= 4 * QUERY_NEIGHBOURS:
            yield from ((source, kind, f"{kind} {node_id}") for source in sources)


def compile_root(graph: Graph, root: Node, similar: Similar, project: str | None) -> Compilation:
    """Pick nodes around a root: pins, lineage by the strength of its path, then similar content."""
    result = Compilation(graph, project, corrections_for(graph, [root.id], project), root)
    for node_id, (score, why) in sorted(_lineage(result, root).items(), key=lambda item: -item[1][0]):
        result.add(node_id, "lineage", why, with_body=score >= FULL_BODY_SCORE)
    pins = dict(reversed(list(result.pins())))
    content = similar(limit=CONTENT_PICKS, skip={*result.picks, *result.excluded, *pins})
    for rank, (node_id, _) in enumerate(content):
        result.add_after_successors(node_id, "content", "similar content", with_body=rank < 2)
    pinned = {node_id: pick for node_id, pick in reversed(pins.items()) if node_id not in result.picks}
    result.picks = pinned | result.picks
    return result


def _lineage(result: Compilation, root: Node) -> dict[str, tuple[float, str]]:
    """Walk edges in both directions. Return each node reached, with its score and the edge that led there.

    Once it has enough nodes, it takes only the steps that would beat the weakest of them.
    """
    graph = result.graph
    reached = {root.id: (1.0, "")}
    queue = deque([(root.id, 1.0, 0)] if graph.traversable(root.id) else [])
    enough = WALK_NODES + len(result.excluded)
    # A min-heap of the best scores so far, padded with zeros.
    best = [0.0] * enough
    while queue:
        node_id, score, hops = queue.popleft()
        if score <= best[0]:
            continue
        for other, weight, why in _steps(graph, node_id, max(WALK_CUTOFF, best[0]) / score, reached, enough):
            if score * weight > reached.get(other, (best[0],))[0]:
                if other not in reached:
                    heapreplace(best, score * weight)
                reached[other] = score * weight, why
                if hops + 1 < WALK_HOPS:
                    queue.append((other, score * weight, hops + 1))
    for other, _, why in () if best[0] else _steps(graph, root.id, 0.0, reached, enough):
        reached.setdefault(other, (NEIGHBOUR_FLOOR, why))
    result.is_cut = len(reached) > enough
    for node_id, (score, _) in list(reached.items()):
        if newer := result.replacements.current(node_id):
            reached.setdefault(newer, (score, f"supersedes {node_id}"))
    return reached


def _steps(
    graph: Graph, node_id: str, min_weight: float, reached: Container[str], most: int
) -> Iterable[tuple[str, float, str]]:
    """Return the edges of at least this weight around a node, in the order of the files that hold them.

    Of the edges to it, only the first `most` of each type are taken, and those from nodes already `reached`.
    """
    weigh = graph.registry.weight
    steps = [
        (file_order(node_id), target, weigh(kind), f"{node_id} {kind} this")
        for kind, target in graph.nodes[node_id].edges
        if weigh(kind) >= min_weight
    ]
    for kind, sources in sorted(graph.inbound(node_id)):
        if (weight := weigh(kind)) >= min_weight:
            why = f"{kind} {node_id}"
            ordered = filter(graph.traversable, sorted(sources, key=file_order))
            taken = {*islice(ordered, most), *filter(reached.__contains__, sources)}
            steps += [(file_order(source), source, weight, why) for source in taken]
    steps.sort(key=lambda step: step[0])
    return [step[1:] for step in steps if graph.traversable(step[1])]


def add_norms(result: Compilation, similar: Similar) -> None:
    """Add the always-on nodes that apply to the project."""
    graph = result.graph
    norms = {
        node.id: node
        for name, kind in graph.registry.node_types.items()
        if kind.always_on
        for node in graph.of_type(name)
        if node.id not in result.picks and node.id not in result.excluded and _applies(result, node)
    }
    related = [node_id for node_id, _ in similar(limit=NORMS, among=norms)] if norms else []
    chosen = list(dict.fromkeys([*related, *sorted(norms)]))[:NORMS]
    for node_id in sorted(chosen, key=file_order):
        result.picks[node_id] = Pick(norms[node_id], "norm", "always applies", with_body=node_id in related)


def _applies(result: Compilation, norm: Node) -> bool:
    graph, project = result.graph, result.project
    if not is_live(graph, norm):
        return False
    named = [*norm.items("applies_to_repos"), *norm.items("applies_to_projects")]
    tags = norm.items("applies_to_tags")
    if not project or not (named or tags):
        return not result.is_foreign(norm)
    repo = graph.projects.repo(project)
    own = {*graph.projects.names(project), graph.projects.group(project)}
    return not own.isdisjoint(named) or bool(repo and set(tags) & set(repo.items("tags")))
