"""Count how many nodes each node reaches, without a walk from every one of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

_T = TypeVar("_T")


def explore(starts: Iterable[_T], step: Callable[[_T], Sequence[_T]]) -> dict[_T, Sequence[_T]]:
    """Return the starts and all that they lead to, each with its next nodes."""
    links: dict[_T, Sequence[_T]] = {}
    waiting = list(starts)
    while waiting:
        node = waiting.pop()
        if node not in links:
            links[node] = step(node)
            waiting += links[node]
    return links


def reach_counts(links: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Count the other nodes that each one reaches.

    Cycles are folded into groups. What has only one way in can simply be added up, so chains, trees and rings
    take linear time. Only a group with several ways in could be counted twice, and it gets bits in a set.
    """
    groups = list(components(links))
    group_of = {node: number for number, group in enumerate(groups) for node in group}
    below = [{group_of[to] for node in group for to in links[node]} - {number} for number, group in enumerate(groups)]
    ways_in = Counter(child for children in below for child in children)
    unvisited = ways_in.copy()
    counts: dict[str, int] = {}
    # For each group: the nodes reached only through it, the set of the rest, and its own first bit.
    parts: dict[int, tuple[int, int, int]] = {}
    next_bit = 0
    for number, group in enumerate(groups):
        own, shared = len(group), 0
        for child in below[number]:
            unvisited[child] -= 1
            size, bits, first = parts[child] if unvisited[child] else parts.pop(child)
            if ways_in[child] == 1:
                own += size
            else:
                bits |= ((1 << size) - 1) << first
            shared |= bits
        counts.update(dict.fromkeys(group, own + shared.bit_count() - 1))
        if number in ways_in:
            parts[number] = own, shared, next_bit
            next_bit += own if ways_in[number] > 1 else 0
    return counts


def components(links: Mapping[_T, Sequence[_T]]) -> Iterator[list[_T]]:
    """Yield the strongly connected components, each after all that it reaches (Tarjan's, without recursion)."""
    finished = len(links)
    low: dict[_T, int] = {}
    trail: list[_T] = []
    for root in links:
        if root in low:
            continue
        low[root] = 0
        trail.append(root)
        path = [(root, 0, iter(links[root]))]
        while path:
            node, depth, targets = path[-1]
            unseen = next((to for to in targets if to not in low), None)
            if unseen is not None:
                low[unseen] = len(trail)
                path.append((unseen, len(trail), iter(links[unseen])))
                trail.append(unseen)
                continue
            path.pop()
            low[node] = min([depth, *(low[to] for to in links[node])])
            if low[node] == depth:
                group = trail[depth:]
                del trail[depth:]
                low.update(dict.fromkeys(group, finished))
                yield group
