"""Finds the node that a person means, as the end of an edge, by its title, its id or some of its words."""

import unicodedata
from heapq import nsmallest

from loreboard.graph import lifecycle
from loreboard.graph.graph import Graph
from loreboard.graph.summaries import summarize
from loreboard.model.api.browsing import FIND_TARGETS, FindTargets, Targets
from loreboard.model.api.search import MAX_HITS, NodeSummary, Search
from loreboard.model.node import COMMENT, Actor, Node
from loreboard.runtime.core import Core
from loreboard.runtime.derived import Changes
from loreboard.services.handlers import Handlers
from loreboard.services.nodes.search import search

handles = Handlers()

SUGGESTED = 6


class Titles:
    """Finds nodes by their whole title. Search may rank others above them, and skips stop words and signs."""

    def __init__(self, _core: Core, _graph: Graph) -> None:
        self._ids: dict[int, list[str]] = {}

    def update(self, changes: Changes) -> None:
        for old, new in changes:
            if old and _is_listed(old):
                self._ids[_key(old.title)].remove(old.id)
            if _is_listed(new):
                self._ids.setdefault(_key(new.title), []).append(new.id)

    def ids(self, title: str) -> list[str]:
        return list(self._ids.get(_key(title), ()))


def _is_listed(node: Node) -> bool:
    return bool(node.title) and not node.retracted and node.type != COMMENT


def _key(title: str) -> int:
    """Return a hash that ignores case, spacing and width. It takes less memory than a second copy of the title."""
    return hash(" ".join(unicodedata.normalize("NFKC", title).casefold().split()))


def _titled(core: Core, title: str) -> list[str]:
    with core.derived(Titles).current() as titles:
        return titles.ids(title)


def warm_up(core: Core) -> None:
    _titled(core, "")


@handles(FIND_TARGETS)
def find_targets(core: Core, actor: Actor, request: FindTargets) -> Targets:
    text = request.q.strip()
    if text == core.settings.root_id:
        return Targets(named=[], named_count=0, similar=[], is_root=True)
    titled = _titled(core, text)
    with core.read() as graph:
        nodes = [graph.nodes[one] for one in ([text] if text in graph.nodes else titled) if one != request.id]
        project = graph.nodes[request.id].project if request.id in graph.nodes else ""

        def rank(node: Node) -> tuple[bool, bool, int]:
            return node.project != project, lifecycle.is_terminal(graph, node), -node.change

        named = [summarize(graph, node) for node in nsmallest(MAX_HITS, nodes, key=rank)]
    hits = search(core, actor, Search(q=text, limit=SUGGESTED + 1)).hits if text and not named else []
    similar: list[NodeSummary] = [one for one in hits if one.id != request.id]
    return Targets(named=named, named_count=len(nodes), similar=similar[:SUGGESTED])
