"""Choose the nodes for a digest, starting from search hits or from one root node."""

from collections import deque
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heapreplace, nlargest
from itertools import islice
from typing import Literal, NamedTuple, Protocol

from loreboard.graph.digests.audience import Audience
from loreboard.graph.digests.corrections import corrections_for, excluded_by, excluded_for_query
from loreboard.graph.graph import Graph
from loreboard.graph.importing.provenance import whole_of
from loreboard.graph.lifecycle import CONTRADICTS, Replacements, is_live, successors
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
# How many nodes that clash with a pick come along with it, each way.
MAX_CONFLICTS = 3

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

    audience: Audience
    corrections: list[Node]
    excluded: set[str]
    root: Node | None = None
    picks: dict[str, Pick] = field(default_factory=dict)
    # The walk left nodes unvisited, because they could not have been printed.
    is_cut: bool = False
    # Rules that apply, but were not picked.
    other_rules: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.graph = self.audience.graph
        self.replacements = Replacements(self.graph)
        # Whether any pick is superseded or in a clash. Most often none is, and the order needs no mending.
        self._has_pairs = False
        if self.root:
            self.excluded.add(self.root.id)

    def add(self, node_id: str, section: Section, why: str, with_body: bool = False) -> None:
        """Add a node after whatever replaces or contradicts it, and before what it contradicts."""
        if node_id in self.picks or not self.graph.traversable(node_id):
            return
        node = self.graph.nodes[node_id]
        if not (successors(self.graph, node_id) or self.audience.conflicts(node)):
            self._pick(node, section, why, with_body)
            return
        self._has_pairs = True
        # Each entry is a pick, and whether what must precede it has been added.
        due = [(node_id, why, with_body, False)]
        entered = set()
        while due:
            node_id, why, with_body, is_ready = due.pop()
            if is_ready:
                node = self.graph.nodes[node_id]
                if self._pick(node, section, why, with_body):
                    older = [old.id for new, old in self.audience.conflicts(node) if new is node][:MAX_CONFLICTS]
                    due += [(one, f"{node_id} contradicts this", False, False) for one in reversed(older)]
            elif node_id not in self.picks and node_id not in entered and self.graph.traversable(node_id):
                entered.add(node_id)
                due.append((node_id, why, with_body, True))
                due += [(one, f"{verb} {node_id}", True, False) for one, verb in self._newer(node_id)]

    def _pick(self, node: Node, section: Section, why: str, with_body: bool) -> bool:
        if node.id not in self.excluded and self.audience.may_be_told(node):
            self.picks[node.id] = Pick(node, section, why, with_body)
        return node.id in self.picks

    def _newer(self, node_id: str) -> list[tuple[str, str]]:
        current = self.replacements.current(node_id)
        if current:
            return [(current, "supersedes")]
        node = self.graph.nodes[node_id]
        return [(new.id, CONTRADICTS) for new, old in self.audience.conflicts(node) if old is node][-MAX_CONFLICTS:]

    def add_pins(self) -> None:
        """Add the pinned nodes. A pin beats an exclusion, and passes from a superseded node to its successor."""
        for correction in self.corrections:
            for named in correction.items("pin"):
                node = self.graph.nodes.get(self.replacements.current(named) or named)
                if node and node is not self.root and node.id not in self.picks and self.audience.may_be_told(node):
                    self.excluded.discard(node.id)
                    self.add(node.id, "pinned", f"contradicts a node that {correction.id} pins")
                    self.picks[node.id] = Pick(node, "pinned", f"pinned by {correction.id}", with_body=True)

    def put_newer_first(self) -> None:
        """Move each pick above the picks that it replaces, even through others, or contradicts."""
        if not self._has_pairs:
            return
        ordered: dict[str, Pick] = {}
        entered = set()
        for first, pick in self.picks.items():
            due = [(first, False)]
            while due:
                node_id, is_ready = due.pop()
                if is_ready and node_id in self.picks:
                    ordered[node_id] = self.picks[node_id]._replace(section=pick.section)
                elif not is_ready and node_id not in entered:
                    entered.add(node_id)
                    node = self.graph.nodes[node_id]
                    newer = [new.id for new, old in self.audience.conflicts(node) if old is node]
                    due += [(node_id, True), *((one, False) for one in (*newer, *successors(self.graph, node_id)))]
        self.picks = ordered


def compile_query(audience: Audience, hits: Sequence[str], similarity: Callable[[str], float]) -> Compilation:
    """Pick nodes for a query: pins, the top hits, what constrains them, the other hits, then neighbours.

    A pushed digest has only pins and the top hits. `similarity` compares a text with the query.
    """
    graph = audience.graph
    seeds = [node_id for node_id in hits if audience.may_be_told(graph.nodes[node_id])][:SEEDS]
    current = [newer for newer in map(Replacements(graph).current, seeds) if newer]
    corrections = corrections_for(graph, [*seeds, *current], audience.project)
    result = Compilation(audience, corrections, excluded_for_query(graph, corrections, seeds[:1], similarity))
    result.add_pins()
    for seed in seeds:
        result.add(seed, "match", "matches the query", with_body=True)
    if audience.is_pushed:
        result.put_newer_first()
        return result
    top = [one for one, pick in result.picks.items() if pick.section == "match" or one in (*seeds, *current)]
    for node_id in top:
        for kind, target in graph.nodes[node_id].edges:
            if kind in ("constrained-by", "governed-by"):
                result.add(target, "lineage", f"{node_id} {kind} this", with_body=True)
    for node_id in hits:
        result.add(node_id, "match", "matches the query")
    nearest = (
        (graph.registry.weight(kind), -rank, graph.nodes[other].date, other, why)
        for rank, node_id in enumerate(top)
        for other, kind, why in _few_neighbours(graph, node_id)
        if other not in result.picks
        and other in graph.nodes
        and graph.searchable(graph.nodes[other])
        and not whole_of(graph, other)
    )
    for *_, other, why in nlargest(QUERY_NEIGHBOURS, nearest):
        result.add(other, "lineage", why)
    result.put_newer_first()
    return result


def _few_neighbours(graph: Graph, node_id: str) -> Iterator[tuple[str, str, str]]:
    for kind, target in graph.nodes[node_id].edges:
        yield target, kind, f"{node_id} {kind} this"
    for kind, sources in graph.inbound(node_id):
        # Where many nodes point here in the same way, that says little about any one of them.
        if len(sources) <= 4 * QUERY_NEIGHBOURS:
            yield from ((source, kind, f"{kind} {node_id}") for source in sources)


def compile_root(audience: Audience, root: Node, similar: Similar) -> Compilation:
    """Pick nodes around a root: pins, lineage by the strength of its path, then similar content."""
    corrections = corrections_for(audience.graph, [root.id], audience.project)
    result = Compilation(audience, corrections, excluded_by(corrections), root)
    for node_id, (score, why) in sorted(_lineage(result, root).items(), key=lambda item: -item[1][0]):
        result.add(node_id, "lineage", why, with_body=score >= FULL_BODY_SCORE)
    lineage = set(result.picks)
    result.add_pins()
    result.picks = dict(sorted(result.picks.items(), key=lambda item: item[0] in lineage))
    for rank, (node_id, _) in enumerate(similar(limit=CONTENT_PICKS, skip={*result.picks, *result.excluded})):
        result.add(node_id, "content", "similar content", with_body=rank < 2)
    result.put_newer_first()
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
    """Add the rules that are most like the compile's text, and note the other rules that apply."""
    norms = [node.id for node in rules(result)]
    related = [node_id for node_id, _ in similar(limit=NORMS, among=norms)] if norms else []
    chosen = list(dict.fromkeys([*related, *sorted(norms)]))[:NORMS]
    for node_id in sorted(chosen, key=file_order):
        result.add(node_id, "norm", "always applies", with_body=node_id in related)
    result.other_rules = sorted(node_id for node_id in norms if node_id not in result.picks)


def rules(result: Compilation) -> list[Node]:
    """Return the always-on nodes and the viewer's preferences that apply to the project and are not yet picked."""
    graph = result.graph
    kinds = [name for name, kind in graph.registry.node_types.items() if kind.always_on]
    nodes = {node.id: node for kind in kinds for node in graph.of_type(kind)} | graph.preferences
    due = (node for node in nodes.values() if node.id not in result.picks and node.id not in result.excluded)
    return [node for node in due if _applies(result.audience, node)]


def _applies(audience: Audience, norm: Node) -> bool:
    graph, project = audience.graph, audience.project
    if not (is_live(graph, norm) and audience.may_be_told(norm)):
        return False
    named = [*norm.items("applies_to_repos"), *norm.items("applies_to_projects")]
    tags = norm.items("applies_to_tags")
    if not project or not (named or tags):
        return not audience.is_foreign(norm)
    repo = graph.projects.repo(project)
    own = {*graph.projects.names(project), graph.projects.group(project)}
    return not own.isdisjoint(named) or bool(repo and set(tags) & set(repo.items("tags")))
