"""What a prompt finds, in what order, and when the gate stays shut."""

import json
from pathlib import Path
from statistics import fmean

import pytest

from loreboard.search import Document, Index
from loreboard.search.matching import Scope

GATE = 0.08
QUERIES = Path(__file__).parents[2] / "benchmarks/data/team/queries.jsonl"
LOG = "\n".join(f"2026-03-02T10:00:{n % 60:02}Z INFO worker-{n % 7} id={n} status=200" for n in range(1_000))


def index_of(documents):
    index = Index()
    index.put(documents)
    return index


def note(node_id, text, project=""):
    return Document(node_id, text, text, "", project)


def found(index, query, edges=None, **options):
    hits, top_sim, *_ = index.search(query, links=lambda node_id: (edges or {}).get(node_id, ()), **options)
    return [node_id for node_id, _ in hits] if top_sim >= GATE else []


@pytest.fixture(scope="module")
def index(team):
    return index_of(team)


@pytest.fixture(scope="module")
def queries():
    return [json.loads(line) for line in QUERIES.read_bytes().splitlines()]


def test_an_empty_index_finds_nothing():
    assert Index().search("cache", links=lambda _: ())[:2] == ([], 0)
    assert Index().similar("cache") == []


def test_most_team_prompts_find_their_node(index, queries):
    labelled = [query for query in queries if query["relevant"]]
    assert fmean(query["relevant"][0] in found(index, query["query"])[:3] for query in labelled) >= 0.8


def test_few_unrelated_prompts_open_the_gate(index, queries):
    assert fmean(bool(found(index, query["query"])) for query in queries if not query["relevant"]) <= 0.15


def test_a_long_run_of_unrelated_sentences_keeps_the_gate_shut(index, queries):
    assert not found(index, "\n".join(query["query"] for query in queries if query["source"] == "off-topic"))


@pytest.mark.parametrize("word", ["ship", "canary", "release", "traffic", "minutes", "errors"])
def test_one_word_of_its_title_or_summary_finds_a_lone_node(team, word):
    index = index_of(document for document in team if document.id == "dec-deploy-canary")
    assert found(index, word) == ["dec-deploy-canary"]


@pytest.mark.parametrize("chatter", ["thanks, carry on", "continue", "Looks good, go ahead.", "ok"])
def test_chatter_keeps_the_gate_shut_even_when_its_words_match(chatter):
    assert not found(index_of([note("dec-bags", "Carry on bags go ahead and continue to look good")]), chatter)


def test_hits_are_returned_below_the_gate(index):
    hits, top_sim, *_ = index.search("ship it today", links=lambda _: ())
    assert hits
    assert top_sim < GATE


def test_weak_matches_are_left_out(index):
    assert found(index, "retry failed partner webhooks with exponential backoff") == ["dec-webhook-retry"]


@pytest.mark.parametrize("layout", ["{request}\n{log}", "{log}\n{request}", "{log}\n{request}\n{log}"])
def test_a_request_is_found_beside_a_pasted_log(index, layout):
    prompt = layout.format(request="Why does the timetable cache go stale?", log=LOG[:25_000])
    assert found(index, prompt)[0] == "dec-timetable-cache"


def test_each_request_of_a_long_prompt_finds_its_node(index):
    prompt = f"Retry the failed webhooks with backoff.\n{LOG}\nThen invalidate the timetable cache."
    assert set(found(index, prompt)[:2]) == {"dec-webhook-retry", "dec-timetable-cache"}


@pytest.mark.parametrize("prompt", ["norm-utc", "Does the timetable cache in Redis obey `norm-utc`?"])
def test_a_cited_id_comes_first(index, prompt):
    assert found(index, prompt)[0] == "norm-utc"


def test_ties_go_by_id_however_many_there_are():
    index = index_of(note(f"dec{n:03}", "Cache policy") for n in reversed(range(200)))
    assert found(index, "cache policy", limit=3) == ["dec000", "dec001", "dec002"]


def test_a_favoured_project_wins_among_many_equals():
    index = index_of(note(f"dec{n:03}", "Cache policy", "shop" if n == 150 else "") for n in range(200))
    assert found(index, "cache policy", scope=Scope({"shop"}))[0] == "dec150"
    assert index.similar("cache policy", scope=Scope({"shop"}))[0][0] == "dec150"


def test_a_hit_lends_to_what_it_links_to():
    index = index_of([note("a", "Cache policy"), note("b", "Cache policy"), note("c", "Lunch menu")])
    assert found(index, "cache policy", {"a": ["b", "c", "missing"]}) == ["b", "a", "c"]


def test_a_hub_that_matches_nothing_does_not_outrank_what_does():
    names = [f"dec{n}" for n in range(10)]
    index = index_of([note("hub", "Lunch menu"), *(note(name, "Cache policy") for name in names)])
    assert found(index, "cache policy", dict.fromkeys(names, ("hub",))) == [*names, "hub"]


def test_similar_keeps_to_its_candidates_and_to_real_overlap(index):
    def similar(**options):
        return {node_id for node_id, _ in index.similar("background workers", **options)}

    assert similar() == {"dec-queue-rabbit", "dec-queue-postgres"}
    assert similar(skip={"dec-queue-rabbit", "missing"}) == {"dec-queue-postgres"}
    assert similar(among={"dec-queue-postgres", "norm-utc", "missing"}) == {"dec-queue-postgres"}
    assert similar(among=()) == set()
