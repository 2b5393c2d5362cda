from datetime import date
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loreboard.graph.registry import Registry
from loreboard.graph.writes.starters import starters
from loreboard.server.web.diffs import diff
from loreboard.server.web.markdown import markdown
from tests.support import edit, failure, node, put, try_put


@pytest.fixture(scope="module", autouse=True)
def graph(server):
    put(
        server,
        node("dec-old-store", title="Keep orders in MySQL", project="shop"),
        node("dec-new-store", "supersedes dec-old-store", title="Keep orders in Postgres", project="shop"),
        node("task-post", title="Write the launch post", project="blog", status="open"),
        node("art-launch", "resolves task-post", title="Launch notes", body="Served from the Zürich datacentre."),
        node("brief-shop", title="Opening words"),
    )


def hits(server, q="", **fields):
    return server.get(f"/v1/search?{urlencode({'q': q, **fields})}")["hits"]


def ids(server, q="", **fields):
    return [hit["id"] for hit in hits(server, q, **fields)]


def test_the_last_word_is_a_prefix_and_the_whole_word_leads(server):
    assert ids(server, "post") == ["task-post", "dec-new-store"]
    assert ids(server, "post ") == ["task-post"]
    assert ids(server, "orders postg")[0] == "dec-new-store"
    assert ids(server, "ZURI") == ["art-launch"]
    assert ids(server, "dec-ol")[0] == "dec-old-store"
    assert ids(server, "opening wor") == ["brief-shop"]


def test_hits_say_what_replaced_or_resolved_them(server):
    assert hits(server, "mysql")[0]["superseded_by"] == "dec-new-store"
    assert hits(server, "task-post")[0]["resolved_by"] == "art-launch"


def test_filters_apply_before_the_limit(server):
    put(server, *(node(f"task-orders-{n}", title="Orders orders") for n in range(120)))
    assert set(ids(server, "orders", type="decision")) == {"dec-old-store", "dec-new-store"}
    assert ids(server, "post", project="shop") == ["dec-new-store"]
    assert ids(server, limit=2) == ["task-orders-119", "task-orders-118"]
    assert len(ids(server, "orders", limit=999)) == 50
    assert failure(server.request("GET", "/v1/search?type=tsak"))[0] == 422


def test_a_write_is_found_at_once_and_a_retracted_node_only_by_its_id(server):
    put(server, node("dec-wrong", title="Quokkas are allowed"))
    assert ids(server, "quok") == ["dec-wrong"]
    edit(server, "dec-wrong", "Quokkas", "Wombats")
    assert (ids(server, "quok"), ids(server, "womb")) == ([], ["dec-wrong"])
    server.post("/v1/nodes/dec-wrong/retract", {})
    assert "dec-wrong" not in ids(server, "womb") + ids(server, "dec-wron") + ids(server)
    assert hits(server, "dec-wrong")[0]["retracted"]


@given(st.text(max_size=30))
def test_any_query_is_answered_best_first(server, q):
    scores = [hit["score"] for hit in hits(server, q)]
    assert scores == sorted(scores, reverse=True)


@given(*[st.lists(st.sampled_from(["a b", "a c", "d"]), max_size=5)] * 2)
def test_a_diff_holds_both_texts(old, new):
    lines = diff("\n".join(old), "\n".join(new))
    for text, other in ((old, "added"), (new, "removed")):
        assert ["".join(part for part, _ in line.parts) for line in lines if line.kind != other] == text


def test_only_whole_ids_outside_links_become_links():
    html = markdown("dec-a, [[dec-a]], `dec-a`, dec-ab, x/dec-a, [dec-a](https://example.test)", ["dec-a"])
    assert html.count('href="/nodes/dec-a"') == 3
    assert "[[" not in html


def test_every_starter_is_accepted_once_its_blanks_are_filled(server):
    for starter in starters(Registry(), date(2026, 3, 2), "shop", "person-admin").values():
        text = starter.text.replace("-\ntype:", "-started\ntype:").replace(": \n", ": global\n")
        result = try_put(server, text.replace("email: global", "email: al@example.test"))
        assert result["ok"], result
