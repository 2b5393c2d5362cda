"""The run engine under random workflows and events, and the journal's bound."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

from loreboard.errors import LoreError
from loreboard.graph.workflows import engine
from loreboard.graph.workflows.definition import Plan
from loreboard.graph.workflows.record import LIVE, read_run, with_run
from loreboard.graph.workflows.steps import offers
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.scripts import ScriptError, Scripts
from loreboard.store import run_journal
from loreboard.store.db.database import Database
from tests.support import node
from tests.support.workflows import approval, task

EMPTY = NodeFile(node("run-a"))


class RandomRoute(Scripts):
    def __init__(self, dice):
        self.dice = dice

    def call_each(self, code, function, calls):
        step = [self.dice.choice(list(calls[0][0]["steps"]))]
        answers = [None, {"rerun": step}, {"skip": step}, ScriptError("boom"), {"halt": "enough"}]
        return self.dice.choices(answers, [12, 4, 3, 3, 0.3])


def random_plan(dice):
    steps = []
    for number in range(dice.randint(1, 6)):
        needs = [step["id"] for step in steps if dice.random() < 0.4]
        fields = {"retries": dice.randint(0, 2), "lease_ms": 5000}
        if needs and dice.random() < 0.4:
            path = f"steps.{needs[0]}.result"
            fields |= dice.choice([{"when": {path: [0, 1]}}, {"inputs": {"x": f"${{{path}}}"}}])
        steps.append(dice.choice([task, task, approval])(f"s{number}", *needs, **fields))
    dice.shuffle(steps)
    return Plan(steps=steps, code=dice.choice(["", "route"]))


def random_event(dice, run, leases):
    if dice.random() < 0.1:
        return engine.Cancel() if dice.random() < 0.05 else engine.Resume()
    if leases and dice.random() < 0.5:
        step, generation = dice.choice(leases[-3:])
        return engine.Complete(step, generation, dice.choice(["succeeded"] * 3 + ["failed"]), dice.randint(0, 2))
    return engine.Claim(dice.choice(list(run.state.steps)))


def check(run, plan):
    statuses = {name: step.status for name, step in run.state.steps.items()}
    for name, step in run.state.steps.items():
        if step.status in ("ready", "claimed", "succeeded"):
            assert {statuses[one] for one in plan.upstream[name]} <= {"succeeded", "skipped"}
        assert step.failures <= plan.by_id[name].retries + 1
    open_steps = {name for name, status in statuses.items() if status in ("ready", "claimed")}
    if run.state.status == "running":
        assert open_steps, "a running run must have something to wait for"
        assert {offer.item.step for offer in offers(run, None)} == open_steps
    elif run.state.status != "held":
        assert not open_steps
    if run.state.status == "succeeded":
        assert set(statuses.values()) <= {"succeeded", "skipped"}
    else:
        assert (run.state.status == "running") == (run.state.halt_reason is None)
    file = with_run(EMPTY, run)
    assert read_run(Node.of(file), file.body).model_dump() == run.model_dump()


def play(dice, seen):
    plan, leases, route = random_plan(dice), [], RandomRoute(dice)
    now = datetime(2026, 3, 2, tzinfo=UTC)
    run = engine.begin("run-a", "wf-a", "1", plan, {}, engine.Context(now, route, None, "person-a", True))
    for _ in range(80):
        now += timedelta(milliseconds=dice.choice([10] * 9 + [6000]))
        context = engine.Context(now, route, None, "person-a", True)
        event, before = random_event(dice, run, leases), run.model_dump()
        try:
            after = engine.reduce(run, event, context)
        except LoreError as error:
            seen[error.code] += 1
            continue
        finally:
            assert run.model_dump() == before, "the reducer must leave its argument alone"
        if after is run:
            continue
        assert run.state.status in LIVE
        if isinstance(event, engine.Claim):
            leases.append((event.step, after.state.steps[event.step].lease.generation))
            assert leases[-1][1] == len(leases)
        if isinstance(event, engine.Complete):
            lease = run.state.steps[event.step].lease
            assert (lease.generation, lease.expires_at > now) == (event.generation, True)
            assert engine.reduce(after, event, context) is after
        run = after
        check(run, plan)
        seen[run.state.status] += 1


def test_no_order_of_events_breaks_a_run():
    seen = Counter()
    for seed in range(300):
        play(random.Random(seed), seen)
    reached = "running held succeeded failed cancelled not_ready lease_expired outcome_conflict conflict"
    assert seen.keys() == set(reached.split())


def test_the_journal_drops_its_oldest_entries_but_not_a_result_that_a_run_needs(tmp_path, monkeypatch):
    monkeypatch.setattr(run_journal, "JOURNAL_BYTES", 1000)
    database = Database(tmp_path / "loreboard.db")
    with database.writing() as connection:
        run_journal.add(connection, "run-live", "a", 1, b"replaced", needed=True)
        run_journal.add(connection, "run-live", "a", 2, b"current", needed=True)
        for generation in range(30):
            run_journal.add(connection, "run-busy", "a", generation, b"%100d" % generation, needed=False)
        assert list(map(int, run_journal.page(connection, "run-busy", "", 0)[0])) == list(range(20, 30))
        assert run_journal.page(connection, "run-live", "", 0) == ([b"current"], None)

        run_journal.release(connection, "run-live")
        run_journal.add(connection, "run-busy", "a", 30, b"30", needed=False)
        assert run_journal.find(connection, "run-live", 2) is None
    database.close()
