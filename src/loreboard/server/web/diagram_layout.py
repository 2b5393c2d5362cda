"""Where the boxes of a directed graph go: columns from left to right, and rows that keep links short and uncrossed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

Pair = tuple[int, int]

# A link that skips columns gets a lane through each, so that it crosses no box. Past this many, links go straight.
MAX_LANES = 1000
_LANE_HEIGHT = 16
_SWEEPS = 5


@dataclass(frozen=True)
class Layout:
    """The position of every place in a diagram. Places are numbered: first the boxes, then the lanes."""

    column: list[int]
    middle: list[float]
    height: float
    # For each link, the places that it passes, from left to right.
    routes: list[list[int]]


def lay_out(count: int, links: Sequence[Pair], row_height: int) -> Layout:
    column = _columns(count, links)
    routes = [_route(column, link, count + MAX_LANES) for link in links]
    before: list[list[int]] = [[] for _ in column]
    after: list[list[int]] = [[] for _ in column]
    for left, right in (step for route in routes for step in pairwise(route) if step[0] != step[1]):
        after[left].append(right)
        before[right].append(left)
    columns: list[list[int]] = [[] for _ in range(max(column, default=-1) + 1)]
    for place, number in enumerate(column):
        columns[number].append(place)
    sizes = [row_height] * count + [_LANE_HEIGHT] * (len(column) - count)
    middle = [0.0] * len(column)
    for places in columns:
        _position_column(places, middle, sizes, before)
    for sweep in range(1, _SWEEPS):
        for places in reversed(columns) if sweep % 2 else columns:
            _position_column(places, middle, sizes, after if sweep % 2 else before)
    top = min((y - size / 2 for y, size in zip(middle, sizes, strict=True)), default=0)
    bottom = max((y + size / 2 for y, size in zip(middle, sizes, strict=True)), default=0)
    return Layout(column, [y - top for y in middle], bottom - top, routes)


def _columns(count: int, links: Sequence[Pair]) -> list[int]:
    """Return each box's column. A link that closes a cycle is ignored, and so ends up pointing left."""
    targets: list[list[int]] = [[] for _ in range(count)]
    for source, target in links:
        targets[source].append(target)
    entered = {target for _, target in links}
    order = list(_postorder(sorted(range(count), key=entered.__contains__), targets))[::-1]
    rank = {box: index for index, box in enumerate(order)}
    column = [0] * count
    for box in order:
        targets[box] = [target for target in targets[box] if rank[target] > rank[box]]
        for target in targets[box]:
            column[target] = max(column[target], column[box] + 1)
    for box in order:
        if column[box] == 0 and targets[box]:
            column[box] = min(column[target] for target in targets[box]) - 1
    return column


def _postorder(roots: list[int], targets: list[list[int]]) -> Iterator[int]:
    """Yield boxes in depth-first postorder, without recursion, since a chain can be longer than the stack."""
    seen: set[int] = set()
    path = [(-1, iter(roots))]
    while path:
        following = next((box for box in path[-1][1] if box not in seen), None)
        if following is not None:
            seen.add(following)
            path.append((following, iter(targets[following])))
        elif (box := path.pop()[0]) >= 0:
            yield box


def _route(column: list[int], link: Pair, most_places: int) -> list[int]:
    left, right = sorted(link, key=column.__getitem__)
    skipped, first = range(column[left] + 1, column[right]), len(column)
    if first + len(skipped) <= most_places:
        column.extend(skipped)
    return [left, *range(first, len(column)), right]


def _position_column(places: list[int], middle: list[float], sizes: list[int], neighbours: list[list[int]]) -> None:
    """Put each of a column's places level with its neighbours. Those that would overlap move as one block."""
    for place in places:
        if near := neighbours[place]:
            middle[place] = sum(middle[other] for other in near) / len(near)
    places.sort(key=middle.__getitem__)
    blocks: list[tuple[float, int, int]] = []
    for place in places:
        top, height, count = middle[place] - sizes[place] / 2, sizes[place], 1
        while blocks and blocks[-1][0] + blocks[-1][1] > top:
            above, taken, members = blocks.pop()
            top = (above * members + (top - taken) * count) / (members + count)
            height, count = height + taken, count + members
        blocks.append((top, height, count))
    waiting = iter(places)
    for top, _, count in blocks:
        for _ in range(count):
            place = next(waiting)
            middle[place] = top + sizes[place] / 2
            top += sizes[place]
