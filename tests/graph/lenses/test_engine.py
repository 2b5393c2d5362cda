"""Properties of the lens engine, on random graphs and definitions."""

import contextlib
import json
from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

from loreboard.errors import Invalid
from loreboard.graph.graph import Graph
from loreboard.graph.lenses import pages
from loreboard.graph.lenses.catalog import Catalog
from loreboard.graph.lenses.fields import Fields, Lifecycles
from loreboard.graph.lenses.rendering import Rendering
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.model.viewtree import view_text
from tests.support import node
from tests.support.lenses import ids, lens, parts

IDS = ["task-a", "task-b", "task-c", "dec-a", "dec-b", "question-a"]
FIELDS = st.sampled_from(["status", "lifecycle", "type", "age_days", "edges.blocks", "queueable", "tags", "$p?"])
EDGES = st.tuples(st.sampled_from(["blocks", "supersedes", "resolves", "answers", "mentions"]), st.sampled_from(IDS))
WRITES = st.lists(
    st.builds(
        lambda node_id, edges, status: Node.of(NodeFile(node(node_id, *map(" ".join, edges), status=status))),
        st.sampled_from(IDS),
        st.lists(EDGES, max_size=3),
        st.sampled_from([None, "open", "done", "rejected"]),
    ),
    min_size=3,
    max_size=12,
)
QUERIES = st.fixed_dictionaries(
    {},
    optional={
        "traverse": st.fixed_dictionaries(
            {"from": st.just("$focus"), "direction": st.sampled_from(["in", "out", "both", "lineage"])},
            optional={"depth": st.integers(0, 4), "limit": st.integers(1, 4)},
        ),
        "select": st.dictionaries(FIELDS, st.sampled_from([None, "task", True, ["live", "open"], "$p?"]), max_size=1),
        "sort": st.fixed_dictionaries({"by": FIELDS}),
        "group": st.fixed_dictionaries({"by": FIELDS}),
        "limit": st.integers(0, 5),
    },
)
KINDS = st.sampled_from(["list", "table", "tree", "board"])
WORDS = st.sampled_from("select traverse from follow depth sort by group order limit any not $p $p? $focus id".split())
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


def drawn(lifecycles, graph, text, focus, room=100, today=date(2026, 6, 1)):
    file = NodeFile(text)
    catalog = Catalog(Graph([Node.of(file)]), lambda _: file)
    return Rendering(Fields(graph, lifecycles, today), catalog, "").draw("lens-x", {"focus": focus}, room)


@settings(max_examples=150)
@given(WRITES, QUERIES, KINDS, st.integers(1, 8))
def test_a_view_fits_its_room_and_depends_on_the_graph_but_not_on_its_history(writes, query, kind, room):
    text, focus = lens("lens-x", query, {"as": kind}), writes[0].id
    grown = Graph()
    lifecycles = Lifecycles(grown)
    for written in writes:
        grown.put(written)
        states = {node_id: lifecycles[node_id] for node_id in grown.nodes}
    fresh = Graph(reversed(list(grown.nodes.values())))
    assert states == {node_id: Lifecycles(fresh)[node_id] for node_id in fresh.nodes}
    view = drawn(lifecycles, grown, text, focus, room)
    assert view == drawn(Lifecycles(fresh), fresh, text, focus, room)
    assert len(ids(view)) <= room
    assert len(set(ids(view))) >= view["count"] or parts(view, "text")
    assert all(one in view_text(view) and one in pages.page(view) for one in ids(view))


@settings(max_examples=200)
@given(st.dictionaries(WORDS, ANY_JSON, max_size=2), KINDS)
def test_any_query_renders_or_is_refused_with_a_reason(query, kind):
    graph = Graph([Node.of(NodeFile(node("task-a")))])
    with contextlib.suppress(Invalid):
        view = drawn(Lifecycles(graph), graph, lens("lens-x", json.dumps(query), {"as": kind}), "task-a")
        assert view["count"] in (0, 1)


def test_a_walk_with_a_limit_keeps_the_nearest_and_says_if_it_stopped():
    texts = [node("dec-z"), node("dec-a", "mentions dec-x"), *(node(f"dec-{one}", "mentions dec-z") for one in "yx")]
    graph = Graph(Node.of(NodeFile(text)) for text in texts)

    def view(limit):
        query = {"traverse": {"from": "$focus", "direction": "in", "depth": 2, "limit": limit}}
        return drawn(Lifecycles(graph), graph, lens("lens-x", query, {"as": "list"}), "dec-z")

    assert ids(view(3)) == ["dec-z", "dec-x", "dec-y"]
    assert "stopped at the nearest 3 nodes" in view_text(view(3))
    assert len(ids(view(4))) == 4
    assert "stopped" not in view_text(view(4))


def test_age_is_in_days_and_sorts_as_a_number():
    graph = Graph(Node.of(NodeFile(node(f"task-{day}", date=f"2026-05-{day}"))) for day in (22, 23, 31))
    text = lens("lens-x", {"sort": {"by": "age_days"}}, {"label": "{age_days}"})
    assert [item["label"] for item in parts(drawn(Lifecycles(graph), graph, text, ""), "item")] == ["1", "9", "10"]
