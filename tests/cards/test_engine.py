"""The engine alone, with jobs finished in any order."""

import random
from collections import Counter
from itertools import pairwise

import pytest

from loreboard.cards import status
from loreboard.cards.card import Card
from loreboard.cards.engine import Engine
from loreboard.cards.jobs import Fetch
from loreboard.cards.state import CardState, Entry
from loreboard.model.values import Fetched, Steps

TOKENS = "abcdefg"


class Arithmetic:
    """Stands in for JSONata. Its one step folds in every input, and fails if the card's data says so."""

    def run_steps(self, steps, document):
        if document["card_data"].get("throw"):
            return Steps({}, {"v": "thrown"})
        data = document["card_data"]
        total = data["n"] + fold(document["requires"]) + sum(document["fetched_sources"].values())
        return Steps({"v": total % data.get("modulus", 1000)}, {})


def fold(requires):
    """Return a sum of the tokens, which for an object depends on the order of its keys."""
    return sum(next(iter(one.values())) if isinstance(one, dict) else one for one in requires.values())


def card(card_id, requires="", provides=None, sources=(), **data):
    ref = "card_data.pair" if "pair" in data else "computed_values.v"
    return Card(
        {
            "id": card_id,
            "requires": list(requires),
            "provides": [{"bindTo": token, "ref": ref} for token in provides or card_id],
            "compute": [{"bindTo": "v", "expr": ""}],
            "source_defs": list(sources),
            "card_data": {"n": 1, **data},
        }
    )


def answer(source, requires):
    return source.get("n", 0) + 7 * fold(requires)


class Bench:
    """A board whose jobs wait until the test finishes them."""

    def __init__(self, *cards):
        self.engine, self.entries, self.jobs, self.now, self.computes = Engine(), {}, [], 100_000.0, Counter()
        # Unlike `now`, this is never set back. `answered` has its value at each source's last result.
        self.elapsed, self.answered = 0, {}
        for one in cards:
            self.put(one)

    def put(self, new):
        last = self.entries.get(new.id, Entry(0, 0, 0))
        place = last.place if new.id in self.engine.slots else max([0, *(e.place for e in self.entries.values())]) + 1
        self.entries[new.id] = Entry(place, last.revision + 1, last.run + 1)
        self.engine.put(new, self.entries[new.id], self.now)

    def collect(self):
        while job := self.engine.next_job(self.now):
            self.jobs += [(job, one) for one in job.sources] if isinstance(job, Fetch) else [(job, None)]

    def finish(self, index=0, fail=False):
        job, source = self.jobs.pop(index)
        if source is None:
            self.computes[job.card.id] += 1
            self.engine.computed(job, job.run(Arithmetic()), self.now)
        else:
            reply = answer(source, job.requires)
            if not fail:
                self.answered[job.card.id, source["bindTo"]] = self.elapsed
            result = "down" if fail else Fetched(reply, self.now)
            self.engine.fetched(job, source["bindTo"], result, self.now, request=f"for {reply}")
        return job

    def run(self, fail=False):
        self.collect()
        while self.jobs:
            self.finish(fail=fail)
            self.collect()
        return self

    def status(self):
        return status.board_status(self.engine, "test", self.now)

    def card(self, card_id):
        return status.card_status(self.engine, self.engine.slots[card_id], self.now)

    def is_fresh(self, card_id):
        return status.is_fresh(self.engine, self.engine.slots[card_id], self.now)

    def wait(self, seconds):
        """Let time pass or, for a negative number, set the clock back."""
        self.engine.fire_timers(self.now)
        self.now, self.elapsed = self.now + seconds, self.elapsed + max(seconds, 0)
        self.engine.fire_timers(self.now)
        self.collect()
        return self

    def value(self, card_id):
        return self.engine.slots[card_id].state.computed.get("v")

    def from_scratch(self, card_id, trail=()):
        """Return a card's value by the plainest reading of the rules, or None if it has none."""
        cards = {name: slot.card for name, slot in self.engine.slots.items()}
        requires = {}
        for token in cards[card_id].requires:
            producers = [name for name in cards if token in cards[name].provides]
            supplier = max(producers, key=lambda name: self.entries[name].place, default=None)
            if supplier is None or supplier in (*trail, card_id):
                return None
            value = self.from_scratch(supplier, (*trail, card_id))
            if value is None:
                return None
            requires[token] = cards[supplier].data.get("pair", value)
        fetched = {source["bindTo"]: answer(source, requires) for source in cards[card_id].sources}
        return cards[card_id].run(Arithmetic(), requires, fetched, {}, None)[0]["computed_values"].get("v")

    def restart(self):
        saved = {name: (slot.card, slot.state.dump()) for name, slot in self.engine.slots.items()}
        self.engine, self.jobs = Engine(), []
        for name, (stored, state) in saved.items():
            self.engine.put(stored, self.entries[name], self.now)
            self.engine.restore(name, CardState.load(state))


def random_card(rng):
    card_id = rng.choice(TOKENS)
    # Mostly from earlier letters, so that most boards are deep and some have a cycle.
    pool = TOKENS if rng.random() < 0.1 else TOKENS[: TOKENS.index(card_id)]
    sources = [
        {"bindTo": name, "n": rng.randrange(9), "optionalForCompletionGating": rng.random() < 0.2}
        | ({"refreshEvery": 5} if rng.random() < 0.3 else {})
        for name in rng.sample("xy", rng.choice([0, 0, 1, 2]))
    ]
    provides = card_id + (rng.choice(TOKENS) if rng.random() < 0.1 else "")
    data = {"n": rng.randrange(4), "modulus": rng.choice([2, 1000]), "throw": rng.random() < 0.05}
    if rng.random() < 0.2:
        data["pair"] = dict(rng.sample([("p", 1), ("q", 2)], 2))
    return card(card_id, rng.sample(pool, min(len(pool), rng.randrange(3))), set(provides), sources, **data)


def check(bench):
    board = bench.status()
    counters = ("completed", "eligible", "pending", "blocked", "in_progress", "failed", "unresolved")
    assert sum(board["summary"][name] for name in counters) == board["summary"]["card_count"]
    for entry in board["cards"]:
        assert entry["stale"] or bench.is_fresh(entry["name"])
        if bench.is_fresh(entry["name"]):
            assert bench.value(entry["name"]) == bench.from_scratch(entry["name"]) is not None
            check_fresh(bench, entry["name"])
        if entry["name"] not in bench.engine.unsettled:
            check_settled(bench, entry)


def check_fresh(bench, card_id):
    """No result that the card rests on is older than its period of 5 seconds and the 10 of grace."""
    for name in bench.engine.slots[card_id].card.periods:
        assert bench.elapsed - bench.answered[card_id, name] <= 15
    assert all(bench.is_fresh(one) for one in bench.engine.wiring.suppliers(card_id))


def check_settled(bench, entry):
    """A value rests on a reply to each current request, and every contested token is reported."""
    engine = bench.engine
    slot = engine.slots[entry["name"]]
    if bench.value(entry["name"]) is not None and not slot.waiting:
        requires, replies = engine.inputs(slot.card)[0], slot.state.fetched()
        for source in slot.card.sources:
            assert source["optionalForCompletionGating"] or replies[source["bindTo"]] == answer(source, requires)
    providers = Counter(token for one in engine.slots.values() for token in one.card.provides)
    contested = {token for token in [*slot.card.provides, *slot.card.requires] if providers[token] > 1}
    assert {error["bindTo"] for error in entry["errors"] if error["kind"] == "conflict"} == contested


def disturb(bench, rng):
    bench.now, bench.elapsed = bench.now + 1, bench.elapsed + 1
    roll = rng.random()
    if roll < 0.2:
        bench.put(random_card(rng))
    elif roll < 0.23:
        bench.engine.remove(rng.choice(TOKENS))
    elif roll < 0.25:
        bench.restart()
    elif roll < 0.3:
        bench.engine.fire_timers(bench.now)
    elif roll < 0.33:
        bench.wait(rng.choice([-500, -8, 8, 500]))
    elif roll < 0.38 and (paired := [slot.card for slot in bench.engine.slots.values() if "pair" in slot.card.data]):
        old = rng.choice(paired)
        bench.put(Card(old.document | {"card_data": old.data | {"pair": dict(reversed(old.data["pair"].items()))}}))
    elif bench.jobs:
        bench.finish(rng.randrange(len(bench.jobs)), fail=rng.random() < 0.1)


@pytest.mark.parametrize("seed", range(150))
def test_every_value_not_marked_stale_equals_a_from_scratch_evaluation(seed):
    rng, bench = random.Random(seed), Bench()

    for _ in range(120):
        disturb(bench, rng)
        check(bench)
        if rng.random() < 0.8:
            bench.collect()
            check(bench)
    bench.run()
    assert not bench.engine.unsettled
    # With every source working again, only what cannot be computed stays stale.
    for slot in list(bench.engine.slots.values()):
        if any(source.error for source in slot.state.sources.values()):
            bench.put(slot.card)
    # A timer waits for those of the cards after it.
    bench.run().wait(1)
    for _ in TOKENS:
        bench.run().wait(0).run()
    check(bench)
    for name in bench.engine.slots:
        assert bench.card(name)["stale"] == (bench.from_scratch(name) is None)


def test_a_change_reaches_each_dependant_once_and_stops_where_a_value_is_unchanged():
    cards = [card("a"), card("b", "a"), card("c", "a"), card("d", "abc"), card("e", "a", modulus=1), card("f", "e")]
    bench = Bench(*cards, card("g")).run()
    bench.computes.clear()
    bench.put(card("a", n=2))
    assert bench.run().computes == dict.fromkeys("abcde", 1)


def test_a_join_waits_for_its_slow_side():
    bench = Bench(card("a"), card("b", "a", sources=[{"bindTo": "x"}]), card("c", "a"), card("d", "bc")).run()
    before = bench.value("d")
    bench.put(card("a", n=2))
    bench.collect()
    while computing := [index for index, (_, source) in enumerate(bench.jobs) if source is None]:
        bench.finish(computing[0])
        bench.collect()
    assert (bench.value("c"), bench.value("d"), bench.card("d")["stale"]) == (3, before, True)
    assert bench.run().value("d") == bench.from_scratch("d") != before


def test_a_restart_does_no_work():
    bench = Bench(card("a", sources=[{"bindTo": "x"}]), card("b", "a")).run()
    bench.restart()
    bench.collect()
    assert (bench.jobs, bench.status()["summary"]["completed"]) == ([], 2)


def test_a_failing_timer_backs_off_and_recovers():
    bench = Bench(card("a", sources=[{"bindTo": "x", "refreshEvery": 10}, {"bindTo": "untimed"}])).run()
    times = []
    for second in range(1, 171):
        bench.now += 1
        bench.engine.fire_timers(bench.now)
        bench.collect()
        times += [second] * len(bench.jobs)
        bench.run(fail=second < 100)
    assert times == [10, 30, 70, 150, 160, 170]


def test_a_long_chain_and_a_long_cycle_need_no_recursion():
    names = [f"c{number}" for number in range(3000)]
    bench = Bench(card(names[0], provides=names[:1]))
    for before, name in pairwise(names):
        bench.put(card(name, [before], [name]))
    assert bench.run().status()["summary"]["completed"] == 3000
    bench.put(card(names[0], names[-1:], names[:1]))
    assert bench.run().card(names[5])["cycle"] == [*names[:20], "… 2961 more", *names[-19:], names[0]]


def test_a_cycle_that_is_broken_while_it_is_settling_leaves_no_card_waiting():
    bench = Bench(card("a", "d"), card("b", "a"), card("c", "b"), card("d", "c")).run()
    for one in (card("d", "c"), card("g"), card("c", "b")):
        bench.put(one)
    bench.jobs.append((bench.engine.next_job(bench.now), None))
    bench.put(card("d"))
    assert (bench.run().status()["summary"]["stale"], bench.value("c")) == (0, 4)


def test_a_value_stays_fresh_during_a_refresh_until_its_source_is_overdue():
    bench = Bench(card("a", sources=[{"bindTo": "x", "refreshEvery": 3}]), card("b", "a"), card("c")).run()
    assert bench.wait(3).jobs
    assert [bench.is_fresh(one) for one in "abc"] == [True, True, True]
    bench.engine.take_changes()
    bench.wait(11).engine.note_overdue(bench.now)
    assert bench.engine.take_changes().status
    assert [bench.is_fresh(one) for one in "abc"] == [False, False, True]
    assert [(one["card"], one["kind"]) for one in bench.card("b")["errors"]] == [("a", "overdue")]
    assert bench.run().is_fresh("b")


@pytest.mark.parametrize("seed", range(20))
def test_a_timed_source_is_fetched_every_period_whatever_the_edits_and_the_clock(seed):
    rng, timed = random.Random(seed), card("a", sources=[{"bindTo": "x", "refreshEvery": 20}])
    bench, fetched_at = Bench(timed).run(), 0
    for _ in range(150):
        roll = rng.random()
        if roll < 0.02:
            bench.wait(-rng.choice([5, 15, 3600]))
        elif roll < 0.4:
            # An edit, which is answered from the cache.
            bench.put(timed)
            job = bench.engine.next_job(bench.now)
            bench.engine.fetched(job, "x", Fetched(0, bench.now - (bench.elapsed - fetched_at)), bench.now)
            bench.run()
        is_due = bench.elapsed + 1 - fetched_at == 20
        assert bool(bench.wait(1).jobs) == is_due
        fetched_at = bench.elapsed if is_due else fetched_at
        assert bench.run().is_fresh("a")


def test_a_saved_result_from_the_future_is_fetched_again():
    bench = Bench(card("a", sources=[{"bindTo": "x", "refreshEvery": 20}])).run()
    bench.now -= 3600
    bench.restart()
    assert not bench.run().is_fresh("a")
    assert bench.wait(0).run().is_fresh("a")
