"""Report the work that was created and completed in each ISO week, and what is still open."""

import heapq
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import Enum, auto
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from loreboard.model.api import history as api
from loreboard.model.dates import timestamp
from loreboard.model.node import Node

_DAY = 86_400
_WEEK = 7 * _DAY


class Basis(Enum):
    """The evidence for a completion date."""

    TRANSITION = auto()
    EDGE = auto()
    # It was imported already finished, so its own date is all there is.
    FALLBACK = auto()


class Span(NamedTuple):
    """When a node was created and completed, in seconds since the epoch. An open one has no `basis`."""

    node: Node
    created: int
    completed: int = 0
    basis: Basis | None = None


def report(spans: Sequence[Span], request: api.GetAnalytics, now: datetime) -> api.Analytics:
    monday = (now - timedelta(days=now.weekday())).replace(hour=0, minute=0, second=0, microsecond=0)
    first = monday - timedelta(weeks=request.weeks - 1)
    start = int(first.timestamp())
    still_open = [span for span in spans if span.basis is None]
    finished = [span for span in spans if span.basis is not None]
    recent = [span for span in finished if span.completed >= start]
    weekly = _weekly([span.created for span in spans], [span.completed for span in finished], first, request.weeks)
    created = sum(week.created for week in weekly)
    bases = Counter(span.basis for span in recent)
    return api.Analytics(
        window=api.Window(
            weeks=request.weeks, from_week=weekly[0].week, to_week=weekly[-1].week, now=timestamp(now.timestamp())
        ),
        weekly=weekly,
        totals=api.Totals(created=created, completed=len(recent), net=created - len(recent)),
        throughput=api.Throughput(per_week=round(len(recent) / request.weeks, 2)),
        cycle_time_days=_cycle_time(recent),
        wip=_open_work(still_open, request.aging, now.timestamp()),
        bottlenecks=_oldest(still_open, request.top, now.timestamp()),
        coverage=api.Coverage(
            nodes_considered=len(spans),
            completed_in_window=len(recent),
            from_git_transition=bases[Basis.TRANSITION],
            from_fallback=bases[Basis.FALLBACK],
            from_resolution_edge=bases[Basis.EDGE],
            # The log dates every change, with or without the mirror.
            has_timestamps=True,
        ),
    )


def _weekly(births: list[int], ends: list[int], first: datetime, weeks: int) -> list[api.Week]:
    def counts(times: list[int]) -> list[int]:
        """Count the times before the window, then in each week. Any after the window count in its last week."""
        places = (np.array(times, dtype=np.int64) - int(first.timestamp())) // _WEEK + 1
        return [int(count) for count in np.bincount(places.clip(0, weeks), minlength=weeks + 1)]

    created, completed = counts(births), counts(ends)
    backlog, rows = created[0] - completed[0], []
    for number, (new, done) in enumerate(zip(created[1:], completed[1:], strict=True)):
        backlog += new - done
        name = f"{first + timedelta(weeks=number):%G-W%V}"
        rows.append(api.Week(week=name, created=new, completed=done, net=new - done, backlog=backlog))
    return rows


def _cycle_time(finished: list[Span]) -> api.CycleTime:
    """Return the median and p90 days to complete. Fallback dates are left out: they would count as zero."""
    days = [(span.completed - span.created) / _DAY for span in finished if span.basis is not Basis.FALLBACK]
    if not days:
        return api.CycleTime(count=0, median=None, p90=None)
    median, p90 = np.percentile(days, [50, 90]).round(2)
    return api.CycleTime(count=len(days), median=median, p90=p90)


def _open_work(spans: list[Span], aging_days: int, now: float) -> api.OpenWork:
    before = now - aging_days * _DAY
    return api.OpenWork(
        open=len(spans),
        aging=sum(span.created <= before for span in spans),
        aging_days=aging_days,
        by_type=dict(sorted(Counter(span.node.type for span in spans).items())),
    )


def _oldest(spans: list[Span], count: int, now: float) -> list[api.Bottleneck]:
    return [
        api.Bottleneck(
            id=node.id,
            type=node.type,
            title=node.title,
            status=node.status or "open",
            age_days=max(int((now - created) // _DAY), 0),
        )
        for node, created, *_ in heapq.nsmallest(count, spans, key=attrgetter("created", "node.id"))
    ]
