"""What the engine knows of one card, in a form that is saved as JSON."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import orjson

from loreboard.cards.card import present
from loreboard.model.values import ABSENT, Fetched, Json

# A clock that goes back by less than this has only been adjusted.
CLOCK_SLACK_SECONDS = 1
_MIN_PAUSE_SECONDS = 1
_MAX_BACKOFF_SECONDS = 3600
# A result is overdue once its successor is late by one more period, kept within these bounds.
_MIN_GRACE_SECONDS, _MAX_GRACE_SECONDS = 10, 60


class Entry(NamedTuple):
    """A stored card's place and counters. `run` rises when it is to fetch again, `revision` when it changes."""

    place: int
    revision: int
    run: int
    # The last run that a person asked for by name, and that therefore bypasses the default cache.
    retriggered: int = 0


class Expiry(NamedTuple):
    """When a source's result becomes overdue."""

    at: float
    card: str
    source: str


NEVER = Expiry(math.inf, "", "")


@dataclass
class SourceState:
    # The last good result, and when it was fetched. Without one, `at` is None.
    value: Any = None
    at: float | None = None
    tried_at: float = 0
    error: str | None = None
    failures: int = 0
    # A hash of what was last asked, or empty if that is not known.
    request: str = ""

    def after(self, result: Fetched | str, now: float, request: str = "") -> "SourceState":
        """Return the state after a result or an error. An error keeps the last result, unless `request` is another."""
        request = request or self.request
        if not isinstance(result, str):
            return SourceState(result.value, min(result.at, now), now, request=request)
        last = self if self.request in ("", request) else SourceState()
        return SourceState(last.value, last.at, now, result, last.failures + 1, request)

    def due(self, period: float, now: float) -> float:
        """Return when to fetch again. Each failure in a row doubles the wait."""
        if self.tried_at > now + CLOCK_SLACK_SECONDS:
            return -math.inf
        if self.at is not None and not self.error:
            # From the real fetch, or each cached reply would put the next one off.
            return max(min(self.at, self.tried_at) + period, self.tried_at + _MIN_PAUSE_SECONDS)
        return self.tried_at + min(period * 2 ** min(self.failures, 20), max(period, _MAX_BACKOFF_SECONDS))

    def overdue_at(self, period: float, now: float) -> float:
        """Return when the result becomes overdue. One dated in the future is of unknown age, and so already is."""
        if self.at is None or self.error:
            return math.inf
        grace = min(max(period, _MIN_GRACE_SECONDS), _MAX_GRACE_SECONDS)
        return -math.inf if self.tried_at > now + grace else min(self.at, self.tried_at) + period + grace


@dataclass
class CardState:
    # What the sources were fetched for, and what the values were computed from. Equal keys mean no work.
    fetched_for: str = ""
    computed_for: str = ""
    # Rises whenever a result arrives.
    deliveries: int = 0
    # A source that does not gate the card has yet to answer.
    incomplete: bool = False
    sources: dict[str, SourceState] = field(default_factory=dict)
    computed: Json = field(default_factory=dict)
    # By `bindTo`: `error`, `at` and, if the step has worked before, `last_good` and `last_good_at`.
    step_errors: dict[str, Json] = field(default_factory=dict)
    # The tokens of the last completion. `digests` has them all, `outputs` those that were defined.
    outputs: Json = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    fault: str | None = None
    attempts: int = 0
    started_at: float | None = None
    completed_at: float | None = None
    restarted_at: float | None = None
    # When every value was last good.
    good_at: float | None = None

    def fetched(self) -> Json:
        return present({name: ABSENT if one.at is None else one.value for name, one in self.sources.items()})

    def is_degraded(self) -> bool:
        return bool(
            self.incomplete or self.fault or self.step_errors or any(one.error for one in self.sources.values())
        )

    def lacks(self, names: Iterable[str]) -> bool:
        """Return whether any of these sources has no result."""
        return any(name not in self.sources or self.sources[name].at is None for name in names)

    def set_back(self, seconds: float) -> None:
        """Follow a clock that has been set back, so that everything keeps its age."""

        def earlier(time: float | None) -> float | None:
            return time and time - seconds

        self.sources = {
            name: replace(one, at=earlier(one.at), tried_at=one.tried_at - seconds)
            for name, one in self.sources.items()
        }
        self.started_at, self.completed_at = earlier(self.started_at), earlier(self.completed_at)
        self.restarted_at, self.good_at = earlier(self.restarted_at), earlier(self.good_at)

    def dump(self) -> bytes:
        return orjson.dumps(self)

    @classmethod
    def load(cls, saved: bytes) -> Self:
        fields = orjson.loads(saved)
        return cls(**{**fields, "sources": {name: SourceState(**one) for name, one in fields["sources"].items()}})
