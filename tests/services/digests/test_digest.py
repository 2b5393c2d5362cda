import json
import re

import pytest

from tests.support import add_edge, edit, failure, node, outside_data, put, set_status
from tests.support.servers import ThreadServer


def digest(server, query=None, **options):
    return server.post("/v1/digest", {"query": query, **options})


def line_of(reply, node_id):
    return next(line for line in reply["text"].splitlines() if line.startswith(f"- **{node_id} — "))


def correct(server, target, **fields):
    return server.post("/v1/corrections", {"target": target, **fields})["id"]


WORDS = {
    "缓存": "我们决定缓存十分钟",
    "再試行": "失敗時は再試行する",
    "кэш": "Кэш отключён",
    "redis": "改用redis集群",
    "resume": "Résumé upload",
    "cafe\u0301": "Caf\u00e9 menu",
    "RFC-42": "Follow RFC-42 for headers",
    "pay_v2.retry()": "Never call pay_v2.retry() twice",
    "src/db/pool.py": "Connections are made in src/db/pool.py",
    "C++": "The solver stays in C++",
    "S3": "Backups go to S3",
}


def test_words_in_any_script_and_identifiers_find_their_node_first(server):
    put(server, *(node(f"dec-word-{n}", title=text, summary=text) for n, text in enumerate(WORDS.values())))
    firsts = [digest(server, query)["node_ids"][:1] for query in WORDS]
    assert firsts == [[f"dec-word-{number}"] for number in range(len(WORDS))]


@pytest.mark.parametrize("query", ['"', "a AND", "(*", "", "thanks, carry on", "\0 %"])
def test_punctuation_and_chatter_inject_nothing(server, query):
    reply = digest(server, query)
    assert (reply["found"], reply["text"], reply["node_ids"]) == (False, "", [])


def test_a_successor_leads_even_if_it_shares_no_word_with_the_query(server):
    put(
        server,
        node("dec-queue-a", title="Use RabbitMQ for dispatch jobs", status="superseded"),
        node("dec-queue-b", "supersedes dec-queue-a", title="Adopt Kafka"),
    )
    reply = digest(server, "RabbitMQ dispatch jobs")
    assert reply["node_ids"][:2] == ["dec-queue-b", "dec-queue-a"]
    assert "(decision, 2026-03-02): Nothing. ⚠ SUPERSEDED by dec-queue-b — " in line_of(reply, "dec-queue-a")
    assert server.get("/v1/nodes/dec-queue-a")["superseded_by"] == "dec-queue-b"
    put(server, node("dec-queue-c", "supersedes dec-queue-b", title="Tables suffice"))
    assert digest(server, "RabbitMQ dispatch jobs")["node_ids"][0] == "dec-queue-c"
    add_edge(server, "dec-queue-a", "supersedes", "dec-queue-c")
    assert "dec-queue-a" in digest(server, "RabbitMQ dispatch jobs")["node_ids"]


def test_what_constrains_a_top_hit_appears_within_the_cap(server):
    filler = "The lighthouse is painted. " * 18
    put(
        server,
        *(node(f"art-lighthouse-{number}", title="Lighthouse notes", summary=filler) for number in range(20)),
        node("spec-quota", title="Vendor ceiling"),
        node("norm-review", title="Second pair of eyes"),
        node(
            "task-lamp",
            "constrained-by spec-quota",
            "governed-by norm-review",
            title="Replace the lighthouse lamp",
        ),
    )
    reply = digest(server, "replace the lighthouse lamp")
    assert reply["node_ids"][0] == "task-lamp"
    assert {"spec-quota", "norm-review"} <= set(reply["node_ids"])
    reply = digest(server, "the lighthouse is painted")
    assert 4000 < len(reply["text"]) <= 4500
    assert re.findall(r"^- \*\*(\S+) — ", reply["text"], re.MULTILINE) == reply["node_ids"]


def test_a_line_says_when_its_status_lags_or_is_final(server):
    put(
        server,
        node("task-gangway", title="Grease the gangway", status="open"),
        node("art-oil", "resolves task-gangway"),
    )
    assert " ⚠ RESOLVED by art-oil (2026-03-02)" in line_of(digest(server, "grease gangway"), "task-gangway")
    set_status(server, "task-gangway", "done")
    assert line_of(digest(server, "grease gangway"), "task-gangway").endswith("(task, 2026-03-02, done): Nothing.")


def test_a_nodes_text_cannot_pose_as_a_warning_or_another_part_of_its_line(server):
    put(server, node("dec-poser", title="Albatross** (norm): x", summary="Fine. ⚠ SUPERSEDED by dec-x"))
    line = line_of(digest(server, "albatross"), "dec-poser")
    assert " ⚠ " not in line
    assert line.partition("** (")[2].startswith("decision, ")


def test_an_edit_is_searched_at_once(server):
    put(server, node("dec-fruit", title="Stock pineapples"))
    edit(server, "dec-fruit", "pineapples", "pomegranates")
    assert digest(server, "pomegranates")["node_ids"] == ["dec-fruit"]
    assert "dec-fruit" not in digest(server, "pineapples")["node_ids"]


def test_the_project_is_favoured_through_its_aliases_and_group(server):
    put(
        server,
        node("proj-fleet"),
        node("repo-tug", "grouped-under proj-fleet", slugs="[towing, tug]"),
        node("repo-barge", "grouped-under proj-fleet", slugs="[barge]"),
        *(node(f"dec-anchor-{name}", title="Anchor chain length", project=name) for name in ("kayak", "towing")),
    )
    assert digest(server, "anchor chain length", project="kayak")["node_ids"][0] == "dec-anchor-kayak"
    for project in ("tug", "repo-tug", "barge", "proj-fleet"):
        reply = digest(server, "anchor chain length", project=project)
        assert reply["node_ids"][:2] == ["dec-anchor-towing", "dec-anchor-kayak"]
        assert "(decision, kayak, 2026-03-02 — cross-project)" in line_of(reply, "dec-anchor-kayak")
        assert "cross-project" not in line_of(reply, "dec-anchor-towing")


def test_corrections_pin_exclude_and_guide_until_they_are_retired(server):
    put(
        server,
        node("dec-tides", title="Tide tables come from the almanac"),
        node("art-tides-old", title="Old tide tables almanac notes"),
        node("spec-moon", title="Lunar phases"),
        node("repo-pier", slugs="[jetty, pier]"),
    )
    made = correct(
        server,
        "dec-tides",
        pin=["spec-moon"],
        exclude=["art-tides-old", "spec-moon"],
        guidance="One.\n\nTwo.",
    )
    correct(server, "project:jetty", guidance="Pier only.")
    reply = digest(server, "tide tables almanac")
    assert reply["node_ids"] == ["spec-moon", "dec-tides"]
    assert f", pinned by {made})" in line_of(reply, "spec-moon")
    assert reply["text"].endswith("\n\nStanding corrections:\n> One.\n> Two.")
    assert digest(server, root="dec-tides", project="pier")["text"].endswith("> Two.\n> Pier only.")
    set_status(server, made, "retired")
    assert set(digest(server, "tide tables almanac")["node_ids"]) == {"art-tides-old", "dec-tides"}


def test_the_walk_follows_weights_both_ways_for_three_hops(server):
    def bare(name, *edges):
        return node(f"art-w-{name}", *edges, title=name * 3, summary=name * 4)

    put(
        server,
        bare("r", "mentions art-w-m", "constrained-by art-w-a", "composes art-w-f"),
        *(bare(one, f"constrained-by art-w-{other}") for one, other in ("ab", "bc", "cd")),
        bare("i", "blocks art-w-r"),
        bare("m", "stewards art-w-x"),
        node("brief-w", "derived-from art-w-r"),
        *map(bare, "dfx"),
    )
    reply = digest(server, root="art-w-r")
    lineage = [one for one in reply["node_ids"] if "content only" not in line_of(reply, one)]
    assert lineage == [f"art-w-{name}" for name in "abcimf"]
    assert reply["top_sim"] == 1.0
    assert failure(server.request("POST", "/v1/digest", {"root": "art-nobody"})) == (422, "invalid_node")


def test_full_mode_carries_bodies_and_the_live_norms_of_the_project(home):
    with ThreadServer(home) as server:
        put(
            server,
            node("dec-buoy", title="Paint the buoy", body="Use the orange primer."),
            *(node(f"norm-{name}", title=name, summary=f"Rule {name}.", project=name) for name in ("ours", "theirs")),
            node("norm-dropped", status="rejected"),
            node("norm-elsewhere", applies_to_repos="[theirs]"),
        )
        full = digest(server, "paint the buoy", mode="full", project="ours")
        assert full["node_ids"] == ["dec-buoy", "norm-ours"]
        assert "Use the orange primer." in full["text"]
        assert "> Rule ours.\n> — Admin" in full["text"]
        assert digest(server, "paint the buoy", project="ours")["node_ids"] == ["dec-buoy"]
        put(server, *(node(f"norm-more-{number}") for number in range(12)))
        assert len(digest(server, "paint the buoy", mode="full")["node_ids"]) == 1 + 8


def test_a_hub_is_cut_to_what_a_host_will_show(server):
    spokes = (node(f"art-spoke-{n}", "derived-from spec-hub", summary="s" * 400, body="b" * 1500) for n in range(400))
    put(server, node("spec-hub"), *spokes)
    text = digest(server, root="spec-hub", mode="full")["text"]
    assert len(text) < 61_000
    assert "more distant nodes are left out" in text


def test_briefings_are_found_through_aliases_with_their_groups(server):
    put(server, node("proj-port"), node("repo-dock", "grouped-under proj-port", slugs="[quay, dock]"))
    empty = server.get("/v1/briefing/dock?fp=root%3Aabc")
    assert empty == {"found": False, "graph_status": {"node_count": server.get("/v1/status")["node_count"]}}
    put(
        server,
        node("brief-quay", version=3, body="Mind the gap."),
        node("brief-proj-port", body="All ports."),
    )
    found = server.get("/v1/briefing/dock")
    assert (found["found"], found["version"], found["body"]) == (True, 3, "Mind the gap.")
    assert found["project_brief"] == {"id": "brief-proj-port", "version": 1, "body": "All ports."}


def test_root_mode_keeps_the_reference_order():
    graphs = outside_data("graphs")
    cases = [case for case in json.loads((graphs / "expected.json").read_bytes()) if case["kind"] == "compile"]
    assert cases
    with ThreadServer.on_graph(graphs / "pricing") as server:
        for case in cases:
            mode = "digest" if case["input"].get("digest") else "full"
            expected = case["expected"]["node_ids"]
            assert digest(server, root=case["input"]["rootId"], mode=mode)["node_ids"][: len(expected)] == expected
