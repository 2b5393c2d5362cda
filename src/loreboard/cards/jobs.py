"""The two kinds of work that the engine hands out. Each carries all it needs, so it runs without the board's lock."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from loreboard.cards.card import Card, gates, present
from loreboard.cards.state import CardState, SourceState
from loreboard.model.values import ABSENT, Expressions, Fetched, Json, read_path


@dataclass(eq=False)
class Fetch:
    card: Card
    key: str
    requires: Json
    sources: list[Json]
    reason: Literal["change", "retrigger", "timer"]
    # Results or errors, by `bindTo`. They are applied only once every source that gates the card has answered.
    arrived: dict[str, Fetched | str] = field(default_factory=dict)
    # A hash of what each was asked.
    requests: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.pending: set[str] = {one["bindTo"] for one in self.sources}
        self.awaited = {one["bindTo"] for one in self.sources if gates(one)}


class Renewable(NamedTuple):
    """A `graph` source, which can be read again without its card's other sources."""

    card: Card
    source: Json
    requires: Json
    state: SourceState
    # False while a new result would only undo work that is under way.
    ready: bool


class Computed(NamedTuple):
    values: Json
    errors: dict[str, str]
    outputs: Json
    digests: dict[str, str]


@dataclass(eq=False)
class Compute:
    card: Card
    key: str
    requires: Json
    fetched: Json
    # A copy, from before this run.
    before: CardState
    # None if this run adds nothing to the card's series.
    sample_at: float | None

    def run(self, expressions: Expressions) -> Computed:
        card, before = self.card, self.before
        if before.lacks(card.needed_sources):
            # Steps would take no result for an empty one, and count zero.
            namespaces, tokens = card.without_results(self.requires, before.computed)
        else:
            namespaces, tokens = card.run(expressions, self.requires, self.fetched, before.computed, self.sample_at)
        outputs, digests, errors = tokens
        # Dependants keep the last good value or, with none, wait. They would take undefined for empty.
        for token in card.failed_tokens(tokens):
            if token in before.digests:
                outputs[token], digests[token] = before.outputs.get(token, ABSENT), before.digests[token]
            else:
                del outputs[token], digests[token]
        return Computed(namespaces["computed_values"], errors, present(outputs), digests)

    def step_error(self, name: str, error: str, now: float) -> Json:
        found = {**self.before.step_errors.get(name, {}), "error": error, "at": now}
        last = read_path(self.before.computed, name)
        if last is not ABSENT:
            found |= {"last_good": last, "last_good_at": self.before.completed_at}
        return found
