"""One page of a long list. Each list on a page has its own key in the query."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Generic, TypeVar

from loreboard.server.web.routing import Visit

T = TypeVar("T")


@dataclass(frozen=True)
class Paged(Generic[T]):
    rows: Sequence[T]
    total: int
    start: int
    # Addresses, or "" at an end.
    previous: str
    next: str


def paged(visit: Visit, key: str, rows: Sequence[T], size: int) -> Paged[T]:
    """A page past the end is the last one, as a list can shrink under its reader."""
    last = max(1, ceil(len(rows) / size))
    number = min(max(int(visit[key][:9]), 1), last) if visit[key].isdecimal() else 1

    def address(other: int) -> str:
        return f"?{visit.request.url.include_query_params(**{key: other}).query}" if 1 <= other <= last else ""

    start = (number - 1) * size
    return Paged(rows[start : start + size], len(rows), start, address(number - 1), address(number + 1))
