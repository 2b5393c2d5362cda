"""Searches the graph for a person: by words, the start of a word, an id, or a path."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from operator import attrgetter

from loreboard.errors import Invalid
from loreboard.graph.graph import Graph
from loreboard.graph.projects import is_automatic_repo
from loreboard.graph.summaries import summarize
from loreboard.model.api.base import Nothing
from loreboard.model.api.governing import Evidence
from loreboard.model.api.search import MAX_HITS, SEARCH, SEARCH_FILTERS, Filters, Hit, Hits, Search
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

handles = Handlers()

COMPLETIONS = 32
# Every title, summary and id adds to the words that can be completed, and so do this many of the newest bodies.
BODIES_LEARNT = 1000
# Of each type that the index leaves out, this many nodes are matched by their titles.
UNINDEXED_SCANNED = 500
MAX_PROJECTS = 200
_SMALL_TYPE = 5000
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
    text, limit = prompt.clipped(request.q, prompt.MAX_PASSAGE_CHARS), min(request.limit, MAX_HITS)
    kind = request.type.strip().lower()
    completions, ids = _complete(core, text) if text.strip() else ([], [])
    place = as_path(core, actor, text, request.project)
    governing = place.found if place else {}
    with core.read() as graph:
        if kind and kind not in graph.registry.node_types and not graph.of_type(kind):
            raise Invalid(f"type: there is no node type {quoted(kind)}; the types are {', '.join(_types(graph))}")
        stamps = graph.projects.matching(request.project, request.scope)

        def accepts(node: Node) -> bool:
            is_named = node.id == text.strip()
            in_scope = not stamps or node.project in stamps or (is_named and request.scope == "project")
            return (not kind or node.type == kind) and in_scope and (not node.retracted or is_named)

        found: Iterable[tuple[str, float]]
        if text.strip():
            few = graph.of_type(kind) if kind and len(graph.of_type(kind)) <= _SMALL_TYPE else None
            among = None if few is None else [node.id for node in few]
            wanted = Wanted(lambda node_id: accepts(graph.nodes[node_id]), among, stamps)
            matches = [*core.cache.index().look_up(text, completions, wanted), *_unindexed(graph, text, kind)]
            named = chain(governing, sorted(prompt.possible_ids(text) & graph.nodes.keys()), ids)
            found = chain(((node_id, 1.0) for node_id in named), sorted(matches, key=lambda hit: -hit[1]))
        else:
            nodes = sorted(graph.of_type(kind) if kind else graph.nodes.values(), key=_NEWEST)
            found = ((node.id, 0.0) for node in reversed(nodes) if kind or not _is_bookkeeping(node))
        hits = list(islice(_hits(graph, found, accepts, governing), limit + 1))
    return Hits(
        hits=hits[:limit],
        truncated=len(hits) > limit or len(hits) == MAX_HITS,
        path=place.path if place else None,
        path_project=place.project or None if place else None,
    )


def _is_bookkeeping(node: Node) -> bool:
    return node.type in ("workflow-run", COMMENT) or is_automatic_repo(node)


def _hits(
    graph: Graph,
    found: Iterable[tuple[str, float]],
    accepts: Callable[[Node], bool],
    governing: Mapping[str, list[Evidence]],
) -> Iterator[Hit]:
    seen = set()
    for node_id, score in found:
        if node_id not in seen and accepts(node := graph.nodes[node_id]):
            seen.add(node_id)
            evidence = [one.text for one in governing.get(node_id, ())]
            yield Hit(**dict(summarize(graph, node)), score=round(score, 4), evidence=evidence or None)


def _unindexed(graph: Graph, text: str, kind: str) -> Iterator[tuple[str, float]]:
    """Match by title the nodes that are kept from agents, such as lenses and corrections."""
    starts = [f" {word}" for word in words_of(text)]
    for name in [kind] if kind else sorted(graph.registry.hidden_types - {"correction", COMMENT}):
        for node in list(graph.of_type(name))[-UNINDEXED_SCANNED:]:
            if starts and not graph.searchable(node):
                title = " ".join(["", *words_of(f"{node.id} {node.title}")])
                if all(start in title for start in starts):
                    yield node.id, _UNINDEXED_SCORE


@handles(SEARCH_FILTERS)
def filters(core: Core, _actor: Actor, _request: Nothing) -> Filters:
    with core.read() as graph:
        stamps = [name for name, count in graph.project_counts.most_common(MAX_PROJECTS) if name and count]
        return Filters(types=[name for name in _types(graph) if graph.of_type(name)], projects=sorted(stamps))


def _types(graph: Graph) -> list[str]:
    return sorted(graph.registry.node_types)
