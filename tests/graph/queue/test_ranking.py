"""The incremental ranking against the rules worked out plainly, node by node, from scratch."""

from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from math import floor, log2
from random import Random

import numpy as np
import pytest

from loreboard.graph import lifecycle
from loreboard.graph.graph import Graph
from loreboard.graph.queue.activity import Activity
from loreboard.graph.queue.items import items_at
from loreboard.graph.queue.ranking import Ranking, hundredths
from loreboard.graph.queue.reach import reach_counts
from loreboard.graph.queue.selection import Selection, Wanted
from loreboard.graph.queue.table import Table
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from tests.support import node, schema

TODAY = (date(2026, 3, 2) - date(1970, 1, 1)).days + 0.5
IDS = [f"{prefix}-{number}" for prefix in ("task", "task-b", "question", "dec", "brief") for number in range(3)]
EDGES = ["blocks"] * 5 + ["supersedes", "resolves", "answers", "relates-to"]
DATES = [None, None, "2025-06-01", "2026-02-20", "2026-03-02", "2026-03-20", "someday"]


def ranked(graph, table, work, front, limit, project=""):
    seen = set(map(id, table.nodes))
    table.refresh([node for node in graph.nodes.values() if id(node) not in seen])
    activity = Activity(np.zeros(len(table.facts)), np.zeros(len(table.facts)))
    for column, counts in zip(activity, (work, front), strict=True):
        column[table.known_rows(counts)] = list(counts.values())
    selection = Selection(graph, table, Wanted(project=project), TODAY)
    ranking = Ranking(table, selection.queued()[0], activity, TODAY, selection.own)
    ranking.score()
    return items_at(graph, ranking, ranking.top(limit))


def cents(value):
    return int(Decimal(value).quantize(Decimal("0.01"), ROUND_HALF_UP) * 100)


def days(text):
    return (date.fromisoformat(text) - date(1970, 1, 1)).days if text[:1].isdigit() else None


def reached(start, step):
    seen, waiting = {start}, [start]
    while waiting:
        new = set(step(waiting.pop())) - seen
        seen |= new
        waiting += new
    return len(seen) - 1


def plain_ranking(graph, work, front, project):
    nodes = graph.nodes
    live = {one.id for one in nodes.values() if lifecycle.is_live(graph, one)}
    unresolved = {name for name in live if not any(lifecycle.resolutions(graph, nodes[name]))}
    points, signals, blockers = {}, {}, {}
    for one in map(nodes.get, unresolved):
        asleep = (days(one.text("wake")) or 0) > TODAY
        if not graph.registry.node_type(one.type).queueable or asleep or project not in ("", one.project):
            continue
        blockers[one.id] = sorted(unresolved.intersection(graph.sources("blocks", one.id)) - {one.id})
        near = [to for _, to in one.edges] + [source for _, sources in graph.inbound(one.id) for source in sources]
        gone = [to for _, to in one.edges if to not in nodes or lifecycle.successor(graph, to)]
        own = signals[one.id] = {
            "blocking": reached(one.id, lambda name: live.intersection(nodes[name].targets("blocks"))),
            "blocked_by": len(blockers[one.id]),
            "front": front.get(one.id, 0),
            "heat": sum(work.get(name, 0) for name in [one.id, *near]),
            "staleness": cents(len(gone) / (len(one.edges) or 1)) / 100,
            "age_days": days(one.date) and max(floor(TODAY - days(one.date)), 0),
        }
        score = {"p1": 6, "p2": 3, "p3": 1}.get(one.text("priority"), 0) + 3 * (own["blocking"] - own["blocked_by"])
        score += min(log2(1 + own["front"]), 5) + log2(1 + own["heat"]) + min((own["age_days"] or 0) / 30, 3)
        if due := days(one.text("needed_by")):
            left = own["needed_by_days"] = floor(due - TODAY)
            score += 3 * max(30 - left, 0) / 30 if left >= 0 else 3 + 2 * min(-left, 30) / 30
        points[one.id] = cents(score)
    for _ in range(10):
        points = {
            name: min([own, *(points[one] - 1 for one in blockers[name] if one in points)])
            for name, own in points.items()
        }
    order = sorted(points, key=lambda name: (-points[name], -(signals[name]["age_days"] or 0), name))
    return [(name, points[name] / 100, signals[name], blockers[name]) for name in order]


def random_file(random):
    if random.random() < 0.03:
        kind, flag = random.choice(["task", "decision"]), random.choice(["queueable", "traversable"])
        return schema("schema-x", f'{{"node_type": "{kind}", "{flag}": {random.choice(["true", "false"])}}}')
    return node(
        random.choice(IDS),
        *(f"{random.choice(EDGES)} {random.choice([*IDS, 'task-missing'])}" for _ in range(random.randrange(4))),
        status=random.choice([None, "open", "open", "open", "done", "rejected"]),
        project=random.choice([None, "a", "b"]),
        priority=random.choice([None, None, "p1", "p2", "p3"]),
        **{field: random.choice(DATES) for field in ("date", "wake", "needed_by")},
        **random.choice([{}] * 9 + [{"type": "issue"}]),
    )


@pytest.mark.parametrize("seed", range(20))
def test_after_any_writes_the_ranking_equals_one_from_scratch(seed):
    random, graph = Random(seed), Graph()
    table = Table(graph)
    for _ in range(100):
        for _ in range(random.choice([1, 1, 2, 5])):
            graph.put(Node.of(NodeFile(random_file(random))))
        work, front = ({name: random.choice([0, 0, 0, 1, 50]) for name in graph.nodes} for _ in range(2))
        limit, project = random.choice([1, 3, 99, 99]), random.choice(["", "", "a"])
        items = ranked(graph, table, work, front, limit, project)
        found = [(item["id"], item["score"], item["signals"], item.get("blocked_by", [])) for item in items]
        assert found == plain_ranking(graph, work, front, project)[:limit]


def plain_ready(graph):
    """Return the ready tasks of a graph in which each has one parent at most."""
    tasks = {name: one for name, one in graph.nodes.items() if one.status == "open"}

    def parents(name):
        return [to for to in tasks[name].targets("child-of") if to in tasks and to != name]

    def blockers(name):
        return [one for one in graph.sources("blocks", name) if one in tasks and one != name]

    def stops_children(name):
        outsiders = [one for one in blockers(name) if name not in reached_from(one)]
        return outsiders or tasks[name].text("on_hold") or tasks[name].text("wake")

    def reached_from(name):
        return [above for parent in parents(name) for above in (parent, *reached_from(parent))]

    busy = {parent for name in tasks for parent in parents(name)}
    free = [name for name in tasks if name not in busy and not (blockers(name) or stops_children(name))]
    return {name for name in free if not any(map(stops_children, reached_from(name)))}


@pytest.mark.parametrize("seed", range(5))
def test_after_any_writes_parents_and_holds_decide_what_is_ready(seed):
    random, graph = Random(seed), Graph(Node.of(NodeFile(node(f"task-{one}", status="open"))) for one in range(9))
    table = Table(graph)
    for _ in range(100):
        number = random.randrange(9)
        edges = [f"child-of task-{random.randrange(number + 1)}", f"blocks task-{random.randrange(9)}"]
        fields = random.choice([{}] * 6 + [{"on_hold": "deferred"}, {"wake": "2026-03-20"}, {"status": "done"}])
        file = node(f"task-{number}", *edges[: random.choice([0, 1, 1, 1, 2])], **{"status": "open", **fields})
        graph.put(Node.of(NodeFile(file)))
        items = ranked(graph, table, {}, {}, 99)
        assert {item["id"] for item in items if item["suggest"] == "do"} == plain_ready(graph)


@pytest.mark.parametrize("seed", range(5))
def test_reach_counts_equal_a_walk_from_each_node(seed):
    random = Random(seed)
    for _ in range(60):
        names = [str(number) for number in range(random.randrange(1, 40))]
        acyclic = random.random() < 0.5
        links = {
            name: random.choices(names[place:] if acyclic else names, k=random.choice([0, 1, 1, 2, 3]))
            for place, name in enumerate(names)
        }
        assert reach_counts(links) == {name: reached(name, links.get) for name in names}


@pytest.mark.parametrize(("steps", "ring"), [((1,), False), ((1,), True), ((1, 2), False)])
def test_long_chains_rings_and_ladders_of_blockers_are_counted_exactly(steps, ring):
    size = 10_000

    def task(number, status="open"):
        targets = ((number + step) % size if ring else number + step for step in steps)
        edges = tuple(("blocks", f"task-{target}") for target in targets)
        return Node(f"task-{number}", "task", "", "", status, "", "", edges, {}, "", 0)

    graph = Graph(map(task, range(size)))
    table = Table(graph)
    assert ranked(graph, table, {}, {}, 1)[0]["signals"]["blocking"] == size - 1
    graph.put(task(size - 1, "done"))
    [top] = ranked(graph, table, {}, {}, 1)
    assert (top["id"], top["signals"]["blocking"]) == ("task-0", size - 2)


def test_only_exact_ties_round_away_from_zero():
    values = np.array([0.125, -0.125, 0.375, 0.615, 0.075, 2.5, -0.001])
    assert str(hundredths(values).tolist()) == "[13.0, -13.0, 38.0, 61.0, 7.0, 250.0, 0.0]"
