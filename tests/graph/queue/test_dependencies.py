"""Readiness and cycles on random graphs: the queue's arrays, the walk from one node, and what draining shows."""

from random import Random

import pytest

from loreboard.errors import Invalid
from loreboard.graph.graph import Graph
from loreboard.graph.queue import cycles
from loreboard.graph.queue.dependencies import is_open, why_not_ready
from loreboard.graph.queue.table import Table
from loreboard.graph.writes.draft import Preview
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from tests.graph.queue.test_ranking import TODAY, ranked
from tests.support import node

IDS = [f"task-{number}" for number in range(8)]


def task(node_id, *edges, status="open", **fields):
    return Node.of(NodeFile(node(node_id, *edges, status=status, **fields)))


def ready(graph, table):
    return {item["id"] for item in ranked(graph, table, {}, {}, 99) if item["suggest"] == "do"}


def drains(nodes):
    """Return whether finishing what the queue offers, until it offers nothing, finishes everything."""
    graph = Graph(nodes)
    table = Table(graph)
    while offered := ready(graph, table):
        for one in offered:
            graph.put(task(one, *map(" ".join, graph.nodes[one].edges), status="done"))
    return not any(is_open(graph, one) for one in graph.nodes)


@pytest.mark.parametrize("seed", range(4))
def test_a_claim_warns_of_exactly_the_work_that_the_queue_holds_back(seed):
    random, graph = Random(seed), Graph(map(task, IDS))
    table = Table(graph)
    states = [{}] * 8 + [{"on_hold": "later"}, {"wake": "2026-03-20"}, {"status": "done"}, {"type": "decision"}]
    for _ in range(150):
        kinds = random.choices(["child-of", "child-of", "blocks"], k=random.choice([0, 0, 1, 1, 2, 3]))
        graph.put(
            task(random.choice(IDS), *(f"{kind} {random.choice(IDS)}" for kind in kinds), **random.choice(states))
        )
        work = [one for one in graph.of_type("task") if one.status == "open"]
        assert ready(graph, table) == {one.id for one in work if not why_not_ready(graph, one, "", TODAY)}


@pytest.mark.parametrize("seed", range(8))
def test_an_edge_is_refused_and_named_exactly_when_the_queue_could_not_drain(seed):
    random, graph = Random(seed), Graph(map(task, IDS))
    for _ in range(25):
        source, target = random.sample(IDS, 2)
        edge = f"{random.choice(['blocks', 'child-of'])} {target}"
        linked = task(source, *map(" ".join, graph.nodes[source].edges), edge)
        after = Preview(graph, [linked])
        can_drain = drains(after.nodes.values())
        assert bool(cycles.name_stored(after, IDS)) != can_drain
        if can_drain:
            cycles.refuse_new(graph, after, [linked])
            graph.put(linked)
        else:
            with pytest.raises(Invalid, match=f"{source} {edge}"):
                cycles.refuse_new(graph, after, [linked])


def test_a_long_ring_is_refused_and_named_once_in_few_words():
    ring = [task(f"task-{number}", f"blocks task-{(number + 1) % 3000}") for number in range(3000)]
    chain = Graph(ring[1:])
    with pytest.raises(Invalid, match=r"task-0 blocks task-1, .* and 2988 more"):
        cycles.refuse_new(chain, Preview(chain, ring[:1]), ring[:1])
    assert list(cycles.name_stored(Graph(ring), (one.id for one in ring))) == ["task-0"]
