"""Work out when a node was created and finished, from its stored versions."""

import calendar
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

from loreboard.graph import lifecycle
from loreboard.graph.graph import GraphView
from loreboard.graph.history.analytics import Basis, Span
from loreboard.model.dates import read_date
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile

_HEADER_END = re.compile(rb"[\r\n]---")
_STATUS_LINES = re.compile(rb"[\r\n]status[ \t]*:[^\r\n]*(?:[\r\n]+[ \t][^\r\n]*)*", re.IGNORECASE)


class Stored(Protocol):
    @property
    def at(self) -> int: ...

    @property
    def imported(self) -> bool: ...

    @property
    def content(self) -> bytes: ...


class NodeState(NamedTuple):
    """A node, whether its status is terminal, and the nodes that close it."""

    node: Node
    terminal: bool
    # The nodes that resolve or supersede it, each with the type of its edge.
    closers: list[tuple[Node, str]]


def state_of(graph: GraphView, node: Node) -> NodeState:
    closers: list[tuple[Node, str]] = list(lifecycle.resolutions(graph, node))
    if newer := lifecycle.successor(graph, node.id):
        closers.append((graph.nodes[newer], "supersedes"))
    return NodeState(node, lifecycle.is_terminal(graph, node), closers)


def created(node: Node, first: Stored) -> int:
    """Return when a node was created. For an imported node, the header's date is better than the import's."""
    day = read_date(node.date) if first.imported else None
    return min(calendar.timegm(day.timetuple()), first.at) if day else first.at


def transition(versions: Sequence[Stored], terminal: Collection[str]) -> int | None:
    """Return when a node last became terminal, or None if it was imported so."""
    return _since(versions, lambda content: _status(content) in terminal)


def linked(source: Node, edge_type: str, to: str, versions: Sequence[Stored]) -> int:
    """Return when a node gained an edge that it has now."""

    def has_edge(content: bytes) -> bool:
        return to.encode() in content and (edge_type, to) in Node.of(NodeFile.decode(content)).edges

    return _since(versions, has_edge) or created(source, versions[0])


def span(found: NodeState, born: int, transitions: Mapping[str, int | None], links: Sequence[int]) -> Span:
    """Return a node's span from the best evidence. It never ends before it starts."""
    if at := transitions.get(found.node.id):
        return Span(found.node, born, max(at, born), Basis.TRANSITION)
    if links:
        return Span(found.node, born, max(min(links), born), Basis.EDGE)
    return Span(found.node, born, born, Basis.FALLBACK) if found.terminal else Span(found.node, born)


def _since(versions: Sequence[Stored], holds: Callable[[bytes], bool]) -> int | None:
    """Return when `holds` last became true, or None if it has been true since the node was imported."""
    place = len(versions) - 1
    while place and holds(versions[place - 1].content):
        place -= 1
    return None if place == 0 and versions[0].imported else versions[place].at


def _status(content: bytes) -> str:
    """Return a file's status. Only those lines are parsed, since a whole header costs ten times as much."""
    start = content.index(b"---") + 3
    end = _HEADER_END.search(content, start)
    lines = _STATUS_LINES.findall(content, start, end.start() if end else start)
    return _read_status(b"".join(lines)[:500])


@lru_cache(maxsize=256)
def _read_status(lines: bytes) -> str:
    return NodeFile(f"---{lines.decode(errors='replace')}\n---").get("status").lower()
