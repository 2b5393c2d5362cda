"""Searches the graph for a person: by words, the start of a word, an id, or a path."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from operator import attrgetter

from loreboard.errors import Invalid
from loreboard.graph.graph import Graph
from loreboard.graph.projects import is_automatic_repo
from loreboard.graph.summaries import summarize
from loreboard.model.api.base import Nothing
from loreboard.model.api.governing import Evidence
from loreboard.model.api.listing import ListNodes
from loreboard.model.api.search import (
    BROWSE,
    MAX_HITS,
    SEARCH,
    SEARCH_FILTERS,
    Browse,
    Browsed,
    Filters,
    Hit,
    Hits,
    Search,
)
from loreboard.model.node import COMMENT, Actor, Node
from loreboard.model.nodefile import body_of
from loreboard.model.problems import quoted
from loreboard.runtime.core import Core
from loreboard.runtime.derived import Changes
from loreboard.search import prompt
from loreboard.search.completion import Sorted, Vocabulary, words_of
from loreboard.search.lookup import Wanted
from loreboard.services.code.governing import as_path
from loreboard.services.handlers import Handlers
from loreboard.services.nodes import listing
from loreboard.services.queue.ranking import current_listing

handles = Handlers()

COMPLETIONS = 32
# Every title, summary and id adds to the words that can be completed, and so do this many of the newest bodies.
BODIES_LEARNT = 1000
# Of each type that the index leaves out, this many nodes are matched by their titles.
UNINDEXED_SCANNED = 500
MAX_PROJECTS = 200
# The index looks up this many candidates by id, and otherwise asks about each match.
_FEW = 5000
_UNINDEXED_SCORE = 0.9
_NEWEST = attrgetter("change")


class Prefixes:
    """Completes the graph's words and ids from their first letters."""

    def __init__(self, core: Core, _graph: Graph) -> None:
        self._archive = core.archive
        self._words, self._ids = Vocabulary(), Sorted()

    def update(self, changes: Changes) -> None:
        self._ids.add([new.id for old, new in changes if old is None])
        nodes = sorted((new for _, new in changes), key=_NEWEST)
        pages = self._archive.pages(node.change for node in nodes[-BODIES_LEARNT:])
        bodies = (body_of(one.content.decode())[: prompt.MAX_PASSAGE_CHARS] for page in pages for one in page)
        self._words.learn(chain((f"{node.id.replace('-', ' ')} {node.title} {node.summary}" for node in nodes), bodies))

    def complete(self, text: str) -> tuple[list[str], list[str]]:
        """Return the completions of the text's last word, and the ids that start with the whole text."""
        last = words_of(text[-100:])[-1:] if text[-1].isalnum() else []
        words = self._words.completions(last[0], COMPLETIONS) if last else []
        return words, self._ids.starting_with(text.strip().lower()) if "-" in text else []


def _complete(core: Core, text: str) -> tuple[list[str], list[str]]:
    with core.derived(Prefixes).current() as prefixes:
        return prefixes.complete(text)


def warm_up(core: Core) -> None:
    _complete(core, " ")


@handles(SEARCH)
def search(core: Core, actor: Actor, request: Search) -> Hits:
    found = browse(core, actor, Browse(**dict(request)))
    return Hits(hits=found.hits, truncated=found.truncated, path=found.path, path_project=found.path_project)


@handles(BROWSE)
def browse(core: Core, actor: Actor, request: Browse) -> Browsed:
    text = prompt.clipped(request.q, prompt.MAX_PASSAGE_CHARS)
    end = request.offset + min(request.limit, MAX_HITS)
    kind = request.type.strip().lower()
    completions, ids = _complete(core, text) if text.strip() else ([], [])
    place = as_path(core, actor, text, request.project)
    governing = place.found if place else {}
    with core.read() as graph:
        if kind and kind not in graph.registry.node_types and not graph.of_type(kind):
            raise Invalid(f"type: there is no node type {quoted(kind)}; the types are {', '.join(_types(graph))}")
    passing = _passing(core, actor, request)
    with core.read() as graph:
        stamps = graph.projects.matching(request.project, request.scope)

        def accepts(node: Node) -> bool:
            is_named = node.id == text.strip()
            in_scope = not stamps or node.project in stamps or (is_named and request.scope == "project")
            is_shown = node.id in passing if passing is not None else not node.retracted or is_named
            return (not kind or node.type == kind) and in_scope and is_shown

        if text.strip():
            few = passing if passing is not None else [node.id for node in islice(graph.of_type(kind), _FEW + 1)]
            among = few if (kind or passing is not None) and len(few) <= _FEW else None
            wanted = Wanted(lambda node_id: accepts(graph.nodes[node_id]), among, stamps, end + 1)
            unindexed = _unindexed(graph, text, kind, graph.retracted.values() if passing is not None else ())
            matches = sorted(
                [*core.cache.index().look_up(text, completions, wanted), *unindexed], key=lambda hit: -hit[1]
            )
            named = chain(governing, sorted(prompt.possible_ids(text) & graph.nodes.keys()), ids)
            found = _first(graph, chain(((node_id, 1.0) for node_id in named), matches), accepts, end + 1)
            total = len(found) if len(found) <= end else None
        else:
            nodes = _newest_first(graph, kind, stamps, passing)
            found, total = [(node, 0.0) for node in nodes[: end + 1]], len(nodes)
        hits = [_hit(graph, node, score, governing) for node, score in found[request.offset : end]]
    return Browsed(
        hits=hits,
        truncated=len(found) > end,
        total=total,
        path=place.path if place else None,
        path_project=place.project or None if place else None,
    )


def _passing(core: Core, actor: Actor, request: Browse) -> set[str] | None:
    """Return the ids of the nodes that have the status, label and author, or None if the request names none."""
    if not (request.status or request.label or request.author):
        return None
    asked = ListNodes(type=request.type, status=request.status or "any", label=request.label, author=request.author)
    return {node.id for node in listing.selected(core, actor, asked)}


def _newest_first(graph: Graph, kind: str, stamps: Collection[str], passing: set[str] | None) -> list[Node]:
    nodes: Iterable[Node] = graph.of_type(kind) if kind else graph.nodes.values()
    if stamps:
        nodes = [node for node in nodes if node.project in stamps]
    if passing is not None:
        nodes = [node for node in nodes if node.id in passing]
    hidden = set() if passing is not None else set(graph.retracted)
    if not kind:
        automatic = filter(is_automatic_repo, graph.of_type("repo"))
        hidden |= {node.id for node in chain(graph.of_type("workflow-run"), graph.of_type(COMMENT), automatic)}
    return sorted([node for node in nodes if node.id not in hidden], key=_NEWEST, reverse=True)


def _first(
    graph: Graph, found: Iterable[tuple[str, float]], accepts: Callable[[Node], bool], count: int
) -> list[tuple[Node, float]]:
    """Return the first nodes that are accepted, each once."""
    first: dict[str, tuple[Node, float]] = {}
    for node_id, score in found:
        if len(first) == count:
            break
        if accepts(graph.nodes[node_id]):
            first.setdefault(node_id, (graph.nodes[node_id], score))
    return list(first.values())


def _hit(graph: Graph, node: Node, score: float, governing: Mapping[str, list[Evidence]]) -> Hit:
    evidence = [one.text for one in governing.get(node.id, ())]
    return Hit(**dict(summarize(graph, node)), score=round(score, 4), evidence=evidence or None)


def _unindexed(graph: Graph, text: str, kind: str, retracted: Iterable[Node]) -> Iterator[tuple[str, float]]:
    """Match by title the nodes that are kept from agents, such as lenses, corrections and retracted ones."""
    starts = [f" {word}" for word in words_of(text)]
    kinds = [kind] if kind else sorted(graph.registry.hidden_types - {"correction", COMMENT})
    for nodes in [*map(graph.of_type, kinds), retracted]:
        for node in list(nodes)[-UNINDEXED_SCANNED:]:
            if starts and not graph.searchable(node):
                title = " ".join(["", *words_of(f"{node.id} {node.title}")])
                if all(start in title for start in starts):
                    yield node.id, _UNINDEXED_SCORE


@handles(SEARCH_FILTERS)
def filters(core: Core, _actor: Actor, _request: Nothing) -> Filters:
    with core.read() as graph:
        types = [name for name in _types(graph) if graph.of_type(name)]
        stamps = [name for name, count in graph.project_counts.most_common(MAX_PROJECTS) if name and count]
    with current_listing(core) as columns:
        statuses, labels, authors = columns.statuses(), columns.labels(), columns.authors()
    return Filters(types=types, projects=sorted(stamps), statuses=statuses, labels=labels, authors=authors)


def _types(graph: Graph) -> list[str]:
    return sorted(graph.registry.node_types)
