"""Decides what each card must do next, so that a change reaches what depends on it once, in order.

A change makes a card and all after it *unsettled*. A card is looked at only when its suppliers have settled, so it
never sees a mix of old and new. It then works only if its inputs differ from those it last worked from.
"""

from collections.abc import Collection, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field

from loreboard.cards.card import Card
from loreboard.cards.jobs import Compute, Computed, Fetch, Renewable
from loreboard.cards.state import CLOCK_SLACK_SECONDS, NEVER, CardState, Entry, Expiry, SourceState
from loreboard.cards.wiring import Wiring
from loreboard.model.values import Fetched, Json

# A due timer waits up to this long for its card's dependants to settle, or slow ones would never finish.
_MAX_TIMER_DELAY_SECONDS = 30
# The same for a change to the graph, where people expect to see it sooner.
_MAX_GRAPH_DELAY_SECONDS = 5
_MAX_CAUSES = 10


@dataclass(eq=False)
class Slot:
    """One card in the engine: its definition, its state, and any work under way."""

    card: Card
    entry: Entry
    state: CardState = field(default_factory=CardState)
    fetch: Fetch | None = None
    compute: Compute | None = None
    # The sources whose timers have run out.
    due: set[str] = field(default_factory=set)
    # It lacks an input, or is on a cycle.
    waiting: bool = False
    # It has no values, because a source that it needs, its own or upstream, has no result.
    no_data: bool = False
    # The upstream cards that have an error or an incomplete result.
    degraded_by: list[str] = field(default_factory=list)
    # The first of its own and all upstream results to become overdue.
    expiry: Expiry = NEVER

    @property
    def running(self) -> bool:
        return self.compute is not None or bool(self.fetch and self.fetch.awaited)

    @property
    def stale(self) -> bool:
        return bool(self.waiting or self.degraded_by or self.state.is_degraded())


@dataclass
class Changes:
    """What has changed since the last `take_changes`."""

    values: set[str] = field(default_factory=set)
    tokens: set[str] = field(default_factory=set)
    # Tokens that a card has stopped requiring. A card's data is a token only while it is required.
    released: set[str] = field(default_factory=set)
    states: set[str] = field(default_factory=set)
    abandoned: list[Fetch] = field(default_factory=list)
    status: bool = False


class Engine:
    """Owns a board's wiring and each card's state, and hands out the `Fetch` and `Compute` jobs that are due.

    It does no I/O and has no lock of its own: a `Driver` guards it, and runs its jobs.
    """

    def __init__(self) -> None:
        self.wiring = Wiring()
        self.slots: dict[str, Slot] = {}
        # Every dependant of an unsettled card is unsettled too.
        self.unsettled: set[str] = set()
        # Those of them that only wait for a timer's fetch. Their values hold until it answers.
        self.refreshing: set[str] = set()
        self._overdue: set[Expiry] = set()
        self._candidates: dict[str, None] = {}
        self._rewired: set[str] = set()
        # The cards with a `refreshEvery` source, and those with a `graph` source.
        self._timed: dict[str, Slot] = {}
        self._reading_graph: dict[str, Slot] = {}
        self._changes = Changes()
        self._timers_checked_at = 0.0

    @property
    def backlog(self) -> set[str]:
        """The cards that wait to be examined."""
        return set(self._candidates)

    def take_changes(self) -> Changes:
        changes, self._changes = self._changes, Changes()
        return changes

    def put(self, card: Card, entry: Entry, now: float) -> None:
        slot = self.slots.setdefault(card.id, Slot(card, entry))
        if entry.run != slot.entry.run:
            slot.state.restarted_at = now
            self._abandon(slot)
        if slot.card.requires != card.requires:
            self._changes.released.update(slot.card.requires)
        slot.card, slot.entry = card, entry
        reads_graph = any("graph" in source for source in card.sources)
        for belongs, index in ((card.periods, self._timed), (reads_graph, self._reading_graph)):
            index.pop(card.id, None)
            if belongs:
                index[card.id] = slot
        # A card that provides nothing shows its data as a token only once another requires it.
        self._changes.tokens.update(token for token in card.requires if not self.wiring.is_required(token))
        self._rewire(card.id, self.wiring.replace(card.id, card, entry.place))

    def remove(self, card_id: str) -> None:
        if slot := self.slots.pop(card_id, None):
            self._abandon(slot)
            self._timed.pop(card_id, None)
            self._reading_graph.pop(card_id, None)
            self.unsettled.discard(card_id)
            self.refreshing.discard(card_id)
            self._changes.released.update(slot.card.requires)
            self._rewire(None, self.wiring.replace(card_id, None))

    def restore(self, card_id: str, state: CardState) -> None:
        """Load a saved state, dropping any work under way. The card runs again only if that state is out of date."""
        if slot := self.slots.get(card_id):
            self._abandon(slot)
            self._changes.values.add(card_id)
            self._changes.tokens.update(slot.state.digests, state.digests)
            slot.state, slot.due = state, set()
            self._unsettle([card_id])

    def fire_timers(self, now: float) -> None:
        """Start the fetches that are due. A clock set forward counts as time passed, as it is after a suspend."""
        if self._timers_checked_at > now + CLOCK_SLACK_SECONDS:
            for slot in self.slots.values():
                slot.state.set_back(self._timers_checked_at - now)
            self._changes.states.update(self.slots)
            self._unsettle(self.slots)
        self._timers_checked_at = now
        for card_id, slot in self._timed.items():
            if slot.fetch or slot.waiting or slot.due:
                continue
            timed = slot.card.periods.items()
            times = {name: slot.state.sources.get(name, SourceState()).due(period, now) for name, period in timed}
            first = min(times.values())
            if first <= now and (first + _MAX_TIMER_DELAY_SECONDS <= now or self._is_settled(card_id)):
                slot.due = {name for name, time in times.items() if time <= now}
                reached = self.wiring.downstream([card_id], known=self.unsettled) - self.unsettled
                self.unsettled |= reached
                self.refreshing |= reached
                self._candidates[card_id] = None

    def note_overdue(self, now: float) -> None:
        """Report a change of status if a result has become overdue, which no other event announces."""
        overdue = {slot.expiry for slot in self._timed.values() if slot.expiry.at < now}
        self._changes.status |= overdue != self._overdue
        self._overdue = overdue

    def renewable(self, now: float) -> Iterator[Renewable]:
        for slot in self._reading_graph.values():
            for source in slot.card.sources:
                if "graph" in source and (state := slot.state.sources.get(source["bindTo"])):
                    ready = self._may_renew(slot, source["bindTo"]) and (
                        state.tried_at + _MAX_GRAPH_DELAY_SECONDS <= now or self._is_settled(slot.card.id)
                    )
                    yield Renewable(slot.card, source, self.inputs(slot.card)[0], state, ready)

    def renew(self, old: Renewable, result: Fetched | str, now: float) -> SourceState | None:
        """Record a newer result for one source, unless the card has changed since `old` was read."""
        slot, name = self.slots.get(old.card.id), old.source["bindTo"]
        if not (slot and slot.state.sources.get(name) is old.state and self._may_renew(slot, name)):
            return None
        state = slot.state
        state.sources = {**state.sources, name: old.state.after(result, now)}
        state.deliveries, state.attempts, state.started_at = state.deliveries + 1, state.attempts + 1, now
        self._changes.states.add(old.card.id)
        self._unsettle([old.card.id])
        return state.sources[name]

    def reconsider(self) -> None:
        """Queue again the cards that `next_job` passed over while `work` was false."""
        self._candidates |= dict.fromkeys(self.unsettled)

    def next_job(self, now: float, *, work: bool = True, skip: Collection[str] = ()) -> Fetch | Compute | None:
        """Settle every card that needs no work and, if there is to be `work`, return the next job.

        The newest change goes first. On coming to a card in `skip`, an earlier `backlog`, it stops.
        """
        if self._rewired:
            affected = self.wiring.downstream(self._rewired & self.slots.keys())
            self.wiring.find_cycles(affected)
            # A card on a cycle settles ahead of its suppliers, so `_unsettle` may have stopped short of it.
            self.unsettled |= affected
            self._rewired.clear()
        while self._candidates:
            card_id, _ = self._candidates.popitem()
            if card_id in skip:
                self._candidates[card_id] = None
                break
            if card_id in self.unsettled and (job := self._examine(self.slots[card_id], now, work)):
                self._changes.status = True
                return job
        return None

    def fetched(self, job: Fetch, name: str, result: Fetched | str, now: float, request: str = "") -> None:
        """Record one source's result, or its error. That of an abandoned job is dropped."""
        slot = self.slots.get(job.card.id)
        if slot is None or slot.fetch is not job:
            return
        job.arrived[name] = result
        # A timer asks with the same inputs, though its request may name the time.
        job.requests[name] = "" if job.reason == "timer" else request
        job.awaited.discard(name)
        if not job.awaited:
            self._deliver(slot, job, now)
            self._unsettle([job.card.id])

    def awaits(self, job: Compute) -> bool:
        """Return whether a job's result is still wanted. Once false, this stays false."""
        slot = self.slots.get(job.card.id)
        return slot is not None and slot.compute is job

    def computed(self, job: Compute, result: Computed | str, now: float) -> None:
        """Record a job's result, or the internal fault that it met."""
        if not self.awaits(job):
            return
        card_id = job.card.id
        slot = self.slots[card_id]
        slot.compute, state = None, slot.state
        state.computed_for, state.started_at = job.key, None
        state.fault = result if isinstance(result, str) else None
        if not isinstance(result, str):
            self._changes.values.add(card_id)
            self._changes.tokens.update(name for name, _ in result.digests.items() ^ state.digests.items())
            state.step_errors = {name: job.step_error(name, error, now) for name, error in result.errors.items()}
            state.computed, state.outputs, state.digests = result.values, result.outputs, result.digests
            state.completed_at = now
        self._changes.states.add(card_id)
        self._candidates[card_id] = None

    def inputs(self, card: Card) -> tuple[Json, list[str]]:
        """Return the defined values of a card's required tokens, and the tokens that are missing."""
        values, missing = {}, []
        for token in card.requires:
            supplier = self._supplier(token)
            if supplier is None or supplier.waiting or token not in supplier.state.digests:
                missing.append(token)
            if supplier and token in supplier.state.outputs:
                values[token] = supplier.state.outputs[token]
        return values, missing

    def namespaces(self, slot: Slot) -> Json:
        """Return a card's current values, as the root of its dot paths."""
        return slot.card.namespaces(self.inputs(slot.card)[0], slot.state.fetched(), slot.state.computed)

    def keys(self, slot: Slot) -> tuple[str, str]:
        """Return a key for the inputs of the card's fetches, and one for the inputs of its computed values."""
        digests = [(found := self._supplier(token)) and found.state.digests.get(token) for token in slot.card.requires]
        fetch_key = f"{slot.entry.run} {digests}"
        return fetch_key, f"{fetch_key} {slot.entry.revision} {slot.state.deliveries}"

    def _is_settled(self, card_id: str) -> bool:
        return not self.unsettled or self.unsettled.isdisjoint(self.wiring.downstream([card_id]))

    def _may_renew(self, slot: Slot, name: str) -> bool:
        is_fetching = slot.fetch and name in slot.fetch.pending
        return not (slot.waiting or slot.compute or is_fetching) and slot.state.fetched_for == self.keys(slot)[0]

    def _supplier(self, token: str) -> Slot | None:
        found = self.wiring.supplier(token)
        return None if found is None else self.slots[found]

    def _rewire(self, card_id: str | None, tokens: set[str]) -> None:
        touched = self.wiring.requirers(tokens) | ({card_id} if card_id is not None else set())
        if tokens:
            self._rewired |= touched
            self._changes.tokens |= tokens
        self._unsettle(touched)

    def _unsettle(self, card_ids: Iterable[str]) -> None:
        self._candidates |= dict.fromkeys(card_ids)
        self.unsettled |= self.wiring.downstream(card_ids, known=self.unsettled)
        if self.refreshing:
            self.refreshing -= self.wiring.downstream(card_ids)
        self._changes.status = True

    def _examine(self, slot: Slot, now: float, work: bool) -> Fetch | Compute | None:
        card = slot.card
        suppliers = self.wiring.suppliers(card.id)
        on_cycle = card.id in self.wiring.cycles
        if not on_cycle and not self.unsettled.isdisjoint(suppliers):
            return None
        requires, missing = self.inputs(card)
        slot.waiting = on_cycle or bool(missing)
        before = [] if on_cycle else [self.slots[one] for one in suppliers]
        degraded = {one.card.id for one in before if one.state.is_degraded()}.union(
            *(one.degraded_by for one in before)
        )
        slot.degraded_by = sorted(degraded)[:_MAX_CAUSES]
        slot.expiry = min([_own_expiry(slot, now), *(one.expiry for one in before)])
        if not slot.waiting:
            slot.no_data = slot.state.lacks(card.needed_sources)
            return self._next_step(slot, requires, now, work)
        self._abandon(slot)
        slot.no_data = not on_cycle and any(one and one.no_data for one in map(self._supplier, missing))
        if slot.no_data and slot.state.fetched_for:
            if not work:
                return None
            self._clear(slot)
        self._settle(slot)
        return None

    def _clear(self, slot: Slot) -> None:
        """Drop a card's results and values, which came of data that no longer stands. Its series stay."""
        state = slot.state
        self._changes.tokens.update(state.digests)
        self._changes.values.add(slot.card.id)
        self._changes.states.add(slot.card.id)
        state.computed = slot.card.without_results({}, state.computed)[0]["computed_values"]
        state.sources, state.outputs, state.digests, state.step_errors = {}, {}, {}, {}
        state.fetched_for, state.computed_for, state.incomplete, state.fault = "", "", False, None
        slot.expiry = NEVER

    def _next_step(self, slot: Slot, requires: Json, now: float, work: bool) -> Fetch | Compute | None:
        """Fetch, compute or settle a card that has all its inputs."""
        card, state = slot.card, slot.state
        fetch_key, compute_key = self.keys(slot)
        if slot.fetch and slot.fetch.key != fetch_key:
            self._abandon(slot)
        if slot.fetch is None and (state.fetched_for != fetch_key or state.incomplete or slot.due):
            if not work:
                return None
            return self._start(slot, fetch_key, requires, now) or self._next_step(slot, requires, now, work)
        if slot.fetch and slot.fetch.awaited:
            return None
        if state.computed_for == compute_key:
            slot.compute = None
            self._settle(slot)
            return None
        if not work or (slot.compute and slot.compute.key == compute_key):
            return None
        # A series gains a sample for a real run with good inputs, not for an attachment or a failed fetch.
        is_sample = state.started_at is not None and not slot.degraded_by
        is_sample &= not any(one.error for one in state.sources.values())
        slot.compute = Compute(card, compute_key, requires, state.fetched(), copy(state), now if is_sample else None)
        return slot.compute

    def _start(self, slot: Slot, key: str, requires: Json, now: float) -> Fetch | None:
        state, sources = slot.state, slot.card.sources
        if state.fetched_for == key and not state.incomplete:
            job = Fetch(slot.card, key, requires, [one for one in sources if one["bindTo"] in slot.due], "timer")
        else:
            asked = slot.entry.retriggered == slot.entry.run and not state.fetched_for.startswith(f"{slot.entry.run} ")
            job = Fetch(slot.card, key, requires, sources, "retrigger" if asked else "change")
        slot.fetch, slot.compute, slot.due = job, None, set()
        state.attempts, state.started_at = state.attempts + 1, now
        if not job.awaited:
            self._deliver(slot, job, now)
            if job.sources:
                self._unsettle([slot.card.id])
        return job if job.sources else None

    def _deliver(self, slot: Slot, job: Fetch, now: float) -> None:
        state = slot.state
        sources = {one["bindTo"]: state.sources.get(one["bindTo"], SourceState()) for one in slot.card.sources}
        sources |= {name: sources[name].after(result, now, job.requests[name]) for name, result in job.arrived.items()}
        job.pending -= job.arrived.keys()
        job.arrived.clear()
        state.incomplete = bool(job.pending)
        state.sources, state.fetched_for, state.deliveries = sources, job.key, state.deliveries + 1
        self._changes.states.add(slot.card.id)
        if not job.pending:
            slot.fetch = None

    def _abandon(self, slot: Slot) -> None:
        if slot.fetch:
            self._changes.abandoned.append(slot.fetch)
        slot.fetch = slot.compute = slot.state.started_at = None

    def _settle(self, slot: Slot) -> None:
        card_id, state = slot.card.id, slot.state
        if not slot.stale:
            state.good_at = state.completed_at
        self.unsettled.remove(card_id)
        self.refreshing.discard(card_id)
        self._candidates |= dict.fromkeys(self.wiring.consumers(card_id))
        self._changes.status = True


def _own_expiry(slot: Slot, now: float) -> Expiry:
    found, sources = NEVER, slot.state.sources
    for name, period in slot.card.periods.items():
        if name in sources:
            found = min(found, Expiry(sources[name].overdue_at(period, now), slot.card.id, name))
    return found
