import re
from contextlib import suppress
from itertools import pairwise
from random import Random

import pytest

from loreboard.errors import LoreError
from loreboard.graph import lifecycle
from loreboard.graph.graph import Graph
from loreboard.model.node import Node
from loreboard.model.nodefile import NodeFile
from loreboard.services.auth.identity import enrol
from loreboard.services.dispatch import operation_at, perform
from loreboard.services.jobs import gardener
from tests.services.digests.test_digest import correct, digest, line_of
from tests.support import add_edge, edges_of, node, put, read, set_status
from tests.support.clocked_home import Home, person


@pytest.mark.parametrize("status", ["rejected", "abandoned", "proposed"])
def test_a_node_that_was_not_adopted_supersedes_nothing(server, status):
    old, new = f"dec-ferry-{status}", f"dec-bridge-{status}"
    put(server, node(old, title=f"Ferry{status} sails"), node(new, f"supersedes {old}", status=status))
    assert "⚠" not in line_of(digest(server, f"Ferry{status}"), old)
    assert read(server, old).get("superseded_by") is None
    set_status(server, new, "active")
    assert digest(server, f"Ferry{status}")["node_ids"][:2] == [new, old]


@pytest.mark.parametrize("between", [0, 1, 3])
def test_going_back_leaves_the_earlier_decision_standing(server, between):
    ids = [f"dec-back{between}-{number}" for number in range(between + 2)]
    first, query = ids[0], f"quay{between}"
    put(server, node(first, title=query, status="superseded"))
    put(server, *(node(new, f"supersedes {old}", title=query) for old, new in pairwise(ids)))
    assert add_edge(server, first, "supersedes", ids[-1]).status == 200
    reply = digest(server, query)
    assert reply["node_ids"][0] == first
    assert [one for one in ids if "⚠" not in line_of(reply, one)] == [first]
    assert (read(server, first)["frontmatter"]["status"], edges_of(server, ids[1])) == ("active", [])


def test_in_a_stored_cycle_the_last_word_stands_even_after_the_loser_is_edited(home):
    with Home(home) as core:
        core.store(node("dec-b", "supersedes dec-a"), node("dec-a", "supersedes dec-b"))
        for _ in range(2):
            replies = [call(core, "GET /v1/nodes/{id}", id=one) for one in ("dec-a", "dec-b")]
            assert [reply.superseded_by for reply in replies] == [None, "dec-a"]
            call(core, "POST /v1/nodes/{id}/edges", id="dec-b", type="mentions", to="dec-a")


def test_a_pin_passes_to_the_successor(server):
    put(server, node("spec-gangway", title="Gangway widths"), node("dec-ramp"), node("dec-lift", "supersedes dec-ramp"))
    correct(server, "spec-gangway", pin=["dec-ramp"])
    reply = digest(server, "gangway widths")
    assert reply["node_ids"] == ["dec-lift", "spec-gangway"]
    assert "pinned by" in line_of(reply, "dec-lift")


def test_an_exclusion_hides_a_node_only_from_prompts_like_the_one_it_was_made_for(server):
    put(server, node("dec-bunker", title="Bunker diesel at night", summary="Refuel while the terminal is closed."))
    prompt, own = "why is the terminal closed banner showing at night", "when do we bunker diesel"
    assert digest(server, prompt)["node_ids"] == digest(server, own)["node_ids"] == ["dec-bunker"]
    correct(server, "dec-bunker", exclude=["dec-bunker"], prompt=prompt)
    assert digest(server, prompt)["node_ids"] == []
    assert digest(server, "the terminal closed banner is showing at night")["node_ids"] == []
    assert digest(server, own)["node_ids"] == ["dec-bunker"]
    put(server, node("dec-shore-power", "supersedes dec-bunker"))
    assert digest(server, prompt)["node_ids"] == ["dec-shore-power"]


def test_an_exclusion_without_a_prompt_leaves_the_best_match(server):
    put(server, node("dec-anchor", title="Anchor chains are inspected yearly"))
    correct(server, "dec-anchor", exclude=["dec-anchor"])
    assert digest(server, "anchor chains")["node_ids"] == ["dec-anchor"]


@pytest.mark.parametrize("outcome", [{"type": "decision"}, {"dismiss": True}])
def test_a_sorted_capture_leaves_digests(server, outcome):
    word = f"bollard{len(str(outcome))}"
    put(server, node(f"cap-{word}", title=f"Paint each {word} yellow", body=f"Paint each {word} yellow"))
    assert digest(server, word)["node_ids"] == [f"cap-{word}"]
    filed = server.post(f"/v1/nodes/cap-{word}/triage", outcome).get("note")
    assert f"cap-{word}" not in digest(server, word, mode="full")["node_ids"]
    assert digest(server, word)["node_ids"][:1] == ([filed] if filed else [])


def test_a_clashing_pair_is_shown_newer_first_and_marked_until_one_ends(server):
    put(server, node("dec-tide-30", title="Tide tables refresh hourly"), node("dec-tide-60", "contradicts dec-tide-30"))
    reply = digest(server, "tide tables refresh")
    assert reply["node_ids"] == ["dec-tide-60", "dec-tide-30"]
    assert "⚠ CONTRADICTS the older dec-tide-30" in line_of(reply, "dec-tide-60")
    assert "⚠ CONTRADICTED by the newer dec-tide-60" in line_of(reply, "dec-tide-30")
    set_status(server, "dec-tide-60", "rejected")
    assert "⚠" not in digest(server, "tide tables refresh")["text"]


def test_the_gardener_weighs_the_successors_of_a_hub_once(home, monkeypatch):
    weighed, plain = [], lifecycle.can_supersede
    with Home(home) as core:
        core.store(node("dec-hub"), *(node(f"dec-{n}", "supersedes dec-hub", "mentions dec-hub") for n in range(200)))
        monkeypatch.setattr(lifecycle, "can_supersede", lambda graph, one: weighed.append(one) or plain(graph, one))
        gardener.sweep(core)
    assert 200 <= len(weighed) <= 1000


def call(core, route, **fields):
    return perform(core, person("ann"), operation_at(route), fields)


SUBJECTS = ["sessions expire after", "unpaid seats are released after", "webhooks are retried after"]


def random_step(core, random, ids):
    statement = f"{random.choice(SUBJECTS)} {random.randrange(2, 90)} minutes"
    one, other = (random.choice(ids or ["dec-none"]) for _ in range(2))
    capture = "POST /v1/capture"
    steps = [
        (capture, {"text": f"Decision: {statement}."}),
        (capture, {"text": f"{statement.capitalize()}."}),
        (capture, {"text": f"Decision: {statement}. This supersedes {one}."}),
        (capture, {"text": f"{statement.capitalize()}.", "supersedes": one}),
        ("POST /v1/nodes", {"nodes": [node(f"cap-{len(ids)}", summary=statement, body=statement)]}),
        ("POST /v1/nodes/{id}/edges", {"id": one, "type": "supersedes", "to": other}),
        ("POST /v1/nodes/{id}/edges", {"id": one, "type": "superseded-by", "to": other}),
        ("POST /v1/nodes/{id}/triage", {"id": one, "type": "decision"}),
        ("POST /v1/nodes/{id}/triage", {"id": one, "dismiss": True}),
        ("POST /v1/nodes/{id}/status", {"id": one, "status": random.choice(["rejected", "active", "superseded"])}),
        ("POST /v1/nodes/{id}/retract", {"id": one, "reason": "Wrong"}),
        ("POST /v1/nodes/{id}/restore", {"id": one}),
        ("POST /v1/corrections", {"target": "global", random.choice(["pin", "exclude"]): [one]}),
    ]
    route, fields = random.choices(steps, [3, 1, 2, 2, 1, 3, 1, 2, 1, 2, 1, 1, 0.3])[0]
    with suppress(LoreError):
        call(core, route, **fields)


@pytest.mark.parametrize("seed", range(12))
def test_no_digest_shows_a_replaced_statement_unmarked_or_above_its_replacement(home, seed):
    random, checked, clashes, nodes = Random(seed), 0, 0, {}
    with Home(home) as core:
        enrol(core, "person-ann", name="Ann")
        for _ in range(60):
            random_step(core, random, [one for one in nodes if not one.startswith(("person", "corr"))])
            with core.read() as graph:
                nodes = dict(graph.nodes)
            adopted = [one for one in nodes.values() if one.status != "rejected" and one.type != "capture-pending"]
            replaced = [(new.id, old) for new in adopted for old in new.targets("supersedes")]
            ended = {old for _, old in replaced} | {one.id for one in nodes.values() if one.retracted}
            live = {one.id for one in nodes.values() if one.status in ("", "active") and one.id not in ended}
            clashing = [(new, old) for new in live for old in nodes[new].targets("contradicts") if old in live]
            for asked in ({"query": random.choice(SUBJECTS)}, {"root": random.choice(list(nodes))}):
                if "root" in asked and nodes[asked["root"]].retracted:
                    continue
                text = call(core, "POST /v1/digest", **asked).text
                lines = {found[1]: found[0] for found in re.finditer(r"^- \*\*(\S+) .*", text, re.MULTILINE)}
                assert not any(nodes[one].retracted or nodes[one].status == "merged" for one in lines)
                for new, old in (pair for pair in replaced if pair[1] in lines):
                    checked += 1
                    assert "⚠ SUPERSEDED" in lines[old]
                    assert new not in lines or list(lines).index(new) < list(lines).index(old)
                for new, old in clashing:
                    clashes += old in lines
                    assert all("⚠ CONTRADICT" in lines[one] for one in (new, old) if one in lines)
                    assert not {new, old} <= lines.keys() or list(lines).index(new) < list(lines).index(old)
    assert checked
    assert clashes


@pytest.mark.parametrize("seed", range(30))
def test_whatever_edges_are_stored_every_chain_of_successors_ends(seed):
    random, ids = Random(seed), [f"dec-{number}" for number in range(7)]
    files = [node(one, *(f"supersedes {to}" for to in random.sample(ids, random.randrange(3)))) for one in ids]
    graph = Graph(Node.of(NodeFile(text), random.randrange(100)) for text in files)
    for one in ids:
        assert lifecycle.successor(graph, lifecycle.Replacements(graph).current(one) or one) is None
